/**
 * Moves whole extended blocks to and from a namespace's store, for a command that is through its
 * gate. Nothing here checks protection information or counts for the health log.
 */

import {
  CommandFlags,
  FORCE_UNIT_ACCESS,
  type ReadCallback,
  Status,
  STATUS_DO_NOT_RETRY,
  type StatusCallback,
} from "@nvmeof/nvme";
import { payloadOf } from "@nvmeof/wire";
import type { ServedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import { crossToOrFromStore } from "./protected-blocks.js";

/** A command that moves no data may cover 256 MiB, so it works on about this much at a time. */
const PIECE_BYTES = 1024 * 1024;

/**
 * With protection, the payload is one chunk, and a copy that the caller may change. At an
 * uncorrectable block it fails the command, with that LBA, and does not call back.
 */
export function loadBlocks(
  request: Request,
  namespace: ServedNamespace,
  slba: number,
  blocks: number,
  done: ReadCallback,
): void {
  const { store, extendedBytes, format, uncorrectable } = namespace;
  const badLba = uncorrectable.isEmpty ? undefined : uncorrectable.firstIn(slba, blocks);
  if (badLba !== undefined) {
    request.fail(Status.unrecoveredReadError | STATUS_DO_NOT_RETRY, undefined, badLba);
    return;
  }
  const loaded = format.protection === 0 ? done : fromStore(request, namespace, slba, done);
  store.read(slba * extendedBytes, blocks * extendedBytes, loaded);
}

function fromStore(
  request: Request,
  namespace: ServedNamespace,
  slba: number,
  done: ReadCallback,
): ReadCallback {
  return (status, payload) => {
    const blocks = payload && crossToOrFromStore(request, namespace, slba, payload.chunks);
    payload?.release();
    done(status, blocks && payloadOf(blocks));
  };
}

/** `blocks` need only be valid during the call. They are durable by `done` if the command asks so. */
export function storeBlocks(
  request: Request,
  namespace: ServedNamespace,
  slba: number,
  blocks: Uint8Array,
  done: StatusCallback,
): void {
  const { store, extendedBytes, format } = namespace;
  const count = blocks.length / extendedBytes;
  const stored =
    format.protection === 0 ? blocks : crossToOrFromStore(request, namespace, slba, [blocks]);
  store.write(slba * extendedBytes, stored, (status) =>
    settleChange(status, request, namespace, slba, count, done),
  );
}

/** Follows each change of blocks at the store. If it succeeded, they can be read again. */
export function settleChange(
  status: number,
  request: Request,
  namespace: ServedNamespace,
  slba: number,
  blocks: number,
  done: StatusCallback,
): void {
  if (status === Status.success) {
    namespace.uncorrectable.clear(slba, blocks);
    recordChange(request, namespace, slba, blocks, done);
  } else {
    done(status);
  }
}

/** A zone's write pointer passes the blocks, and the change becomes as durable as its command asks. */
export function recordChange(
  request: Request,
  namespace: ServedNamespace,
  slba: number,
  blocks: number,
  done: StatusCallback,
): void {
  namespace.zones?.recordWrite(slba, blocks);
  if (mustPersist(request)) {
    makeDurable(namespace, slba, blocks, done);
    return;
  }
  // Identify's Atomic Compare & Write Unit covers the whole write of a fused pair.
  if (namespace.cache && request.command.flags & CommandFlags.fuseMask) {
    namespace.cache.keepLastChangeWhole();
  }
  done(Status.success);
}

/**
 * Puts these blocks on the medium. A store that can lose data does no more than that, or it would
 * hide a flush that the host had left out.
 */
export function makeDurable(
  { store, cache, extendedBytes }: ServedNamespace,
  slba: number,
  blocks: number,
  done: StatusCallback,
): void {
  if (cache) cache.flushRange(slba * extendedBytes, blocks * extendedBytes, done);
  else store.flush(done);
}

/** With FUA, or with the write cache off, a change reaches the medium before it completes. */
export function mustPersist({ command, controller }: Request): boolean {
  return (command.cdw12 & FORCE_UNIT_ACCESS) !== 0 || !controller.features.writeCacheEnabled;
}

/**
 * Does `work` on one piece after another of so many `blocks`, until one fails or all are done. A
 * piece is `count` blocks, after the `first` that came before. If the queue goes, so does the command.
 */
export function inPieces(
  request: Request,
  { blockBytes }: ServedNamespace,
  blocks: number,
  work: (first: number, count: number, next: StatusCallback) => void,
  done: StatusCallback,
): void {
  const { queue, controller } = request;
  const startAt = (first: number): void => {
    if (!queue.isOpen) {
      request.drop();
      return;
    }
    const count = Math.min(blocks - first, PIECE_BYTES / blockBytes);
    work(first, count, (status) => {
      if (status !== Status.success || first + count === blocks) done(status);
      // A store may answer at once. The pause lets other commands, and Keep Alive, have their turn.
      else controller.target.settings.clock.after(0, () => startAt(first + count));
    });
  };
  startAt(0);
}
