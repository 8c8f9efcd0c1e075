/** What the charts of one job are drawn from. */

import type { ComparisonRow } from "@nvmeof/experiment";
import type { Budget } from "../comparison/budget-verdict.js";
import { quantityOf } from "../comparison/units.js";
import { type Bar, type BarRow } from "./bar-chart.js";
import type { Candidate } from "./candidates.js";
import type { Heading } from "./figure.js";
import type { Row } from "./metrics.js";
import { standingOf, standingText } from "./standing.js";

type Point = ComparisonRow["point"];

/** One job at one point of a sweep. */
export interface Panel {
  readonly point: Point;
  readonly rows: readonly Row[];
  /** Those of an earlier comparison, to draw beside them. */
  readonly pinned: readonly Row[];
}

/** What all the charts of a job share. */
export interface Setting {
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

export const endsOf = <T>(items: readonly T[]): T[] =>
  items.filter((_, index) => index === 0 || index === items.length - 1);

/** Such as "distance 50 km, depth 32". */
export const placeText = (point: Point): string =>
  Object.entries(point)
    .map(([key, value]) => `${quantityOf(key).name} ${quantityOf(key).text(value)}`)
    .join(", ");

export function headingOf(
  { job, mode }: Setting,
  topic: string,
  point: Point,
  note: string,
): Heading {
  const title = [topic, placeText(point)].filter(Boolean).join(": ");
  const words = `${job ?? ""} ${title}`.toLowerCase().match(/[a-z0-9]+/g)!;
  return {
    title,
    subtitle: `${mode === "modelled" ? "Modelled" : "Measured"}${job === undefined ? "" : `, job ${job}`}. ${note}`,
    name: words.join("-").slice(-80),
  };
}

/** A row for each candidate. `barOf` gives its bar, or why it has none. */
export function barRowsOf(
  setting: Setting,
  { point, rows, pinned }: Panel,
  barOf: (row: Row, colour: string) => Omit<Bar, "standing"> | string,
): BarRow[] {
  return setting.candidates.map(({ label, colour }) => {
    const [bar, earlier] = [rows, pinned].map((among): Bar | string => {
      const row = among.find((each) => each.label === label);
      if (!row) return setting.absenceOf(label, point);
      const made = row.ios > 0 ? barOf(row, colour) : "no I/O completed";
      if (typeof made === "string") return made;
      const standing = standingOf(row);
      const cells = made.cells.map((cell, column) =>
        standing === "unsettled" && column === 0 ? `${cell}*` : cell,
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

export const barsIn = (rows: readonly BarRow[]): Bar[] =>
  rows.flatMap(({ bar, pinned }) => [bar, pinned]).filter((bar) => typeof bar === "object");
