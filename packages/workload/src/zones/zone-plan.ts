/** Fits the jobs of `zonemode=zbd` to their disks, and keeps other jobs from writing to zones. */

import { formatSize } from "@nvmeof/wire";
import type { Geometry } from "../block-device.js";
import { Direction, directionsOf, issues, type Job } from "../jobs/job.js";
import { refuse } from "../jobs/setting.js";
import type { Region } from "../regions.js";

/** A host keeps a record of each zone. */
const MAX_TRACKED_ZONES = 2 ** 20;

/** One disk's zones, which all of the run's jobs on it share, as plain data. */
export interface ZonePlan {
  readonly disk: number;
  readonly zoneBytes: number;
  readonly count: number;
  /** Only on a plain disk, whose zones the jobs imagine. A zoned disk reports each zone's own. */
  readonly capacityBytes: number | undefined;
  /** What `max_open_zones` says, in any job. 0 if none has it. */
  askedOpen: number;
  /** The disk's own limits, unless a job says to ignore them. */
  maxOpen: number;
  maxActive: number;
}

export class ZonePlanner {
  readonly #plans = new Map<number, ZonePlan>();

  /** By device. Undefined for a job that knows nothing of zones. */
  plansFor(job: Job, disks: readonly (Geometry & { nsid?: number })[]): ZonePlan[] | undefined {
    if (job.zoneMode !== "zbd") {
      if (issues(job, Direction.write) && disks.some(({ zoning }) => zoning)) {
        const problem =
          "its namespace is zoned, and takes writes only at each zone's write pointer";
        refuse(job, `${problem}; add zonemode=zbd`);
      }
      return undefined;
    }
    const plans = disks.map((disk) => this.#join(job, planOf(job, disk, disk.nsid ?? 0)));
    if (plans.some(({ zoneBytes }) => zoneBytes !== plans[0]!.zoneBytes)) {
      refuse(job, "its namespaces have zones of different sizes; give each a job of its own");
    }
    for (const plan of plans) checkIoSizes(job, plan);
    return plans;
  }

  #join(job: Job, own: ZonePlan): ZonePlan {
    const plan = this.#plans.get(own.disk) ?? own;
    this.#plans.set(own.disk, plan);
    if (plan.zoneBytes !== own.zoneBytes || plan.capacityBytes !== own.capacityBytes) {
      refuse(job, "an earlier job gives this namespace another zonesize or zonecapacity");
    }
    plan.askedOpen ||= own.askedOpen;
    if (own.askedOpen > 0 && own.askedOpen !== plan.askedOpen) {
      const problem = `max_open_zones is for all jobs on a namespace, and an earlier one has ${plan.askedOpen}`;
      refuse(job, `${problem}; job_max_open_zones is for one job`);
    }
    if (job.ignoresZoneLimits) plan.maxOpen = plan.maxActive = Infinity;
    if (plan.askedOpen > plan.maxOpen) {
      refuse(
        job,
        `max_open_zones=${plan.askedOpen} passes the namespace's limit of ${plan.maxOpen}`,
      );
    }
    return plan;
  }
}

function planOf(job: Job, { sizeBytes, blockBytes, zoning }: Geometry, disk: number): ZonePlan {
  const { zoneBytes = job.zoneBytes, maxOpen = Infinity, maxActive = Infinity } = zoning ?? {};
  if (zoneBytes === 0) {
    refuse(job, "its namespace is not zoned, so zonemode=zbd needs a zonesize, such as 64m");
  }
  if (job.zoneBytes > 0 && job.zoneBytes !== zoneBytes) {
    refuse(job, `zonesize is ${job.zoneBytes} bytes, but the namespace's zones have ${zoneBytes}`);
  }
  const capacityBytes = zoning ? undefined : job.zoneCapacityBytes || zoneBytes;
  if (zoneBytes % blockBytes !== 0 || (capacityBytes ?? 0) % blockBytes !== 0) {
    refuse(job, `zonesize and zonecapacity must be multiples of the ${blockBytes}-byte block size`);
  }
  const count = Math.floor(sizeBytes / zoneBytes);
  if (count > MAX_TRACKED_ZONES) {
    refuse(job, `its namespace has ${count} zones, and a job can follow ${MAX_TRACKED_ZONES}`);
  }
  const limits = { maxOpen: Math.min(maxOpen, maxActive), maxActive };
  return { disk, zoneBytes, count, capacityBytes, askedOpen: job.maxOpenZones, ...limits };
}

function checkIoSizes(job: Job, { zoneBytes }: ZonePlan): void {
  const zone = `a zone of ${formatSize(zoneBytes)}`;
  for (const direction of directionsOf(job)) {
    const { minBytes, maxBytes } = job.sizes[direction];
    if (direction === Direction.trim && (minBytes !== zoneBytes || maxBytes !== zoneBytes)) {
      refuse(job, `a trim resets ${zone}, so bs must be ${zoneBytes}`);
    }
    if (maxBytes > zoneBytes) refuse(job, `${zone} cannot hold an I/O of ${maxBytes} bytes`);
  }
}

/** As in fio, a region shrinks to the zones that lie wholly inside it. */
export function wholeZonesOf(
  job: Job,
  { startBytes, askedBytes }: Region & { readonly askedBytes: number },
  zoneBytes: number,
): Region & { readonly askedBytes: number } {
  const first = Math.ceil(startBytes / zoneBytes);
  const sizeBytes = (Math.floor((startBytes + askedBytes) / zoneBytes) - first) * zoneBytes;
  if (sizeBytes <= 0) {
    const region = `its region of ${askedBytes} bytes at ${startBytes}`;
    refuse(job, `${region} holds no whole zone of ${formatSize(zoneBytes)}`);
  }
  return { startBytes: first * zoneBytes, sizeBytes, askedBytes: sizeBytes };
}
