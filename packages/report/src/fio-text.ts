import {
  DIRECTION_NAMES,
  type FioDirection,
  type FioDistribution,
  type FioJob,
  type FioLatency,
  type FioReport,
  groupsOf,
  TEXT_DETAILS,
} from "@nvmeof/workload";
import { formatBytes, formatCount } from "./fio-units.js";

const BLOCKS = [...DIRECTION_NAMES, "mixed"] as const;
const ERROR_NAMES: Readonly<Record<number, string>> = {
  0: "Success",
  5: "Input/output error",
  84: "Invalid or incomplete multibyte or wide character",
  110: "Connection timed out",
};

const NSEC = { name: "nsec", ns: 1 };
const USEC = { name: "usec", ns: 1e3 };
const MSEC = { name: "msec", ns: 1e6 };
const LATENCY_WIDTH = 6;
const RANGES_PER_LINE = 5;
/** What an 80-column line has left for percentiles after its margin. */
const PERCENTILE_COLUMNS = 73;

const pad = (value: number | string, width: number): string => String(value).padStart(width);
const fixed = (value: number): string => pad(value.toFixed(2), 5);

function inRows(cells: readonly string[], perRow: number): string[][] {
  return Array.from({ length: Math.ceil(cells.length / perRow) }, (_, row) =>
    cells.slice(row * perRow, (row + 1) * perRow),
  );
}

/** The base that fio shows first, and the one that it adds in parentheses. */
function basesOf(job: FioJob): [number, number] {
  return job[TEXT_DETAILS]?.kbBase === 1000 ? [1000, 1024] : [1024, 1000];
}

/** fio moves to a larger unit only where the figures would be long and none would vanish in it. */
function unitFor(minNs: number, maxNs: number, deviationNs = Infinity): typeof NSEC {
  const suits = ({ ns }: typeof NSEC): boolean =>
    minNs > 2 * ns && maxNs >= 100 * ns && deviationNs > ns;
  return [MSEC, USEC].find(suits) ?? NSEC;
}

function latencyLine(name: string, { min, max, mean, stddev }: FioLatency): string {
  const unit = unitFor(min, max, stddev);
  const [low, high] = [min, max].map((ns) => formatCount(ns / unit.ns, LATENCY_WIDTH));
  return (
    `    ${pad(name, 4)} (${unit.name}): min=${low!}, max=${high!}, ` +
    `avg=${fixed(mean / unit.ns)}, stdev=${fixed(stddev / unit.ns)}`
  );
}

function percentileLines(name: string, { percentile }: FioLatency): string[] {
  if (!percentile) return [];
  const entries = Object.entries(percentile);
  const [min, max] = [entries[0]![1], entries.at(-1)![1]];
  const unit = unitFor(min, max);
  const inUnit = (ns: number): number => Math.ceil(ns / unit.ns);
  const width = Math.max(5, String(inUnit(max)).length);
  const decimals = Math.max(...entries.map(([key]) => key.replace(/^\d+\.|0+$/g, "").length));
  const cells = entries.map(
    ([key, ns]) =>
      ` ${pad(Number(key).toFixed(decimals), decimals + 3)}th=[${pad(inUnit(ns), width)}]`,
  );
  const rows = inRows(cells, Math.floor(PERCENTILE_COLUMNS / (decimals + 10 + width)));
  return [
    `    ${name} percentiles (${unit.name}):`,
    ...rows.map((row, index) => `     |${row.join(",")}${index < rows.length - 1 ? "," : ""}`),
  ];
}

function sampleLines(stats: FioDirection, base: number): string[] {
  const lines: string[] = [];
  if (stats.bw_samples > 0) {
    const inMega = (stats.bw_mean * 1024) / base > base ** 2;
    const unit = base === 1024 ? (inMega ? "MiB/s" : "KiB/s") : inMega ? "MB/s" : "kB/s";
    const scale = 1024 / base ** (inMega ? 2 : 1);
    const [min, max] = [stats.bw_min, stats.bw_max].map((kib) => pad(Math.floor(kib * scale), 5));
    lines.push(
      `   bw (${pad(unit, 7)}): min=${min!}, max=${max!}, per=${stats.bw_agg.toFixed(2)}%, ` +
        `avg=${fixed(stats.bw_mean * scale)}, stdev=${fixed(stats.bw_dev * scale)}, ` +
        `samples=${stats.bw_samples}`,
    );
  }
  if (stats.iops_samples > 0) {
    lines.push(
      `   iops        : min=${pad(stats.iops_min, 5)}, max=${pad(stats.iops_max, 5)}, ` +
        `avg=${fixed(stats.iops_mean)}, stdev=${fixed(stats.iops_stddev)}, ` +
        `samples=${stats.iops_samples}`,
    );
  }
  return lines;
}

function directionLines(job: FioJob, name: (typeof BLOCKS)[number]): string[] {
  const stats = job[name];
  if (!stats?.runtime) return [];
  const [base, other] = basesOf(job);
  const latencies = (["slat", "clat", "lat"] as const)
    .map((kind) => [kind, stats[`${kind}_ns`]] as const)
    .filter(([, latency]) => latency.N > 0);
  return [
    `  ${name}: IOPS=${formatCount(stats.iops)}, BW=${formatBytes(stats.bw_bytes, base)}/s ` +
      `(${formatBytes(stats.bw_bytes, other)}/s)` +
      `(${formatBytes(stats.io_bytes, base)}/${stats.runtime}msec)` +
      (name === "write" ? `; ${job.zone_resets ?? 0} zone resets` : ""),
    ...latencies.map(([kind, latency]) => latencyLine(kind, latency)),
    ...latencies.flatMap(([kind, latency]) => percentileLines(kind, latency)),
    ...sampleLines(stats, base),
  ];
}

