/** What the charts of one job are drawn from. */

import type { ComparisonRow } from "@nvmeof/experiment";
import type { Budget } from "../comparison/budget-verdict.js";
import { greatestOf } from "../comparison/lists.js";
import { placeText } from "../comparison/words.js";
import type { Bar, BarRow } from "./bar-chart.js";
import type { Candidate } from "./candidates.js";
import type { Heading } from "./figure.js";
import type { Line } from "./line-chart.js";
import type { Row } from "./metrics.js";
import { standingOf, standingText } from "./standing.js";

const FAR_AHEAD = 3;
const FAR_BEHIND = 20;

type Point = ComparisonRow["point"];

/** One job at one point of a sweep. */
export interface Panel {
  readonly point: Point;
  readonly rows: readonly Row[];
  /** Those of an earlier comparison, to draw beside them. */
  readonly pinned: readonly Row[];
}

/** What all the charts of a job share. */
export interface ChartContext {
  /** Absent if it is the only one, and so needs no naming. */
  readonly job?: string;
  readonly mode: "modelled" | "measured";
  readonly budget: Budget;
  readonly candidates: readonly Candidate[];
  /** Why a candidate has no row at a point. */
  absenceOf(label: string, point: Point): string;
}

export const rowsIn = (panels: readonly Panel[]): Row[] =>
  panels.flatMap(({ rows, pinned }) => [...rows, ...pinned]);

/** The local drive can be far ahead of every fabric, and would then leave them too small to compare. */
export function withoutFarLocal(
  rows: readonly Row[],
  valueOf: (row: Row) => number | undefined,
): readonly Row[] {
  const fabrics = rows.filter(({ transport }) => transport !== "pcie");
  const [most, mostOfFabrics] = [rows, fabrics].map((some) =>
    greatestOf(some.map((row) => valueOf(row) ?? 0)),
  );
  return mostOfFabrics! > 0 && most! > FAR_AHEAD * mostOfFabrics! ? fabrics : rows;
}

/** Leaves out a candidate whose latency is always far above the others', if two remain to compare. */
export function withoutFarSlowest(rows: readonly Row[]): readonly Row[] {
  const meanOf = ({ latencyUs }: Row): number => latencyUs.mean;
  const slowest = rows.toSorted((a, b) => meanOf(a) - meanOf(b)).at(-1)?.label;
  const others = rows.filter(({ label, ios }) => label !== slowest && ios > 0);
  const reach = FAR_BEHIND * greatestOf(others.map(meanOf));
  const isFar = rows.every((row) => row.label !== slowest || meanOf(row) > reach);
  return isFar && others.some(({ label }) => label !== others[0]!.label) ? others : rows;
}

export function headingOf(
  { job, mode }: ChartContext,
  title: string,
  point: Point,
  note: string,
): Heading {
  const place = placeText(point);
  const words = `${job ?? ""} ${title} ${place}`.toLowerCase().match(/[a-z0-9]+/g)!;
  return {
    title,
    place: place && `With ${place}`,
    subtitle: `${mode === "modelled" ? "Modelled" : "Measured"}${job === undefined ? "" : `, job ${job}`}. ${note}`,
    name: words
      .map((word) => word.slice(0, 20))
      .join("-")
      .slice(0, 120),
  };
}

/** A row for each candidate. `barOf` gives its bar, or why it has none. */
export function barRowsOf(
  context: ChartContext,
  { point, rows, pinned }: Panel,
  barOf: (row: Row, colour: string) => Omit<Bar, "standing"> | string,
): BarRow[] {
  return context.candidates.map(({ label, colour }) => {
    const [bar, earlier] = [rows, pinned].map((among): Bar | string => {
      const row = among.find((each) => each.label === label);
      if (!row) return context.absenceOf(label, point);
      const made = row.ios > 0 ? barOf(row, colour) : "no I/O completed";
      if (typeof made === "string") return made;
      const standing = standingOf(row);
      const cells = made.cells.map((cell, column) =>
        standing === "unsettled" && column === 0 ? `*${cell}` : cell,
      );
      return { ...made, standing, cells, tip: `${made.tip}. ${standingText(row)}` };
    });
    return {
      label,
      bar: bar!,
      pinned: typeof earlier === "object" ? { ...earlier, standing: "pinned" } : undefined,
    };
  });
}

/** A line for each candidate through the panels, behind which goes its pinned one. */
export function linesOf(
  { candidates }: ChartContext,
  panels: readonly Panel[],
  pointsOf: (row: Row, candidateIndex: number) => Line["points"],
): Line[] {
  return (["pinned", "rows"] as const).flatMap((side) =>
    candidates.map((candidate, index) => {
      const { label } = candidate;
      const rows = panels.flatMap((panel) => panel[side].filter((row) => row.label === label));
      const points = rows
        .flatMap((row) => pointsOf(row, index))
        .map((point) =>
          side === "pinned"
            ? { ...point, standing: "pinned" as const, tip: `${label} (pinned) ${point.tip}` }
            : { ...point, tip: `${label} ${point.tip}` },
        );
      return { candidate, points };
    }),
  );
}

export const barsIn = (rows: readonly BarRow[]): Bar[] =>
  rows.flatMap(({ bar, pinned }) => [bar, pinned]).filter((bar) => typeof bar === "object");
