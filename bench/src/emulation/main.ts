/** How closely a live target on loopback keeps to the model, and to a fault's delay. */

import { parseArgs } from "node:util";
import { compare } from "@nvmeof/api";
import { median } from "../median.js";
import { printHeading, printMachine, printRow } from "../printing.js";
import { type Job, type Measured, TimedTarget } from "./timed-target.js";

interface Case {
  readonly name: string;
  readonly transport: string;
  readonly set: Readonly<Record<string, number>>;
  readonly job: Job;
}

const TOLERANCE = { us: 30, share: 0.05 };
const DELAYS_US = [20, 50, 200, 1000, 20_000];
const FABRICS = ["tcp", "roce", "iwarp", "ib", "fc"];
const FAR = { "path.metres": 80_000 };
const reads = (iodepth: number): Job => ({ rw: "randread", bs: "4k", iodepth });
const writes = (iodepth: number): Job => ({ rw: "randwrite", bs: "8k", iodepth });

const CASES: readonly Case[] = [
  ...[1, 2, 3].map((depth) => ({ name: "flash", transport: "tcp", set: {}, job: reads(depth) })),
  { name: "flash", transport: "pcie", set: {}, job: reads(2) },
  ...FABRICS.flatMap((transport) =>
    [reads(1), reads(20), writes(16)].map((job) => ({ name: "80 km", transport, set: FAR, job })),
  ),
  ...[reads(1), reads(32), writes(8)].map((job) => ({
    ...{ name: "1G", transport: "tcp", job },
    set: { "ethernet.gbps": 1 },
  })),
];

const { values, positionals } = parseArgs({
  options: { rounds: { type: "string", default: "3" } },
  allowPositionals: true,
});
const isWanted = (name: string): boolean =>
  positionals.length === 0 || positionals.some((words) => name.includes(words));

async function medianOf(measure: () => Promise<Measured>): Promise<Measured> {
  const rounds: Measured[] = [];
  while (rounds.length < Number(values.rounds)) rounds.push(await measure());
  const meanUs = median(rounds.map((each) => each.meanUs));
  return rounds.find((each) => each.meanUs >= meanUs)!;
}

async function rowOf({ transport, set, job }: Case): Promise<string[]> {
  const [modelled] = (await compare({ transports: [transport], set, jobs: [{ ...job }] })).results;
  const keys = Object.entries(set).map(([key, value]) => `--set=${key}=${value}`);
  const target = await TimedTarget.start([`--emulate=${transport}`, ...keys]);
  const { meanUs, iops } = await medianOf(() => target.measure(job));
  const { total } = (await target.status()).emulation!;
  await target.stop();
  const offUs = meanUs - modelled!.latencyUs.mean;
  const shares = [offUs / modelled!.latencyUs.mean, iops / modelled!.iops - 1];
  const isClose =
    Math.abs(offUs) <= TOLERANCE.us || shares.every((share) => Math.abs(share) <= TOLERANCE.share);
  return [
    ...[modelled!.latencyUs.mean, meanUs, modelled!.iops, iops].map((each) => each.toFixed(0)),
    ...shares.map((share) => `${(100 * share).toFixed(1)}%`),
    total.lateUs.mean.toFixed(0),
    isClose ? "yes" : "NO",
  ];
}

printMachine();
printHeading([
  ...["hardware and job", "compare, us", "live, us", "compare, IOPS", "live, IOPS"],
  ...["latency", "IOPS", "late by status, us", "within 5% or 30 us"],
]);
for (const each of CASES) {
  const { rw, bs, iodepth } = each.job;
  const name = `${each.name}, ${each.transport}: ${bs} ${rw}, depth ${iodepth}`;
  if (isWanted(name)) printRow([name, ...(await rowOf(each))]);
}

if (isWanted("delay")) {
  printHeading(["delay, us", "added, us", "share of the target's core"]);
  const target = await TimedTarget.start([]);
  const plain = await medianOf(() => target.measure(reads(1)));
  for (const us of DELAYS_US) {
    await target.control("fault.clear");
    await target.control("fault.add", `kind=delay,duration=${us}us`);
    const { meanUs, coreShare } = await medianOf(() => target.measure(reads(1)));
    printRow([us, (meanUs - plain.meanUs).toFixed(0), coreShare.toFixed(2)]);
  }
  await target.stop();
}
