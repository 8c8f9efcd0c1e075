import { changesData } from "@nvmeof/workload";
import type { PreparedRun } from "./execute-run.js";

/** A job with several filenames has one of these for each. */
export interface PlannedJob {
  readonly name: string;
  readonly rw: string;
  readonly numjobs: number;
  readonly iodepth: number;
  readonly changesData: boolean;
  readonly nsid: number;
  /** Bytes. The job's clones stay from `start` up to `end`. */
  readonly namespaceSize: number;
  readonly start: number;
  readonly end: number;
}

export interface DryRun {
  readonly target: string;
  readonly subsystem: string;
  readonly jobs: readonly PlannedJob[];
  /** Why the run would be refused, if it would. */
  readonly refusal?: string;
}

/** What the jobs would do to which namespace. */
export function describeRun({ url, facts, placed, plan, refusal }: PreparedRun): DryRun {
  const extents = new Map([...placed.keys()].map((job) => [job, { start: Infinity, end: 0 }]));
  for (const { job, startBytes, sizeBytes } of plan.phases.flat()) {
    const extent = extents.get(job)!;
    extent.start = Math.min(extent.start, startBytes);
    extent.end = Math.max(extent.end, startBytes + sizeBytes);
  }
  const jobs = [...placed].flatMap(([job, namespaces]) =>
    namespaces.map(({ nsid, sizeBytes }) => ({
      name: job.name,
      rw: job.rw,
      numjobs: job.numjobs,
      iodepth: job.iodepth,
      changesData: changesData(job),
      nsid,
      namespaceSize: sizeBytes,
      ...extents.get(job)!,
    })),
  );
  return { target: url, subsystem: facts.subnqn, jobs, refusal: refusal?.message };
}
