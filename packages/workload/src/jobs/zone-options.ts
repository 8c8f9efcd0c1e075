/** What `zonemode` means together with a job's other options. */

import {
  type Amount,
  deviceCountOf,
  Direction,
  directionsOf,
  type Job,
  largestIoBytes,
  RW_MODES,
  trimsBeforeWriting,
} from "./job.js";
import { refuse } from "./setting.js";

const AMOUNTS = ["size", "ioSize", "offset", "offsetIncrement"] as const;

const isInZones = (amount: Amount | undefined): amount is { zones: number } =>
  amount !== undefined && "zones" in amount;

/** The same job, with what it gives in zones, such as `size=4z`, turned into bytes. */
export function withZonesInBytes(job: Job, zoneBytes: number): Job {
  const amounts = AMOUNTS.flatMap((key) => {
    const amount = job[key];
    return isInZones(amount) ? [[key, { bytes: amount.zones * zoneBytes }] as const] : [];
  });
  return { ...job, ...Object.fromEntries(amounts) };
}

function checkStrides(job: Job): void {
  if (job.zoneBytes === 0) refuse(job, "zonemode=strided needs zonesize");
  if (job.fileCount > 1) refuse(job, "zonemode=strided works on one file");
  if (job.skipBytes !== 0) refuse(job, "a skip after rw is not supported with zonemode=strided");
  if (RW_MODES[job.rw].random && job.zoneRangeBytes < largestIoBytes(job)) {
    refuse(
      job,
      `a zone of ${job.zoneRangeBytes} bytes cannot hold an I/O of ${largestIoBytes(job)}`,
    );
  }
}

export function checkZoneOptions(job: Job): void {
  if (job.zoneMode === "strided") checkStrides(job);
  if (job.zoneMode === "none" && job.zoneBytes > 0)
    refuse(job, "zonesize needs zonemode=zbd or zonemode=strided");
  if (job.zoneMode !== "zbd") {
    if (AMOUNTS.some((key) => isInZones(job[key]))) {
      refuse(job, "a size or an offset in zones needs zonemode=zbd");
    }
    return;
  }
  if (job.zoneBytes > 0 && job.zoneCapacityBytes > job.zoneBytes) {
    refuse(job, "zonecapacity cannot be larger than zonesize");
  }
  const clashes = {
    [`rw=${job.rw}`]: trimsBeforeWriting(job),
    "a skip after rw": job.skipBytes !== 0,
    nrfiles: job.fileCount > deviceCountOf(job),
    // A clone could wait for its turn while it keeps a zone that the others wait for.
    flow: job.flowWeight > 0,
    trim_percentage: job.trimPercent > 0,
    [`verify_only with rw=${job.rw}`]: job.verifyOnly && directionsOf(job).includes(Direction.trim),
    "verify with read_beyond_wp": job.verify === "on" && job.readsBeyondPointer,
  };
  for (const [what, isGiven] of Object.entries(clashes)) {
    if (isGiven) refuse(job, `${what} is not supported with zonemode=zbd`);
  }
}
