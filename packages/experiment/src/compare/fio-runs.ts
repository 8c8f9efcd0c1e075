import { type BaselineRun, iopsOf, type Observed, type Stream, totalOf } from "@nvmeof/simulator";
import { groupedBy, NS_PER_S, NS_PER_US } from "@nvmeof/wire";
import { findOption } from "@nvmeof/workload";
import { z } from "zod";
import { badFile, checkShape, readJsonObjects } from "./user-file.js";

const FIX = 'give the output of "fio --output-format=json"';
/** fio's loop takes time too, so a queue that is kept full holds a little less than its depth. */
const FULL = { least: 0.7, most: 1.15 };
const MAX_IO_BYTES = 2 ** 26;

const figure = z.number().min(0).max(1e18).optional();
const TIMES = z.object({ mean: figure, percentile: z.record(z.string(), z.number()).optional() });
const times = TIMES.optional();
const DIRECTION = z.object({
  ...{ iops: figure, bw: figure, bw_bytes: figure, io_bytes: figure, total_ios: figure },
  // fio 2 counts microseconds, under the shorter names.
  ...{ lat_ns: times, clat_ns: times, slat_ns: times, lat: times, clat: times, slat: times },
});
const OPTIONS = z.record(z.string(), z.coerce.string()).default({});
const JOB = z.object({
  ...{ jobname: z.string().default("job"), groupid: figure, error: z.number().default(0) },
  ...{ "job options": OPTIONS, usr_cpu: figure, sys_cpu: figure },
  ...{ read: DIRECTION.optional(), write: DIRECTION.optional(), trim: DIRECTION.optional() },
});
const REPORT = z.object({ "global options": OPTIONS, jobs: z.array(JOB) });

type FioJob = z.infer<typeof JOB>;
type Options = Readonly<Partial<Record<string, string>>>;

function observedOf(given: z.infer<typeof DIRECTION> | undefined): Observed | undefined {
  if (!given?.iops) return undefined;
  const { iops, bw = 0, bw_bytes = bw * 1024 } = given;
  const inNs = (
    name: "lat" | "clat" | "slat",
    of: (times: z.infer<typeof TIMES>) => number | undefined,
  ): number => of(given[`${name}_ns`] ?? {}) ?? (of(given[name] ?? {}) ?? 0) * NS_PER_US;
  const whole = (of: Parameters<typeof inNs>[1]): number | undefined =>
    inNs("lat", of) ||
    (inNs("clat", of) && inNs("clat", of) + inNs("slat", ({ mean }) => mean)) ||
    undefined;
  return {
    iops,
    ioBytes: Math.round(bw_bytes / iops / 512) * 512,
    meanNs: whole(({ mean }) => mean),
    p99Ns: whole(
      ({ percentile = {} }) =>
        Object.entries(percentile).find(([percent]) => Number(percent) === 99)?.[1],
    ),
  };
}

const countOf = (text = ""): number => Math.min(Math.max(parseInt(text) || 1, 1), 65_535);
const isOn = (text?: string): boolean => text !== undefined && !/^[0,]+$/.test(text);

function stackOf({ ioengine = "", hipri, sqthread_poll }: Options): BaselineRun["stack"] {
  if (ioengine.includes("spdk")) return "spdk";
  return isOn(hipri) || isOn(sqthread_poll) ? "kernel-polled" : "kernel";
}

/**
 * The clones of one job, which fio lists one by one unless `group_reporting` joins them. fio's JSON
 * blends all `[global]` sections into one, so what was measured goes before what the options say.
 */
