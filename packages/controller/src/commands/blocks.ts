/** The work of I/O commands at a store, once they have been checked and let through its gate. */

import {
  CommandFlags,
  FORCE_UNIT_ACCESS,
  type ReadCallback,
  Status,
  type StatusCallback,
  type Store,
} from "@nvmeof/nvme";
import type { AttachedNamespace } from "../namespace.js";
import type { Request } from "../request.js";

export function readBlocks(request: Request, namespace: AttachedNamespace): void {
  fetchBlocks(request, namespace, (status, payload) => {
    if (payload) request.succeedWith(payload);
    else end(request, status);
  });
}

/** Fails the command unless the blocks are as `expected`, which must stay valid. */
export function compareBlocks(
  request: Request,
  namespace: AttachedNamespace,
  expected: Uint8Array,
  onMatch: () => void,
): void {
  fetchBlocks(request, namespace, (status, payload) => {
    if (!payload) {
      end(request, status);
      return;
    }
    const matches = Buffer.concat(payload.chunks).equals(expected);
    payload.release();
    if (matches) onMatch();
    else request.refuse(Status.compareFailure);
  });
}

export function writeBlocks(
  request: Request,
  namespace: AttachedNamespace,
  data: Uint8Array,
): void {
  const { command, controller } = request;
  const { store, blockBytes } = namespace;
  controller.subsystem.usage.writeCommands++;
  controller.subsystem.usage.bytesWritten += data.length;
  store.write(command.slba * blockBytes, data, (status) => endChange(request, namespace, status));
}

export function zeroBlocks(request: Request, namespace: AttachedNamespace): void {
  const { store, blockBytes } = namespace;
  const { slba, blockCount } = request.command;
  store.writeZeroes(slba * blockBytes, blockCount * blockBytes, (status) =>
    endChange(request, namespace, status),
  );
}

export function flushBlocks(request: Request, store: Store): void {
  store.flush((status) => end(request, status));
}

/** Ends a command with what its store said. */
export function end(request: Request, status: number): void {
  if (status === Status.success) request.succeed();
  else request.refuse(status);
}

function fetchBlocks(request: Request, namespace: AttachedNamespace, done: ReadCallback): void {
  const { store, blockBytes } = namespace;
  const { command, controller } = request;
  const offset = command.slba * blockBytes;
  const length = command.blockCount * blockBytes;
  controller.subsystem.usage.readCommands++;
  controller.subsystem.usage.bytesRead += length;
  if (command.cdw12 & FORCE_UNIT_ACCESS) readFromMedium(request, namespace, done);
  else store.read(offset, length, done);
}

function readFromMedium(
  { command }: Request,
  namespace: AttachedNamespace,
  done: ReadCallback,
): void {
  const { store, blockBytes } = namespace;
  const { slba, blockCount } = command;
  makeDurable(namespace, slba, blockCount, (status) => {
    if (status === Status.success) store.read(slba * blockBytes, blockCount * blockBytes, done);
    else done(status);
  });
}

/**
 * Puts these blocks on the medium. A store that can lose data does no more than that, or it would
 * hide a flush that the host had left out.
 */
export function makeDurable(
  { store, cache, blockBytes }: AttachedNamespace,
  slba: number,
  blocks: number,
  done: StatusCallback,
): void {
  if (cache) cache.flushRange(slba * blockBytes, blocks * blockBytes, done);
  else store.flush(done);
}

/** With FUA, or with the write cache off, a change reaches the medium before it completes. */
export function mustPersist({ command, controller }: Request): boolean {
  return (command.cdw12 & FORCE_UNIT_ACCESS) !== 0 || !controller.features.writeCacheEnabled;
}

function endChange(request: Request, namespace: AttachedNamespace, status: number): void {
  const { command } = request;
  if (status !== Status.success) {
    end(request, status);
  } else if (mustPersist(request)) {
    makeDurable(namespace, command.slba, command.blockCount, (outcome) => end(request, outcome));
  } else {
    // Identify's Atomic Compare & Write Unit covers the whole write of a fused pair.
    if (namespace.cache && command.flags & CommandFlags.fuseMask) {
      namespace.cache.keepLastChangeWhole();
    }
    request.succeed();
  }
}
