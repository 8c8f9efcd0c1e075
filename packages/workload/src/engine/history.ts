/**
 * What a run has done to the blocks that its clones share. With it, a clone can tell a block that
 * another has just trimmed from a write that was lost, and the run's latest data from older data.
 *
 * Time here is a count: each change gets the next tick when it is submitted, and a write carries
 * its tick in its stamp.
 */

import type { Sharing } from "../sharing.js";
import { type Io, Operation } from "./io.js";
import { Ledger } from "./ledger.js";

/** A stamp has room for 32 bits of a tick, of which 0 and the highest are kept for other uses. */
const STAMP_TICKS = 0xfffffffe;

export const stampOfTick = (tick: number): number => ((tick - 1) % STAMP_TICKS) + 1;

/** One host's run, as one of its threads knows it. */
export class RunHistory {
  /** In every stamp. It differs from one run to the next. */
  readonly id: number;
  readonly #disks: Map<number, DiskHistory> | undefined;
  readonly #phaseStarts: number[] = [];
  #lastTick = 0;

  /** Unless all of the run's clones are on this thread, no history would be whole, and none is kept. */
  constructor(id: number, hasEveryClone: boolean) {
    this.id = id;
    this.#disks = hasEveryClone ? new Map() : undefined;
  }

  of(sharing: Sharing | undefined): DiskHistory | undefined {
    if (!sharing || !this.#disks) return undefined;
    if (!this.#disks.has(sharing.disk)) this.#disks.set(sharing.disk, new DiskHistory(sharing));
    return this.#disks.get(sharing.disk);
  }

  /** The phase's first tick. It must first be asked for before the phase does any I/O. */
  startOf(phase: number): number {
    return (this.#phaseStarts[phase] ??= this.#lastTick + 1);
  }

  nextTick(): number {
    return ++this.#lastTick;
  }

  /** The latest tick that a stamp can stand for. */
  tickOfStamp(stamp: number): number {
    return this.#lastTick - ((stampOfTick(this.#lastTick) - stamp + STAMP_TICKS) % STAMP_TICKS);
  }
}

export class DiskHistory {
  readonly grainBytes: number;
  readonly isUniform: boolean;
  /** For each grain, the oldest tick whose change may still show. Those before it were overwritten. */
  readonly #oldest = new Ledger(Float64Array);
  /** Once that is full, a bit for each further grain says only that this run has written it. */
  readonly #written = new Ledger();
  readonly #lastTrims = new Ledger(Float64Array);
  /** The last trim for which that had no room. */
  #lastUnplacedTrim = 0;
  /** For each grain that has changes in flight, their ticks, oldest first. */
  readonly #inFlight = new Map<number, number[]>();
  /** By the tick of a write in flight: what `#oldest` will be for each of its grains. */
  readonly #pending = new Map<number, number[]>();

  constructor({ grainBytes, isUniform }: Sharing) {
    this.grainBytes = grainBytes;
    this.isUniform = isUniform;
  }

  /** A device may order changes that are in flight together as it likes, so a write outdates none of those. */
  beginChange(io: Io, tick: number): void {
    const oldest: number[] = [];
    this.#forEachGrain(io, (grain) => {
      const ticks = this.#inFlight.get(grain);
      if (ticks) ticks.push(tick);
      else this.#inFlight.set(grain, [tick]);
      if (io.operation === Operation.write) oldest.push(ticks?.[0] ?? tick);
      else if (this.#lastTrims.hasRoomFor(grain)) this.#lastTrims.set(grain, tick);
      else this.#lastUnplacedTrim = tick;
    });
    if (oldest.length > 0) this.#pending.set(tick, oldest);
  }

  endChange(io: Io, tick: number, hasWorked: boolean): void {
    const oldest = hasWorked ? this.#pending.get(tick) : undefined;
    this.#pending.delete(tick);
    this.#forEachGrain(io, (grain, index) => {
      const ticks = this.#inFlight.get(grain)!;
      if (ticks.length === 1) this.#inFlight.delete(grain);
      else ticks.splice(ticks.indexOf(tick), 1);
      if (oldest) this.#outdate(grain, oldest[index]!);
    });
  }

  /** For each grain of a read that begins now, the oldest tick that it may find. 0 if never written. */
  oldestFor(io: Io): number[] {
    const oldest: number[] = [];
    this.#forEachGrain(io, (grain) => {
      const isWritten = (this.#written.get(Math.floor(grain / 32)) >>> (grain % 32)) & 1;
      oldest.push(this.#oldest.get(grain) || isWritten);
    });
    return oldest;
  }

  /** 0 if it was never trimmed. */
  lastTrimAt(offset: number): number {
    const grain = Math.floor(offset / this.grainBytes);
    return this.#lastTrims.hasRoomFor(grain) ? this.#lastTrims.get(grain) : this.#lastUnplacedTrim;
  }

  #outdate(grain: number, tick: number): void {
    const word = Math.floor(grain / 32);
    if (this.#oldest.hasRoomFor(grain)) {
      this.#oldest.set(grain, Math.max(this.#oldest.get(grain), tick));
    } else if (this.#written.hasRoomFor(word)) {
      this.#written.set(word, this.#written.get(word) | (1 << (grain % 32)));
    }
  }

  #forEachGrain({ offset, length }: Io, visit: (grain: number, index: number) => void): void {
    const first = offset / this.grainBytes;
    for (let index = 0; index < length / this.grainBytes; index++) visit(first + index, index);
  }
}
