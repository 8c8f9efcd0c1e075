import { compact } from "../comparison/words.js";

/** Where values lie along one side of a chart. */
export interface Axis {
  /** From 0 to 1. */
  place(value: number): number;
  readonly ticks: readonly { readonly value: number; readonly text: string }[];
  readonly isLog?: boolean;
}

/** Values that span more than this factor would crowd one end of a linear axis. */
const WIDE = 20;
const MAX_TICKS = 7;

function rangeOf(values: readonly number[]): [low: number, high: number] {
  const positive = values.filter((value) => value > 0).sort((a, b) => a - b);
  return [positive[0] ?? 1, positive.at(-1) ?? 1];
}

const ticksAt = (values: readonly number[]): Axis["ticks"] =>
  values.map((value) => ({ value, text: compact(value) }));

/** From zero, so that lengths can be compared. */
export function linearAxis(values: readonly number[]): Axis {
  const [, high] = rangeOf(values);
  const magnitude = 10 ** Math.floor(Math.log10(high / 5));
  const step = [1, 2, 5, 10].map((each) => each * magnitude).find((each) => each * 5 >= high)!;
  const steps = Math.ceil(high / step);
  return {
    place: (value) => value / (steps * step),
    ticks: ticksAt(Array.from({ length: steps + 1 }, (_, index) => index * step)),
  };
}

export function logAxis(values: readonly number[]): Axis {
  const [low, high] = rangeOf(values);
  const first = Math.floor(Math.log10(low)) - 1;
  const decades = Array.from(
    { length: Math.ceil(Math.log10(high)) - first + 2 },
    (_, index) => 10 ** (first + index),
  );
  const stopsWith = (steps: readonly number[]): number[] => {
    const all = decades.flatMap((decade) => steps.map((step) => step * decade));
    return all.slice(
      all.findLastIndex((stop) => stop < low),
      all.findIndex((stop) => stop > high) + 1,
    );
  };
  const stops =
    [
      [1, 1.5, 2, 3, 5, 7],
      [1, 2, 5],
      [1, 3],
    ]
      .map(stopsWith)
      .find(({ length }) => length <= MAX_TICKS) ?? stopsWith([1]);
  const [from, to] = [stops[0]!, stops.at(-1)!];
  return {
    place: (value) => Math.log(value / from) / Math.log(to / from),
    ticks: ticksAt(stops),
    isLog: true,
  };
}

export function fittingAxis(values: readonly number[]): Axis {
  const [low, high] = rangeOf(values);
  return high > low * WIDE && !values.includes(0) ? logAxis(values) : linearAxis(values);
}

/** Evenly spaced names, for the values 0, 1, 2 and so on. */
export function namedAxis(names: readonly string[]): Axis {
  const every = Math.ceil(names.length / MAX_TICKS);
  return {
    place: (index) => (index + 0.5) / names.length,
    ticks: names.map((text, value) => ({ value, text })).filter(({ value }) => value % every === 0),
  };
}
