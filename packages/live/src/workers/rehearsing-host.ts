/** The host of a rehearsal: a program that takes the URLs of its targets. */

import { type FioOptions, jobInputOf } from "@nvmeof/host-runtime";
import { runJobInput } from "../host/run-jobs.js";

const WARM_UP = { rw: "randrw", iodepth: 16, time_based: true, runtime: "700ms" };
const ONE_AT_A_TIME = { rw: "randread", time_based: true, runtime: "800ms" };

const urls = process.argv.slice(2);
const run = (target: string | undefined, job: FioOptions): Promise<unknown> =>
  runJobInput(jobInputOf({ jobs: [job] }), { target, ctrlLossTmo: 0 });

await run(urls[0], WARM_UP);
for (const url of urls) await run(url, ONE_AT_A_TIME);
