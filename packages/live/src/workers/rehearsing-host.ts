/** The host of a rehearsal: a program that takes the target's URL. */

import { type FioOptions, jobInputOf } from "@nvmeof/host-runtime";
import { runJobInput } from "../host/run-jobs.js";

const jobs: FioOptions[] = [
  { name: "warm-up", rw: "randrw", iodepth: 16, time_based: true, runtime: "700ms" },
  { name: "one-at-a-time", rw: "randread", time_based: true, runtime: "1s", stonewall: true },
];

await runJobInput(jobInputOf({ jobs }), { target: process.argv[2], ctrlLossTmo: 0 });
