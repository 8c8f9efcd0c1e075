import type { Geometry } from "./block-device.js";
import {
  bytesIn,
  deviceCountOf,
  directionsOf,
  ioSizesOf,
  type Job,
  largestIoBytes,
  RW_MODES,
  shareIn,
  smallestIoBytes,
} from "./jobs/job.js";
import { refuse } from "./jobs/setting.js";
import { withZonesInBytes } from "./jobs/zone-options.js";

export interface Region {
  readonly startBytes: number;
  readonly sizeBytes: number;
}

export const roundDown = (value: number, step: number): number => value - (value % step);
export const roundUp = (value: number, step: number): number => roundDown(value + step - 1, step);
export const greatestCommonDivisor = (a: number, b: number): number =>
  b === 0 ? a : greatestCommonDivisor(b, a % b);

/** A job's files lie one on each device, or else side by side on its only one. */
export const filesPerDeviceOf = (job: Job): number => job.fileCount / deviceCountOf(job);

/** `size` is that of all the job's files together. */
const sizePerDeviceOf = (job: Job): number => Math.floor(bytesIn(job.size) / deviceCountOf(job));

const offsetStepOf = (job: Job): number => job.offsetAlignBytes || smallestIoBytes(job);

/** What a file must hold for a distribution whose zones or blocks are given outright. */
function distributedBytesOf(job: Job): number {
  const { distribution } = job;
  if (!RW_MODES[job.rw].random) return 0;
  if (distribution?.kind === "sequence") {
    const steps = directionsOf(job).map((each) => job.alignBytes[each] || job.sizes[each].minBytes);
    return Math.max(...distribution.blocks) * Math.max(...steps) + largestIoBytes(job);
  }
  if (distribution?.kind !== "zoned") return 0;
  const totals = directionsOf(job).map((direction) =>
    distribution.zones[direction].reduce((sum, { size }) => sum + bytesIn(size), 0),
  );
  return Math.max(...totals);
}

/** The smallest device that holds the job and all its clones. */
export function bytesNeeded(given: Job): number {
  const job = withZonesInBytes(given, given.zoneBytes);
  const files = filesPerDeviceOf(job);
  if (job.fileBytes > 0) return files * job.fileBytes;
  const later = job.numjobs - 1;
  const fixedBytes = bytesIn(job.offset) + later * bytesIn(job.offsetIncrement);
  const zoneBytes = job.zoneMode === "zbd" ? job.zoneBytes : job.zoneRangeBytes;
  const leastBytes = files * Math.max(largestIoBytes(job), distributedBytesOf(job), zoneBytes);
  const endBytes = fixedBytes + (sizePerDeviceOf(job) || leastBytes);
  const skipped = shareIn(job.offset) + later * shareIn(job.offsetIncrement);
  if (skipped === 0 || skipped >= 1) return endBytes;
  // An offset given as a share is rounded up by less than one step.
  return Math.ceil((endBytes + offsetStepOf(job)) / (1 - skipped));
}

/** What suits each of a job's devices. */
export function commonGeometry(devices: readonly Geometry[]): Geometry {
  return {
    sizeBytes: Math.min(...devices.map(({ sizeBytes }) => sizeBytes)),
    blockBytes: Math.max(...devices.map(({ blockBytes }) => blockBytes)),
  };
}

/** Checks that every I/O will begin at a block, and returns the largest unit that divides them all. */
export function grainOf(job: Job, blockBytes: number): number {
  const steps: [string, number][] = [
    ["the skip after rw", Math.abs(job.skipBytes)],
    ["zonerange plus zoneskip", job.zoneRangeBytes + job.zoneSkipBytes],
  ];
  if (RW_MODES[job.rw].random)
    for (const direction of directionsOf(job))
      steps.push(["blockalign", job.alignBytes[direction]]);
  const offsets: [string, number][] = [
    ["offset", bytesIn(job.offset)],
    ["offset_increment", bytesIn(job.offsetIncrement)],
    ["offset_align", job.offsetAlignBytes],
  ];
  for (const [name, bytes] of [...steps, ...offsets]) {
    if (bytes % blockBytes === 0) continue;
    refuse(job, `${name} is ${bytes} bytes, not a multiple of the ${blockBytes}-byte block size`);
  }
  return [...ioSizesOf(job), ...steps.map(([, bytes]) => bytes)].reduce(greatestCommonDivisor);
}

/** Returns a function that gives the region of each of the job's clones, and its size before rounding. */
export function regionsOf(
  job: Job,
  geometry: Geometry,
  grainBytes: number,
): (number: number) => Region & { readonly askedBytes: number } {
  const files = filesPerDeviceOf(job);
  const device = `the device has ${geometry.sizeBytes}`;
  const capacity = files * job.fileBytes || geometry.sizeBytes;
  if (capacity > geometry.sizeBytes)
    refuse(job, `filesize asks for ${capacity} bytes, but ${device}`);
  const step = offsetStepOf(job);
  const largest = largestIoBytes(job);
  const distributed = distributedBytesOf(job);
  const given = sizePerDeviceOf(job);
  const wanted = given || Math.floor(capacity * (shareIn(job.size) || 1));
  return (number) => {
    const share = shareIn(job.offset) + number * shareIn(job.offsetIncrement);
    const start =
      bytesIn(job.offset) +
      number * bytesIn(job.offsetIncrement) +
      roundUp(Math.floor(capacity * share), step);
    if (job.fileBytes === 0 && start + given > capacity) {
      refuse(job, `it reaches to byte ${start + given}, but ${device}; lower size or offset`);
    }
    const size = Math.floor(Math.max(0, Math.min(wanted, capacity - start)) / files);
    if (size < Math.max(largest, distributed)) {
      const region =
        job.fileCount > 1 ? `a file of ${size} bytes` : `its region of ${size} bytes at ${start}`;
      const content =
        size < largest ? `an I/O of ${largest}` : `a distribution over ${distributed}`;
      refuse(job, `${region} cannot hold ${content} bytes`);
    }
    return {
      startBytes: start,
      sizeBytes: files * roundDown(size, grainBytes),
      askedBytes: files * size,
    };
  };
}