function streamOf(entries: readonly FioJob[], options: Options): Stream {
  const read = totalOf(entries.map((entry) => observedOf(entry.read)));
  const write = totalOf(entries.map((entry) => observedOf(entry.write)));
  const numjobs = entries.length > 1 ? entries.length : countOf(options.numjobs);
  const isPaced = isOn(options.rate) || isOn(options.rate_iops);
  const both = totalOf([read, write]);
  // Little's law gives the depth that each clone really kept.
  const inFlight = both?.meanNs && (both.iops * both.meanNs) / NS_PER_S / numjobs;
  const stated = /^(p?v?sync2?|mmap)$/.test(options.ioengine ?? "") ? 1 : countOf(options.iodepth);
  const isDoubted =
    inFlight && (inFlight > stated * FULL.most || (!isPaced && inFlight < stated * FULL.least));
  const iodepth = isDoubted ? countOf(String(Math.round(inFlight))) : stated;
  return {
    isRandom: options.rw?.startsWith("rand") ?? false,
    numjobs,
    iodepth,
    isPaced,
    read,
    write,
  };
}

function runOf(group: readonly FioJob[], optionsOf: (job: FioJob) => Options): BaselineRun {
  const jobs = groupedBy(group, (job) => [job.jobname, job["job options"]]);
  const streams = jobs.map((entries) => streamOf(entries, optionsOf(entries[0])));
  const read = totalOf(streams.map((stream) => stream.read));
  const write = totalOf(streams.map((stream) => stream.write));
  const stack = stackOf(optionsOf(group[0]!));
  // Each entry's percentage is the mean over its clones. A polling job is busy whatever it does.
  const cores = jobs
    .flatMap((entries, index) =>
      entries.map(
        (each) =>
          ((each.usr_cpu ?? 0) + (each.sys_cpu ?? 0)) * (streams[index]!.numjobs / entries.length),
      ),
    )
    .reduce((sum, percent) => sum + percent / 100, 0);
  const cpuNs =
    stack === "kernel" && cores > 0 ? (cores * NS_PER_S) / iopsOf({ read, write }) : undefined;
  const name = [...new Set(group.map(({ jobname }) => jobname))].join(" + ");
  return { name, stack, streams, read, write, cpuNs };
}

function whyUnusable(job: FioJob): string | undefined {
  const directions = [job.read, job.write].flatMap((each) => observedOf(each) ?? []);
  if (job.error !== 0) return `it failed with error ${job.error}`;
  if (job.trim?.iops) return "it trims";
  if (directions.length === 0) return "it shows no reads and no writes";
  if (directions.some(({ ioBytes }) => ioBytes === 0 || ioBytes > MAX_IO_BYTES))
    return "its bandwidth and IOPS give no size of I/O from 512 bytes to 64 MiB";
  return undefined;
}

/** The runs in a file of fio's JSON. Jobs with one `groupid` ran together, and are one run. */
export function readFioRuns(path: string, onNote?: (note: string) => void): BaselineRun[] {
  const problems: string[] = [];
  const runs = readJsonObjects("the baseline", path, FIX).flatMap((object) => {
    const report = checkShape(REPORT, object, path, FIX);
    const optionsOf = (job: FioJob): Options =>
      Object.fromEntries(
        Object.entries({ ...report["global options"], ...job["job options"] }).map(
          ([name, value]) => [findOption(name)?.name ?? name, value],
        ),
      );
    const groups = groupedBy(report.jobs, ({ groupid }, index) => groupid ?? -1 - index);
    return groups.flatMap((group) => {
      const unusable = group.find(whyUnusable);
      if (unusable) {
        problems.push(`job ${unusable.jobname} is left out, as ${whyUnusable(unusable)!}`);
        return [];
      }
      const { direct, ioengine = "" } = optionsOf(group[0]);
      if (!isOn(direct) && !/spdk|_cmd/.test(ioengine))
        onNote?.(`${path}: without direct=1, fio may have timed the page cache and not the drive`);
      return [runOf(group, optionsOf)];
    });
  });
  if (runs.length === 0) throw badFile(path, `it has no run to fit to; ${problems[0] ?? FIX}`);
  for (const problem of problems) onNote?.(`${path}: ${problem}`);
  return runs;
}
