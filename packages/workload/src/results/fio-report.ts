import { groupedBy, NS_PER_MS, NS_PER_S, NS_PER_US } from "@nvmeof/wire";
import type { PhaseResults } from "../engine/start-clones.js";
import { DIRECTION_NAMES, type Job, perDirection } from "../jobs/job.js";
import type { Plan, ReportEntry } from "../plan.js";
import {
  type FioDirection,
  type FioDistribution,
  type FioJob,
  type FioLatency,
  type FioReport,
  type FioSteadyState,
  TEXT_DETAILS,
} from "./fio-json.js";
import { percentileOf } from "./histogram.js";
import {
  type DirectionResults,
  type EntryResults,
  mergeDirections,
  mergeEntries,
  RANGE_STEPS,
  type Steadiness,
} from "./recorder.js";
import { NO_SAMPLES, standardDeviation, type Summary } from "./series.js";

const DEPTH_KEYS = ["1", "2", "4", "8", "16", "32", ">=64"];
const BATCH_KEYS = ["0", "4", "8", "16", "32", "64", ">=64"];
const RANGE_KEYS = RANGE_STEPS.map(String);
const MS_RANGE_KEYS = [...RANGE_KEYS, "2000", ">=2000"];

const NO_IO: DirectionResults = {
  bytes: 0,
  runtimeNs: 0,
  slatNs: NO_SAMPLES,
  clatNs: NO_SAMPLES,
  latNs: NO_SAMPLES,
  bytesPerSecond: NO_SAMPLES,
  iosPerSecond: NO_SAMPLES,
};

export interface CpuUsage {
  readonly userNs: number;
  readonly systemNs: number;
  readonly contextSwitches: number;
  readonly majorFaults: number;
  readonly minorFaults: number;
}

export interface FinishedPhase {
  /** One for each thread. */
  readonly results: readonly PhaseResults[];
  readonly cpu: CpuUsage;
}

export interface ReportContext {
  readonly timestampMs: number;
  /** The same moment as `ctime` prints it. */
  readonly time: string;
  /** Whether to list the histograms, as json+ does. */
  readonly bins: boolean;
}

/** fio prints six decimals. */
const rounded = (value: number): number => Math.round(value * 1e6) / 1e6;
const ratio = (part: number, whole: number): number => (whole > 0 ? part / whole : 0);
const ifKnown = (value: number): number => (Number.isFinite(value) ? value : 0);
const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0);
const isEmpty = (options: object): boolean => Object.keys(options).length === 0;
const iosOf = ({ directions }: EntryResults): number =>
  sum(directions.map((results) => results?.latNs.count ?? 0));

function latencyOf(summary: Summary, entry: ReportEntry, context: ReportContext): FioLatency {
  const { bins } = summary;
  const latency: FioLatency = {
    min: Math.round(summary.min),
    max: Math.round(summary.max),
    mean: rounded(summary.mean),
    stddev: rounded(standardDeviation(summary)),
    N: summary.count,
  };
  if (!bins) return latency;
  latency.percentile = Object.fromEntries(
    entry.job.percentiles.map((percent) => [percent.toFixed(6), percentileOf(bins, percent)]),
  );
  if (context.bins) latency.bins = Object.fromEntries(bins);
  return latency;
}

function directionOf(
  results: DirectionResults,
  entry: ReportEntry,
  context: ReportContext,
): FioDirection {
  const { bytes, bytesPerSecond, iosPerSecond } = results;
  const ios = results.latNs.count;
  const runtimeMs = ios > 0 ? Math.max(1, Math.ceil(results.runtimeNs / NS_PER_MS)) : 0;
  const bandwidth = Math.floor(ratio(bytes * 1000, runtimeMs));
  return {
    io_bytes: bytes,
    io_kbytes: Math.floor(bytes / 1024),
    bw_bytes: bandwidth,
    bw: Math.floor(bandwidth / 1024),
    iops: rounded(ratio(ios * 1000, runtimeMs)),
    runtime: runtimeMs,
    total_ios: ios,
    short_ios: 0,
    drop_ios: 0,
    slat_ns: latencyOf(results.slatNs, entry, context),
    clat_ns: latencyOf(results.clatNs, entry, context),
    lat_ns: latencyOf(results.latNs, entry, context),
    bw_min: Math.round(bytesPerSecond.min / 1024),
    bw_max: Math.round(bytesPerSecond.max / 1024),
    bw_agg: 0,
    bw_mean: rounded(bytesPerSecond.mean / 1024),
    bw_dev: rounded(standardDeviation(bytesPerSecond) / 1024),
    // fio counts a sample for each clone in each window.
    bw_samples: bytesPerSecond.count * entry.cloneCount,
    iops_min: Math.round(iosPerSecond.min),
    iops_max: Math.round(iosPerSecond.max),
    iops_mean: rounded(iosPerSecond.mean),
    iops_stddev: rounded(standardDeviation(iosPerSecond)),
    iops_samples: iosPerSecond.count * entry.cloneCount,
  };
}

