/** What is known of a contest against a budget, as data. `budget-text.ts` puts it into words. */

import type { ModelledComparison, ModelledRow } from "@nvmeof/experiment";
import { canBeJudged, usedShareOf } from "@nvmeof/experiment/budget";
import { type Contest, contendersIn } from "./contests.js";
import { errorOf, type Obstacle, widestErrorOf } from "./doubt.js";
import { LATENCY, type Measure } from "./measures.js";
import { rankBy, type Ranking } from "./ranking.js";
import { type Figure, FIGURE_NAMES } from "./words.js";

/** The search for the most IOPS ends within this share of them. */
const SEARCH_STEP = 0.03;

export type Budget = NonNullable<ModelledComparison["budgetUs"]>;
/** A row, or one of the loads that were tried for it. */
type Judged = Pick<ModelledRow, "latencyUs" | "commitLatencyUs" | "transportShare">;

export type Fault = "errors" | "falls-behind";

export interface Judgement {
  readonly row: ModelledRow;
  readonly isMet: boolean;
  /** Why it misses, if for something other than its latency. */
  readonly fault?: Fault;
  /** What could put it on the other side, if anything. `samples`: a percentile has too few. */
  readonly obstacle?: Obstacle | "samples";
}

export interface BudgetVerdict {
  readonly contest: Contest;
  /** The job as given, on each row that can be judged. */
  readonly judgements: readonly Judgement[];
  readonly unjudged: readonly ModelledRow[];
  /** The contenders that may carry more than their `maxIops`. */
  readonly openEnded: readonly ModelledRow[];
  /** The contenders that meet it at some load, by the most IOPS. Absent if that is unknown for one. */
  readonly headroom?: Ranking;
  /** The contenders that meet it at no load, each judged at its best. */
  readonly unable: readonly Judgement[];
}

export const figuresIn = (budget: Budget): Figure[] =>
  (Object.keys(FIGURE_NAMES) as Figure[]).filter((name) => budget[name] !== undefined);

export const isUnjudged = (row: ModelledRow): boolean => !canBeJudged(row);

/** A row that an earlier release saved may say `met` though it did not settle. */
export const meetsBudget = (row: ModelledRow): boolean => !!row.budget?.met && !isUnjudged(row);

export function faultOf({ errors, fallsBehind }: ModelledRow): Fault | undefined {
  if (errors > 0) return "errors";
  return fallsBehind && "falls-behind";
}

/** A heavier load seemed to be within the budget, but could not be judged. */
export const isOpenEnded = ({ loads = [], budget: found }: ModelledRow, budget: Budget): boolean =>
  loads.some(
    (load) => load.unjudged && load.iops > found!.maxIops && usedShareOf(load, budget) <= 1,
  );

const lightestOf = (row: ModelledRow, budget: Budget): Judged =>
  [row, ...(row.loads ?? [])].reduce<Judged>(
    (a, b) => (usedShareOf(b, budget) < usedShareOf(a, budget) ? b : a),
    row,
  );

function obstacleTo(row: ModelledRow, judged: Judged, budget: Budget): Obstacle | undefined {
  if (row.ios === 0 || row.errors > 0) return undefined;
  const used = usedShareOf(judged, budget);
  const margin = Math.max(used, 1 / used) - 1;
  const [down, up] = LATENCY.swing(row);
  if (judged === row && used > down && used < up) return "seed";
  if (margin < errorOf(row, judged.transportShare)) return "error";
  return margin < widestErrorOf(row, judged.transportShare) ? "assumption" : undefined;
}

function mostIopsWithin(budget: Budget): Measure {
  return {
    name: "max-iops",
    score: (row) => row.budget?.maxIops ?? 0,
    swing: () => [1, 1 + SEARCH_STEP],
    share(row) {
      const share = row.loads?.findLast(({ met }) => met)?.transportShare;
      if (share === undefined) return undefined;
      // Load is carried in what an idle I/O leaves of the budget. The less that is, the more an error tells.
      const slack = 1 - usedShareOf(lightestOf(row, budget), budget);
      return share < slack ? share / slack : 1;
    },
  };
}

/** Of the job as given, on a row that can be judged. */
export function judgementOf(row: ModelledRow, budget: Budget): Judgement {
  const isMet = meetsBudget(row);
  const fault = isMet ? undefined : faultOf(row);
  if (fault) return { row, isMet, fault };
  const thin = [...row.tooFewSamples, ...(row.tooFewCommits ?? [])];
  // A longer run could only show more of the tail, so a miss stands.
  const isThin = isMet && figuresIn(budget).some((name) => thin.includes(name));
  return { row, isMet, obstacle: obstacleTo(row, row, budget) ?? (isThin ? "samples" : undefined) };
}

export function budgetVerdictOn(contest: Contest, budget: Budget): BudgetVerdict {
  const contenders = contendersIn(contest);
  const openEnded = contenders.filter((row) => isOpenEnded(row, budget));
  const ranked = contenders.some(isUnjudged) || openEnded.length > 0 ? [] : contenders;
  const measure = mostIopsWithin(budget);
  const able = ranked.filter((row) => measure.score(row) > 0);
  return {
    contest,
    judgements: contest.rows
      .filter((row) => !isUnjudged(row))
      .map((row) => judgementOf(row, budget)),
    unjudged: contest.rows.filter(isUnjudged),
    openEnded,
    headroom: able.length > 0 ? rankBy(measure, able) : undefined,
    unable: ranked
      .filter((row) => !able.includes(row))
      .map((row) => ({
        row,
        isMet: false,
        obstacle: obstacleTo(row, lightestOf(row, budget), budget),
      })),
  };
}
