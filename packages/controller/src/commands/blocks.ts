/** The work of I/O commands at a store, once they have been checked and let through its gate. */

import { FORCE_UNIT_ACCESS, Status, type Store, type ReadCallback } from "@nvmeof/nvme";
import type { Namespace } from "../namespace.js";
import type { Request } from "../request.js";

export function readBlocks(request: Request, namespace: Namespace): void {
  fetchBlocks(request, namespace, (status, payload) => {
    if (payload) request.succeedWith(payload);
    else end(request, status);
  });
}

/** Fails the command unless the blocks are as `expected`, which must stay valid. */
export function compareBlocks(
  request: Request,
  namespace: Namespace,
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

export function writeBlocks(request: Request, namespace: Namespace, data: Uint8Array): void {
  const { command, controller } = request;
  const { store, blockBytes } = namespace;
  controller.subsystem.usage.writeCommands++;
  controller.subsystem.usage.bytesWritten += data.length;
  store.write(command.slba * blockBytes, data, (status) => endChange(request, store, status));
}

export function zeroBlocks(request: Request, { store, blockBytes }: Namespace): void {
  const { slba, blockCount } = request.command;
  store.writeZeroes(slba * blockBytes, blockCount * blockBytes, (status) =>
    endChange(request, store, status),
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

function fetchBlocks(request: Request, { store, blockBytes }: Namespace, done: ReadCallback): void {
  const { command, controller } = request;
  const offset = command.slba * blockBytes;
  const length = command.blockCount * blockBytes;
  controller.subsystem.usage.readCommands++;
  controller.subsystem.usage.bytesRead += length;
  if (command.cdw12 & FORCE_UNIT_ACCESS) readFromMedium(store, offset, length, done);
  else store.read(offset, length, done);
}

function readFromMedium(store: Store, offset: number, length: number, done: ReadCallback): void {
  store.flush((status) => {
    if (status === Status.success) store.read(offset, length, done);
    else done(status);
  });
}

/** With FUA, or with the write cache off, a change reaches the medium before it completes. */
export function endChange(request: Request, store: Store, status: number): void {
  const { command, controller } = request;
  const mustPersist = command.cdw12 & FORCE_UNIT_ACCESS || !controller.features.writeCacheEnabled;
  if (mustPersist && status === Status.success) flushBlocks(request, store);
  else end(request, status);
}
