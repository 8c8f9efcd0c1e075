import {
  PROTECTION_BYTES,
  protectionOffsetOf,
  Status,
  type StatusCallback,
  statusName,
  type Store,
} from "@nvmeof/nvme";
import { sleep, type Task, untilCalled } from "@nvmeof/wire";
import type { ServedNamespace } from "../namespace.js";
import type { Extent } from "../stores/extents.js";
import { isAllZeroes } from "../stores/zeroes.js";
import type { NvmeTarget } from "../target.js";

/** One step reads or writes so many blocks: 1 MiB, or 8. */
const STEP_BLOCKS = 2048;
/** One step deallocates about this much data, so that other work waits for a few milliseconds. */
const STEP_FREED_BYTES = 64 * 1024 ** 2;

/**
 * What a sanitize operation does to one namespace. It works in short steps, each alone at the gate,
 * and beneath any volatile cache, so that no loss of power can take a step back. Each of its three
 * tasks is one sweep over the namespace. After a failure, they do nothing.
 */
export class Erasure {
  readonly namespace: ServedNamespace;
  /** Why the namespace may still hold old data, to follow its name in a sentence. */
  failure: string | undefined;
  /** With the part of the sweep that is under way. */
  sweepsDone = 0;
  readonly #target: NvmeTarget;
  readonly #medium: Store;
  /** Where the old data lay. The holes of a sparse image need no overwriting, and stay holes. */
  #occupied: Extent[] | undefined;

  constructor(namespace: ServedNamespace, target: NvmeTarget) {
    this.namespace = namespace;
    this.#target = target;
    this.#medium = namespace.cache?.medium ?? namespace.store;
  }

  /** One pass over the old data. Memory needs none: a page that is freed leaves nothing behind. */
  *overwrite(pattern: number): Task<void> {
    yield* this.#write(yield* this.#findData(), pattern);
  }

  /** Leaves every block as if it had never been written. */
  *erase(willRefill: boolean): Task<void> {
    const medium = this.#medium;
    if (willRefill) yield* this.#findData();
    let steps = 1;
    yield* this.#step((done) =>
      medium.measureUse((usedBytes = medium.sizeBytes) => {
        steps = Math.min(Math.ceil(usedBytes / STEP_FREED_BYTES), 1024) || 1;
        done(Status.success);
      }),
    );
    const stepBytes = 2 ** Math.ceil(Math.log2(medium.sizeBytes / steps));
    yield* this.#sweep([this.#whole], stepBytes, (offset, length, done) =>
      medium.deallocate(offset, length, done),
    );
    yield* this.#step((done) => this.namespace.erase(done));
  }

  /** For No-Deallocate: gives every block `pattern`, or with none, zeroes to those that had data. */
  *refill(pattern: number | undefined): Task<void> {
    const medium = this.#medium;
    // A zone that has been erased is empty, and so has no blocks to fill.
    if (this.namespace.zones) {
      this.sweepsDone++;
    } else if (medium.fill) {
      yield* this.#step((done) => medium.fill!(this.#blockOf(pattern ?? 0), done));
      this.sweepsDone++;
    } else {
      const extents = pattern === undefined ? yield* this.#findData() : [this.#whole];
      yield* this.#write(extents, pattern ?? 0);
    }
  }

  get #whole(): Extent {
    return { start: 0, end: this.#medium.sizeBytes };
  }

  get #stepBytes(): number {
    return STEP_BLOCKS * this.namespace.extendedBytes;
  }

  *#findData(): Task<Extent[]> {
    const medium = this.#medium;
    if (this.#occupied) return this.#occupied;
    const occupied: Extent[] = (this.#occupied = []);
    if (medium.fill) return occupied;
    for (let next = 0; next < medium.sizeBytes;) {
      const lookAt = (found: number, done: StatusCallback): void => {
        const start = found - (found % this.namespace.extendedBytes || 0);
        const end = (next = Math.min(start + this.#stepBytes, medium.sizeBytes));
        if (start >= end) {
          done(Status.success);
          return;
        }
        medium.read(start, end - start, (status, payload) => {
          // What cannot be read may be data, and may yet be overwritten.
          if (status !== Status.success || !payload?.chunks.every(isAllZeroes)) {
            const joined = occupied.at(-1)?.end === start ? occupied.pop() : undefined;
            occupied.push({ start: joined?.start ?? start, end });
          }
          payload?.release();
          done(Status.success);
        });
      };
      const goesOn = yield* this.#step((done) => {
        if (medium.nextData) medium.nextData(next, (found) => lookAt(found, done));
        else lookAt(next, done);
      });
      if (!goesOn) break;
    }
    return occupied;
  }

  /** The flush keeps one pass from being merged with the next before it has reached the disk. */
  *#write(extents: readonly Extent[], pattern: number): Task<void> {
    if (extents.length === 0) {
      this.sweepsDone++;
      return;
    }
    const blocks = Buffer.alloc(this.#stepBytes, this.#blockOf(pattern));
    yield* this.#sweep(extents, blocks.length, (offset, length, done) =>
      this.#medium.write(offset, blocks.subarray(0, length), done),
    );
    yield* this.#step((done) => this.#medium.flush(done));
  }

  /** Protection information becomes all ones, which turns checks off. A store holds that as zeroes. */
  #blockOf(pattern: number): Uint8Array {
    const { format, extendedBytes } = this.namespace;
    const dword = Buffer.alloc(4);
    dword.writeUInt32LE(pattern);
    const block = Buffer.alloc(extendedBytes, dword);
    const at = protectionOffsetOf(format);
    return format.protection === 0 ? block : block.fill(0, at, at + PROTECTION_BYTES);
  }

  *#sweep(
    extents: readonly Extent[],
    stepBytes: number,
    work: (offset: number, length: number, done: StatusCallback) => void,
  ): Task<void> {
    const before = this.sweepsDone;
    for (const [place, { start, end }] of extents.entries()) {
      for (let at = start; at < end; at += stepBytes) {
        const goesOn = yield* this.#step((done) => {
          // The operator may have made the namespace smaller since the last step.
          const length = Math.min(stepBytes, end - at, this.#medium.sizeBytes - at);
          if (length > 0) work(at, length, done);
          else done(Status.success);
        });
        if (!goesOn) return;
        this.sweepsDone = before + (place + (at - start) / (end - start)) / extents.length;
      }
    }
    this.sweepsDone = before + 1;
  }

  /** Does `work` alone at the gate, and returns whether there is any point in another step. */
  *#step(work: (done: StatusCallback) => void): Task<boolean> {
    const { namespace } = this;
    const { gate, cache } = namespace;
    if (this.failure) return false;
    yield* sleep(this.#target.settings.clock, 0);
    yield* untilCalled((done) => gate.enterAlone(done));
    const isGone = namespace.isRemoved || this.#target.isClosed;
    if (!isGone) {
      cache?.forgetOldData();
      const status = yield* untilCalled(work);
      if (status !== Status.success) this.failure = `met ${statusName(status)} at its store`;
    } else if (namespace.isImage) {
      // Memory goes with its namespace, but an image stays as it is.
      this.failure = "was closed before its image had been erased";
    }
    gate.leave();
    return !isGone && !this.failure;
  }
}
