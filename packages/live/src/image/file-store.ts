import { type ReadCallback, Status, type StatusCallback, type Store } from "@nvmeof/nvme";
import { type Log, payloadOf } from "@nvmeof/wire";
import { errorCode, plainCause } from "../system-error.js";
import type { ImageFile } from "./image-file.js";

const ZEROES = Buffer.alloc(1024 * 1024);
const FULL_DISK_CODES = ["ENOSPC", "EDQUOT", "EFBIG"];

/** A write, a zeroing or a flush, from its start to its completion. A flush covers no bytes. */
interface Change {
  readonly offset: number;
  readonly end: number;
  readonly ended: Promise<void>;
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

/** A raw image: block N is at N times the block size. A write is in the file when it completes. */
export class FileStore implements Store {
  sizeBytes: number;
  readonly #file: ImageFile;
  readonly #log: Log;
  readonly #changes = new Set<Change>();
  /** After a failed sync the kernel forgets what it lost, so later ones would falsely succeed. */
  #syncError: Error | undefined;
  /** What has become of the image. It is never forgotten: a file that grows back has lost data. */
  #loss: "removed or replaced" | "cut short" | undefined;

  constructor(file: ImageFile, sizeBytes: number, log: Log) {
    this.#file = file;
    this.sizeBytes = sizeBytes;
    this.#log = log;
  }

  read(offset: number, length: number, done: ReadCallback): void {
    const data = Buffer.allocUnsafeSlow(length);
    const deliver = (): void => done(Status.success, payloadOf(data));
    const fail = (error: unknown): void => done(this.#failed(error, Status.unrecoveredReadError));
    // An image that was only removed is still whole, and this may be the last way to its data.
    if (this.#loss === "cut short") fail(this.#lossError());
    else if (this.#file.readNow(data, offset) === length) deliver();
    else this.#readAll(data, offset).then(deliver, fail);
  }

  write(offset: number, data: Uint8Array, done: StatusCallback): void {
    const kept = Buffer.from(data);
    this.#change(offset, kept.length, () => this.#writeAll(kept, offset), done);
  }

  writeZeroes(offset: number, length: number, done: StatusCallback): void {
    this.#change(offset, length, () => this.#zero(offset, length), done);
  }

  deallocate(offset: number, length: number, done: StatusCallback): void {
    const erase = async (): Promise<void> => {
      if (!(await this.#file.punchHole(offset, length))) await this.#zero(offset, length);
    };
    this.#change(offset, length, erase, done);
  }

  flush(done: StatusCallback): void {
    this.#change(0, 0, this.#sync, done);
  }

  measureUse(done: (usedBytes: number | undefined) => void): void {
    this.#file.usedBytes().then(done, () => done(undefined));
  }

  nextData(offset: number): number {
    return this.#file.nextData(offset);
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
      await Promise.all([...this.#changes].map(({ ended }) => ended));
      await this.#sync();
    } finally {
      await this.#file.close();
    }
  }

  async #readAll(into: Uint8Array, offset: number): Promise<void> {
    for (let at = 0; at < into.length;) {
      const { bytesRead } = await this.#file.read(into, at, into.length - at, offset + at);
      if (bytesRead === 0) {
        this.#loss = "cut short";
        throw this.#lossError();
      }
      at += bytesRead;
    }
  }

  async #writeAll(data: Uint8Array, offset: number): Promise<void> {
    for (let at = 0; at < data.length;) {
      at += (await this.#file.write(data, at, data.length - at, offset + at)).bytesWritten;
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

  /**
   * Changes that overlap are made in the order of their coming. One may outlast its controller,
   * and must not land on top of what the host has written since by another.
   */
  #change(offset: number, length: number, work: () => Promise<void>, done: StatusCallback): void {
    const end = offset + length;
    const earlier: Promise<void>[] = [];
    for (const each of this.#changes) {
      if (each.offset < end && offset < each.end) earlier.push(each.ended);
    }
    const report = (status: number): void => {
      this.#changes.delete(change);
      done(status);
    };
    const checked =
      earlier.length > 0 ? Promise.all(earlier).then(this.#checkIntact) : this.#checkIntact();
    const ended = checked.then(work).then(
      () => report(Status.success),
      (error: unknown) => {
        const isFull = FULL_DISK_CODES.includes(errorCode(error) ?? "");
        report(this.#failed(error, isFull ? Status.capacityExceeded : Status.writeFault));
      },
    );
    const change: Change = { offset, end, ended };
    this.#changes.add(change);
  }

  #failed(error: unknown, status: number): number {
    this.#log.warn({}, `an image file failed: ${plainCause(error)}`);
    return status;
  }
}
