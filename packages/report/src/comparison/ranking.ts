import type { ModelledRow } from "@nvmeof/experiment";
import { type Gap, gapBetween } from "./doubt.js";
import type { Measure } from "./measures.js";

/** A row, and how it stands against a better one. */
export interface Placing extends Gap {
  readonly row: ModelledRow;
  readonly rival: ModelledRow;
}

export interface Ranking {
  readonly measure: Measure;
  /** The row with the best figure. It has won only if none is `close`. */
  readonly best: ModelledRow;
  /** Those that no other clearly beats, each against the best. They are leaders too. */
  readonly close: readonly Placing[];
  /** Each against a row that clearly beats it, a leader if one does. Both lists start with their best. */
  readonly behind: readonly Placing[];
}

/** Takes at least one row. */
export function rankBy(measure: Measure, rows: readonly ModelledRow[]): Ranking {
  const [best, ...others] = rows.toSorted((a, b) => measure.score(b) - measure.score(a));
  const close: Placing[] = [];
  const behind: Placing[] = [];
  for (const row of others) {
    // Not only against the best: doubt about that one must not hide a gap between two others.
    const rivals = [best!, ...[...close, ...behind].map((each) => each.row)];
    const placings = rivals.map((rival): Placing => ({
      row,
      rival,
      ...gapBetween(measure, rival, row),
    }));
    const loss = placings.find(({ obstacle }) => !obstacle);
    if (loss) behind.push(loss);
    else close.push(placings[0]!);
  }
  return { measure, best: best!, close, behind };
}

export const leadersOf = ({ best, close }: Ranking): ModelledRow[] => [
  best,
  ...close.map(({ row }) => row),
];
