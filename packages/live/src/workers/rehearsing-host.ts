/** The host of a rehearsal: a program that takes its NQN, and the URLs of its targets. */

import { type FioOptions, jobInputOf } from "@nvmeof/host-runtime";
import { runJobInput } from "../host/run-jobs.js";

const WARM_UP = { rw: "randrw", iodepth: 16, time_based: true, runtime: "700ms" };
const BUSY = { rw: "randread", time_based: true, runtime: "800ms" };
/** Slow commands give few turnarounds, so this takes longer. Writes sleep the longest on most fabrics. */
const SLEEPY = { rw: "randrw", time_based: true, runtime: "1500ms" };

const [timedNqn, busyUrl, sleepyUrl] = process.argv.slice(2);
const run = (target: string | undefined, job: FioOptions, hostnqn?: string): Promise<unknown> =>
  runJobInput(jobInputOf({ jobs: [job] }), { target, hostnqn, ctrlLossTmo: 0 });

await run(busyUrl, WARM_UP);
await run(busyUrl, BUSY, timedNqn);
if (sleepyUrl) await run(sleepyUrl, SLEEPY, timedNqn);
