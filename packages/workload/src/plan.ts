import type { Geometry } from "./block-device.js";
import { bytesUntilCut } from "./engine/strides.js";
import { blocksWithin, wideningNote, widestOf } from "./engine/whole-blocks.js";
import { fitReplay } from "./iolog/replay.js";
import type { Survey } from "./iolog/survey.js";
import {
  bytesIn,
  deviceCountOf,
  Direction,
  issues,
  type Job,
  largestIoBytes,
  readsBack,
  RW_MODES,
  shareIn,
  smallestIoBytes,
  trimsBeforeWriting,
} from "./jobs/job.js";
import type { JobSet } from "./jobs/read-jobs.js";
import { refuse } from "./jobs/setting.js";
import { withZonesInBytes } from "./jobs/zone-options.js";
import {
  commonGeometry,
  grainOf,
  greatestCommonDivisor,
  type Region,
  regionsOf,
} from "./regions.js";
import type { LogFile } from "./rules/logs.js";
import { findSharing, type Sharing, type Use } from "./sharing.js";
import { wholeZonesOf, type ZonePlan, ZonePlanner } from "./zones/zone-plan.js";

const MAX_CLONES = 2 ** 18;
const MAX_FILES = 2 ** 20;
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
  /** Its place in the run, from 1, which names its logs. */
  readonly number: number;
  /** Its region, which is the same on each of its devices. */
  readonly startBytes: number;
  readonly sizeBytes: number;
  /** For a job whose I/Os are no whole blocks: the region that it asked for, around those blocks. */
  readonly unaligned: Region | undefined;
  /** Every length, and every offset from `startBytes`, is a multiple of this. */
  readonly grainBytes: number;
  /** A pass issues I/Os until they add up to this or more. */
  readonly passBytes: number;
  readonly passes: number;
  /** The same, for all passes together. */
  readonly limitBytes: number;
  /** The room for one I/O's data. */
  readonly slotBytes: number;
  /** What it will ask of `BlockDevice.allocate`, in one call. */
  readonly bufferBytes: number;
  /** Where its logs go. It keeps none until its world has made the files. */
  readonly logFiles?: readonly LogFile[];
  /** By device, for a job that verifies: whether another clone may change this region meanwhile. */
  readonly othersWrite: boolean[];
  /** By device, with gaps: the disks of which it must help to keep a history. */
  readonly sharing: (Sharing | undefined)[];
  /** By device, with `zonemode=zbd`. */
  readonly zonePlans: readonly ZonePlan[] | undefined;
  /** With `read_iolog`: the log that it replays. */
  readonly survey?: Survey;
}

export interface Plan {
  /** A phase starts when the one before has ended. */
  readonly phases: Clone[][];
  readonly entries: ReportEntry[];
  readonly globalOptions: Record<string, string>;
  /** What the user should know about how the jobs were fitted, a line each. */
  readonly notes: string[];
}

type Passes = Pick<Clone, "passBytes" | "passes" | "limitBytes">;

/** How much a clone does, by fio's rules for size, io_size, loops and time_based. */
function passesOf(job: Job, sizeBytes: number, askedBytes: number): Passes {
  // A pass ends once what is left of a file is too little for an I/O, if it can run out of blocks.
  const isScattered = RW_MODES[job.rw].random && !job.randomMap;
  const smallest = smallestIoBytes(job);
  const fileBytes = sizeBytes / job.fileCount;
  const isStrided = job.zoneMode === "strided";
  const walkedBytes = isScattered
    ? askedBytes
    : sizeBytes - (job.fileCount - 1) * (fileBytes % smallest) - smallest + 1;
  // Strides begin again at the first zone until they have moved the job's size.
  const passBytes = isStrided
    ? Math.min(askedBytes, bytesUntilCut(job, askedBytes, smallest))
    : walkedBytes;
  if (job.timeBased) {
    const isEndless = job.verify === "off";
    return { passBytes: isEndless ? Infinity : passBytes, passes: Infinity, limitBytes: Infinity };
  }
  const ioBytes = bytesIn(job.ioSize) || Math.floor(sizeBytes * shareIn(job.ioSize));
  if (ioBytes === 0) return { passBytes, passes: job.loops, limitBytes: askedBytes * job.loops };

  const limitBytes = ioBytes * job.loops;
  if (isScattered) return { passBytes: ioBytes, passes: job.loops, limitBytes };
  // A pass over zones may move less than their size, and as many follow as it takes.
  if (job.zoneMode === "zbd" && !readsBack(job)) return { passBytes, passes: Infinity, limitBytes };
  // Trims and verifying reads count when it comes to whether another pass is needed.
  const timesMoved = 1 + Number(readsBack(job)) + Number(trimsBeforeWriting(job));
  const passes = Math.max(
    job.loops,
    Math.ceil(ioBytes / (timesMoved * (isStrided ? passBytes : sizeBytes))),
  );
  return { passBytes, passes, limitBytes };
}

