import type { Geometry } from "./block-device.js";
import {
  type Amount,
  changesData,
  Direction,
  directionsOf,
  issues,
  type Job,
  largestIoBytes,
  readsBack,
  RW_MODES,
  smallestIoBytes,
  trimsBeforeWriting,
} from "./jobs/job.js";
import type { JobSet } from "./jobs/read-jobs.js";
import { refusal } from "./jobs/setting.js";

const MAX_CLONES = 2 ** 18;
const MAX_CLONE_BUFFER_BYTES = 2 ** 31;
const MAX_PHASE_BUFFER_BYTES = 2 ** 33;

/** One element of the report's `jobs`: a clone, or all those that `group_reporting` joins. */
export interface ReportEntry {
  readonly index: number;
  readonly groupId: number;
  /** The first of its jobs, which names the entry and decides what is recorded. */
  readonly job: Job;
  cloneCount: number;
}

/** One of a job's `numjobs` copies, fitted to its device. */
export interface Clone {
  readonly job: Job;
  readonly entry: ReportEntry;
  readonly phase: number;
  /** Its place in the phase. */
  readonly index: number;
  readonly startBytes: number;
  readonly sizeBytes: number;
  /** Every length, and every offset from `startBytes`, is a multiple of this. */
  readonly grainBytes: number;
  /** A pass issues I/Os until they add up to this or more. */
  readonly passBytes: number;
  readonly passes: number;
  /** The same, for all passes together. */
  readonly limitBytes: number;
  /** What it will ask of `BlockDevice.allocate`, in one call. */
  readonly bufferBytes: number;
  /** Whether another clone may write, or trim, in this region meanwhile. Set for verifying jobs. */
  othersWrite: boolean;
  othersTrim: boolean;
}

export interface Plan {
  /** A phase starts when the one before has ended. */
  readonly phases: Clone[][];
  readonly entries: ReportEntry[];
  readonly globalOptions: Record<string, string>;
}

function refuse(job: Job, problem: string): never {
  throw refusal(job.origin, `job ${job.name}: ${problem}`);
}

const bytesIn = (amount?: Amount): number => (amount && "bytes" in amount ? amount.bytes : 0);
const shareIn = (amount?: Amount): number =>
  amount && "percent" in amount ? amount.percent / 100 : 0;
const roundDown = (value: number, step: number): number => value - (value % step);
const greatestCommonDivisor = (a: number, b: number): number =>
  b === 0 ? a : greatestCommonDivisor(b, a % b);

/** The smallest device that holds the job and all its clones; 0 if it adapts to any. */
export function bytesNeeded(job: Job): number {
  if (job.fileBytes > 0) return job.fileBytes;
  const later = job.numjobs - 1;
  const fixedBytes = bytesIn(job.offset) + later * bytesIn(job.offsetIncrement);
  if (fixedBytes + bytesIn(job.size) === 0) return 0;
  const endBytes = fixedBytes + (bytesIn(job.size) || largestIoBytes(job));
  const skipped = shareIn(job.offset) + later * shareIn(job.offsetIncrement);
  if (skipped === 0 || skipped >= 1) return endBytes;
  // An offset given as a share is rounded up by less than one I/O.
  return Math.ceil((endBytes + smallestIoBytes(job)) / (1 - skipped));
}

/** Checks that all I/O will be in whole blocks, and returns the largest unit that divides it all. */
function grainOf(job: Job, { blockBytes }: Geometry): number {
  const steps: [string, number][] = [["the skip after rw", Math.abs(job.skipBytes)]];
  for (const direction of directionsOf(job)) {
    const { minBytes, split = [{ bytes: minBytes }] } = job.sizes[direction];
    for (const { bytes } of split) steps.push(["an I/O size", bytes]);
    if (RW_MODES[job.rw].random) steps.push(["blockalign", job.alignBytes[direction]]);
  }
  const offsets: [string, number][] = [
    ["offset", bytesIn(job.offset)],
    ["offset_increment", bytesIn(job.offsetIncrement)],
  ];
  for (const [name, bytes] of [...steps, ...offsets]) {
    if (bytes % blockBytes === 0) continue;
    refuse(job, `${name} is ${bytes} bytes, not a multiple of the ${blockBytes}-byte block size`);
  }
  return steps.map(([, bytes]) => bytes).reduce(greatestCommonDivisor);
}

/** Returns a function that gives the start and length of each clone's region. */
function regionsOf(job: Job, geometry: Geometry): (number: number) => [number, number] {
  const device = `the device has ${geometry.sizeBytes}`;
  if (job.fileBytes > geometry.sizeBytes) {
    refuse(job, `filesize is ${job.fileBytes} bytes, but ${device}`);
  }
  const capacity = job.fileBytes || geometry.sizeBytes;
  const smallest = smallestIoBytes(job);
  const largest = largestIoBytes(job);
  const wanted = bytesIn(job.size) || Math.floor(capacity * (shareIn(job.size) || 1));
  return (number) => {
    const share = shareIn(job.offset) + number * shareIn(job.offsetIncrement);
    const start =
      bytesIn(job.offset) +
      number * bytesIn(job.offsetIncrement) +
      roundDown(Math.floor(capacity * share) + smallest - 1, smallest);
    if (job.fileBytes === 0 && start + bytesIn(job.size) > capacity) {
      const end = start + bytesIn(job.size);
      refuse(job, `it reaches to byte ${end}, but ${device}; lower size or offset`);
    }
    const size = Math.max(0, Math.min(wanted, capacity - start));
    if (size < largest) {
      refuse(job, `its region of ${size} bytes at ${start} cannot hold an I/O of ${largest} bytes`);
    }
    return [start, size];
  };
}

