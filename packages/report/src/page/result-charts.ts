/** Throughput and latency as bars: the charts that answer the question. */

import { greatestOf } from "../comparison/lists.js";
import { mixOf } from "../comparison/tables.js";
import { compact, listed } from "../comparison/words.js";
import { barChart, CLEARANCE } from "./bar-chart.js";
import type { Markup } from "./markup.js";
import { type Metric, readingText, type Row, type Topic } from "./metrics.js";
import {
  barRowsOf,
  headingOf,
  type Panel,
  rowsIn,
  type ChartContext,
  withoutFarLocal,
  withoutFarSlowest,
} from "./panel.js";
import { linearScale, type Scale } from "./scale.js";

/** A tail beyond this many times the longest bar is left off the scale, or it would flatten them all. */
const MAX_TAIL = 6;

export const NOTES = { throughput: "Higher is better.", latency: "Lower is better." };

/** One for all the topics of a kind, at all the points, so that a longer bar is always a greater figure. */
function scaleFor(topics: readonly Topic[], all: readonly Row[]): Scale {
  const {
    kind,
    metrics: [first],
  } = topics[0]!;
  const rows =
    kind === "throughput"
      ? withoutFarLocal(all, (row) => first.valueOf(row))
      : withoutFarSlowest(all);
  const valuesOf = (metric: Metric): number[] =>
    rows.map((row) => metric.intervalOf?.(row)?.[1] ?? metric.valueOf(row) ?? 0);
  const bars = topics.flatMap(({ metrics }) => valuesOf(metrics[0]));
  const reach = MAX_TAIL * greatestOf(bars);
  const tails = kind === "latency" ? topics.flatMap(({ metrics }) => valuesOf(metrics[1])) : [];
  const limits = topics.flatMap(({ metrics }) => metrics.map(({ limit }) => limit?.value ?? 0));
  const near = [...tails, ...limits].filter((value) => value <= reach);
  const room = rows !== all || tails.some((value) => value > reach) ? CLEARANCE : 1;
  return linearScale([room * greatestOf([...bars, ...near])], first.spelling);
}

function cellOf(metric: Metric, row: Row): string {
  return (metric.isThin?.(row) ? "~" : "") + metric.cellSpelling(metric.valueOf(row)!);
}

/** Such as "150K reads and 50K writes a second". */
function mixText(row: Row): string | false {
  const rates = mixOf(row).map(([name, { iops }]) => `${compact(iops)} ${name}`);
  return rates.length > 0 && `${listed(rates)} a second`;
}

function topicChart(
  context: ChartContext,
  panel: Panel,
  { title, kind, metrics }: Topic,
  scale: Scale,
): Markup {
  const [bar, other] = metrics;
  const rows = barRowsOf(context, panel, (row, colour) => {
    const value = bar.valueOf(row);
    if (value === undefined) return "none";
    const readings = metrics.map((metric) => readingText(metric, row));
    return {
      segments: [{ value, colour }],
      interval: bar.intervalOf?.(row),
      tail: kind === "latency" ? other.valueOf(row) : undefined,
      cells: metrics.map((metric) => cellOf(metric, row)),
      tip: [...readings, kind === "throughput" && mixText(row)].filter(Boolean).join(", "),
    };
  });
  const limits = metrics.toReversed().flatMap(({ limit }) => limit ?? []);
  const isOnScale = ({ value }: { value: number }): boolean => value <= scale.domain[1];
  const notes = [
    NOTES[kind],
    ...limits
      .filter((limit) => !isOnScale(limit))
      .map(({ text }) => `The ${text}, is off the scale.`),
  ];
  return barChart({
    ...headingOf(context, title, panel.point, notes.join(" ")),
    rows,
    scale,
    columns: metrics.map(({ name }) => name),
    tailName: other.name,
    limits: limits.filter(isOnScale),
  });
}

/** For each topic, its chart at each point. */
export function resultCharts(
  context: ChartContext,
  panels: readonly Panel[],
  topics: readonly Topic[],
): Markup[][] {
  return topics.map((topic) => {
    const scale = scaleFor(
      topics.filter(({ kind }) => kind === topic.kind),
      rowsIn(panels),
    );
    return panels.map((panel) => topicChart(context, panel, topic, scale));
  });
}