/** A write pointer may be at any block. Only a bare pattern, which begins anew with each grain, minds. */
function grainAmongZones(
  job: Job,
  grainBytes: number,
  geometry: Geometry,
  zoneBytes: number,
): number {
  return job.verifyHeaders ? geometry.blockBytes : greatestCommonDivisor(grainBytes, zoneBytes);
}

/** Reads need buffers apart from those of writes, unless each write fills its buffer anew. */
function bufferBytesOf(job: Job, slotBytes: number): number {
  const kinds =
    job.verify === "on"
      ? 1
      : Number(issues(job, Direction.write)) +
        Number(issues(job, Direction.read) || job.verify === "pretend");
  const bytes = kinds * job.iodepth * slotBytes;
  if (bytes > MAX_CLONE_BUFFER_BYTES) {
    refuse(job, "its buffers would pass the limit of 2 GiB; lower iodepth or bs");
  }
  return bytes;
}

function checkPattern(job: Job, grainBytes: number): void {
  const intervalBytes = job.verifyPattern?.intervalBytes;
  if (intervalBytes && !job.verifyHeaders && grainBytes % intervalBytes !== 0)
    refuse(job, `verify_pattern_interval must divide ${grainBytes}, of which its I/Os are made`);
}

/** fio lets strides run on to the end of a device, past the job's size. We keep to the region. */
function strideNote(
  job: Job,
  { startBytes, sizeBytes }: Region,
  passes: Passes,
  disk: Geometry,
): string | undefined {
  if (job.zoneMode !== "strided" || !job.namesFiles || job.fileBytes > 0) return undefined;
  const zones = Math.ceil(Math.min(passes.passBytes, passes.limitBytes) / job.zoneBytes);
  const wraps = (zones - 1) * (job.zoneRangeBytes + job.zoneSkipBytes) >= sizeBytes;
  if (!wraps || startBytes + sizeBytes + largestIoBytes(job) > disk.sizeBytes) return undefined;
  return `job ${job.name}: its zones stay within size, where fio would go on to the end of a device; for that, write io_size in place of size`;
}

function checkBuffers(clones: readonly Clone[]): void {
  if (clones.reduce((sum, clone) => sum + clone.bufferBytes, 0) > MAX_PHASE_BUFFER_BYTES) {
    const problem = "the buffers of the jobs that run together would pass the limit of 8 GiB";
    refuse(clones.at(-1)!.job, `${problem}; lower numjobs, iodepth or bs`);
  }
}

/** What a plan knows of a device. Those with the same `nsid`, or with none, are one disk. */
type Placed = Geometry & { readonly nsid?: number };

