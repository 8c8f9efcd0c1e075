import type { ModelledRow } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";
import type { Contest } from "./contests.js";
import { contendersIn, type Measure, rankBy, resolutionFor } from "./ranking.js";
import { type Budget, budgetText, figuresIn } from "./tables.js";
import { compact, labelsOf, listed, pointsText } from "./words.js";

const MOST_IOPS: Measure = {
  score: ({ budget }) => budget?.maxIops ?? 0,
  show: (row) => `${compact(MOST_IOPS.score(row))} IOPS`,
};

const meets = ({ budget }: ModelledRow): boolean => budget?.met ?? false;

function whoMeets(rows: readonly ModelledRow[]): string {
  const [met, missed] = [rows.filter(meets), rows.filter((row) => !meets(row))];
  if (met.length === 0) return "by no candidate";
  return `by ${labelsOf(met)}${missed.length > 0 ? `, but not by ${labelsOf(missed)}` : ""}`;
}

/** The rows that the model's error could put on the other side of the budget. */
function marginalIn({ rows }: Contest, budget: Budget): ModelledRow[] {
  return rows.filter((row) => {
    const share = Math.max(...figuresIn(budget).map((name) => row.latencyUs[name] / budget[name]!));
    return row.errors === 0 && Math.abs(Math.log(share)) < Math.log(1 + resolutionFor(row));
  });
}

function headroomIn(contest: Contest): string[] {
  const contenders = contendersIn(contest);
  const able = contenders.filter((row) => MOST_IOPS.score(row) > 0);
  const unable = contenders.filter((row) => !able.includes(row));
  const { leaders, behind } = rankBy(MOST_IOPS, able);
  const figures = [...leaders, ...behind].map((row) => `${MOST_IOPS.show(row)} on ${row.label}`);
  const doubt = leaders.length > 1 ? `; ${labelsOf(leaders)} are too close to call` : "";
  return [
    ...(able.length > 0
      ? [`The most that stays within the budget is ${listed(figures)}${doubt}.`]
      : []),
    ...(unable.length > 0 ? [`No load is light enough for ${labelsOf(unable)}.`] : []),
  ];
}

/** Who meets the budget in one job, and up to what load. */
export function budgetVerdictOn(contests: readonly Contest[], budget: Budget): string[] {
  const opening = `The budget, a ${budgetText(budget)}, is met`;
  if (contests.length > 1) {
    const outcomes = groupedBy(contests, ({ rows }) => whoMeets(rows));
    const clauses = outcomes.map(
      (some) =>
        `at ${outcomes.length > 1 ? pointsText(some) : "every point"} ${whoMeets(some[0].rows)}`,
    );
    return [`${opening} ${clauses.join("; ")}.`];
  }
  const contest = contests[0]!;
  const marginal = marginalIn(contest, budget);
  const doubt = ` For ${labelsOf(marginal)} that is too close to call, given the model's error.`;
  return [
    `${opening} ${whoMeets(contest.rows)}.${marginal.length > 0 ? doubt : ""}`,
    ...headroomIn(contest),
  ];
}
