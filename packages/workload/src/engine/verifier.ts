import { readsBack } from "../jobs/job.js";
import type { Clone } from "../plan.js";
import { type Io, Operation } from "./io.js";
import { Ledger } from "./ledger.js";
import { readStamp, spoilStamp, writeStamp } from "./stamp.js";

const viewOf = (data: Uint8Array): DataView =>
  new DataView(data.buffer, data.byteOffset, data.length);

/**
 * Stamps one clone's writes and checks its reads. It shares nothing with other clones, which may
 * be on other threads: a block that one of them may have overwritten need only be a sound stamp.
 */
export class Verifier {
  readonly #clone: Clone;
  readonly #blockBytes: number;
  readonly #run: number;
  readonly #ledger: Ledger | undefined;
  /** Grains with an I/O in flight. A device may order overlapping I/Os as it likes, so none do. */
  readonly #busy = new Set<number>();
  #extents: Iterator<[number, number], void> | undefined;
  #writes = 0;

  constructor(clone: Clone, blockBytes: number, run: number) {
    this.#clone = clone;
    this.#blockBytes = blockBytes;
    this.#run = run;
    this.#ledger = readsBack(clone.job) ? new Ledger() : undefined;
  }

  /** Whether the writes so far must be read back, and forgotten, before there are more. */
  get isFull(): boolean {
    return this.#ledger?.isFull ?? false;
  }

  /** Whether `io` must wait for one in flight. */
  collides(io: Io): boolean {
    if (io.operation === Operation.flush) return false;
    const end = this.#grainAt(io.offset + io.length);
    for (let grain = this.#grainAt(io.offset); grain < end; grain++) {
      if (this.#busy.has(grain)) return true;
    }
    return false;
  }

  /** Call just before a read, write or trim is submitted. */
  begin(io: Io, data: Uint8Array | undefined): void {
    const { job, phase, index } = this.#clone;
    let write = 0;
    if (io.operation === Operation.write) write = this.#writes = (this.#writes % 0xffffffff) + 1;
    const end = this.#grainAt(io.offset + io.length);
    for (let grain = this.#grainAt(io.offset); grain < end; grain++) {
      this.#busy.add(grain);
      if (io.operation !== Operation.read) this.#ledger?.set(grain, write);
    }
    if (!data || job.verify === "pretend") return;
    const view = viewOf(data);
    for (let at = 0; at < io.length; at += this.#blockBytes) {
      if (io.operation === Operation.read) {
        spoilStamp(view, at);
      } else {
        const stamp = { offset: io.offset + at, run: this.#run, phase, clone: index, write };
        writeStamp(view, at, this.#blockBytes, stamp);
      }
    }
  }

  /** Call when a read, write or trim has worked. Returns what is wrong with the data, if anything. */
  end(io: Io, data: Uint8Array | undefined): string | undefined {
    const end = this.#grainAt(io.offset + io.length);
    for (let grain = this.#grainAt(io.offset); grain < end; grain++) this.#busy.delete(grain);
    if (!data || io.operation !== Operation.read || this.#clone.job.verify === "pretend") {
      return undefined;
    }
    const view = viewOf(data);
    for (let at = 0; at < io.length; at += this.#blockBytes) {
      const offset = io.offset + at;
      const write = this.#ledger?.get(this.#grainAt(offset)) ?? 0;
      if (write === 0 && !io.expectsStamp) continue;
      const problem = this.#checkBlock(view, at, offset, write);
      if (problem) return `the block at offset ${offset} ${problem}`;
    }
    return undefined;
  }

  /** Fills in the next read of what this pass wrote. Returns false when there are no more. */
  nextReadBack(io: Io): boolean {
    this.#extents ??= this.#ledger?.extents();
    const extent = this.#extents?.next().value;
    if (!extent) return false;
    const { startBytes, grainBytes } = this.#clone;
    io.operation = Operation.read;
    io.offset = startBytes + extent[0] * grainBytes;
    io.length = extent[1] * grainBytes;
    return true;
  }

  forgetWrites(): void {
    this.#ledger?.clear();
    this.#extents = undefined;
  }

  #grainAt(offset: number): number {
    return Math.floor((offset - this.#clone.startBytes) / this.#clone.grainBytes);
  }

  /** `write` is the number of this clone's write that should be there, or 0 if any will do. */
  #checkBlock(view: DataView, at: number, offset: number, write: number): string | undefined {
    const { phase, index, othersWrite, othersTrim } = this.#clone;
    const stamp = readStamp(view, at, this.#blockBytes);
    if (stamp === "corrupt") return "is corrupt";
    if (stamp === "absent") {
      if (othersTrim) return undefined;
      const cause = write > 0 ? "the write was lost or overwritten" : "no job with verify wrote it";
      return `has no verify header: ${cause}`;
    }
    if (stamp.offset !== offset) return `is misplaced: it was written to offset ${stamp.offset}`;
    if (write === 0) return undefined;
    if (stamp.phase === phase && stamp.clone !== index && othersWrite) return undefined;
    if (stamp.phase !== phase || stamp.clone !== index || stamp.run !== this.#run) {
      return "is stale: it holds what an earlier job or run wrote";
    }
    if (stamp.write === write) return undefined;
    return `is stale: it holds the job's write ${stamp.write}, not its write ${write}`;
  }
}
