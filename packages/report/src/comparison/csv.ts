import type { Comparison } from "@nvmeof/api";
import type { ComparisonRow } from "@nvmeof/experiment";
import { printableLine } from "../printable.js";

type Cell = string | number | boolean | undefined;

/**
 * Nested keys are joined by dots, and lists of words by spaces. Stages are numbered, the start being 0.
 * An interval's ends have a column each.
 */
function cellsOf(value: unknown, key: string): [string, Cell][] {
  if (Array.isArray(value) && key.startsWith("interval."))
    return cellsOf({ low: value[0] as number, high: value[1] as number }, key);
  if (Array.isArray(value) && key !== "stages") return [[key, value.join(" ")]];
  if (value === null) return [[key, ""]];
  if (typeof value !== "object") return [[key, value as Cell]];
  return Object.entries(value).flatMap(([name, inner]) =>
    cellsOf(inner, key === "" ? name : `${key}.${name}`),
  );
}

function fieldOf(cell: Cell = ""): string {
  if (typeof cell !== "string") return String(cell);
  // A spreadsheet would run text that starts like a formula. The apostrophe keeps it text.
  const text = printableLine(cell).replace(/^(?=\s*[-=+@＝＋－＠])/, "'");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** A line for each result, and a column for each of its figures, named as in the JSON. */
export function formatComparisonCsv({ mode, interrupted, results }: Comparison): string {
  const rows = results.map(
    (row: ComparisonRow) =>
      new Map(cellsOf({ mode, interrupted, ...row, loads: undefined, timeline: undefined }, "")),
  );
  const keys = new Set(["mode", "label", "transport", "job"]);
  if (interrupted) keys.add("interrupted");
  for (const row of rows) for (const [key, cell] of row) if (cell !== undefined) keys.add(key);
  const lines = [[...keys], ...rows.map((row) => [...keys].map((key) => row.get(key)))];
  return lines.map((cells) => `${cells.map(fieldOf).join(",")}\n`).join("");
}
