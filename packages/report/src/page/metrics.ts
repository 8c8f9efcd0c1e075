/** The figures of a row that can be charted, and which of them a job has. */

import type { ComparisonRow, ModelledRow } from "@nvmeof/experiment";
import { type Budget, figuresIn } from "../comparison/budget-verdict.js";
import { isBulk } from "../comparison/measures.js";
import { isThinPart } from "../comparison/tables.js";
import { exactTimeText, rateCell, rateText, timeCell, timeText } from "../comparison/units.js";
import { compact, compactCell, type Figure, FIGURE_NAMES } from "../comparison/words.js";
import type { Limit, Spelling } from "./scale.js";

/** A measured row, or one that an earlier version stored, lacks some of what the model says. */
export type Row = ComparisonRow & Partial<ModelledRow>;

export interface Metric {
  /** Such as "p99". It heads a column. */
  readonly name: string;
  readonly spelling: Spelling;
  /** With the same number of digits for every value, for a column. */
  readonly cellSpelling: Spelling;
  /** Undefined if the row has no such figure. */
  valueOf(row: Row): number | undefined;
  intervalOf?(row: Row): readonly [low: number, high: number] | undefined;
  /** Whether too few samples stand behind it. */
  isThin?(row: Row): boolean;
  readonly limit?: Limit;
}

/** What one bar chart shows: a bar for the first metric, and a column for each. */
export interface Topic {
  readonly title: string;
  readonly kind: "throughput" | "latency";
  readonly metrics: readonly [bar: Metric, other: Metric];
}

const IOPS: Metric = {
  name: "IOPS",
  spelling: compact,
  cellSpelling: compactCell,
  valueOf: ({ iops }) => iops,
  intervalOf: ({ interval }) => interval?.iops,
};

const BANDWIDTH: Metric = {
  name: "throughput",
  spelling: rateText,
  cellSpelling: rateCell,
  valueOf: ({ bytesPerSecond }) => bytesPerSecond,
  intervalOf: ({ interval, iops, bytesPerSecond }) =>
    interval && iops > 0
      ? [(interval.iops[0] / iops) * bytesPerSecond, (interval.iops[1] / iops) * bytesPerSecond]
      : undefined,
};

const isMix = ({ read, write }: Row): boolean => read.iops > 0 && write.iops > 0;

export function limitOf(budget: Budget, figure: Figure): Limit | undefined {
  const value = budget[figure];
  if (value === undefined) return undefined;
  return { value, text: `${FIGURE_NAMES[figure]} budget, ${exactTimeText(value)}` };
}

function throughputTopic(rows: readonly Row[]): Topic {
  const [bar, other] = isBulk(rows) ? [BANDWIDTH, IOPS] : [IOPS, BANDWIDTH];
  const offers = rows.map(
    (row) => row.offeredIops && (row.offeredIops * bar.valueOf(row)!) / row.iops,
  );
  const [value] = offers;
  // The line is drawn only if it is the same for all, and some row falls short of it.
  const isShown =
    value &&
    offers.every((offer) => offer && bar.spelling(offer) === bar.spelling(value)) &&
    rows.some(({ fallsBehind }) => fallsBehind);
  const limit = isShown ? { value, text: `asked for, ${bar.spelling(value)}` } : undefined;
  return { title: "Throughput", kind: "throughput", metrics: [{ ...bar, limit }, other] };
}

/** In the order of their charts. */
export function topicsFor(rows: readonly Row[], budget: Budget): Topic[] {
  const tail = figuresIn(budget).findLast((figure) => figure !== "mean") ?? "p99";
  const latency = (
    title: string,
    of: (figure: Figure) => Omit<Metric, "name" | "spelling" | "cellSpelling">,
  ): Topic => {
    const metric = (figure: Figure): Metric => ({
      name: FIGURE_NAMES[figure],
      spelling: timeText,
      cellSpelling: timeCell,
      ...of(figure),
    });
    return { title, kind: "latency", metrics: [metric("mean"), metric(tail)] };
  };
  // A budget covers reads and writes together, so their own charts have no line for it.
  const direction = (title: string, side: "read" | "write"): Topic =>
    latency(title, (figure) => ({
      valueOf: (row) =>
        row.ios > 0 && row[side].iops > 0 ? row[side].latencyUs[figure] : undefined,
      isThin: (row) =>
        figure !== "mean" && (isThinPart(row[side], row) || !!row.tooFewSamples?.includes(figure)),
    }));
  const hasMix = rows.some(isMix);
  return [
    throughputTopic(rows),
    latency("Latency", (figure) => ({
      valueOf: ({ ios, latencyUs }) => (ios > 0 ? latencyUs[figure] : undefined),
      intervalOf: ({ interval }) => (figure === "mean" ? interval?.meanUs : undefined),
      isThin: ({ tooFewSamples }) => !!tooFewSamples?.includes(figure),
      limit: limitOf(budget, figure),
    })),
    hasMix && direction("Read latency", "read"),
    hasMix && direction("Write latency", "write"),
    rows.some(({ commitLatencyUs }) => commitLatencyUs) &&
      latency("Commit latency", (figure) => ({
        valueOf: ({ commitLatencyUs }) => commitLatencyUs?.[figure],
        isThin: ({ tooFewCommits }) => !!tooFewCommits?.includes(figure),
        limit: limitOf(budget, figure),
      })),
  ].filter((topic) => topic !== false);
}

/** For a tip, such as "mean 240 us (235 us to 246 us)". */
export function readingText(metric: Metric, row: Row): string {
  const [value, interval] = [metric.valueOf(row), metric.intervalOf?.(row)];
  if (value === undefined) return "";
  const [low, high] = interval?.map((end) => metric.spelling(end)) ?? [];
  const range = low === high ? "" : ` (${low!} to ${high!})`;
  const thin = metric.isThin?.(row) ? " (from too few samples)" : "";
  return `${metric.name} ${metric.spelling(value)}${range}${thin}`;
}
