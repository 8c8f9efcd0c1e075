/** The work of I/O commands at a store, once they have been checked and let through its gate. */

import {
  advanced,
  FORCE_UNIT_ACCESS,
  generateProtection,
  isMetadataStripped,
  Prinfo,
  protectionOf,
  type ReadCallback,
  Status,
  type StatusCallback,
  type Store,
  withoutMetadata,
  ZEROES_DEALLOCATE,
} from "@nvmeof/nvme";
import { payloadOf } from "@nvmeof/wire";
import type { ServedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import {
  inPieces,
  loadBlocks,
  makeDurable,
  recordChange,
  settleChange,
  storeBlocks,
} from "./medium.js";
import { areSameBlocks, blocksToWrite, passesChecks } from "./protected-blocks.js";

export function readBlocks(request: Request, namespace: ServedNamespace): void {
  fetchBlocks(request, namespace, (status, payload) => {
    if (!payload) end(request, status);
    else if (namespace.format.protection === 0) request.succeedWith(payload);
    else sendProtected(request, namespace, payload.chunks[0]!);
  });
}

function sendProtected(request: Request, namespace: ServedNamespace, blocks: Uint8Array): void {
  const { format } = namespace;
  const protection = protectionOf(request.command);
  if (!passesChecks(request, namespace, request.command.slba, blocks, protection)) return;
  const isStripped = isMetadataStripped(format, protection);
  request.succeedWith(payloadOf(isStripped ? withoutMetadata(format, blocks) : blocks));
}

/** Fails the command unless the blocks are as `expected`, which must stay valid. */
export function compareBlocks(
  request: Request,
  namespace: ServedNamespace,
  expected: Uint8Array,
  onMatch: () => void,
): void {
  const { command } = request;
  const passes = (blocks: Uint8Array): boolean =>
    passesChecks(request, namespace, command.slba, blocks, protectionOf(command));
  if (!passes(expected)) return;
  fetchBlocks(request, namespace, (status, payload) => {
    if (!payload) {
      end(request, status);
      return;
    }
    const found = Buffer.concat(payload.chunks);
    payload.release();
    if (!passes(found)) return;
    if (areSameBlocks(namespace.format, found, expected)) onMatch();
    else request.refuse(Status.compareFailure);
  });
}

export function writeBlocks(request: Request, namespace: ServedNamespace, data: Uint8Array): void {
  const { slba } = request.command;
  const blocks = blocksToWrite(request, namespace, slba, data);
  if (blocks) writeBlocksAt(request, namespace, slba, blocks, (status) => end(request, status));
}

/** Stores the host's extended blocks, which `blocksToWrite` gave, and counts them as a write. */
export function writeBlocksAt(
  request: Request,
  namespace: ServedNamespace,
  slba: number,
  blocks: Uint8Array,
  done: StatusCallback,
): void {
  const { command } = request;
  namespace.usage.writeCommands++;
  namespace.usage.bytesWritten += command.blockCount * namespace.blockBytes;
  storeBlocks(request, namespace, slba, blocks, done);
}

export function zeroBlocks(request: Request, namespace: ServedNamespace): void {
  storeZeroes(request, namespace, (status) => end(request, status));
}

/** Does what a Write Zeroes asks, but does not end it. */
export function storeZeroes(
  request: Request,
  namespace: ServedNamespace,
  done: StatusCallback,
): void {
  const { store, extendedBytes, format } = namespace;
  const { slba, blockCount, cdw12 } = request.command;
  const changed: StatusCallback = (status) =>
    settleChange(status, request, namespace, slba, blockCount, done);
  if (cdw12 & ZEROES_DEALLOCATE) namespace.deallocate(slba, blockCount, changed);
  else if (format.protection !== 0) storeProtectedZeroes(request, namespace, done);
  else store.writeZeroes(slba * extendedBytes, blockCount * extendedBytes, changed);
}

/** What Write Uncorrectable does. The store keeps the old data, which nothing can read any more. */
export function spoilBlocks(request: Request, namespace: ServedNamespace): void {
  const { slba, blockCount } = request.command;
  const done: StatusCallback = (status) => end(request, status);
  const status = namespace.uncorrectable.mark(slba, blockCount);
  if (status === Status.success) recordChange(request, namespace, slba, blockCount, done);
  else done(status);
}

/** Their protection information is made if PRACT is set, and is otherwise zeroes too. */
function storeProtectedZeroes(
  request: Request,
  namespace: ServedNamespace,
  done: StatusCallback,
): void {
  const { extendedBytes, format } = namespace;
  const { slba, blockCount } = request.command;
  const protection = protectionOf(request.command);
  const storePiece = (first: number, count: number, next: StatusCallback): void => {
    const blocks = new Uint8Array(count * extendedBytes);
    if (protection.prinfo & Prinfo.action) {
      generateProtection(format, blocks, advanced(format, protection, first));
    }
    storeBlocks(request, namespace, slba + first, blocks, next);
  };
  inPieces(request, namespace, blockCount, storePiece, done);
}

export function flushBlocks(request: Request, store: Store): void {
  store.flush((status) => end(request, status));
}

/** Ends a command with what its store said. */
export function end(request: Request, status: number): void {
  if (status === Status.success) request.succeed();
  else request.refuse(status);
}

function fetchBlocks(request: Request, namespace: ServedNamespace, done: ReadCallback): void {
  const { command } = request;
  const { slba, blockCount } = command;
  namespace.usage.readCommands++;
  namespace.usage.bytesRead += blockCount * namespace.blockBytes;
  if (command.cdw12 & FORCE_UNIT_ACCESS) readFromMedium(request, namespace, done);
  else loadBlocks(request, namespace, slba, blockCount, done);
}

function readFromMedium(request: Request, namespace: ServedNamespace, done: ReadCallback): void {
  const { slba, blockCount } = request.command;
  makeDurable(namespace, slba, blockCount, (status) => {
    if (status === Status.success) loadBlocks(request, namespace, slba, blockCount, done);
    else done(status);
  });
}
