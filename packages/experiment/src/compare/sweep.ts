import { UsageError } from "@nvmeof/wire";
import type { CompareSettings, Value } from "./options.js";
import type { Point } from "./results.js";

const MAX_POINTS = 10_000;
/** To fio, a leading zero means something, so such a value stays text. */
const PLAIN_NUMBER = /^-?(0|[1-9]\d{0,14})(\.\d+)?(e-\d+)?$/;

/** The same value is the same in the results, whether it came as text or not. */
function typed(value: Value): Value {
  const text = String(value).trim();
  if (text === "true" || text === "false") return text === "true";
  return PLAIN_NUMBER.test(text) ? Number(text) : text;
}

function valuesOf(key: string, given: readonly Value[]): Value[] {
  const values = Array.isArray(given) ? given.map(typed) : [];
  if (values.length === 0 || values.includes(""))
    throw new UsageError(`the sweep of ${key} needs a list of values, none of them empty`);
  if (new Set(values).size < values.length)
    throw new UsageError(`the sweep of ${key} has a value twice; list each once`);
  return values;
}

/** Every combination, the last key changing fastest. With no sweep, there is one empty point. */
export function pointsOf(sweep: CompareSettings["sweep"] = {}): Point[] {
  const axes = Object.entries(sweep).map(([key, given]) => ({ key, values: valuesOf(key, given) }));
  const count = axes.reduce((product, { values }) => product * values.length, 1);
  if (count > MAX_POINTS) {
    throw new UsageError(
      `the sweep has ${count} points, and the limit is ${MAX_POINTS}; sweep fewer keys or values`,
    );
  }
  return axes.reduce<Point[]>(
    (points, { key, values }) =>
      points.flatMap((point) => values.map((value) => ({ ...point, [key]: value }))),
    [{}],
  );
}

/** Keeps apart the fio logs that each candidate writes at each point. */
export const logTagOf = (label: string, point: Point): string =>
  [label, ...Object.entries(point).map(([key, value]) => `${key}=${String(value)}`)].join(" ");
