/** What a comparison records of its jobs, so that a report can say what was run. */

import {
  Direction,
  directionsOf,
  flushes,
  type Job,
  keepsLoggedTimes,
  type JobSet,
  largestIoBytes,
  type RwMode,
  smallestIoBytes,
} from "@nvmeof/workload";

export interface JobSummary {
  readonly name: string;
  /** The `job` of the results that count it, which is the first job of its reporting group. */
  readonly group: string;
  readonly rw: RwMode;
  /** 100 if it only reads, and 0 if it never does. */
  readonly readPercent: number;
  /** Absent if its I/Os differ in size. */
  readonly blockBytes?: number;
  /** Only if they do: the smallest and the largest. */
  readonly blockRangeBytes?: readonly [number, number];
  readonly iodepth: number;
  readonly numjobs: number;
  /** The rate limits of each clone, over all its directions. Absent if any direction has none. */
  readonly rateIops?: number;
  readonly rateBytesPerSecond?: number;
  /** Present if it flushes as it writes. */
  readonly flushes?: true;
  /** Present if it replays logs, which the keys above then describe. `ios` is that of them all. */
  readonly replay?: { readonly ios: number; readonly timed: boolean };
}

function summaryOf(job: Job, group: string): JobSummary {
  const { name, rw, iodepth, numjobs } = job;
  const directions = directionsOf(job);
  const limitOf = (rates: Job["iosPerSecond"]): number | false =>
    directions.every((each) => rates[each] > 0) &&
    directions.reduce<number>((sum, each) => sum + rates[each], 0);
  const [rateIops, rateBytesPerSecond] = [job.iosPerSecond, job.bytesPerSecond].map(limitOf);
  const [smallest, largest] = [smallestIoBytes(job), largestIoBytes(job)];
  const ifItReads = directions.length > 1 ? job.readPercent : 100;
  const loggedIos = job.replay?.logs.reduce((sum, { ios }) => sum + ios, 0);
  return {
    ...{ name, group, rw, readPercent: directions.includes(Direction.read) ? ifItReads : 0 },
    ...(smallest === largest ? { blockBytes: largest } : { blockRangeBytes: [smallest, largest] }),
    ...{ iodepth, numjobs },
    ...(rateIops && { rateIops }),
    ...(rateBytesPerSecond && { rateBytesPerSecond }),
    ...(directions.includes(Direction.write) && flushes(job) && { flushes: true }),
    ...(loggedIos && { replay: { ios: loggedIos, timed: keepsLoggedTimes(job) } }),
  };
}

/** A summary of each job, in order. The jobs are grouped as a comparison reports them. */
export function jobSummariesOf({ jobs }: JobSet): JobSummary[] {
  // Within a group, the jobs that wait for another have a result of their own.
  const firstNames = new Map<string | undefined, string>();
  const namesInPhase = new Set<string | undefined>();
  return jobs.map((job) => {
    if (job.stonewall) namesInPhase.clear();
    if (job.stonewall || job.newGroup) firstNames.clear();
    namesInPhase.add(job.name);
    const awaited = namesInPhase.has(job.waitFor) ? job.waitFor : undefined;
    if (!firstNames.has(awaited)) firstNames.set(awaited, job.name);
    return summaryOf(job, firstNames.get(awaited)!);
  });
}
