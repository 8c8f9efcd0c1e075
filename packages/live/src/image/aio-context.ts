/**
 * Linux's AIO, as a way to make many reads or writes in one trip to the thread pool. On a file that
 * goes through the page cache, `io_submit` makes them itself, one after another.
 */

import { loadFileCalls } from "./file-calls.js";

export const MAX_BATCH = 16;

/** Where the fields of `struct iocb` and `struct io_event` lie. */
const Iocb = {
  tag: 0,
  flags: 12,
  opcode: 16,
  fd: 20,
  buffer: 24,
  length: 32,
  offset: 40,
  size: 64,
};
const IoEvent = { tag: 0, result: 16, size: 32 };

export const Operation = {
  read: { opcode: 0, flags: 0 },
  write: { opcode: 1, flags: 0 },
  /** With RWF_NOWAIT, a read gives only what is in the page cache. */
  readCached: { opcode: 0, flags: 0x8 },
} as const;
export type Operation = (typeof Operation)[keyof typeof Operation];

export interface FileTransfer {
  readonly bytes: Uint8Array;
  readonly offset: number;
}

/** It takes one batch at a time. */
export interface AioContext {
  /** Resolves to the bytes that each moved, or 0 if it failed. Those that Linux refused are left out. */
  run(fd: number, operation: Operation, batch: readonly FileTransfer[]): Promise<number[]>;
  destroy(): Promise<unknown>;
}

/** Undefined off Linux, without koffi, and where the system has no context to spare. */
export function createAioContext(): AioContext | undefined {
  const calls = loadFileCalls();
  if (!calls) return undefined;
  const { numbers, library, now, later } = calls;
  const addressOf = ({ buffer }: ArrayBufferView): bigint =>
    library.addressOf(new Uint8Array(buffer));
  const made = new BigUint64Array(1);
  if (now(numbers.ioSetup, MAX_BATCH, addressOf(made), 0, 0, 0) !== 0) return undefined;
  const id = made[0]!;
  const iocbs = new DataView(new ArrayBuffer(MAX_BATCH * Iocb.size));
  const events = new DataView(new ArrayBuffer(MAX_BATCH * IoEvent.size));
  const list = new BigUint64Array(MAX_BATCH).map(
    (_, i) => addressOf(iocbs) + BigInt(i * Iocb.size),
  );
  const eventsAt = addressOf(events);

  const describe = (
    index: number,
    fd: number,
    { opcode, flags }: Operation,
    { bytes, offset }: FileTransfer,
  ): void => {
    const at = index * Iocb.size;
    iocbs.setUint32(at + Iocb.tag, index, true);
    iocbs.setUint32(at + Iocb.flags, flags, true);
    iocbs.setUint16(at + Iocb.opcode, opcode, true);
    iocbs.setUint32(at + Iocb.fd, fd, true);
    iocbs.setBigUint64(at + Iocb.buffer, library.addressOf(bytes), true);
    iocbs.setUint32(at + Iocb.length, bytes.length, true);
    iocbs.setBigUint64(at + Iocb.offset, BigInt(offset), true);
  };

  return {
    async run(fd, operation, batch) {
      batch.forEach((transfer, index) => describe(index, fd, operation, transfer));
      const taken = await later(numbers.ioSubmit, id, batch.length, addressOf(list), 0, 0);
      const moved = new Array<number>(Math.max(taken, 0));
      for (let left = taken; left > 0;) {
        let count = now(numbers.ioGetEvents, id, 0, left, eventsAt, 0);
        // A network file system may finish after `io_submit` has returned.
        if (count <= 0) count = await later(numbers.ioGetEvents, id, left, left, eventsAt, 0);
        for (let at = 0; at < count * IoEvent.size; at += IoEvent.size, left--) {
          const result = events.getInt32(at + IoEvent.result, true);
          moved[events.getUint32(at + IoEvent.tag, true)] = Math.max(result, 0);
        }
      }
      return moved;
    },
    destroy: () => later(numbers.ioDestroy, id, 0, 0, 0, 0),
  };
}
