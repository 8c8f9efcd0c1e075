import { NS_PER_MS, NS_PER_S, NS_PER_US } from "@nvmeof/wire";
import { Direction, issues, type Job, perDirection, readsBack, trims } from "../jobs/job.js";
import type { ReportEntry } from "../plan.js";
import { BUCKET_COUNT, bucketOf, bucketStartNs } from "./histogram.js";
import { NO_SAMPLES, pooled, Series, summed, type Summary } from "./series.js";

/** The errno values that fio reports: EIO, EILSEQ and ETIMEDOUT. */
export const JobError = { none: 0, io: 5, mismatch: 84, tooSlow: 110 } as const;
export type JobError = (typeof JobError)[keyof typeof JobError];

/** The upper bounds of fio's coarse latency ranges, within each of its three units. */
export const RANGE_STEPS = [2, 4, 10, 20, 50, 100, 250, 500, 750, 1000] as const;

const RANGE_ENDS_NS = Float64Array.from([
  ...[1, NS_PER_US, NS_PER_MS].flatMap((unitNs) => RANGE_STEPS.map((step) => step * unitNs)),
  2000 * NS_PER_MS,
  Infinity,
]);

/** The range in which each histogram bucket begins. No bucket spans more than two. */
const RANGE_OF_BUCKET = Uint8Array.from({ length: BUCKET_COUNT }, (_, bucket) =>
  RANGE_ENDS_NS.findIndex((endNs) => bucketStartNs(bucket) < endNs),
);

/** Depths 1, 2 to 3, 4 to 7 and so on, up to 64 and more. */
const DEPTH_LEVELS = 7;

export interface DirectionResults {
  readonly bytes: number;
  /** The longest that any of the clones spent on this direction. */
  runtimeNs: number;
  /** The time in the submit call, from then to reaping, and both together, for each I/O. */
  readonly slatNs: Summary;
  readonly clatNs: Summary;
  readonly latNs: Summary;
  /** One sample for each averaging window. */
  readonly bytesPerSecond: Summary;
  readonly iosPerSecond: Summary;
}

/** The last intervals that a steady-state criterion has looked at, and what it made of them. */
export interface Steadiness {
  readonly isAttained: boolean;
  readonly criterion: number;
  readonly deviation: number;
  readonly slope: number;
  readonly iosPerSecond: readonly number[];
  readonly bytesPerSecond: readonly number[];
  /** The mean `clat` of each. */
  readonly latenciesNs: readonly number[];
}

/** What was measured for one `ReportEntry`, the ramp left out. */
export interface EntryResults {
  readonly index: number;
  readonly error: JobError;
  /** Those that the device failed, that did not verify, or that were too slow. */
  readonly failedIos: number;
  /** Indexed by `Direction`; absent where no I/O completed. */
  readonly directions: readonly (DirectionResults | undefined)[];
  readonly flushNs: Summary;
  readonly zoneResets: number;
  readonly depthCounts: readonly number[];
  readonly latencyRangeCounts: readonly number[];
  /** The least that a clone's search for its latency target has come to. */
  latencyDepth?: number;
  steadiness?: Steadiness;
  /** How long the clones ran: added up, and the longest. */
  totalRuntimeNs: number;
  longestRuntimeNs: number;
  /** The same, for the time before they were measured. */
  totalRampNs: number;
  longestRampNs: number;
  /** The Unix time at which the first clone's ramp ended; `Infinity` until then. */
  startMs: number;
  /** 0 once all have ended, and `Infinity` while it cannot be told. */
  timeLeftNs: number;
}

export interface CloneTimes {
  readonly rampNs: number;
  readonly workNs: number;
  readonly readBackNs: number;
}

/** Turns a growing total into a rate for each window. */
class RateSampler {
  readonly series = new Series(false);
  #lastTotal = 0;

