/** Throughput and latency as lines, along a key that a sweep gave several numbers. */

import { groupedBy } from "@nvmeof/wire";
import { quantityOf } from "../comparison/units.js";
import { shortened, widthOf } from "./fit-text.js";
import { type Line, lineChart, type Point } from "./line-chart.js";
import type { Markup } from "./markup.js";
import { type Metric, readingText, type Topic } from "./metrics.js";
import { headingOf, type Panel, placeText, rowsIn, type Setting } from "./panel.js";
import { WIDTH } from "./plot.js";
import { NOTES } from "./result-charts.js";
import { fittingScale, greatestOf, type Scale } from "./scale.js";
import { standingOf, standingText } from "./standing.js";

/** Fewer values than this are clearer as bars. */
const MIN_VALUES = 3;
/** The share of the gap between two values over which the candidates' points are spread. */
const SPREAD = 0.22;
/** About what is left for the lines, in pixels. */
const ROOM = WIDTH - 80;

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

function linesOf(
  { candidates }: Setting,
  run: readonly Panel[],
  metric: Metric,
  placeOf: (panel: Panel) => number,
): Line[] {
  return (["pinned", "rows"] as const).flatMap((side) =>
    candidates.map((candidate, index) => {
      // Candidates often have the same figure, and would hide each other.
      const shift = SPREAD * ((index + 0.5) / candidates.length - 0.5);
      const points = run.flatMap((panel): Point[] => {
        const row = panel[side].find(({ label }) => label === candidate.label);
        const y = row && metric.valueOf(row);
        if (!row || y === undefined) return [];
        const isPinned = side === "pinned";
        const tip = `${row.label}${isPinned ? " (pinned)" : ""} at ${placeText(panel.point)}: ${readingText(metric, row)}. ${standingText(row)}`;
        const standing = isPinned ? "pinned" : standingOf(row);
        return [
          { x: placeOf(panel) + shift, y, interval: metric.intervalOf?.(row), standing, tip },
        ];
      });
      return { candidate, points: points.sort((a, b) => a.x - b.x) };
    }),
  );
}

/** A latency has a chart of its mean and one of its tail. Each of a mix's directions has the first. */
function metricsOf({
  title,
  kind,
  metrics: [first, tail],
}: Topic): (readonly [title: string, Metric])[] {
  if (kind === "throughput") return [[first.name === "IOPS" ? "IOPS" : "Bandwidth", first]];
  const name = title.toLowerCase();
  const hasTail = title === "Latency" || tail.limit !== undefined;
  return [[`Mean ${name}`, first], ...(hasTail ? [[`${tail.name} ${name}`, tail] as const] : [])];
}

/** For each figure, its chart in each run. */
export function sweepCharts(
  setting: Setting,
  runs: readonly (readonly Panel[])[],
  key: string,
  topics: readonly Topic[],
): Markup[][] {
  const quantity = quantityOf(key);
  const values = valuesOf(runs.flat(), key);
  if (values.every((value) => Number.isFinite(Number(value))))
    values.sort((a, b) => Number(a) - Number(b));
  const x = placesFor(values.map((value) => quantity.text(value)));
  const placeOf = ({ point }: Panel): number => values.indexOf(String(point[key])) + 1;
  const rows = rowsIn(runs.flat());
  return topics.flatMap((topic) => {
    const alike = topics.filter(({ kind }) => kind === topic.kind).flatMap(metricsOf);
    const figures = alike.flatMap(([, metric]) => [
      ...rows.flatMap((row) => [metric.valueOf(row), metric.intervalOf?.(row)?.[1]]),
      metric.limit?.value,
    ]);
    const y = fittingScale(
      figures.filter((value) => value !== undefined),
      topic.metrics[0].spelling,
    );
    return metricsOf(topic).map(([title, metric]) =>
      runs.map((run) => {
        const held = Object.fromEntries(
          Object.entries(run[0]!.point).filter(([name]) => name !== key),
        );
        return lineChart({
          ...headingOf(setting, `${title} by ${quantity.name}`, held, NOTES[topic.kind]),
          lines: linesOf(setting, run, metric, placeOf),
          x,
          xName: shortened(quantity.name, ROOM),
          y,
          limit: metric.limit,
        });
      }),
    );
  });
}