/** As in fio, a range that holds any I/O at all shows at least `leastPercent`. */
function distribution(
  keys: readonly string[],
  counts: readonly number[],
  total: number,
  leastPercent: number,
): FioDistribution {
  // JSON.parse makes a compact object of numeric keys; setting "1000" by hand makes a long array.
  const fields = keys.map((key, index) => {
    const count = counts[index] ?? 0;
    const percent = count > 0 ? Math.max(leastPercent, rounded((100 * count) / total)) : 0;
    return `"${key}":${percent}`;
  });
  return JSON.parse(`{${fields.join()}}`) as FioDistribution;
}

function steadyStateOf(job: Job, steadiness: Steadiness): FioSteadyState {
  const { measure, isSlope, limit, isPercent } = job.steadyCriterion!;
  const { iosPerSecond, bytesPerSecond, latenciesNs } = steadiness;
  const written = (value: number): string => value.toFixed(6) + (isPercent ? "%" : "");
  const mean = (samples: readonly number[]): number => Math.round(sum(samples) / samples.length);
  return {
    ss: `${measure}${isSlope ? "_slope" : ""}:${written(limit)}`,
    duration: Math.floor(job.steadyDurationNs / NS_PER_S),
    attained: Number(steadiness.isAttained),
    criterion: written(steadiness.criterion),
    max_deviation: rounded(steadiness.deviation),
    slope: rounded(steadiness.slope),
    data: {
      bw_mean: mean(bytesPerSecond),
      iops_mean: mean(iosPerSecond),
      ...(measure === "lat" && {
        lat_mean: mean(latenciesNs),
        lat_ns: latenciesNs.map(Math.round),
      }),
      iops: iosPerSecond.map(Math.round),
      bw: bytesPerSecond.map(Math.round),
    },
  };
}