  sample(total: number, windowNs: number): void {
    // Like fio, this leaves out a window in which the direction was idle.
    if (total > this.#lastTotal) this.series.add(((total - this.#lastTotal) * NS_PER_S) / windowNs);
    this.#lastTotal = total;
  }
}

class DirectionRecorder {
  ios = 0;
  bytes = 0;
  readonly slat: Series;
  readonly clat: Series;
  readonly lat: Series;
  bandwidth: RateSampler | undefined;
  iops: RateSampler | undefined;

  constructor(job: Job) {
    this.slat = new Series(job.slatPercentiles);
    this.clat = new Series(job.clatPercentiles);
    this.lat = new Series(job.latPercentiles);
  }

  snapshot(): DirectionResults {
    return {
      bytes: this.bytes,
      runtimeNs: 0,
      slatNs: this.slat.summary(),
      clatNs: this.clat.summary(),
      latNs: this.lat.summary(),
      bytesPerSecond: this.bandwidth?.series.summary() ?? NO_SAMPLES,
      iosPerSecond: this.iops?.series.summary() ?? NO_SAMPLES,
    };
  }
}

/** The statistics of one report entry, which all of its clones on a thread share. */
export class Recorder {
  readonly #entry: ReportEntry;
  readonly #directions = perDirection((): DirectionRecorder | undefined => undefined);
  readonly #depthCounts = new Array<number>(DEPTH_LEVELS).fill(0);
  readonly #latencyRangeCounts = new Array<number>(RANGE_ENDS_NS.length).fill(0);
  #flushes: Series | undefined;
  #error: JobError = JobError.none;
  #failedIos = 0;
  #zoneResets = 0;
  #bandwidthFromNs = Infinity;
  #iopsFromNs = Infinity;
  #nextSampleNs = -Infinity;

  constructor(entry: ReportEntry) {
    this.#entry = entry;
  }

  /** The first window opens when the first clone's ramp ends. */
  expectFrom(startNs: number): void {
    this.#bandwidthFromNs = this.#iopsFromNs = Math.min(this.#iopsFromNs, startNs);
  }

  recordDepth(inFlight: number): void {
    this.#depthCounts[Math.min(DEPTH_LEVELS - 1, 31 - Math.clz32(inFlight))]!++;
  }

