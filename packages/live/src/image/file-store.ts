import { type ReadCallback, Status, type StatusCallback, type Store } from "@nvmeof/nvme";
import { DataPool, type Log, type Payload } from "@nvmeof/wire";
import { errorCode, plainCause } from "../system-error.js";
import { wallClock } from "../wall-clock.js";
import { ChangeOrder } from "./change-order.js";
import type { ImageFile } from "./image-file.js";

const ZEROES = Buffer.alloc(1024 * 1024);
const FULL_DISK_CODES = ["ENOSPC", "EDQUOT", "EFBIG"];

/** Scratch space for all the images of a thread. */
const buffers = new DataPool();

class ReadBuffer implements Payload {
  readonly chunks: readonly [Uint8Array<ArrayBuffer>];

  constructor(length: number) {
    this.chunks = [buffers.take(length)];
  }

  release(): void {
    buffers.giveBack(this.chunks[0]);
  }
}

/** Runs `work` one at a time. All who ask before a run has begun share that run. */
function sharedRuns(work: () => Promise<void>): () => Promise<void> {
  let last: Promise<unknown> = Promise.resolve();
  let next: Promise<void> | undefined;
  return () => {
    if (next) return next;
    next = last.then(() => {
      next = undefined;
      return work();
    });
    last = next.catch(() => undefined);
    return next;
  };
}

/**
 * A raw image: block N is at N times the block size. A write is in the file when it completes.
 *
 * A call that may wait for a disk goes to the thread pool, or it would hold up every Keep Alive.
 * The trip costs more than a small I/O does, so a call that cannot wait is made at once.
 */
export class FileStore implements Store {
  sizeBytes: number;
  readonly #file: ImageFile;
  readonly #log: Log;
  readonly #changes = new ChangeOrder();
  /** After a failed sync the kernel forgets what it lost, so later ones would falsely succeed. */
  #syncError: Error | undefined;
  /** What has become of the image. It is never forgotten: a file that grows back has lost data. */
  #loss: "removed or replaced" | "cut short" | undefined;
  /** Whether a write has found the image intact in this turn of the event loop. */
  #isChecked = false;

  constructor(file: ImageFile, sizeBytes: number, log: Log) {
    this.#file = file;
    this.sizeBytes = sizeBytes;
    this.#log = log;
  }

