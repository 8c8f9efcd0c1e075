import type { FioOptions } from "../run/options.js";

/** It gives the reads real memory to touch, and is left out of the results. */
export const FILL_JOB: FioOptions = {
  name: "fill",
  rw: "write",
  bs: "1m",
  iodepth: 4,
  size: "256m",
};

const timed = {
  size: "256m",
  time_based: true,
  ramp_time: "400ms",
  runtime: "1s",
  stonewall: true,
};

/** What `compare` runs when it is given no job: latency, IOPS and bandwidth. They only read. */
export const BUILT_IN_JOBS: readonly FioOptions[] = [
  { name: "latency-4k", rw: "randread", bs: "4k", iodepth: 1, ...timed },
  { name: "iops-4k", rw: "randread", bs: "4k", iodepth: 128, ...timed },
  { name: "bandwidth-128k", rw: "read", bs: "128k", iodepth: 16, ...timed },
];
