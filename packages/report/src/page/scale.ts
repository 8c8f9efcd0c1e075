/** What an axis spans. Charts that are to be compared are given the same one. */

import * as Plot from "@observablehq/plot";
import { greatestOf } from "../comparison/lists.js";

/** Values further apart than this factor would leave the small ones flat on a linear axis. */
const WIDE_SPREAD = 40;
const MAX_TICKS = 7;

/** A value with its unit. */
export type Spelling = (value: number) => string;

export interface Scale {
  readonly type: "linear" | "log";
  readonly domain: readonly [low: number, high: number];
  readonly ticks: readonly number[];
  readonly spelling: Spelling;
}

/** A level to draw a line at, such as a budget. */
export interface Limit {
  readonly value: number;
  readonly text: string;
}

/** From 0, with at most `steps` steps between its ticks. */
export function linearScale(values: readonly number[], spelling: Spelling, steps = 3): Scale {
  const most = greatestOf(values) || 1;
  const decade = 10 ** Math.floor(Math.log10(most / (steps + 1)));
  const step = decade * [1, 2, 5, 10, 20].find((each) => most / (each * decade) < steps + 1)!;
  const ticks = Array.from({ length: Math.floor(most / step) + 1 }, (_, index) => index * step);
  return { type: "linear", domain: [0, most * 1.03], ticks, spelling };
}

/** Logarithmic if the values are far apart, or `isWide` says so, and none is 0. */
export function fittingScale(values: readonly number[], spelling: Spelling, isWide = false): Scale {
  const most = greatestOf(values);
  const least = values.reduce((min, value) => Math.min(min, value), most);
  if (least <= 0 || (!isWide && most < WIDE_SPREAD * least))
    return linearScale(values, spelling, 5);
  const [low, high] = [least / 1.3, most * 1.3];
  const [first, last] = Plot.scale({ y: { type: "log", domain: [low, high], nice: true } })
    .domain as [number, number];
  const decades = Array.from(
    { length: Math.round(Math.log10(last / first)) + 1 },
    (_, power) => first * 10 ** power,
  );
  const within = (ticks: number[]): number[] => ticks.filter((at) => at >= low && at <= high);
  const fine = within(decades.flatMap((decade) => [decade, 3 * decade]));
  const ticks = fine.length > MAX_TICKS ? within(decades) : fine;
  return { type: "log", domain: [low, high], ticks, spelling };
}

export const tickText = ({ spelling }: Scale, value: number): string =>
  value === 0 ? "0" : spelling(value);

/** The options of a Plot axis for it. */
export const axisOf = (scale: Scale): Plot.AxisXOptions & Plot.AxisYOptions => ({
  ticks: [...scale.ticks],
  tickFormat: (value: number) => tickText(scale, value),
  tickSize: 0,
  tickPadding: 6,
  label: null,
  fontSize: 11,
  fillOpacity: 0.72,
});
