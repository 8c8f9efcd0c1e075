import { type FileSettings, type FioOptions, optionTextsOf } from "@nvmeof/host-runtime";
import { loadJobs } from "@nvmeof/live";
import { bytesNeeded, type JobInput, type JobSet } from "@nvmeof/workload";

/** Latency, IOPS and bandwidth. They only read. */
function builtInJobs(
  shared: FioOptions,
  forIops: FioOptions,
  forBandwidth: FioOptions,
): FioOptions[] {
  const timed = { time_based: true, stonewall: true, ...shared };
  return [
    { name: "latency-4k", rw: "randread", bs: "4k", iodepth: 1, ...timed },
    { name: "iops-4k", rw: "randread", bs: "4k", ...forIops, ...timed },
    { name: "bandwidth-128k", rw: "read", bs: "128k", ...forBandwidth, ...timed },
  ];
}

export const LIVE_JOBS = builtInJobs(
  { size: "256m", ramp_time: "400ms", runtime: "1s" },
  { iodepth: 128 },
  { iodepth: 16 },
);

/** A modelled host has several cores to keep busy. */
export const MODELLED_JOBS = builtInJobs(
  { size: "1g", offset_increment: "1g", runtime: "1h" },
  { numjobs: 8, iodepth: 32 },
  { numjobs: 4, iodepth: 8 },
);

/** One drive would limit two of those jobs, and every fabric would then look alike. */
export const DRIVES_FOR_MODELLED_JOBS = 4;

const MOST_FILLED_MIB = 256;

/** It gives the live reads real memory to touch, and is left out of the results. */
export function fillJobFor({ jobs }: JobSet): FioOptions {
  const mebibytes = Math.ceil(Math.max(...jobs.map(bytesNeeded)) / 2 ** 20);
  return {
    name: "fill",
    rw: "write",
    bs: "1m",
    iodepth: 4,
    size: `${Math.min(mebibytes, MOST_FILLED_MIB)}m`,
  };
}

export function hasNoJob({ files, options }: JobInput): boolean {
  return !files?.length && !options?.length;
}

export function withOverrides(input: JobInput, options: FioOptions): JobInput {
  return { ...input, overrides: [...(input.overrides ?? []), ...optionTextsOf(options)] };
}

/**
 * Whatever the jobs say, a comparison needs one entry for each group, with percentiles of `lat`. A
 * row's rate would mean nothing if it added up jobs that run one after another, by `wait_for`.
 */
export function loadForComparing(
  input: JobInput,
  builtIn: readonly FioOptions[],
  settings?: FileSettings,
): JobSet {
  const jobSet = hasNoJob(input)
    ? loadJobs({ ...input, options: builtIn.flatMap(optionTextsOf) })
    : loadJobs(input, settings);
  const jobs = jobSet.jobs.map((job) => ({ ...job, groupReporting: true, latPercentiles: true }));
  return { ...jobSet, jobs, reportsWaitersApart: true };
}
