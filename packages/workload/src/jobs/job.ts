import type { Replay } from "../iolog/replay.js";

export const Direction = { read: 0, write: 1, trim: 2 } as const;
export type Direction = (typeof Direction)[keyof typeof Direction];

export const DIRECTION_NAMES = ["read", "write", "trim"] as const;

/** One value for each direction, indexed by `Direction`. */
export type PerDirection<T> = readonly [read: T, write: T, trim: T];

export function perDirection<T>(valueOf: (direction: Direction) => T): [T, T, T] {
  return [valueOf(Direction.read), valueOf(Direction.write), valueOf(Direction.trim)];
}

const { read, write, trim } = Direction;

export const RW_MODES = {
  read: { random: false, directions: [read] },
  write: { random: false, directions: [write] },
  trim: { random: false, directions: [trim] },
  rw: { random: false, directions: [read, write] },
  trimwrite: { random: false, directions: [write, trim] },
  randread: { random: true, directions: [read] },
  randwrite: { random: true, directions: [write] },
  randtrim: { random: true, directions: [trim] },
  randrw: { random: true, directions: [read, write] },
  randtrimwrite: { random: true, directions: [write, trim] },
} as const;

export type RwMode = keyof typeof RW_MODES;

/** A length, a share of the device, or a number of its zones. */
export type Amount =
  { readonly bytes: number } | { readonly percent: number } | { readonly zones: number };

export const bytesIn = (amount?: Amount): number =>
  amount && "bytes" in amount ? amount.bytes : 0;
export const shareIn = (amount?: Amount): number =>
  amount && "percent" in amount ? amount.percent / 100 : 0;

export interface SizeShare {
  readonly bytes: number;
  /** The fraction of I/Os that have this size. A split's shares add up to 1. */
  readonly share: number;
}

/** The sizes in `split`, or else every multiple of `minBytes` up to `maxBytes`, equally often. */
export interface IoSizes {
  readonly minBytes: number;
  readonly maxBytes: number;
  readonly split?: readonly SizeShare[];
}

/** A part of the region under `random_distribution=zoned`. It is no zone of a zoned disk. */
export interface DistributionZone {
  /** The fraction of I/Os that go to this zone. The shares of all zones add up to 1. */
  readonly share: number;
  readonly size: Amount;
}

/** How random offsets are drawn, where some are to come up more often than others. */
export type Distribution =
  | { readonly kind: "zoned"; readonly zones: PerDirection<readonly DistributionZone[]> }
  | { readonly kind: "sequence"; readonly blocks: readonly number[]; readonly isStrided: boolean }
  | {
      readonly kind: "zipf" | "pareto" | "normal";
      readonly skew: number;
      /** Where the hottest block lies, as a fraction of the region; anywhere, if absent. */
      readonly centre?: number;
    };

/** Bytes that repeat through a buffer. */
export interface Pattern {
  readonly bytes: readonly number[];
  /** The places in `bytes` that take the I/O's offset, in eight bytes. */
  readonly offsetsAt: readonly number[];
  /** With no header: it begins anew after this many bytes, and not only with each I/O. */
  readonly intervalBytes?: number;
}

export interface SteadyCriterion {
  readonly measure: "iops" | "bw" | "lat";
  /** Whether the limit is on the trend, and not on the distance from the mean. */
  readonly isSlope: boolean;
  readonly limit: number;
  readonly isPercent: boolean;
}

/** The search for the greatest depth that keeps latency within a target. */
export interface LatencyTarget {
  readonly targetNs: number;
  readonly percentile: number;
  readonly windowNs: number;
  /** The trial of a depth ends after this long, or after this many I/Os. */
  readonly trialNs: number;
  readonly trialIos: number;
  /** Whether the search lasts as long as the job, in place of a last window at the depth found. */
  readonly isEndless: boolean;
}

export interface LogName {
  readonly prefix: string;
  /** The file and line that asks for the log; absent if the user typed it. */
  readonly origin?: string;
}

export type LogKind = "lat" | "bw" | "iops" | "hist" | "io";
export type ErrorKind = "read" | "write" | "verify";

/** What `pi_act`, `pi_chk`, `apptag` and `apptag_mask` say. The host decides what they leave out. */
export interface JobProtection {
  readonly isLeftToController?: boolean;
  readonly checksGuard?: boolean;
  readonly checksReferenceTag?: boolean;
  readonly checksApplicationTag?: boolean;
  readonly applicationTag?: number;
  readonly applicationMask?: number;
}

