import type { Direction } from "@nvmeof/workload";
import type { World } from "../world.js";
import type { Source, Trace } from "./trace.js";
import type { Recorder, Traffic } from "./traffic.js";
import { Window } from "./window.js";

const BATCHES_PER_ROUND = 16;
/** Student's t for 95% confidence, with 15 degrees of freedom. */
const CONFIDENCE = 2.13;
/** An estimate is steady when its confidence interval is within this share of it. */
const TOLERANCE = 0.02;

/** A round of small I/Os has just enough of them to back a 99.9th percentile. */
const BATCH_IOS = 640;
const BATCH_BYTES = 20 * 2 ** 20;
const MIN_BATCH_IOS = 16;
const WARM_UP_BATCHES = 4;

export interface Load {
  /** The most I/Os that can be in flight, over all hosts. */
  readonly depth: number;
  readonly largestIoBytes: number;
  /** Measures this many I/Os, steady or not. */
  readonly ios: number | undefined;
}

/** Why a measurement stopped, if the jobs were still running. */
export function endingOf({ isDone }: Meter, { ios }: Load): "steady" | "ios" | "budget" {
  if (!isDone) return "budget";
  return ios === undefined ? "steady" : "ios";
}

function isNarrow(samples: readonly number[]): boolean {
  const mean = samples.reduce((sum, each) => sum + each) / samples.length;
  const variance =
    samples.reduce((sum, each) => sum + (each - mean) ** 2, 0) / (samples.length - 1);
  return CONFIDENCE * Math.sqrt(variance / samples.length) <= TOLERANCE * mean;
}

/**
 * Decides which I/Os count, and when there are enough, by the method of batch means. After a
 * warm-up it measures in rounds. A round whose batches disagree is taken as more warm-up, and the
 * next is twice as long.
 */
export class Meter implements Recorder {
  /** Everything, for a job that ends by itself. */
  readonly whole: Window;
  isDone = false;
  isSteady = false;
  readonly #world: World;
  readonly #traffic: Traffic;
  readonly #wantedIos: number | undefined;
  #warmUpLeft: number;
  #batchIos: number;
  #round: Window | undefined;
  #sinceLastRound: Window | undefined;
  #batches: { durationNs: number; latencyNs: number }[] = [];
  #batchStartNs = 0;
  #batchLatencyNs = 0;
  #ageAtRoundStartNs = 0;

  constructor(world: World, traffic: Traffic, { depth, largestIoBytes, ios }: Load) {
    const bySize = Math.min(Math.ceil(BATCH_BYTES / largestIoBytes), BATCH_IOS);
    const batchIos = Math.max(bySize, depth, MIN_BATCH_IOS);
    this.#world = world;
    this.#traffic = traffic;
    this.whole = new Window(world);
    this.#wantedIos = ios;
    this.#warmUpLeft = WARM_UP_BATCHES * batchIos;
    this.#batchIos =
      ios === undefined ? batchIos : Math.max(Math.floor(ios / BATCHES_PER_ROUND), 1);
  }

  /** The I/Os to report if the simulation stops now. */
  get best(): Window {
    if (this.isDone) return this.#round!;
    return this.#sinceLastRound ?? (this.#round && this.#round.ios > 0 ? this.#round : this.whole);
  }

  get isWarm(): boolean {
    return this.#round !== undefined;
  }

  record(direction: Direction, bytes: number, trace: Trace): void {
    if (this.isDone) return;
    this.whole.record(direction, bytes, trace);
    this.#sinceLastRound?.record(direction, bytes, trace);
    const round = this.#round;
    if (!round) {
      if (--this.#warmUpLeft === 0) this.#startRound();
      return;
    }
    round.record(direction, bytes, trace);
    this.#batchLatencyNs += this.#world.nowNs() - trace.startNs;
    if (round.ios % this.#batchIos === 0) this.#endBatch();
    if (round.ios < (this.#wantedIos ?? BATCHES_PER_ROUND * this.#batchIos)) return;

    this.isSteady =
      this.#batches.length >= BATCHES_PER_ROUND &&
      isNarrow(this.#batches.map(({ durationNs }) => durationNs)) &&
      isNarrow(this.#batches.map(({ latencyNs }) => latencyNs)) &&
      this.#hidesNoWait();
    this.isDone = this.isSteady || this.#wantedIos !== undefined;
    if (this.isDone) return;
    this.#sinceLastRound = round;
    this.#batchIos *= 2;
    this.#startRound();
  }

  recordCommit(source: Source, latencyNs: number): void {
    if (this.isDone) return;
    for (const window of [this.whole, this.#sinceLastRound, this.#round])
      window?.recordCommit(source, latencyNs);
  }

  /** I/Os that are stuck are in no batch, and the others may look steady without them. */
  #hidesNoWait(): boolean {
    const countedNs = this.#batches.reduce((sum, { latencyNs }) => sum + latencyNs, 0);
    return Math.abs(this.#traffic.ageNs - this.#ageAtRoundStartNs) <= TOLERANCE * countedNs;
  }

  #startRound(): void {
    this.#ageAtRoundStartNs = this.#traffic.ageNs;
    this.#round = new Window(this.#world);
    this.#batches = [];
    this.#batchStartNs = this.#world.nowNs();
  }

  #endBatch(): void {
    const nowNs = this.#world.nowNs();
    this.#batches.push({ durationNs: nowNs - this.#batchStartNs, latencyNs: this.#batchLatencyNs });
    this.#batchStartNs = nowNs;
    this.#batchLatencyNs = 0;
  }
}
