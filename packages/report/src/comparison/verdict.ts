/** What is known of a contest, as data. `verdict-text.ts` puts it into words. */

import type { ModelledRow } from "@nvmeof/experiment";
import { type Cause, causeOf } from "./causes.js";
import { type Contest, contendersIn, isUnsettled } from "./contests.js";
import { hasLighterLoad, isOfTime, leadOf, type Measure, measureFor } from "./measures.js";
import { type Placing, rankBy, type Ranking } from "./ranking.js";

/** Nobody would choose a transport for a smaller lead than this, however sure it is. */
export const WORTHWHILE_LEAD = 0.05;

export interface Loss extends Placing {
  readonly cause: Cause;
  /** Whether it is so near to the best that the loss, though real, does not matter. */
  readonly isSlight: boolean;
}

export interface Ranked extends Ranking {
  readonly kind: "ranked";
  readonly behind: readonly Loss[];
}

/** The drive holds all of `rows` to nearly one figure: every fabric, and maybe the local rows too. */
export interface DriveBound {
  readonly kind: "drive-bound";
  readonly measure: Measure;
  readonly best: ModelledRow;
  readonly rows: readonly ModelledRow[];
}

/** The quickest of `rows` was given less to do than another, so its lead shows nothing. */
export interface UnequalLoads {
  readonly kind: "unequal-loads";
  readonly measure: Measure;
  readonly rows: readonly ModelledRow[];
}

export type Verdict = { readonly contest: Contest } & (
  | { readonly kind: "no-progress" }
  | { readonly kind: "unsettled"; readonly rows: readonly ModelledRow[] }
  | UnequalLoads
  | DriveBound
  | Ranked
);

/** `hosts` is the scenario's count, for an earlier release's row, which lacks its own. */
export function verdictOn(contest: Contest, hosts: number): Verdict {
  const contenders = contendersIn(contest);
  if (contenders.length === 0) return { contest, kind: "no-progress" };
  const unsettled = contenders.filter(isUnsettled);
  if (unsettled.length > 0) return { contest, kind: "unsettled", rows: unsettled };

  const measure = measureFor(contenders, hosts);
  const ranking = rankBy(measure, contenders);
  const { best } = ranking;
  if (isOfTime(measure) && contenders.some((row) => hasLighterLoad(best, row)))
    return { contest, kind: "unequal-loads", measure, rows: contenders };
  const isNear = (row: ModelledRow): boolean =>
    Math.abs(leadOf(measure, best, row)) < WORTHWHILE_LEAD;
  const held = contest.rows.filter((row) => row.bottleneck === "ssd" && isNear(row));
  const mustBeHeld = contest.rows.filter((row) => row.ios === 0 || contenders.includes(row));
  if (held.length > 1 && mustBeHeld.every((row) => held.includes(row)))
    return { contest, kind: "drive-bound", measure, best, rows: held };

  const behind = ranking.behind.map((each): Loss => ({
    ...each,
    cause: causeOf(measure, each),
    isSlight: isNear(each.row),
  }));
  return { contest, kind: "ranked", ...ranking, behind };
}