/** Fits each job to its devices and orders the work. A job that does not fit is a `UsageError`. */
export function planRun(jobSet: JobSet, diskOf: (job: Job, device: number) => Placed): Plan {
  const isVerified = jobSet.jobs.some(({ verify }) => verify === "on");
  const uses: Use[] = [];
  const notes = new Set<string | undefined>();
  const phases: Clone[][] = [];
  const entries: ReportEntry[] = [];
  const zonePlanner = new ZonePlanner();
  let groupId = -1;
  /** The present group's entries, by the job of this phase that their clones wait for. */
  const groupEntries = new Map<string | undefined, ReportEntry>();
  const namesInPhase = new Set<string | undefined>();
  let cloneCount = 0;
  let fileCount = 0;

  function entryFor(job: Job): ReportEntry {
    const isApart = jobSet.reportsWaitersApart && namesInPhase.has(job.waitFor);
    const awaited = isApart ? job.waitFor : undefined;
    if (job.groupReporting && groupEntries.has(awaited)) return groupEntries.get(awaited)!;
    const entry = { index: entries.length, groupId, job, cloneCount: 0 };
    entries.push(entry);
    if (job.groupReporting) groupEntries.set(awaited, entry);
    return entry;
  }

  for (const job of jobSet.jobs) {
    cloneCount += job.numjobs;
    if (cloneCount > MAX_CLONES) refuse(job, `numjobs may add up to at most ${MAX_CLONES}`);
    fileCount += job.numjobs * job.fileCount;
    if (fileCount > MAX_FILES) refuse(job, `all clones together may have ${MAX_FILES} files`);
    if (job.stonewall || phases.length === 0) {
      phases.push([]);
      namesInPhase.clear();
    }
    namesInPhase.add(job.name);
    if (job.stonewall || job.newGroup || groupId < 0) {
      groupId++;
      groupEntries.clear();
    }
    const clones = phases.at(-1)!;
    const devices = deviceCountOf(job);
    const disks = Array.from({ length: devices }, (_, device) => diskOf(job, device));
    const geometry = commonGeometry(disks);
    const zonePlans = zonePlanner.plansFor(job, disks);
    const zoneBytes = zonePlans?.[0]!.zoneBytes;
    const sized = zoneBytes ? withZonesInBytes(job, zoneBytes) : job;
    const { blockBytes } = geometry;
    const { replay } = job;
    const fit = replay && fitReplay(job, replay, disks, blockBytes);
    const widening = fit ? fit.widening : wideningNote(job, blockBytes);
    const ioGrain = fit?.grainBytes ?? grainOf(sized, widening ? 1 : blockBytes);
    const plainGrain = widening ? blockBytes : ioGrain;
    const grainBytes = zoneBytes ? grainAmongZones(job, ioGrain, geometry, zoneBytes) : plainGrain;
    const slotBytes = widening ? widestOf(largestIoBytes(job), blockBytes) : largestIoBytes(job);
    const bufferBytes = bufferBytesOf(job, slotBytes);
    checkPattern(job, grainBytes);
    const regionOf = fit ? () => fit.region : regionsOf(sized, geometry, ioGrain);
    for (let number = 0; number < job.numjobs; number++) {
      const region = zoneBytes ? wholeZonesOf(job, regionOf(number), zoneBytes) : regionOf(number);
      const passes = passesOf(sized, devices * region.sizeBytes, devices * region.askedBytes);
      // The block that its last I/O ends in is the job's, if the size that it gave covers it.
      const asked = { startBytes: region.startBytes, sizeBytes: region.askedBytes };
      const { startBytes, sizeBytes } = widening ? blocksWithin(job, asked, blockBytes) : region;
      notes.add(widening).add(strideNote(job, region, passes, geometry));
      const entry = entryFor(job);
      entry.cloneCount++;
      const clone: Clone = {
        job,
        entry,
        phase: phases.length - 1,
        index: clones.length,
        number: cloneCount - job.numjobs + number + 1,
        startBytes,
        sizeBytes,
        unaligned: widening ? region : undefined,
        grainBytes,
        ...passes,
        slotBytes,
        bufferBytes,
        othersWrite: [],
        sharing: [],
        zonePlans,
        survey: replay?.logs[number % replay.logs.length],
      };
      clones.push(clone);
      if (isVerified)
        disks.forEach(({ nsid = 0 }, device) =>
          uses.push({ clone, device, disk: nsid, blockBytes }),
        );
    }
  }
  phases.forEach(checkBuffers);
  findSharing(uses);
  return {
    phases,
    entries,
    globalOptions: jobSet.globalOptions,
    notes: [...notes].filter((note) => note !== undefined),
  };
}
