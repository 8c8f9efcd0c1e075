/** A row for each candidate: its name, a bar, and its figures in columns. */

import * as Plot from "@observablehq/plot";
import { greatestOf } from "../comparison/lists.js";
import {
  boxKey,
  dotKey,
  figureOf,
  type Heading,
  INTERVAL_KEY,
  lineKey,
  signKey,
  standingKeys,
} from "./figure.js";
import { widthOf, wrapped } from "./fit-text.js";
import type { Markup } from "./markup.js";
import {
  byStanding,
  drawn,
  GRID,
  HOVER,
  LIMIT_COLOUR,
  MUTED,
  PAPER,
  whiskers,
  WIDTH,
} from "./plot.js";
import { axisOf, type Limit, type Scale, tickText } from "./scale.js";
import type { Standing } from "./standing.js";

const MAX_LABEL_WIDTH = 112;
/** Room for "~1.23 ms", so that charts on one scale also have bars of one length. */
const COLUMN_WIDTH = 64;
const [TOP, BOTTOM] = [22, 22];
const BAR_HEIGHT = 14;
const MAX_STEP = 64;
const PINNED_HEIGHT = 5;
/** How far below a row's own figures the pinned ones are. */
const PINNED_DROP = 13;

const TAIL = {
  symbol: "diamond",
  r: 3.2,
  fill: "currentColor",
  stroke: PAPER,
  strokeWidth: 0.8,
} as const;
const OFF_SCALE = { symbol: "triangle", rotate: 90, r: 3, fill: "currentColor" } as const;

/** What is off the scale is drawn at its end. A scale is then this much longer, to keep the rest clear of it. */
export const CLEARANCE = 1.4;
/** What the signs in a column mean. */
const SIGNS = { "~": "too few samples", "?": "could go either way" };

export interface Segment {
  readonly value: number;
  readonly colour: string;
}

export interface Bar {
  readonly standing: Standing;
  /** Laid end to end. */
  readonly segments: readonly Segment[];
  readonly interval?: readonly [low: number, high: number];
  /** A second figure on the same scale, such as a percentile. */
  readonly tail?: number;
  /** One for each column. */
  readonly cells: readonly string[];
  readonly tip: string;
}

export interface BarRow {
  readonly label: string;
  /** The bar, or why there is none. */
  readonly bar: Bar | string;
  readonly pinned?: Bar;
}

export interface BarChart extends Heading {
  readonly rows: readonly BarRow[];
  readonly scale: Scale;
  readonly columns: readonly string[];
  readonly limits?: readonly Limit[];
  readonly tailName?: string;
  /** The height for its rows to spread over, beside a chart that is taller. */
  readonly room?: number;
  /** What the segments are, if a bar has several. */
  readonly parts?: readonly { readonly name: string; readonly colour: string }[];
}

export const lengthOf = ({ segments }: Pick<Bar, "segments">): number =>
  segments.reduce((sum, { value }) => sum + value, 0);

/** `y` is that of its middle, in pixels. */
type Placed = Bar & { readonly y: number; readonly thickness: number };

const limitStyle = (index: number): Plot.MarkOptions => ({
  stroke: LIMIT_COLOUR,
  strokeWidth: 1.5,
  strokeDasharray: index === 0 ? undefined : "2 2",
});

function barMarks(bars: readonly Placed[], end: number): Plot.Markish[] {
  const segments = bars.flatMap(({ segments, standing, y, thickness }) => {
    let x = 0;
    const [y1, y2] = [y - thickness / 2, y + thickness / 2];
    return segments
      .filter(({ value }) => value > 0)
      .map(({ value, colour }) => ({
        standing,
        colour,
        x1: x,
        x2: (x = Math.min(x + value, end)),
        y1,
        y2,
      }));
  });
  const box = { x1: "x1", x2: "x2", y1: "y1", y2: "y2", fill: "colour", stroke: "colour" };
  const tails = bars.filter((bar) => bar.tail !== undefined && lengthOf(bar) <= end);
  const cut = bars.filter((bar) => lengthOf(bar) > end);
  const tail = {
    x: (bar: Placed) => Math.min(bar.tail!, end),
    y: "y",
    opacity: ({ standing }: Placed) => (standing === "pinned" ? 0.35 : 1),
  };
  return [
    Plot.ruleY(tails, { y: "y", x1: lengthOf, x2: tail.x, strokeOpacity: 0.22 }),
    // So that the grid does not show through a pale bar.
    Plot.rect(segments, { ...box, fill: PAPER, stroke: "none" }),
    byStanding(segments, (some, style) => Plot.rect(some, { ...box, strokeWidth: 1.2, ...style })),
    // A gap near its end, and an arrow, show that a bar goes on.
    Plot.ruleX(cut, {
      x: () => 0.92 * end,
      y1: (bar: Placed) => bar.y - bar.thickness / 2 - 1,
      y2: (bar: Placed) => bar.y + bar.thickness / 2 + 1,
      stroke: PAPER,
      strokeWidth: 4,
    }),
    Plot.dot(cut, { ...tail, x: () => end, dx: 4, ...OFF_SCALE }),
    whiskers(
      "x",
      bars.flatMap(({ interval, standing, y }) =>
        interval && interval[0] < end && standing !== "pinned"
          ? { at: y, low: interval[0], high: Math.min(interval[1], end) }
          : [],
      ),
    ),
    Plot.dot(
      tails.filter((bar) => bar.tail! <= end),
      { ...tail, ...TAIL },
    ),
    Plot.dot(
      tails.filter((bar) => bar.tail! > end),
      { ...tail, ...OFF_SCALE },
    ),
  ];
}