/** `cpuShare` is the part of the phase's CPU time that is put down to this entry. */
function jobOf(
  entry: ReportEntry,
  results: EntryResults,
  cpu: CpuUsage,
  cpuShare: number,
  context: ReportContext,
): FioJob {
  const { job, cloneCount } = entry;
  const { depthCounts, latencyRangeCounts, totalRuntimeNs, steadiness } = results;
  const busyNs = totalRuntimeNs + results.totalRampNs;
  const targetNs = job.latencyTarget?.targetNs ?? 0;
  const windowUs = (job.latencyTarget?.windowNs ?? 0) / NS_PER_US;
  const [read, write, trim] = perDirection((direction) =>
    directionOf(results.directions[direction] ?? NO_IO, entry, context),
  );
  const together = (): DirectionResults =>
    results.directions.map((each) => each ?? NO_IO).reduce(mergeDirections);
  const submitted = sum(depthCounts);
  const ranges = (keys: readonly string[], unit: number): FioDistribution =>
    distribution(keys, latencyRangeCounts.slice(unit * RANGE_STEPS.length), iosOf(results), 0.01);
  // Each call submits one I/O and each callback reaps one, which fio files under "4": one to four.
  const batches = (): FioDistribution => distribution(BATCH_KEYS, [0, submitted], submitted, 0.1);
  return {
    jobname: job.name,
    groupid: entry.groupId,
    job_start: Math.floor(ifKnown(results.startMs)),
    error: results.error,
    eta: Math.ceil(ifKnown(results.timeLeftNs) / NS_PER_S),
    elapsed: Math.ceil((results.longestRampNs + results.longestRuntimeNs) / NS_PER_S),
    ...(isEmpty(job.options) ? {} : { "job options": job.options }),
    read,
    write,
    trim,
    sync: { total_ios: results.flushNs.count, lat_ns: latencyOf(results.flushNs, entry, context) },
    ...(job.unifiedReporting !== "none" && { mixed: directionOf(together(), entry, context) }),
    job_runtime: Math.round(totalRuntimeNs / NS_PER_MS),
    usr_cpu: rounded(100 * ratio(cpu.userNs * cpuShare, busyNs)),
    sys_cpu: rounded(100 * ratio(cpu.systemNs * cpuShare, busyNs)),
    ctx: Math.round(cpu.contextSwitches * cpuShare),
    majf: Math.round(cpu.majorFaults * cpuShare),
    minf: Math.round(cpu.minorFaults * cpuShare),
    iodepth_level: distribution(DEPTH_KEYS, depthCounts, submitted, 0.1),
    iodepth_submit: batches(),
    iodepth_complete: batches(),
    latency_ns: ranges(RANGE_KEYS, 0),
    latency_us: ranges(RANGE_KEYS, 1),
    latency_ms: ranges(MS_RANGE_KEYS, 2),
    ...(job.continuesOn.length > 0 && { total_err: results.failedIos, first_error: results.error }),
    latency_depth: results.latencyDepth ?? job.iodepth,
    latency_target: targetNs,
    latency_target_ns: targetNs,
    latency_percentile: job.latencyTarget?.percentile ?? 100,
    latency_window: windowUs,
    latency_window_us: windowUs,
    ...(job.description === undefined ? {} : { desc: job.description }),
    ...(steadiness && { steadystate: steadyStateOf(job, steadiness) }),
    ...((job.zoneMode === "zbd" || results.zoneResets > 0) && { zone_resets: results.zoneResets }),
    [TEXT_DETAILS]: {
      cloneCount,
      kbBase: job.kbBase,
      isOnlyMixed: job.unifiedReporting === "mixed",
      percentiles: job.clatPercentiles || job.latPercentiles ? job.percentiles : [],
    },
  };
}

/** One phase's results with the threads joined, in the order of the plan's entries. */
export function mergeResults(threads: readonly PhaseResults[]): EntryResults[] {
  const merged = new Map<number, EntryResults>();
  for (const results of threads.flatMap(({ entries }) => entries)) {
    const earlier = merged.get(results.index);
    merged.set(results.index, earlier ? mergeEntries(earlier, results) : results);
  }
  return [...merged.values()].sort((a, b) => a.index - b.index);
}

/** The jobs of each reporting group, in order. */
export function groupsOf(jobs: readonly FioJob[]): FioJob[][] {
  return groupedBy(jobs, ({ groupid }) => groupid);
}

function setBandwidthShares(group: readonly FioJob[]): void {
  for (const name of [...DIRECTION_NAMES, "mixed"] as const) {
    const directions = group.flatMap((job) => job[name] ?? []);
    const longestMs = directions.reduce((longest, { runtime }) => Math.max(longest, runtime), 0);
    const kibPerSecond = ratio(sum(directions.map((each) => each.io_kbytes)) * 1000, longestMs);
    for (const direction of directions) {
      direction.bw_agg = Math.min(100, rounded(100 * ratio(direction.bw_mean, kibPerSecond)));
    }
  }
}

/** The results as fio's JSON has them. Jobs whose phase never began are left out. */
export function buildFioReport(
  plan: Plan,
  phases: readonly FinishedPhase[],
  context: ReportContext,
): FioReport {
  const jobs = phases.flatMap(({ results, cpu }) => {
    const entries = mergeResults(results);
    const phaseIos = sum(entries.map(iosOf));
    return entries
      .filter(({ index }) => plan.entries[index]!.job.isReported)
      .map((entry) =>
        jobOf(plan.entries[entry.index]!, entry, cpu, ratio(iosOf(entry), phaseIos), context),
      );
  });
  groupsOf(jobs).forEach(setBandwidthShares);
  return {
    "fio version": "fio-3.42",
    timestamp: Math.floor(context.timestampMs / 1000),
    timestamp_ms: context.timestampMs,
    time: context.time,
    ...(isEmpty(plan.globalOptions) ? {} : { "global options": plan.globalOptions }),
    jobs,
  };
}
