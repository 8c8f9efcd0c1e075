import { checkKeys } from "@nvmeof/config";
import { UsageError } from "@nvmeof/wire";
import type { ModelledRow } from "./modelled-results.js";
import type { CompareSettings } from "./options.js";
import { type ComparisonRow, type Latency, rounded } from "./results.js";

/** The most that each figure of latency may be, in microseconds. */
export type Budget = Readonly<Partial<Latency>>;

const FIGURES: readonly (keyof Latency)[] = ["mean", "p50", "p99", "p999"];
const US_PER_UNIT: Readonly<Record<string, number>> = {
  n: 1e-3,
  u: 1,
  µ: 1,
  μ: 1,
  m: 1e3,
  "": 1e6,
};

function microsecondsOf(figure: string, text: unknown): number {
  const [, digits, prefix = ""] =
    /^(\d+\.?\d*|\.\d+) ?([nuµμm]?)s$/.exec(String(text).trim()) ?? [];
  const us = rounded(Number(digits) * US_PER_UNIT[prefix]!);
  if (us > 0 && Number.isFinite(us)) return us;
  throw new UsageError(
    `the budget for ${figure} must be a time above 0 with its unit, such as 200us or 1.5ms, not "${String(text)}"`,
  );
}

export function budgetOf(given: NonNullable<CompareSettings["budget"]>): Budget {
  checkKeys("figure in the budget", given, FIGURES);
  const limits = FIGURES.filter((figure) => given[figure] !== undefined).map(
    (figure) => [figure, microsecondsOf(figure, given[figure])] as const,
  );
  if (limits.length === 0) throw new UsageError("the budget is empty; give one such as p99=200us");
  return Object.fromEntries(limits);
}

/** What a budget judges. */
export interface Judged extends Pick<ComparisonRow, "latencyUs" | "ios" | "errors"> {
  readonly commitLatencyUs?: Latency;
}

/**
 * The largest share of a limit that some latencies take. They are within the budget if that is 1 or
 * less. Where a job flushes, its commits must be, and so must its I/Os, as reads may be the slower.
 */
export function usedShareOf(
  { latencyUs, commitLatencyUs = latencyUs }: Pick<Judged, "latencyUs" | "commitLatencyUs">,
  budget: Budget,
): number {
  const shareOf = (figure: keyof Latency): number =>
    Math.max(latencyUs[figure], commitLatencyUs[figure]) / (budget[figure] ?? Infinity);
  return Math.max(...FIGURES.map(shareOf));
}

/** The same, but a row whose I/Os fail, or that has none, is beyond any budget. */
export const shareOfBudget = (row: Judged, budget: Budget): number =>
  row.ios === 0 || row.errors > 0 ? Infinity : usedShareOf(row, budget);

/** Not if it did not settle, or if it stopped before the first of its job's commits. */
export const canBeJudged = ({ ios, steady, endedBy, commits }: ModelledRow): boolean =>
  ios === 0 || endedBy === "job" || ((steady || endedBy !== "budget") && commits !== 0);

/** A short queue keeps latency low even where the load is not carried, and that must not pass. */
export const meetsAsGiven = (row: ModelledRow, budget: Budget): boolean =>
  canBeJudged(row) && !row.fallsBehind && shareOfBudget(row, budget) <= 1;