function columnMarks(columns: readonly string[], bars: readonly Placed[]): Plot.Markish[] {
  return columns.map((heading, column) => {
    const place = { frameAnchor: "right", dx: (column + 1) * COLUMN_WIDTH + 4 } as const;
    const cell = { ...place, y: "y", text: ({ cells }: Placed) => cells[column] };
    const small = { fontSize: 10.5, ...MUTED };
    return [
      Plot.text([heading], { ...place, y: TOP - 6, ...small }),
      Plot.text(
        bars.filter(({ standing }) => standing !== "pinned"),
        { ...cell, fontSize: 11.5 },
      ),
      Plot.text(
        bars.filter(({ standing }) => standing === "pinned"),
        { ...cell, ...small },
      ),
    ];
  });
}

export function barChart(chart: BarChart): Markup {
  const { scale, columns, limits = [], tailName = "", parts = [], room = 0 } = chart;
  const labels = chart.rows.map(({ label }) => wrapped(label, MAX_LABEL_WIDTH, 2));
  const hasPinned = chart.rows.some(({ pinned }) => pinned);
  const least = hasPinned ? 36 : labels.some(({ length }) => length > 1) ? 30 : 25;
  const step = Math.max(least, Math.min(Math.floor(room / labels.length), MAX_STEP));
  const thickness = hasPinned ? BAR_HEIGHT : BAR_HEIGHT + Math.floor((step - least) / 3);
  const rows = chart.rows.map((row, index) => {
    const top = TOP + index * step;
    const y = top + step / 2 - (hasPinned ? PINNED_DROP / 2 - 2 : 0);
    return { ...row, lines: labels[index]!.join("\n"), top, bottom: top + step, y };
  });
  type Row = (typeof rows)[number];
  const bars = rows.flatMap(({ bar, pinned, y }): Placed[] => [
    ...(typeof bar === "string" ? [] : [{ ...bar, y, thickness }]),
    ...(pinned ? [{ ...pinned, y: y + PINNED_DROP, thickness: PINNED_HEIGHT }] : []),
  ]);
  const tipOf = ({ label, bar, pinned }: Row): string =>
    `${label}: ${typeof bar === "string" ? bar : bar.tip}${pinned ? ` Pinned: ${pinned.tip}` : ""}`;

  const left = Math.ceil(greatestOf(labels.flat().map((line) => widthOf(line)))) + 8;
  const right = columns.length * COLUMN_WIDTH + 4;
  const [, end] = scale.domain;
  const span = { y1: TOP, y2: TOP + rows.length * step };
  // Long names leave the bars little room, and then only every other tick has its text.
  const tickGap = ((WIDTH - left - right) * (scale.ticks[1] ?? end)) / end;
  const isCrowded = scale.ticks.some((at) => widthOf(tickText(scale, at), 11) + 4 > tickGap);
  const ticks = scale.ticks.filter((_, index) => !isCrowded || index % 2 === 0);

  const plot = drawn({
    height: span.y2 + BOTTOM,
    ...{ marginTop: TOP, marginBottom: BOTTOM, marginLeft: left, marginRight: right },
    x: { domain: scale.domain },
    y: { type: "identity", axis: null },
    opacity: { type: "identity" },
    marks: [
      Plot.ruleX(scale.ticks, { ...span, ...GRID }),
      Plot.axisX(axisOf({ ...scale, ticks })),
      barMarks(bars, end),
      limits.map(({ value }, index) => Plot.ruleX([value], { ...span, ...limitStyle(index) })),
      Plot.text(rows, { y: "y", text: "lines", frameAnchor: "left", dx: -left, lineHeight: 1.05 }),
      Plot.text(
        rows.filter(({ bar }) => typeof bar === "string"),
        {
          y: "y",
          text: "bar",
          frameAnchor: "left",
          dx: 4,
          fontSize: 11,
          fontStyle: "italic",
          ...MUTED,
        },
      ),
      columnMarks(columns, bars),
      Plot.rect(rows, {
        y1: "top",
        y2: "bottom",
        insetLeft: -left - 4,
        insetRight: -right - 4,
        title: tipOf,
        ...HOVER,
      }),
    ],
  });

  const marks = [
    ...parts.map(({ name, colour }) => boxKey(name, { fill: colour })),
    bars.some(({ tail }) => tail !== undefined && tail <= end) && dotKey(tailName, TAIL),
    bars.some((bar) => (bar.tail ?? 0) > end && lengthOf(bar) <= end) &&
      dotKey(`${tailName}, off the scale`, OFF_SCALE),
    bars.some((bar) => lengthOf(bar) > end) && dotKey("off the scale", OFF_SCALE),
    bars.some(({ interval }) => interval) && INTERVAL_KEY,
    ...Object.entries(SIGNS).map(
      ([sign, text]) =>
        bars.some(({ cells }) => cells.join().includes(sign)) && signKey(text, sign),
    ),
    ...limits.map(({ text }, index) => lineKey(text, limitStyle(index))),
  ];
  return figureOf(chart, plot, [marks.filter((key) => key !== false), standingKeys(bars)]);
}