function rangeLines(unit: string, ranges: FioDistribution): string[] {
  const cells = Object.entries(ranges)
    .filter(([, percent]) => percent > 0)
    .map(([end, percent]) => `${end}=${percent.toFixed(2)}%`);
  return inRows(cells, RANGES_PER_LINE).map((row) => `  lat (${unit})   : ${row.join(", ")}`);
}

function flushLines({ lat_ns: latency }: FioJob["sync"]): string[] {
  if (latency.N === 0) return [];
  const heading = "  fsync/fdatasync/sync_file_range:";
  return [heading, latencyLine("sync", latency), ...percentileLines("sync", latency)];
}

function shares(levels: FioDistribution): string {
  return Object.entries(levels)
    .map(([level, percent]) => `${level}=${percent.toFixed(1)}%`)
    .join(", ");
}

function errorLines({ total_err: total, first_error: first = 0 }: FioJob): string[] {
  if (total === undefined) return [];
  return [`     errors    : total=${total}, first_error=${first}/<${ERROR_NAMES[first]!}>`];
}

function steadyStateLines(job: FioJob): string[] {
  if (!job.steadystate) return [];
  const { ss, attained, criterion, data } = job.steadystate;
  const [first, second] = basesOf(job).map((base) => `${formatBytes(data.bw_mean, base)}/s`);
  const { lat_mean: meanNs } = data;
  const unit = unitFor(meanNs ?? 0, meanNs ?? 0);
  const latency = meanNs === undefined ? "" : `lat=${formatCount(meanNs / unit.ns)}${unit.name}, `;
  const measure = `${/^bw|^iops|^lat/.exec(ss)![0]} ${ss.includes("slope") ? "slope" : "mean dev"}`;
  return [
    `  steadystate  : attained=${attained ? "yes" : "no"}, bw=${first!} (${second!}), ` +
      `iops=${formatCount(data.iops_mean)}, ${latency}` +
      `${measure}=${parseFloat(criterion).toFixed(3)}${ss.endsWith("%") ? "%" : ""}`,
  ];
}

function jobLines(job: FioJob, time: string, pid: number): string[] {
  const clones = job[TEXT_DETAILS]?.cloneCount ?? 1;
  const issued = [job.read, job.write, job.trim, job.sync].map((stats) => stats.total_ios);
  return [
    `${job.jobname}: (groupid=${job.groupid}, jobs=${clones}): err=${pad(job.error, 2)}: ` +
      `pid=${pid}: ${time}`,
    ...(job.desc === undefined ? [] : [`  Description  : [${job.desc}]`]),
    ...BLOCKS.flatMap((name) => directionLines(job, name)),
    ...rangeLines("nsec", job.latency_ns),
    ...rangeLines("usec", job.latency_us),
    ...rangeLines("msec", job.latency_ms),
    ...flushLines(job.sync),
    `  cpu          : usr=${job.usr_cpu.toFixed(2)}%, sys=${job.sys_cpu.toFixed(2)}%, ` +
      `ctx=${job.ctx}, majf=${job.majf}, minf=${job.minf}`,
    `  IO depths    : ${shares(job.iodepth_level)}`,
    `     submit    : ${shares(job.iodepth_submit)}`,
    `     complete  : ${shares(job.iodepth_complete)}`,
    `     issued rwts: total=${issued.join(",")} short=0,0,0,0 dropped=0,0,0,0`,
    ...errorLines(job),
    `     latency   : target=${job.latency_target}, window=${job.latency_window}, ` +
      `percentile=${job.latency_percentile.toFixed(2)}%, depth=${job.latency_depth}`,
    ...steadyStateLines(job),
  ];
}

function extremes(values: readonly number[]): [number, number] {
  const sorted = values.toSorted((a, b) => a - b);
  return [sorted[0]!, sorted.at(-1)!];
}

function groupLines(group: readonly FioJob[]): string[] {
  const [base, other] = basesOf(group[0]!);
  const totals = BLOCKS.flatMap((name) => {
    const active = group.flatMap((job) => job[name] ?? []).filter((stats) => stats.runtime > 0);
    if (active.length === 0) return [];
    const bytes = active.reduce((sum, stats) => sum + stats.io_bytes, 0);
    const [shortestMs, longestMs] = extremes(active.map((stats) => stats.runtime));
    const rates = (values: readonly number[]): string => {
      const inBase = (each: number): string =>
        values.map((value) => `${formatBytes(value, each)}/s`).join("-");
      return `${inBase(base)} (${inBase(other)})`;
    };
    return (
      `${pad(name.toUpperCase(), 7)}: bw=${rates([(bytes * 1000) / longestMs])}, ` +
      `${rates(extremes(active.map((stats) => stats.bw_bytes)))}, ` +
      `io=${formatBytes(bytes, base)} (${formatBytes(bytes, other)}), ` +
      `run=${shortestMs}-${longestMs}msec`
    );
  });
  return ["", `Run status group ${group[0]!.groupid} (all jobs):`, ...totals];
}

/** fio's normal output, from the first job's block to the last group's totals. Ends in a newline. */
export function formatFioText(report: FioReport, pid = process.pid): string {
  const jobs = report.jobs.map((job) => jobLines(job, report.time, pid));
  const groups = groupsOf(report.jobs).map(groupLines);
  return [...jobs, ...groups].map((lines) => `${lines.join("\n")}\n`).join("");
}
