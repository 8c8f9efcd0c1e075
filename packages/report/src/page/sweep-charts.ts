/** Throughput and latency as lines, along a key that a sweep gave several numbers. */

import { groupedBy } from "@nvmeof/wire";
import { greatestOf } from "../comparison/lists.js";
import { quantityOf } from "../comparison/units.js";
import { compact, pointsText } from "../comparison/words.js";
import { shortened, widthOf } from "./fit-text.js";
import { lineChart, type Point } from "./line-chart.js";
import { loadCharts } from "./load-charts.js";
import type { Markup } from "./markup.js";
import { type Metric, readingText, type Row, type Topic } from "./metrics.js";
import {
  headingOf,
  linesOf,
  type Panel,
  rowsIn,
  type ChartContext,
  withoutFarLocal,
} from "./panel.js";
import { WIDTH } from "./plot.js";
import { NOTES } from "./result-charts.js";
import { fittingScale, type Scale } from "./scale.js";
import { standingOf, standingText } from "./standing.js";

/** Fewer values than this are clearer as bars. */
const MIN_VALUES = 3;
/** The share of the gap between two values over which the candidates' points are spread. */
const SPREAD = 0.22;
/** About what is left for the lines, in pixels. */
const ROOM = WIDTH - 80;
/** The keys that change how much is asked of the storage, and nothing else. */
const LOAD_KEYS = /^(iodepth|numjobs|rate|rate_iops|host\.count)$/;

const valuesOf = (panels: readonly Panel[], key: string): string[] => [
  ...new Set(panels.map(({ point }) => String(point[key]))),
];

/** The key with the most values, of those whose values are amounts: no line can join two words. */
export function keyToDrawAlong(panels: readonly Panel[]): string | undefined {
  return Object.keys(panels[0]!.point)
    .map((key) => ({ key, values: valuesOf(panels, key) }))
    .filter(
      ({ values }) => values.length >= MIN_VALUES && values.every((value) => /^\.?\d/.test(value)),
    )
    .sort((a, b) => b.values.length - a.values.length)[0]?.key;
}

/** The runs of panels that differ in nothing but `key`. */
export const runsAlong = (panels: readonly Panel[], key: string): Panel[][] =>
  groupedBy(panels, ({ point }) => ({ ...point, [key]: 0 }));

/** The values are evenly spaced, as sweeps mostly go up by factors, and may start at 0. */
function placesFor(texts: readonly string[]): Scale {
  const short = texts.map((text) => shortened(text, ROOM / MIN_VALUES));
  const every = Math.ceil(
    ((greatestOf(short.map((text) => widthOf(text, 11))) + 6) * texts.length) / ROOM,
  );
  return {
    type: "linear",
    domain: [0.6, texts.length + 0.4],
    ticks: texts.map((_, index) => index + 1).filter((place) => (place - 1) % every === 0),
    spelling: (place) => short[place - 1]!,
  };
}

function pointsOf(row: Row, metric: Metric, x: number, more = ""): Point[] {
  const y = metric.valueOf(row);
  if (y === undefined) return [];
  const tip = `${pointsText([row])}: ${readingText(metric, row)}${more}. ${standingText(row)}`;
  return [{ x, y, interval: metric.intervalOf?.(row), standing: standingOf(row), tip }];
}

/** A latency has a chart of its mean and one of its tail. Each of a mix's directions has the first. */
function metricsOf({
  title,
  kind,
  metrics: [first, tail],
}: Topic): (readonly [title: string, Metric])[] {
  if (kind === "throughput") return [[first.name === "IOPS" ? "IOPS" : title, first]];
  const name = title.toLowerCase();
  const hasTail = title === "Latency" || tail.limit !== undefined;
  return [[`Mean ${name}`, first], ...(hasTail ? [[`${tail.name} ${name}`, tail] as const] : [])];
}

const heldIn = ([first]: readonly Panel[], key: string): Panel["point"] =>
  Object.fromEntries(Object.entries(first!.point).filter(([name]) => name !== key));

/** For each figure, its chart in each run. */
export function sweepCharts(
  context: ChartContext,
  given: readonly (readonly Panel[])[],
  key: string,
  topics: readonly Topic[],
): Markup[][] {
  const quantity = quantityOf(key);
  const values = valuesOf(given.flat(), key);
  if (values.every((value) => Number.isFinite(Number(value))))
    values.sort((a, b) => Number(a) - Number(b));
  const x = placesFor(values.map((value) => quantity.text(value)));
  const places = new Map(values.map((value, index) => [value, index + 1]));
  const placeOf = ({ point }: Pick<Panel, "point">): number => places.get(String(point[key]))!;
  const runs = given.map((run) => run.toSorted((a, b) => placeOf(a) - placeOf(b)));
  // Candidates often have the same figure, and would hide each other.
  const shiftOf = (index: number): number =>
    SPREAD * ((index + 0.5) / context.candidates.length - 0.5);
  const rows = rowsIn(runs.flat());

  const alongKey = topics.flatMap((topic) => {
    const alike = topics.filter(({ kind }) => kind === topic.kind).flatMap(metricsOf);
    const figures = alike.flatMap(([, metric]) => [
      ...rows.flatMap((row) => [metric.valueOf(row), metric.intervalOf?.(row)?.[1]]),
      metric.limit?.value,
    ]);
    const y = fittingScale(
      figures.filter((value) => value !== undefined),
      topic.metrics[0].spelling,
      withoutFarLocal(rows, (row) => topic.metrics[0].valueOf(row)) !== rows,
    );
    return metricsOf(topic).map(([title, metric]) =>
      runs.map((run) =>
        lineChart({
          ...headingOf(
            context,
            `${title} by ${quantity.name}`,
            heldIn(run, key),
            NOTES[topic.kind],
          ),
          lines: linesOf(context, run, (row, index) =>
            pointsOf(row, metric, placeOf(row) + shiftOf(index)),
          ),
          x,
          xName: shortened(quantity.name, ROOM),
          y,
          limit: metric.limit,
        }),
      ),
    );
  });
  if (!LOAD_KEYS.test(key)) return alongKey;

  const [, tail] = topics.find(({ kind }) => kind === "latency")!.metrics;
  const note = `Each point is a step in ${quantity.name}.`;
  const curves = runs.map((run) => ({
    ...headingOf(context, `${tail.name} latency against IOPS`, heldIn(run, key), note),
    lines: linesOf(context, run, (row) =>
      pointsOf(row, tail, row.iops, `, ${compact(row.iops)} IOPS`),
    ),
  }));
  return [...alongKey, loadCharts(curves, tail.limit)];
}