  read(offset: number, length: number, done: ReadCallback): void {
    // An image that was only removed is still whole, and this may be the last way to its data.
    if (this.#loss === "cut short") {
      done(this.#failed(this.#lossError(), Status.unrecoveredReadError));
      return;
    }
    const payload = new ReadBuffer(length);
    if (this.#file.inMemory?.read(payload.chunks[0], offset) === length)
      done(Status.success, payload);
    else this.#readLater(payload, offset, done);
  }

  write(offset: number, data: Uint8Array, done: StatusCallback): void {
    if (this.#changes.isIdle && this.#writeNow(data, offset)) done(Status.success);
    else this.#writeLater(data, offset, done);
  }

  writeZeroes(offset: number, length: number, done: StatusCallback): void {
    this.#change(
      offset,
      length,
      () => this.#checkIntact().then(() => this.#zero(offset, length)),
      done,
    );
  }

  deallocate(offset: number, length: number, done: StatusCallback): void {
    const erase = async (): Promise<void> => {
      await this.#checkIntact();
      if (!(await this.#file.punchHole(offset, length))) await this.#zero(offset, length);
    };
    this.#change(offset, length, erase, done);
  }

  flush(done: StatusCallback): void {
    this.#change(0, 0, () => this.#checkIntact().then(this.#sync), done);
  }

  measureUse(done: (usedBytes: number | undefined) => void): void {
    this.#file.usedBytes().then(done, () => done(undefined));
  }

  nextData(offset: number, done: (found: number) => void): void {
    void this.#file.nextData(offset).then(done);
  }

  /** Resolves once the new size would survive a loss of power. */
  async grow(sizeBytes: number): Promise<void> {
    await this.#checkIntact();
    // Another program may have made the file larger still.
    if (sizeBytes > ((await this.#file.currentSize()) ?? Infinity)) {
      await this.#file.truncate(sizeBytes);
    }
    this.sizeBytes = sizeBytes;
    await this.#sync();
  }

  /** Rejects if what was written may not be on the disk. */
  async close(): Promise<void> {
    try {
      await this.#changes.untilIdle();
      await this.#sync();
    } finally {
      await this.#file.close();
    }
  }

  #readLater(payload: ReadBuffer, offset: number, done: ReadCallback): void {
    this.#readAll(payload.chunks[0], offset).then(
      () => done(Status.success, payload),
      (error: unknown) => done(this.#failed(error, Status.unrecoveredReadError)),
    );
  }

  /** False if the write needs the thread pool, which also finds and reports whatever is wrong. */
  #writeNow(data: Uint8Array, offset: number): boolean {
    const { inMemory } = this.#file;
    if (!inMemory || this.#loss) return false;
    // A check costs as much as a write, so those that came together share one. But a write of the
    // last block would give a file that was cut short its size again, and hide the loss for good.
    if (!this.#isChecked || offset + data.length === this.sizeBytes) {
      if (!inMemory.holds(this.sizeBytes)) return false;
      this.#isChecked = true;
      wallClock.defer(() => (this.#isChecked = false));
    }
    return inMemory.write(data, offset) === data.length;
  }

  #writeLater(data: Uint8Array, offset: number, done: StatusCallback): void {
    const kept = buffers.take(data.length);
    kept.set(data);
    const write = async (): Promise<void> => {
      if (!this.#writeNow(kept, offset)) {
        await this.#checkIntact();
        await this.#writeAll(kept, offset);
      }
      buffers.giveBack(kept);
    };
    this.#change(offset, kept.length, write, done);
  }

  async #readAll(into: Uint8Array, offset: number): Promise<void> {
    for (let at = 0; at < into.length;) {
      const bytesRead = await this.#file.read(into.subarray(at), offset + at);
      if (bytesRead === 0) {
        this.#loss = "cut short";
        throw this.#lossError();
      }
      at += bytesRead;
    }
  }

  async #writeAll(data: Uint8Array, offset: number): Promise<void> {
    for (let at = 0; at < data.length;) {
      at += await this.#file.write(data.subarray(at), offset + at);
    }
  }

  /** What is already zero is left alone, so that a sparse image stays sparse. */
  async #zero(offset: number, length: number): Promise<void> {
    const scratch = Buffer.alloc(Math.min(length, ZEROES.length));
    for (let at = 0; at < length; at += scratch.length) {
      const held = scratch.subarray(0, length - at);
      const zeroes = ZEROES.subarray(0, held.length);
      await this.#readAll(held, offset + at);
      if (!held.equals(zeroes)) await this.#writeAll(zeroes, offset + at);
    }
  }

  /** One at a time: of two syncs at once, the kernel tells only one that data was lost. */
  readonly #sync = sharedRuns(async () => {
    await this.#file.datasync().catch((error: unknown) => (this.#syncError = error as Error));
    if (this.#syncError) throw this.#syncError;
  });

  /** The kernel takes writes to a file that nobody can open again, and past the end of any. */
  readonly #checkIntact = sharedRuns(async () => {
    const wanted = this.sizeBytes;
    const size = this.#loss ? wanted : await this.#file.currentSize();
    if (size === undefined) this.#loss = "removed or replaced";
    else if (size < wanted) this.#loss = "cut short";
    if (this.#loss) throw this.#lossError();
  });

  #lossError(): Error {
    return new Error(`it has been ${this.#loss!}`);
  }

  #change(offset: number, length: number, work: () => Promise<void>, done: StatusCallback): void {
    const make = (): Promise<void> =>
      work().then(
        () => done(Status.success),
        (error: unknown) => {
          const isFull = FULL_DISK_CODES.includes(errorCode(error) ?? "");
          done(this.#failed(error, isFull ? Status.capacityExceeded : Status.writeFault));
        },
      );
    // The kernel locks the whole file for each change, and a long trim would then block a write
    // that is made at once. So in memory, every change counts as overlapping every other.
    if (this.#file.inMemory && length > 0) this.#changes.add(0, Infinity, make);
    else this.#changes.add(offset, offset + length, make);
  }

  #failed(error: unknown, status: number): number {
    this.#log.warn({}, `an image file failed: ${plainCause(error)}`);
    return status;
  }
}
