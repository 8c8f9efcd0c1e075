/** The controls of the workload. Each sets fio's options for every job. */

import type { Settings } from "@nvmeof/experiment/comparer";
import { UsageError } from "@nvmeof/wire";
import {
  Direction,
  directionsOf,
  isPaced,
  type Job,
  largestIoBytes,
  RW_MODES,
  smallestIoBytes,
} from "@nvmeof/workload";
import { type Control, powersOfTwo, roundSteps, type Values } from "./control.js";
import { NOTATIONS } from "./notations.js";

export const JOB_CONTROL_IDS = ["depth", "threads", "rate", "size", "reads", "pattern"];

const MAX_RATE_ERROR = 0.05;
const PATTERNS = ["random", "sequential"];

function readPercentOf(job: Job): number | undefined {
  const directions = directionsOf(job);
  if (directions.includes(Direction.trim)) return undefined;
  if (directions.length === 1) return directions[0] === Direction.read ? 100 : 0;
  // Where each direction has a rate, the rates make the mix.
  const [reads, writes] = job.iosPerSecond;
  return reads && writes ? Math.round((100 * reads) / (reads + writes)) : job.readPercent;
}

/** What one host asks for, or 0 for all that it can get. */
const offeredIopsOf = (job: Job): number =>
  job.numjobs * directionsOf(job).reduce<number>((sum, each) => sum + job.iosPerSecond[each], 0);

function hasOneRate(job: Job): boolean {
  const isLimited = directionsOf(job).map((direction) => job.iosPerSecond[direction] > 0);
  return !job.bytesPerSecond.some(Boolean) && new Set(isLimited).size === 1;
}

function mixOf(reads: number, pattern: number): Settings {
  const prefix = PATTERNS[pattern] === "random" ? "rand" : "";
  if (reads === 100 || reads === 0) return { rw: prefix + (reads ? "read" : "write") };
  return { rw: `${prefix}rw`, rwmixread: reads };
}

/** fio limits each direction of each thread, so a host's rate is dealt out among them. */
function ratesOf({ rate, threads = 1, reads = 100 }: Values): Settings {
  if (!rate) return {};
  const shares = [reads, 100 - reads].filter((percent) => percent > 0);
  const each = shares.map((percent) => Math.max(1, Math.round((rate * percent) / 100 / threads)));
  const dealt = threads * each.reduce((sum, iops) => sum + iops);
  if (Math.abs(dealt - rate) > rate * MAX_RATE_ERROR) {
    const problem = `each thread's rates are whole numbers, which would make ${rate} IOPS into ${dealt}`;
    throw new UsageError(`${problem}; raise the load, or use fewer threads`);
  }
  return { rate_iops: each.join() };
}

export function jobControlsOf(jobs: readonly Job[]): Control[] {
  const shared = (of: (job: Job) => number | undefined): number | undefined =>
    new Set(jobs.map(of)).size === 1 ? of(jobs[0]!) : undefined;
  const reads = shared(readPercentOf);
  const pattern = shared((job) => (RW_MODES[job.rw].random ? 0 : 1));
  const depth: Control = {
    ...{ id: "depth", label: "Queue depth", hint: "How many I/Os each thread keeps in flight" },
    ...{ notation: NOTATIONS.count, steps: powersOfTwo(1, 256) },
    start: shared((job) => job.iodepth),
    settings: (iodepth) => ({ iodepth }),
  };
  // A log decides all the rest.
  if (jobs.some(({ replay }) => replay)) return [depth];
  const threads: Control = {
    ...{ id: "threads", label: "Threads on a host", hint: "Each uses at most one core" },
    ...{ notation: NOTATIONS.count, steps: powersOfTwo(1, 32) },
    start: shared((job) => job.numjobs),
    settings: (numjobs, values) => ({ numjobs, ...ratesOf(values) }),
  };
  const rate: Control = {
    ...{ id: "rate", label: "Load from a host", hint: "The IOPS that each host asks for" },
    ...{ notation: NOTATIONS.iops, steps: [...roundSteps(1000, 1e6), 0] },
    start: shared(offeredIopsOf),
    settings: (_, values) => ({ rate_iops: 0, ...ratesOf(values) }),
  };
  const size: Control = {
    ...{ id: "size", label: "Block size" },
    ...{ notation: NOTATIONS.bytes, steps: powersOfTwo(2 ** 12, 2 ** 20) },
    start: shared((job) =>
      smallestIoBytes(job) === largestIoBytes(job) ? largestIoBytes(job) : undefined,
    ),
    settings: (bytes) => ({ bs: bytes > 0 && bytes % 1024 === 0 ? `${bytes / 1024}k` : bytes }),
  };
  const readShare: Control = {
    ...{ id: "reads", label: "Read share", hint: "The rest are writes" },
    ...{ notation: NOTATIONS.percent, steps: [0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100] },
    start: reads,
    settings: (value, values) => ({
      ...mixOf(value, values.pattern ?? pattern!),
      ...ratesOf(values),
    }),
  };
  const access: Control = {
    ...{ id: "pattern", label: "Access", options: PATTERNS },
    start: pattern,
    settings: (value, values) => mixOf(values.reads ?? reads!, value),
  };
  // fio sets the pattern and the mix by one option, and a rate for each direction sets the mix too.
  const hasRate = jobs.length === 1 && reads !== undefined && jobs.every(hasOneRate);
  const hasMix = pattern !== undefined && (hasRate || !jobs.some(isPaced));
  return [
    depth,
    threads,
    hasRate && rate,
    size,
    hasMix && readShare,
    reads !== undefined && access,
  ].filter((control) => control !== false);
}
