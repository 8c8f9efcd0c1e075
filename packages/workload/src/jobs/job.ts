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

/** A length, or a share of the device. */
export type Amount = { readonly bytes: number } | { readonly percent: number };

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

/** One section of a job file with all defaults applied. Where a limit is 0, there is none. */
export interface Job {
  name: string;
  description?: string;
  /** Picks a namespace, and is never opened. */
  filename?: string;
  /** The file and line of the section, when the job came from a file. */
  origin?: string;
  /** The section's own options as written, for the report. */
  options: Record<string, string>;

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
  /** Absent when each run is to draw different offsets. */
  seed?: number;

  /** The depth in effect, which is 1 under a synchronous engine. */
  iodepth: number;
  numjobs: number;

  size?: Amount;
  fileBytes: number;
  offset: Amount;
  offsetIncrement: Amount;
  ioSize?: Amount;
  ioLimit: number;
  loops: number;

  runtimeNs: number;
  timeBased: boolean;
  rampNs: number;
  startDelayNs: readonly [min: number, max: number];
  bytesPerSecond: PerDirection<number>;
  iosPerSecond: PerDirection<number>;

  /** "pretend" does the I/O of verification and compares nothing. */
  verify: "off" | "on" | "pretend";
  doVerify: boolean;
  verifyOnly: boolean;
  verifyFatal: boolean;
  writeData: "random" | "refilled" | "zeros";

  fsyncWrites: number;
  fdatasyncWrites: number;
  endFsync: boolean;

  stonewall: boolean;
  newGroup: boolean;
  groupReporting: boolean;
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

export const smallestIoBytes = (job: Job): number =>
  Math.min(...directionsOf(job).map((direction) => job.sizes[direction].minBytes));

export const largestIoBytes = (job: Job): number =>
  Math.max(...directionsOf(job).map((direction) => job.sizes[direction].maxBytes));
