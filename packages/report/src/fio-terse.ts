/** fio's terse output: a line for each job, of fields that scripts find by their position. */

import {
  type FioDirection,
  type FioJob,
  type FioLatency,
  type FioReport,
  TEXT_DETAILS,
} from "@nvmeof/workload";
import { printableLine } from "./printable.js";

export const TERSE_VERSIONS = [2, 3, 4, 5] as const;
export type TerseVersion = (typeof TERSE_VERSIONS)[number];

const PERCENTILE_FIELDS = 20;
/** The error of a job in a run that was cut short, as the line has no other place to say so. */
const EINTR = 4;

type Field = string | number;

const decimal = (value: number): string => value.toFixed(6);
const wholeUs = (ns: number): number => Math.floor(ns / 1000);
/** A name must not add a field, or a line. */
const asField = (text: string): string => printableLine(text).replaceAll(";", "?");

function latencyFields({ min, max, mean, stddev }: FioLatency): Field[] {
  return [wholeUs(min), wholeUs(max), decimal(mean / 1000), decimal(stddev / 1000)];
}

/** Those of the whole latency if the job has them, or else those of `clat`. */
function percentileFields({ lat_ns: lat, clat_ns: clat }: FioDirection, job: FioJob): Field[] {
  const measured = lat.percentile ?? clat.percentile;
  const listed = measured
    ? Object.entries(measured).map(([percent, ns]) => `${percent}%=${wholeUs(ns)}`)
    : (job[TEXT_DETAILS]?.percentiles ?? []).map((percent) => `${decimal(percent)}%=0`);
  return Array.from({ length: PERCENTILE_FIELDS }, (_, index) => listed[index] ?? "0%=0");
}

function directionFields(stats: FioDirection, job: FioJob, version: TerseVersion): Field[] {
  const fields = [
    ...[stats.io_kbytes, stats.bw, Math.floor(stats.iops), stats.runtime],
    ...latencyFields(stats.slat_ns),
    ...latencyFields(stats.clat_ns),
    ...percentileFields(stats, job),
    ...latencyFields(stats.lat_ns),
    ...[stats.bw_min, stats.bw_max, `${decimal(stats.bw_agg)}%`],
    ...[stats.bw_mean, stats.bw_dev].map(decimal),
  ];
  if (version < 5) return fields;
  const iops = [
    stats.iops_min,
    stats.iops_max,
    decimal(stats.iops_mean),
    decimal(stats.iops_stddev),
  ];
  return [...fields, stats.bw_samples, ...iops, stats.iops_samples];
}

function directionsIn(job: FioJob, version: TerseVersion): FioDirection[] {
  const { read, write, trim, mixed } = job;
  if (mixed && job[TEXT_DETAILS]?.isOnlyMixed) return [mixed];
  return [read, write, ...(version === 3 ? [] : [trim]), ...(mixed ? [mixed] : [])];
}

/** The first range, up to 2 us, takes in all those that are counted in nanoseconds. */
function rangeFields(job: FioJob): Field[] {
  const [first = 0, ...others] = [job.latency_us, job.latency_ms].flatMap((each) =>
    Object.values(each),
  );
  const shortest = Object.values(job.latency_ns).reduce((sum, percent) => sum + percent, first);
  return [shortest, ...others].map((percent) => `${percent.toFixed(2)}%`);
}

function lineOf(
  job: FioJob,
  report: FioReport,
  version: TerseVersion,
  isCutShort: boolean,
): string {
  const fields = [
    version,
    ...(version > 2 ? [report["fio version"]] : []),
    ...[asField(job.jobname), job.groupid, job.error || (isCutShort ? EINTR : 0)],
    ...directionsIn(job, version).flatMap((stats) => directionFields(stats, job, version)),
    ...[`${decimal(job.usr_cpu)}%`, `${decimal(job.sys_cpu)}%`, job.ctx, job.majf, job.minf],
    ...Object.values(job.iodepth_level).map((percent) => `${percent.toFixed(1)}%`),
    ...rangeFields(job),
    ...(job.total_err === undefined ? [] : [job.total_err, job.first_error]),
  ];
  const description = job.desc ? `${version === 2 ? "\n" : ""};${asField(job.desc)}` : "";
  return `${fields.join(";")}${description}\n`;
}

export function formatFioTerse(
  report: FioReport,
  version: TerseVersion,
  isCutShort = false,
): string {
  return report.jobs.map((job) => lineOf(job, report, version, isCutShort)).join("");
}