/** One section of a job file with all defaults applied. Where a limit is 0, there is none. */
export interface Job {
  name: string;
  description?: string;
  /** Each picks a namespace, and is never opened. With none, the job has one namespace too. */
  filenames: readonly string[];
  /** False where it gives only a directory, or nothing, and fio would make up the names. */
  namesFiles: boolean;
  /** What the job's region is cut into: one file for each of `filenames`, or else `nrfiles`. */
  fileCount: number;
  fileOrder: "roundrobin" | "sequential" | "random";
  /** How many I/Os a file gets before the next has its turn. */
  fileTurnIos: number;
  /** The file and line of the section, when the job came from a file. */
  origin?: string;
  /** The section's own options as written, for the report. */
  options: Record<string, string>;

  /** With `read_iolog`. `rw` and `sizes` then only describe the logs. */
  replay?: Replay;
  rw: RwMode;
  /** Sequential modes: how far to move after each I/O, besides its length. */
  skipBytes: number;
  /** Random modes: how many adjacent I/Os follow from each random offset. */
  runIos: number;
  readPercent: number;
  sizes: PerDirection<IoSizes>;
  /** What random offsets are multiples of; 0 stands for the smallest I/O size. */
  alignBytes: PerDirection<number>;
  /** Whether random I/O visits every block before it repeats one. */
  randomMap: boolean;
  distribution?: Distribution;
  /** Random modes: the share of I/Os that do not just follow the one before. */
  randomPercent: PerDirection<number>;
  /** Absent when each run is to draw different offsets. */
  seed?: number;

  /** The depth in effect, which is 1 under a synchronous engine. */
  iodepth: number;
  /** A full queue drains to this depth before it is filled again. */
  lowDepth: number;
  serializeOverlap: boolean;
  numjobs: number;

  size?: Amount;
  fileBytes: number;
  offset: Amount;
  offsetIncrement: Amount;
  /** What an offset given as a share is rounded up to; 0 stands for the smallest I/O size. */
  offsetAlignBytes: number;
  ioSize?: Amount;
  ioLimit: number;
  loops: number;

  zoneMode: "none" | "strided" | "zbd";
  /** With `zbd`, the zones to imagine on a plain disk. With `strided`, what to move in each zone. */
  zoneBytes: number;
  /** Only with `strided`: the length of a zone, and of the gap after it. */
  zoneRangeBytes: number;
  zoneSkipBytes: number;
  zoneCapacityBytes: number;
  /** For all jobs on a disk together, and for each clone of this one. */
  maxOpenZones: number;
  jobMaxOpenZones: number;
  ignoresZoneLimits: boolean;
  readsBeyondPointer: boolean;
  /** Once this share of the region is written, `zoneResetFrequency` of the writes reset their zone. */
  zoneResetThreshold: number;
  zoneResetFrequency: number;

  runtimeNs: number;
  timeBased: boolean;
  rampNs: number;
  rampBytes: number;
  startDelayNs: readonly [min: number, max: number];
  bytesPerSecond: PerDirection<number>;
  iosPerSecond: PerDirection<number>;
  poisson: boolean;
  thinkNs: number;
  /** A pause comes after this many I/Os, or after this long at work. */
  thinkAfterIos: number;
  thinkAfterNs: number;
  rateIgnoresThinking: boolean;
  flowWeight: number;
  flowId: number;
  latencyTarget?: LatencyTarget;

  waitFor?: string;
  /** Whether its end, or its failure, ends the other jobs of `exitScope`. */
  exitAll: boolean;
  exitAllOnError: boolean;
  exitScope: "group" | "stonewall" | "all";
  steadyCriterion?: SteadyCriterion;
  steadyDurationNs: number;
  steadyRampNs: number;
  steadyIntervalNs: number;
  continuesOn: readonly ErrorKind[];
  maxLatencyNs: PerDirection<number>;
  minBytesPerSecond: PerDirection<number>;
  minIosPerSecond: PerDirection<number>;
  rateCycleNs: number;

  /** "pretend" does the I/O of verification and compares nothing. */
  verify: "off" | "on" | "pretend";
  doVerify: boolean;
  verifyOnly: boolean;
  verifyFatal: boolean;
  verifyPattern?: Pattern;
  /** Whether each block begins with a header, as with every method but `pattern`. */
  verifyHeaders: boolean;
  /** After this many writes, `verifyBatch` of them are read back. */
  verifyBacklog: number;
  verifyBatch: number;
  /** The share of writes that are trimmed in place of being read back. */
  trimPercent: number;
  trimmedIsZero: boolean;