type Extent = Pick<Clone, "passBytes" | "passes" | "limitBytes">;

/** How much a clone does, by fio's rules for size, io_size, loops and time_based. */
function extentOf(job: Job, sizeBytes: number): Extent {
  // A pass ends once what is left of the region is too little for an I/O.
  const passBytes = sizeBytes - smallestIoBytes(job) + 1;
  if (job.timeBased) {
    const isEndless = job.verify === "off";
    return { passBytes: isEndless ? Infinity : passBytes, passes: Infinity, limitBytes: Infinity };
  }
  const ioBytes = bytesIn(job.ioSize) || Math.floor(sizeBytes * shareIn(job.ioSize));
  if (ioBytes === 0) return { passBytes, passes: job.loops, limitBytes: Infinity };

  const limitBytes = ioBytes * job.loops;
  const overwrites = RW_MODES[job.rw].random && !job.randomMap && issues(job, Direction.write);
  if (overwrites) return { passBytes: ioBytes, passes: job.loops, limitBytes };
  // Trims and verifying reads count when it comes to whether another pass is needed.
  const timesMoved = 1 + Number(readsBack(job)) + Number(trimsBeforeWriting(job));
  const passes = Math.max(job.loops, Math.ceil(ioBytes / (timesMoved * sizeBytes)));
  return { passBytes, passes, limitBytes };
}

/** Reads need buffers apart from those of writes, unless each write fills its buffer anew. */
function bufferBytesOf(job: Job): number {
  const kinds =
    job.verify === "on"
      ? 1
      : Number(issues(job, Direction.write)) +
        Number(issues(job, Direction.read) || job.verify === "pretend");
  const bytes = kinds * job.iodepth * largestIoBytes(job);
  if (bytes > MAX_CLONE_BUFFER_BYTES) {
    refuse(job, "its buffers would pass the limit of 2 GiB; lower iodepth or bs");
  }
  return bytes;
}

/** The clones whose region overlaps that of another, among those that `counts` picks. */
function overlapped(clones: readonly Clone[], counts: (job: Job) => boolean): Set<Clone> {
  const sorted = clones.toSorted((a, b) => a.startBytes - b.startBytes);
  const found = new Set<Clone>();
  let furthestEnd = 0;
  for (const clone of sorted) {
    if (clone.startBytes < furthestEnd) found.add(clone);
    if (counts(clone.job)) furthestEnd = Math.max(furthestEnd, clone.startBytes + clone.sizeBytes);
  }
  let nextStart = Infinity;
  for (const clone of sorted.reverse()) {
    if (nextStart < clone.startBytes + clone.sizeBytes) found.add(clone);
    if (counts(clone.job)) nextStart = clone.startBytes;
  }
  return found;
}

function finishPhase(clones: readonly Clone[]): void {
  if (clones.reduce((sum, clone) => sum + clone.bufferBytes, 0) > MAX_PHASE_BUFFER_BYTES) {
    const problem = "the buffers of the jobs that run together would pass the limit of 8 GiB";
    refuse(clones.at(-1)!.job, `${problem}; lower numjobs, iodepth or bs`);
  }
  if (!clones.some(({ job }) => job.verify === "on")) return;
  for (const clone of overlapped(clones, changesData)) clone.othersWrite = true;
  for (const clone of overlapped(clones, (job) => issues(job, Direction.trim))) {
    clone.othersTrim = true;
  }
}

/** Fits each job to its device and orders the work. A job that does not fit is a `UsageError`. */
export function planRun(jobSet: JobSet, geometryOf: (job: Job) => Geometry): Plan {
  const phases: Clone[][] = [];
  const entries: ReportEntry[] = [];
  let groupId = -1;
  let groupEntry: ReportEntry | undefined;
  let cloneCount = 0;

  function entryFor(job: Job): ReportEntry {
    if (job.groupReporting && groupEntry) return groupEntry;
    const entry = { index: entries.length, groupId, job, cloneCount: 0 };
    entries.push(entry);
    if (job.groupReporting) groupEntry = entry;
    return entry;
  }

  for (const job of jobSet.jobs) {
    cloneCount += job.numjobs;
    if (cloneCount > MAX_CLONES) refuse(job, `numjobs may add up to at most ${MAX_CLONES}`);
    if (job.stonewall || phases.length === 0) phases.push([]);
    if (job.stonewall || job.newGroup || groupId < 0) {
      groupId++;
      groupEntry = undefined;
    }
    const clones = phases.at(-1)!;
    const geometry = geometryOf(job);
    const grainBytes = grainOf(job, geometry);
    const bufferBytes = bufferBytesOf(job);
    const regionOf = regionsOf(job, geometry);
    for (let number = 0; number < job.numjobs; number++) {
      const [startBytes, regionBytes] = regionOf(number);
      const sizeBytes = roundDown(regionBytes, grainBytes);
      const { passBytes, passes, limitBytes } = extentOf(job, sizeBytes);
      const entry = entryFor(job);
      entry.cloneCount++;
      clones.push({
        job,
        entry,
        phase: phases.length - 1,
        index: clones.length,
        startBytes,
        sizeBytes,
        grainBytes,
        passBytes,
        passes,
        limitBytes,
        bufferBytes,
        othersWrite: false,
        othersTrim: false,
      });
    }
  }
  phases.forEach(finishPhase);
  return { phases, entries, globalOptions: jobSet.globalOptions };
}