  recordIo(
    direction: Direction,
    bytes: number,
    startNs: number,
    submittedNs: number,
    reapedNs: number,
  ): void {
    const recorder = (this.#directions[direction] ??= new DirectionRecorder(this.#entry.job));
    const clatNs = reapedNs - submittedNs;
    recorder.ios++;
    recorder.bytes += bytes;
    recorder.slat.add(submittedNs - startNs);
    recorder.clat.add(clatNs);
    recorder.lat.add(reapedNs - startNs);
    const range = RANGE_OF_BUCKET[bucketOf(clatNs)]!;
    this.#latencyRangeCounts[clatNs < RANGE_ENDS_NS[range]! ? range : range + 1]!++;
    if (reapedNs >= this.#nextSampleNs) this.#sampleRates(reapedNs);
  }

  recordFlush(latencyNs: number): void {
    (this.#flushes ??= new Series(true)).add(latencyNs);
  }

  recordZoneReset(): void {
    this.#zoneResets++;
  }

  recordError(error: JobError): void {
    this.#error ||= error;
    this.#failedIos++;
  }

  /** The runtimes are left for `addCloneTimes`. */
  snapshot(): EntryResults {
    return {
      index: this.#entry.index,
      error: this.#error,
      failedIos: this.#failedIos,
      directions: this.#directions.map((recorder) => recorder?.snapshot()),
      flushNs: this.#flushes?.summary() ?? NO_SAMPLES,
      zoneResets: this.#zoneResets,
      depthCounts: [...this.#depthCounts],
      latencyRangeCounts: [...this.#latencyRangeCounts],
      totalRuntimeNs: 0,
      longestRuntimeNs: 0,
      totalRampNs: 0,
      longestRampNs: 0,
      startMs: Infinity,
      timeLeftNs: 0,
    };
  }

  /** A window is closed by the first I/O that ends after it, which saves a timer. */
  #sampleRates(nowNs: number): void {
    const { bandwidthWindowNs, iopsWindowNs } = this.#entry.job;
    const active = this.#directions.filter((recorder) => recorder !== undefined);
    if (nowNs - this.#bandwidthFromNs >= bandwidthWindowNs) {
      for (const recorder of active) {
        recorder.bandwidth ??= new RateSampler();
        recorder.bandwidth.sample(recorder.bytes, nowNs - this.#bandwidthFromNs);
      }
      this.#bandwidthFromNs = nowNs;
    }
    if (nowNs - this.#iopsFromNs >= iopsWindowNs) {
      for (const recorder of active) {
        recorder.iops ??= new RateSampler();
        recorder.iops.sample(recorder.ios, nowNs - this.#iopsFromNs);
      }
      this.#iopsFromNs = nowNs;
    }
    this.#nextSampleNs = Math.min(
      this.#bandwidthFromNs + bandwidthWindowNs,
      this.#iopsFromNs + iopsWindowNs,
    );
  }
}

/** As in fio, the time spent reading writes back counts for reads alone. */
export function addCloneTimes(entry: EntryResults, job: Job, times: CloneTimes): void {
  const totalNs = times.workNs + times.readBackNs;
  entry.totalRuntimeNs += totalNs;
  entry.longestRuntimeNs = Math.max(entry.longestRuntimeNs, totalNs);
  entry.totalRampNs += times.rampNs;
  entry.longestRampNs = Math.max(entry.longestRampNs, times.rampNs);
  entry.directions.forEach((results, direction) => {
    if (!results) return;
    let runtimeNs = times.workNs;
    if (direction === Direction.read && readsBack(job)) {
      runtimeNs = issues(job, Direction.read) || job.verifyBacklog > 0 ? totalNs : times.readBackNs;
    } else if (direction === Direction.trim && !issues(job, Direction.trim) && trims(job)) {
      runtimeNs = totalNs;
    } else if (!issues(job, direction as Direction) && !job.verifyOnly) {
      return;
    }
    results.runtimeNs = Math.max(results.runtimeNs, runtimeNs);
  });
}

export function mergeDirections(a: DirectionResults, b: DirectionResults): DirectionResults {
  return {
    bytes: a.bytes + b.bytes,
    runtimeNs: Math.max(a.runtimeNs, b.runtimeNs),
    slatNs: pooled(a.slatNs, b.slatNs),
    clatNs: pooled(a.clatNs, b.clatNs),
    latNs: pooled(a.latNs, b.latNs),
    bytesPerSecond: summed(a.bytesPerSecond, b.bytesPerSecond),
    iosPerSecond: summed(a.iosPerSecond, b.iosPerSecond),
  };
}

/** Joins what two threads measured for the same entry. */
export function mergeEntries(a: EntryResults, b: EntryResults): EntryResults {
  const added = (x: readonly number[], y: readonly number[]): number[] =>
    x.map((count, index) => count + y[index]!);
  return {
    index: a.index,
    error: a.error || b.error,
    failedIos: a.failedIos + b.failedIos,
    directions: a.directions.map((first, direction) => {
      const second = b.directions[direction];
      return first && second ? mergeDirections(first, second) : (first ?? second);
    }),
    flushNs: pooled(a.flushNs, b.flushNs),
    zoneResets: a.zoneResets + b.zoneResets,
    depthCounts: added(a.depthCounts, b.depthCounts),
    latencyRangeCounts: added(a.latencyRangeCounts, b.latencyRangeCounts),
    latencyDepth: a.latencyDepth && Math.min(a.latencyDepth, b.latencyDepth ?? Infinity),
    steadiness: a.steadiness ?? b.steadiness,
    totalRuntimeNs: a.totalRuntimeNs + b.totalRuntimeNs,
    longestRuntimeNs: Math.max(a.longestRuntimeNs, b.longestRuntimeNs),
    totalRampNs: a.totalRampNs + b.totalRampNs,
    longestRampNs: Math.max(a.longestRampNs, b.longestRampNs),
    startMs: Math.min(a.startMs, b.startMs),
    timeLeftNs: Math.max(a.timeLeftNs, b.timeLeftNs),
  };
}
