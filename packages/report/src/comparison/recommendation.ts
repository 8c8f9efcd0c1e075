/** The answer, in two or three sentences: what to choose and why, and how sure that is. */

import type { Comparison } from "@nvmeof/api";
import type { MeasuredRow, ModelledComparison, ModelledRow } from "@nvmeof/experiment";
import { isUnjudged, meetsBudget } from "./budget-verdict.js";
import { type Choice, choiceIn, doesTheJob, type Undecided } from "./choice.js";
import { type Advice, adviceOn } from "./choice-text.js";
import { type Confidence, confidenceIn } from "./confidence.js";
import { contestsByJob, isEmulatedFabric, isLocal } from "./contests.js";
import { whereText } from "./place-text.js";
import { budgetClause, headroomClause, troubleClauses, undecidedClauses } from "./proviso-text.js";
import { isStillStalled } from "./stages.js";
import { timeText } from "./units.js";
import { capitalised, compact, listed, MAX_NAMED, phrase, someLabelsOf } from "./words.js";

const MAX_SENTENCES = 3;

export interface Recommendation {
  readonly sentences: string[];
  readonly confidence: Confidence;
}

/** A clause that starts with a user's label keeps the label as it was written. */
function sentenceOf(clause: string, labels: readonly string[]): string {
  const isLabelled = labels.some((label) => clause.startsWith(`${label} `));
  return `${isLabelled ? clause : capitalised(clause)}.`;
}

const noAnswer = (sentences: string[], text: string): Recommendation => ({
  sentences,
  confidence: { level: "low", text },
});

function onMeasured(results: readonly MeasuredRow[]): Recommendation {
  const jobs = contestsByJob(results);
  const { job, rows } = jobs[0]![0]!;
  const real = rows.filter((row) => !isEmulatedFabric(row));
  const figures = real
    .filter(({ ios }) => ios > 0)
    .slice(0, MAX_NAMED)
    .map(
      ({ label, iops, latencyUs }) =>
        `${compact(iops)} IOPS at a mean latency of ${timeText(latencyUs.mean)} on ${label}`,
    );
  const where = `${jobs.length > 1 ? `In ${job}` : "The job"}${jobs[0]!.length > 1 ? ", at its first point," : ""}`;
  const failing = results.filter(({ errors }) => errors > 0);
  return noAnswer(
    [
      "These figures time software on this machine, so they do not say which fabric to choose.",
      figures.length > 0 && `${where}${jobs.length > 1 ? " it" : ""} measured ${listed(figures)}.`,
      failing.length > 0
        ? `I/Os failed on ${someLabelsOf(failing)}.`
        : "To compare hardware, leave out --live.",
    ].filter((sentence) => sentence !== false),
    "Each figure is from one run, and moves with whatever else the machine is doing.",
  );
}

/** What none of `rows` does. */
function demandOf(rows: readonly ModelledRow[]): string {
  if (rows.every(({ fallsBehind }) => fallsBehind)) return "carries the offered load";
  const isLost = (row: ModelledRow): boolean => row.errors > 0 || isStillStalled(row);
  return rows.every((row) => row.stages && isLost(row))
    ? "survives the failure"
    : "does the job in full";
}

/** What limits the advice, as the words that go before it. */
function scopeOf({ field, decided, undecided, contests }: Choice, { isForSpeed }: Advice): string {
  if (field.length === 1) return "";
  if (undecided.some(({ reason }) => reason !== "over-budget"))
    return "where a ranking is possible, ";
  if (undecided.length > 0) return "where the budget can be met, ";
  const unmet = decided.filter(({ picks }) => !picks.some(doesTheJob));
  if (unmet.length > 0) {
    const where = whereText(
      unmet.map(({ contest }) => contest),
      contests,
    );
    const shortfall = phrase("no fabric", demandOf(unmet.flatMap(({ ranked }) => ranked)), where);
    return `${shortfall}${isForSpeed ? "; for speed alone, " : ", and "}`;
  }
  const hasEvents = contests.some(({ rows }) => rows.some(({ stages }) => stages));
  return hasEvents && isForSpeed ? "for speed, " : "";
}

/** What to try next, where nothing is decided. */
function remedyOf(choice: Choice, { results, budgetUs }: ModelledComparison): string {
  const has = (reason: Undecided["reason"]): boolean =>
    choice.undecided.some((each) => each.reason === reason);
  if (has("unsettled") || has("unjudged")) return "running longer, with --ios, may give an answer";
  if (has("unequal-loads")) return "give them all one rate, and compare again";
  if (!budgetUs || !has("over-budget")) return "change the scenario, and compare again";
  const local = results.filter(isLocal);
  const headroom = headroomClause(choice, budgetUs);
  if (headroom) return `with fewer I/Os in flight, ${headroom}`;
  const remedy = "change the load, the design or the budget";
  if (local.length === 0 || local.length === results.length) return remedy;
  if (local.every(meetsBudget)) return "local drives do meet it";
  return local.some((row) => meetsBudget(row) || isUnjudged(row))
    ? remedy
    : `local drives miss it too, so ${remedy}`;
}

function clausesOn(choice: Choice, comparison: ModelledComparison): (string | undefined)[] {
  const { budgetUs } = comparison;
  const budget = budgetUs && budgetClause(choice, budgetUs);
  const unranked = undecidedClauses(choice);
  const troubles = troubleClauses(choice, comparison);
  if (choice.decided.length === 0)
    return [unranked.join("; "), budget, troubles.join("; "), remedyOf(choice, comparison)];
  const advice = adviceOn(choice);
  const first = scopeOf(choice, advice) + advice.choice;
  const provisos = [budget, [...unranked, ...troubles].join("; ")].filter(Boolean);
  // The provisos are never left out, so the figure may have to share the first sentence.
  return provisos.length + 2 > MAX_SENTENCES
    ? [[first, advice.figure].filter(Boolean).join("; "), ...provisos]
    : [first, advice.figure, ...provisos, advice.rest];
}

export function recommendationOf(comparison: Comparison): Recommendation {
  const missing = "Results are missing, and the best may be among them.";
  if (comparison.interrupted)
    return noAnswer(
      ["Nothing can be recommended, as the comparison was interrupted.", "Run it to its end."],
      missing,
    );
  if (comparison.mode === "modelled" && comparison.shard)
    return noAnswer(
      ["Nothing can be recommended from one shard.", 'Join them all with "nvmeof merge".'],
      missing,
    );
  if (comparison.results.length === 0)
    return noAnswer(["Nothing can be recommended.", "There are no results."], missing);
  if (comparison.mode === "measured") return onMeasured(comparison.results);

  const choice = choiceIn(comparison);
  const sentences = clausesOn(choice, comparison)
    .flatMap((clause) => (clause ? sentenceOf(clause, choice.field) : []))
    .slice(0, MAX_SENTENCES);
  return { sentences, confidence: confidenceIn(choice, comparison) };
}