  refillBuffers: boolean;
  /** The share of each chunk that holds `filler`, and not random bytes. */
  compressPercent: number;
  compressChunkBytes: number;
  filler?: Pattern;
  dedupePercent: number;

  fsyncWrites: number;
  fdatasyncWrites: number;
  endFsync: boolean;
  /** Whether each write must reach the medium before it completes. */
  durableWrites: boolean;
  /** Whether each read must come from the medium. */
  durableReads: boolean;
  protection?: JobProtection;

  logs: Readonly<Partial<Record<LogKind, LogName>>>;
  perJobLogs: boolean;
  logWindowNs: number;
  logWindowValue: "avg" | "max" | "both";
  logsIssueTime: boolean;
  logsOffsets: boolean;
  logsPriority: boolean;
  logsUnixTime: boolean;
  histogramWindowNs: number;
  histogramCoarseness: number;

  stonewall: boolean;
  newGroup: boolean;
  groupReporting: boolean;
  isReported: boolean;
  unifiedReporting: "none" | "mixed" | "both";
  percentiles: readonly number[];
  slatPercentiles: boolean;
  clatPercentiles: boolean;
  latPercentiles: boolean;
  bandwidthWindowNs: number;
  iopsWindowNs: number;
  kbBase: number;
}

/** The directions that the job's pattern draws, leaving out one that the mix gives no share. */
export function directionsOf(job: Job): readonly Direction[] {
  if (job.replay) return job.replay.directions;
  if (job.rw === "rw" || job.rw === "randrw") {
    if (job.readPercent === 100) return RW_MODES.read.directions;
    if (job.readPercent === 0) return RW_MODES.write.directions;
  }
  return RW_MODES[job.rw].directions;
}

export const trimsBeforeWriting = (job: Job): boolean => job.rw.endsWith("trimwrite");

/** Whether the job sends I/Os of this direction, apart from reads that only verify. */
export function issues(job: Job, direction: Direction): boolean {
  return directionsOf(job).includes(direction) && (direction === read || !job.verifyOnly);
}

export const changesData = (job: Job): boolean => issues(job, write) || issues(job, trim);

/** Whether each pass of writes is followed by a pass that reads them back. */
export const readsBack = (job: Job): boolean =>
  job.verify !== "off" && job.doVerify && issues(job, write);

/** Whether the job trims at all, if only while it verifies. */
export const trims = (job: Job): boolean =>
  issues(job, trim) || (readsBack(job) && job.trimPercent > 0);

/** Jobs with the same mark write blocks that each of them takes for sound. */
export const markOf = ({ verify, verifyHeaders, verifyPattern }: Job): string =>
  verify === "on" ? JSON.stringify([verifyHeaders, verifyPattern]) : "";

/** The jobs that run together, from one `stonewall` to the next. */
export function phasesOf(jobs: readonly Job[]): Job[][] {
  const phases: Job[][] = [];
  for (const job of jobs) {
    if (job.stonewall || phases.length === 0) phases.push([]);
    phases.at(-1)!.push(job);
  }
  return phases;
}

/** Whether the job keeps to times that its logs give. */
export const keepsLoggedTimes = ({ replay }: Job): boolean =>
  replay !== undefined && replay.speed > 0 && replay.logs.some(({ durationNs }) => durationNs > 0);

/** Whether the job flushes as it goes. */
export const flushes = ({ fsyncWrites, fdatasyncWrites, replay }: Job): boolean =>
  fsyncWrites + fdatasyncWrites > 0 || (replay?.logs.some((log) => log.flushes > 0) ?? false);

/** Whether the job holds itself back, by a rate, by pauses or by the times of a log. */
export const isPaced = (job: Job): boolean =>
  keepsLoggedTimes(job) || [...job.bytesPerSecond, ...job.iosPerSecond, job.thinkNs].some(Boolean);

export const deviceCountOf = (job: Job): number => job.filenames.length || 1;

/** The sizes of which each of the job's I/Os is one, or a multiple. */
export const ioSizesOf = (job: Job): number[] =>
  directionsOf(job).flatMap((direction) => {
    const { minBytes, split } = job.sizes[direction];
    return split?.map(({ bytes }) => bytes) ?? minBytes;
  });

export const smallestIoBytes = (job: Job): number =>
  Math.min(...directionsOf(job).map((direction) => job.sizes[direction].minBytes));

export const largestIoBytes = (job: Job): number =>
  Math.max(...directionsOf(job).map((direction) => job.sizes[direction].maxBytes));
