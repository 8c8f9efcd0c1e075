import type { Axis } from "./axis.js";
import { type Content, type Markup, tag } from "./markup.js";

const WIDTH = 440;
const LINES_HEIGHT = 270;
const ROW_HEIGHT = 28;
/** Below the plot, for the ticks and the axis's name. */
const FOOT = 42;
const CHARACTER_WIDTH = 8.5;
const MAX_LABEL = 16;
const GRID = "#e3e7ec";
const LIMIT = "#b3261e";

/** Around 0,0. Shapes tell candidates apart where colours cannot, as in print. */
const SHAPES = [
  "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
  "M-4-4h8v8h-8z",
  "M0-5.5l5.5 9.5h-11z",
  "M0-5.5l5.5 5.5l-5.5 5.5l-5.5-5.5z",
  "M0 5.5l5.5-9.5h-11z",
];

export interface Look {
  readonly colour: string;
  readonly shape: number;
  readonly isDashed?: boolean;
}

/** A level to draw a line at. */
export interface Limit {
  readonly value: number;
  readonly text: string;
}

export interface Scale {
  readonly name: string;
  readonly axis: Axis;
}

const titleOf = ({ name, axis }: Scale): string => (axis.isLog ? `${name}, log scale` : name);

const text = (x: number, y: number, anchor: string, words: string, fill?: string): Markup =>
  tag("text", { x, y, "text-anchor": anchor, fill }, words);

const rule = (x1: number, y1: number, x2: number, y2: number, stroke = GRID): Markup =>
  tag("line", { x1, y1, x2, y2, stroke, "stroke-dasharray": stroke === LIMIT ? "5 3" : undefined });

export function marker({ colour, shape }: Look, x: number, y: number, tip?: string): Markup {
  const transform = `translate(${x.toFixed(1)} ${y.toFixed(1)})`;
  const look = { d: SHAPES[shape % SHAPES.length], fill: colour, stroke: "#fff" };
  return tag("path", { ...look, "stroke-width": 0.7, transform }, tip && tag("title", {}, tip));
}

const canvas = (height: number, label: string, ...content: Content[]): Markup =>
  tag("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": label }, content);

function footOf(
  scale: Scale,
  xOf: (value: number) => number,
  top: number,
  bottom: number,
): Content {
  const { ticks } = scale.axis;
  const middle = (xOf(ticks[0]!.value) + xOf(ticks.at(-1)!.value)) / 2;
  return [
    ticks.map(({ value, text: words }) => [
      rule(xOf(value), top, xOf(value), bottom),
      text(xOf(value), bottom + 17, "middle", words),
    ]),
    text(middle, bottom + 36, "middle", titleOf(scale)),
  ];
}

export interface Line {
  readonly look: Look;
  /** Only those that have a tip get a marker. */
  readonly points: readonly { readonly x: number; readonly y: number; readonly tip?: string }[];
}

export function linePlot(lines: readonly Line[], x: Scale, y: Scale, limit?: Limit): Markup {
  const [left, right, top, bottom] = [44, WIDTH - 18, 28, LINES_HEIGHT - FOOT];
  const xOf = (value: number): number => left + x.axis.place(value) * (right - left);
  const yOf = (value: number): number => bottom - y.axis.place(value) * (bottom - top);
  return canvas(
    LINES_HEIGHT,
    `${y.name} against ${x.name}`,
    text(0, 13, "start", titleOf(y)),
    y.axis.ticks.map(({ value, text: words }) => [
      rule(left, yOf(value), right, yOf(value)),
      text(left - 6, yOf(value) + 4, "end", words),
    ]),
    footOf(x, xOf, top, bottom),
    limit && [
      rule(left, yOf(limit.value), right, yOf(limit.value), LIMIT),
      text(left + 4, yOf(limit.value) - 5, "start", limit.text, LIMIT),
    ],
    lines.map(({ look, points }) => [
      tag("polyline", {
        points: points
          .map((each) => `${xOf(each.x).toFixed(1)},${yOf(each.y).toFixed(1)}`)
          .join(" "),
        ...{ fill: "none", stroke: look.colour, "stroke-width": 1.8 },
        "stroke-dasharray": look.isDashed ? "6 3" : undefined,
      }),
      points.map(({ x, y, tip }) => tip && marker(look, xOf(x), yOf(y), tip)),
    ]),
  );
}

export interface Row {
  readonly label: string;
  /** Written at the row's end. */
  readonly total: string;
  readonly parts: readonly { readonly value: number; readonly look: Look; readonly tip: string }[];
}

/** Keeps the end, where the mark of an uncalibrated row is. */
const shortened = (label: string): string =>
  label.length > MAX_LABEL ? `${label.slice(0, MAX_LABEL - 6)}…${label.slice(-5)}` : label;

function bars({ parts }: Row, xOf: (value: number) => number, y: number): Content {
  let sum = 0;
  return parts.map(({ value, look, tip }) => {
    const x = xOf(sum);
    const box = { x, y: y - 9, width: xOf((sum += value)) - x, height: 18, fill: look.colour };
    return tag("rect", box, tag("title", {}, tip));
  });
}

function dots({ parts }: Row, xOf: (value: number) => number, y: number): Content {
  return [
    rule(xOf(parts[0]!.value), y, xOf(parts.at(-1)!.value), y, "#8a94a0"),
    parts.map(({ value, look, tip }) => marker(look, xOf(value), y, tip)),
  ];
}

/** A row for each candidate. Its parts are stacked as bars, or on a log scale are set out as dots. */
export function rowPlot(rows: readonly Row[], x: Scale, limit?: Limit): Markup {
  const widest = (texts: string[]): number =>
    CHARACTER_WIDTH * Math.max(...texts.map(({ length }) => length)) + 14;
  const left = widest(rows.map(({ label }) => shortened(label)));
  const right = WIDTH - widest(rows.map(({ total }) => total));
  const top = limit ? 20 : 4;
  const bottom = top + rows.length * ROW_HEIGHT;
  const xOf = (value: number): number => left + x.axis.place(value) * (right - left);
  return canvas(
    bottom + FOOT,
    x.name,
    footOf(x, xOf, top, bottom),
    limit && [
      rule(xOf(limit.value), top - 3, xOf(limit.value), bottom, LIMIT),
      text(xOf(limit.value), top - 8, "middle", limit.text, LIMIT),
    ],
    rows.map((row, index) => {
      const y = top + (index + 0.5) * ROW_HEIGHT;
      return [
        text(left - 8, y + 4, "end", shortened(row.label), "#1b2430"),
        (x.axis.isLog ? dots : bars)(row, xOf, y),
        text(WIDTH, y + 4, "end", row.total, "#1b2430"),
      ];
    }),
  );
}
