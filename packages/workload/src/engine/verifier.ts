import { Fifo, type Random, viewOf } from "@nvmeof/wire";
import { readsBack } from "../jobs/job.js";
import type { Clone } from "../plan.js";
import type { Chronicler } from "./chronicler.js";
import { type DataFormat, type Expectation, patternFormat, stampFormat } from "./data-formats.js";
import { type RunHistory, stampOfTick } from "./history.js";
import { firstGrainOf, type Io, Operation } from "./io.js";
import { Ledger } from "./ledger.js";
import { findDeparture, ZEROS } from "./pattern.js";
import type { Slot } from "./slot.js";

/** In the ledger, in place of a write's number: the grain was trimmed, and must read as zeros. */
const TRIMMED = 0xffffffff;
/** About 60 MB. */
const MAX_BACKLOG = 2 ** 20;

type Extent = readonly [firstGrain: number, grains: number];

/** Marks one clone's writes, remembers them, says when to read them back, and checks the reads. */
export class Verifier {
  readonly #clone: Clone;
  readonly #random: Random;
  /** Absent where the job only pretends. */
  readonly #format: DataFormat | undefined;
  readonly #ledger: Ledger | undefined;
  readonly #chronicler: Chronicler | undefined;
  readonly #expected: Expectation = {
    offset: 0,
    write: 0,
    othersWrite: false,
    oldestTick: 0,
    mayBeTrimmed: false,
  };
  /** With `verify_backlog`: the writes that have ended and are not yet read back. */
  readonly #backlog: Fifo<Extent> | undefined;
  #batchLeft = 0;
  #extents: Iterator<Extent, void> | undefined;
  /** Trimmed in place of its read-back, and still to be read. */
  #trimmed: Extent | undefined;
  #writes = 0;

  constructor(
    clone: Clone,
    blockBytes: number,
    run: RunHistory,
    chronicler: Chronicler | undefined,
    random: Random,
  ) {
    const { job } = clone;
    this.#chronicler = chronicler;
    this.#clone = clone;
    this.#random = random;
    if (job.verify === "on") {
      this.#format = job.verifyHeaders
        ? stampFormat(clone, blockBytes, run)
        : patternFormat(clone, job.verifyPattern!);
    }
    if (readsBack(job)) this.#ledger = new Ledger();
    if (readsBack(job) && job.verifyBacklog > 0) this.#backlog = new Fifo();
  }

  /** Whether the writes so far must be read back, and forgotten, before there are more. */
  get isFull(): boolean {
    return (this.#ledger?.isFull ?? false) || (this.#backlog?.length ?? 0) >= MAX_BACKLOG;
  }

  /** Call just before a read, write or trim is submitted. */
  begin(io: Slot, data: Uint8Array | undefined): void {
    const isWrite = io.operation === Operation.write;
    if (isWrite) {
      this.#writes = stampOfTick(this.#chronicler ? io.tick : this.#writes + 1);
      this.#remember(io, this.#writes);
    } else if (io.operation === Operation.trim) {
      this.#remember(io, this.#trimmed ? TRIMMED : 0);
    }
    const format = this.#format;
    if (!data || !format) return;
    const view = viewOf(data);
    for (let at = 0; at < io.length; at += format.unitBytes) {
      if (isWrite) format.fill(view, at, io.offset + at, this.#writes);
      else format.spoil(view, at, io.offset + at);
    }
  }

  /** Call when a read, write or trim has worked. Returns what is wrong with the data, if anything. */
  end(io: Slot, data: Uint8Array | undefined): string | undefined {
    const { grainBytes } = this.#clone;
    const first = firstGrainOf(io, this.#clone);
    if (io.operation === Operation.write) this.#backlog?.push([first, io.length / grainBytes]);
    const format = this.#format;
    if (!data || !format || io.operation !== Operation.read) return undefined;
    const view = viewOf(data);
    const expected = this.#expected;
    const othersWrite = (expected.othersWrite = this.#clone.othersWrite[io.device] ?? false);
    for (let at = 0; at < io.length; at += format.unitBytes) {
      const offset = (expected.offset = io.offset + at);
      const write = (expected.write = this.#ledger?.get(first + Math.floor(at / grainBytes)) ?? 0);
      expected.oldestTick = 0;
      expected.mayBeTrimmed = false;
      const isOfThisRun = this.#chronicler?.recall(io, format.unitBytes, expected);
      let problem: string | undefined;
      if (write === TRIMMED) {
        const isZero = findDeparture(data.subarray(at, at + format.unitBytes), ZEROS, 0) < 0;
        if (!isZero && !othersWrite) problem = "was trimmed, and does not read as zeros";
      } else if (write > 0 || io.expectsStamp || isOfThisRun) {
        problem = format.check(view, at, expected);
      }
      if (problem) return `the block at offset ${offset} ${problem}`;
    }
    return undefined;
  }

  /** After a write or trim that has failed, its blocks may hold anything. */
  fail(io: Io): void {
    if (io.operation === Operation.write || io.operation === Operation.trim) this.#remember(io, 0);
  }

  /** Fills in the next I/O of a batch of the backlog, if one is due amid the writes. */
  nextOfBatch(io: Io): boolean {
    const backlog = this.#backlog;
    if (!backlog) return false;
    const { verifyBacklog, verifyBatch } = this.#clone.job;
    if (this.#batchLeft === 0 && backlog.length >= verifyBacklog) {
      this.#batchLeft = Math.min(verifyBatch, backlog.length);
    }
    return (this.#batchLeft > 0 || this.#trimmed !== undefined) && this.nextReadBack(io);
  }

  /** Fills in the next I/O that checks what this pass wrote. Returns false when there is none. */
  nextReadBack(io: Io): boolean {
    const { job, startBytes, sizeBytes, grainBytes } = this.#clone;
    const trimmed = this.#trimmed;
    const extent = trimmed ?? this.#nextExtent();
    if (!extent) return false;
    const trims = !trimmed && job.trimPercent > 0 && this.#random.below(100) < job.trimPercent;
    this.#trimmed = trims && job.trimmedIsZero ? extent : undefined;
    const position = extent[0] * grainBytes;
    io.operation = trims ? Operation.trim : Operation.read;
    io.device = Math.floor(position / sizeBytes);
    io.offset = startBytes + (position % sizeBytes);
    io.length = extent[1] * grainBytes;
    io.paddingBytes = 0;
    return true;
  }

  forgetWrites(): void {
    this.#ledger?.clear();
    this.#extents = undefined;
  }

  #nextExtent(): Extent | undefined {
    if (this.#batchLeft > 0) this.#batchLeft--;
    if (this.#backlog) return this.#backlog.shift();
    this.#extents ??= this.#ledger?.extents();
    return this.#extents?.next().value ?? undefined;
  }

  #remember(io: Io, write: number): void {
    const first = firstGrainOf(io, this.#clone);
    const end = first + io.length / this.#clone.grainBytes;
    for (let grain = first; grain < end; grain++) this.#ledger?.set(grain, write);
  }
}
