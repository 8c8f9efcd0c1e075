import { NS_PER_S, NS_PER_US } from "@nvmeof/wire";
import { type Bins, bucketOf, Direction, mergeBins, percentileOf } from "@nvmeof/workload";
import type { JobSummary } from "./job-summaries.js";

/** fio's `lat`: from submission to reaping, queueing included. */
export interface Latency {
  readonly mean: number;
  readonly p50: number;
  readonly p99: number;
  readonly p999: number;
}

export interface Throughput {
  readonly iops: number;
  readonly bytesPerSecond: number;
  readonly latencyUs: Latency;
}

/** The values that a sweep gave a row. */
export type Point = Readonly<Record<string, string | number | boolean>>;

/** One reporting group on one transport. */
export interface ComparisonRow extends Throughput {
  readonly label: string;
  readonly transport: string;
  readonly job: string;
  readonly point: Point;
  readonly ios: number;
  readonly errors: number;
  readonly read: Throughput;
  readonly write: Throughput;
  /** Only if it trims. The figures of the whole row count its trims too. */
  readonly trim?: Throughput;
  /** With `latency_target`: the depth that was found, and measured. */
  readonly latencyDepth?: number;
}

export interface MeasuredRow extends ComparisonRow {
  /** Whether our own software did the work of the transport's hardware, and so set the figures. */
  readonly emulated: boolean;
}

export interface MeasuredComparison {
  readonly schema: 1;
  readonly mode: "measured";
  /** Only if it was cut short: results are missing, and the last may be of part of its job. */
  readonly interrupted?: true;
  /** As they run at the first point. */
  readonly jobs?: readonly JobSummary[];
  readonly results: readonly MeasuredRow[];
}

/** What a recorder, live or simulated, has of one direction. */
interface Recorded {
  readonly bytes: number;
  readonly runtimeNs: number;
  readonly latNs: { readonly count: number; readonly mean: number; readonly bins?: Bins };
}

/** To three decimals, as a result gives its times and its shares. */
export const rounded = (value: number): number => Math.round(value * 1000) / 1000;

/** A rate keeps three digits too: that of a log with long pauses would otherwise be zero. */
export const roundedRate = (value: number): number =>
  value < 1 ? Number(value.toPrecision(3)) : rounded(value);

export function throughputOf(given: readonly (Recorded | undefined)[]): Throughput {
  const directions = given.filter((direction) => direction !== undefined);
  const sum = (of: (direction: Recorded) => number): number =>
    directions.reduce((total, direction) => total + of(direction), 0);
  const ios = sum(({ latNs }) => latNs.count);
  const seconds = Math.max(1, ...directions.map(({ runtimeNs }) => runtimeNs)) / NS_PER_S;
  const bins = directions.map(({ latNs }) => latNs.bins ?? []).reduce(mergeBins, []);
  const meanNs = sum(({ latNs }) => latNs.mean * latNs.count) / (ios || 1);
  // A percentile is the middle of its bucket. If latencies hardly vary, the mean shares that
  // bucket, and may lie above its middle.
  const tailUs = (percent: number): number => {
    const valueNs = percentileOf(bins, percent);
    const sharesBucket = bucketOf(valueNs) === bucketOf(meanNs);
    return rounded((sharesBucket ? Math.max(valueNs, meanNs) : valueNs) / NS_PER_US);
  };
  return {
    iops: roundedRate(ios / seconds),
    bytesPerSecond: Math.round(sum(({ bytes }) => bytes) / seconds),
    latencyUs: {
      mean: rounded(meanNs / NS_PER_US),
      p50: percentileOf(bins, 50) / NS_PER_US,
      p99: tailUs(99),
      p999: tailUs(99.9),
    },
  };
}

export function rowOf(
  names: Pick<ComparisonRow, "label" | "transport" | "job" | "point">,
  directions: readonly (Recorded | undefined)[],
  errors: number,
): ComparisonRow {
  const trims = directions[Direction.trim];
  return {
    ...names,
    ios: directions.reduce((sum, direction) => sum + (direction?.latNs.count ?? 0), 0),
    errors,
    ...throughputOf(directions),
    read: throughputOf([directions[Direction.read]]),
    write: throughputOf([directions[Direction.write]]),
    ...(trims && trims.latNs.count > 0 && { trim: throughputOf([trims]) }),
  };
}
