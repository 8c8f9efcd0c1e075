/** How closely a live target on loopback keeps to the model, and to a fault's delay. */

import { parseArgs } from "node:util";
import { compare } from "@nvmeof/api";
import { printHeading, printMachine, printRow } from "../printing.js";
import { type Job, type Measured, TimedTarget } from "./timed-target.js";

interface Hardware {
  readonly name: string;
  readonly transport: string;
  readonly set: Readonly<Record<string, number>>;
  readonly jobs: readonly Job[];
}

const TOLERANCE = { us: 30, share: 0.05 };
const DELAYS_US = [20, 50, 200, 1000, 20_000];
const reads = (iodepth: number): Job => ({ rw: "randread", bs: "4k", iodepth });
const writes = (iodepth: number): Job => ({ rw: "randwrite", bs: "8k", iodepth });

const HARDWARE: readonly Hardware[] = [
  { name: "flash", transport: "pcie", set: {}, jobs: [reads(2)] },
  { name: "flash", transport: "tcp", set: {}, jobs: [reads(1), reads(2), reads(3)] },
  ...["tcp", "roce", "iwarp", "ib", "fc"].map((transport) => ({
    ...{ name: "80 km", transport, set: { "path.metres": 80_000 } },
    jobs: [reads(1), reads(20), writes(16)],
  })),
  {
    name: "1G",
    transport: "tcp",
    set: { "ethernet.gbps": 1 },
    jobs: [reads(1), reads(32), writes(8)],
  },
];

const { values, positionals } = parseArgs({
  options: { rounds: { type: "string", default: "5" } },
  allowPositionals: true,
});
const isWanted = (name: string): boolean =>
  positionals.length === 0 || positionals.some((words) => name.includes(words));

const rounds = Array.from({ length: Number(values.rounds) }, (_, round) => round);

/** The round whose latency is the median. */
function middleOf(all: readonly Measured[]): Measured {
  return all.toSorted((a, b) => a.meanUs - b.meanUs)[all.length >> 1]!;
}

async function medianOn(target: TimedTarget, job: Job): Promise<Measured> {
  const all: Measured[] = [];
  while (all.length < rounds.length) all.push(await target.measure(job));
  return middleOf(all);
}

/** By job. Each round has a new target, as each times the live path anew. */
async function measure({ transport, set, jobs }: Hardware): Promise<Measured[]> {
  const keys = Object.entries(set).map(([key, value]) => `--set=${key}=${value}`);
  const byJob = jobs.map((): Measured[] => []);
  for (const round of rounds) {
    const target = await TimedTarget.start([`--emulate=${transport}`, ...keys]);
    for (const [index, job] of jobs.entries()) byJob[index]![round] = await target.measure(job);
    await target.stop();
  }
  return byJob.map(middleOf);
}

async function rowOf(
  { transport, set }: Hardware,
  job: Job,
  { meanUs, iops }: Measured,
): Promise<string[]> {
  const [modelled] = (await compare({ transports: [transport], set, jobs: [{ ...job }] })).results;
  const offUs = meanUs - modelled!.latencyUs.mean;
  const shares = [offUs / modelled!.latencyUs.mean, iops / modelled!.iops - 1];
  const isClose =
    Math.abs(offUs) <= TOLERANCE.us || shares.every((share) => Math.abs(share) <= TOLERANCE.share);
  return [
    ...[modelled!.latencyUs.mean, meanUs, modelled!.iops, iops].map((each) => each.toFixed(0)),
    ...shares.map((share) => `${(100 * share).toFixed(1)}%`),
    isClose ? "yes" : "NO",
  ];
}

printMachine();
printHeading([
  ...["hardware and job", "compare, us", "live, us", "compare, IOPS", "live, IOPS"],
  ...["latency", "IOPS", "within 5% or 30 us"],
]);
for (const hardware of HARDWARE) {
  const name = `${hardware.name}, ${hardware.transport}`;
  if (!isWanted(name)) continue;
  for (const [index, measured] of (await measure(hardware)).entries()) {
    const job = hardware.jobs[index]!;
    const cells = await rowOf(hardware, job, measured);
    printRow([`${name}: ${job.bs} ${job.rw}, depth ${job.iodepth}`, ...cells]);
  }
}

if (isWanted("delay")) {
  printHeading([
    "delay, us",
    "added at the target, us",
    "added for the host, us",
    "share of the target's core",
  ]);
  const target = await TimedTarget.start([]);
  const plain = await medianOn(target, reads(1));
  for (const us of DELAYS_US) {
    await target.control("fault.clear");
    await target.control("fault.add", `kind=delay,duration=${us}us`);
    const { meanUs, targetUs, coreShare } = await medianOn(target, reads(1));
    const addedUs = [targetUs - plain.targetUs, meanUs - plain.meanUs];
    printRow([us, ...addedUs.map((each) => each.toFixed(0)), coreShare.toFixed(2)]);
  }
  await target.stop();
}
