/** A line for each candidate, through points that each show how far they can be trusted. */

import * as Plot from "@observablehq/plot";
import { greatestOf } from "../comparison/lists.js";
import type { Candidate } from "./candidates.js";
import {
  dotKey,
  figureOf,
  type Heading,
  INTERVAL_KEY,
  type Key,
  lineKey,
  standingKeys,
} from "./figure.js";
import { widthOf } from "./fit-text.js";
import type { Markup } from "./markup.js";
import { byStanding, drawn, GRID, HOVER, LIMIT_COLOUR, MUTED, PAPER, whiskers } from "./plot.js";
import { axisOf, type Limit, type Scale, tickText } from "./scale.js";
import { type Standing, styleOf } from "./standing.js";

export interface Point {
  readonly x: number;
  readonly y: number;
  readonly interval?: readonly [low: number, high: number];
  readonly standing: Standing;
  readonly tip: string;
}

export interface Line {
  readonly candidate: Candidate;
  readonly points: readonly Point[];
}

export interface LineChart extends Heading {
  readonly lines: readonly Line[];
  readonly x: Scale;
  readonly xName: string;
  readonly y: Scale;
  readonly limit?: Limit;
}

type Marked = Point & Candidate;

/** Of the area that the lines are drawn in. */
export const LINES_HEIGHT = 176;
const DOT_RADIUS = 4;
/** More points than this on a line are drawn smaller. */
const CROWD = 20;
const LIMIT = { stroke: LIMIT_COLOUR, strokeWidth: 1.5 };

/** A point is too small for a pale fill or a dashed edge to show, so a doubtful one is hollow. */
function dotStyle(standing: Standing, colour: Plot.ChannelValueSpec): Plot.DotOptions {
  const { fillOpacity, opacity } = styleOf(standing);
  return {
    r: DOT_RADIUS,
    stroke: colour,
    strokeWidth: 1.4,
    fill: fillOpacity === 1 ? colour : PAPER,
    opacity,
  };
}

/** An uncalibrated candidate is so at every point, and its line is dashed. */
function dashesOf(points: readonly Pick<Point, "standing">[]): string | undefined {
  const doubted = points.find(
    ({ standing }) => standing === "uncalibrated" || standing === "emulated",
  );
  return doubted && styleOf(doubted.standing).strokeDasharray;
}

/** Goes round a point that did not settle. */
const RING = { r: 8, strokeWidth: 1.2, strokeDasharray: styleOf("unsettled").strokeDasharray };

function standingKey(text: string, { stroke }: Plot.MarkOptions, standing: Standing): Key {
  const strokeDasharray = dashesOf([{ standing }]);
  if (standing === "unsettled") return dotKey("not settled", { ...RING, r: 6.5 });
  return strokeDasharray
    ? lineKey(text, { stroke, strokeWidth: 1.8, strokeDasharray })
    : dotKey(text, dotStyle(standing, stroke!));
}

export function lineChart(chart: LineChart): Markup {
  const { x, y, xName, limit } = chart;
  const lines = chart.lines.filter(({ points }) => points.length > 0);
  const points = lines.flatMap((line) =>
    line.points.map((point): Marked => ({ ...point, ...line.candidate })),
  );
  const ranges = points.flatMap(({ x: at, interval, standing }) =>
    interval && standing !== "pinned"
      ? { at, low: Math.max(interval[0], y.domain[0]), high: Math.min(interval[1], y.domain[1]) }
      : [],
  );
  const pixels = Plot.scale({ y: { type: y.type, domain: y.domain, range: [0, LINES_HEIGHT] } });
  const wide = ranges.filter(
    ({ low, high }) => pixels.apply(high) - pixels.apply(low) > 2 * DOT_RADIUS,
  );
  const r = lines.some((line) => line.points.length > CROWD) ? DOT_RADIUS * 0.6 : DOT_RADIUS;
  const at = { x: "x", y: "y" };
  const plot = drawn({
    height: LINES_HEIGHT + 54,
    ...{ marginTop: 14, marginBottom: 40, marginRight: 20 },
    marginLeft: Math.ceil(greatestOf(y.ticks.map((value) => widthOf(tickText(y, value), 11)))) + 8,
    x: { type: x.type, domain: x.domain },
    y: { type: y.type, domain: y.domain },
    symbol: { type: "identity" },
    marks: [
      Plot.ruleY(y.ticks, GRID),
      Plot.ruleX(x.ticks, { ...GRID, strokeOpacity: 0.06 }),
      Plot.axisY(axisOf(y)),
      Plot.axisX(axisOf(x)),
      Plot.text([xName], { frameAnchor: "bottom", dy: 35, fontSize: 11, ...MUTED }),
      limit && Plot.ruleY([limit.value], LIMIT),
      lines.map(({ candidate, points }) =>
        Plot.line(points, {
          ...at,
          stroke: candidate.colour,
          strokeWidth: 1.8,
          strokeDasharray: dashesOf(points),
          opacity: styleOf(points[0]!.standing).opacity,
        }),
      ),
      whiskers("y", wide),
      byStanding(points, (some) =>
        Plot.dot(some, { ...at, symbol: "symbol", ...dotStyle(some[0]!.standing, "colour"), r }),
      ),
      Plot.dot(
        points.filter(({ standing }) => standing === "unsettled"),
        { ...at, ...RING },
      ),
      // Each point answers for all the area that is nearer to it than to any other.
      Plot.voronoi(points, { ...at, title: "tip", ...HOVER }),
    ],
  });
  const candidates = [...new Set(lines.map(({ candidate }) => candidate))];
  const marks = [
    ranges.length > 0 &&
      (wide.length > 0
        ? INTERVAL_KEY
        : { ...INTERVAL_KEY, text: "95% intervals: within the points" }),
    limit && lineKey(limit.text, LIMIT),
  ];
  const subtitle = chart.subtitle + (y.type === "log" ? " Logarithmic scale." : "");
  return figureOf({ ...chart, subtitle }, plot, [
    candidates.map(({ label, colour, symbol }) => dotKey(label, { symbol, fill: colour })),
    [...standingKeys(points, standingKey), ...marks.filter((key) => !!key)],
  ]);
}
