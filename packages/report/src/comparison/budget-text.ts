/** Who meets a budget, how surely, and up to what load, in words. */

import type { ModelledRow } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";
import { type Budget, type BudgetVerdict, figuresIn, type Judgement } from "./budget-verdict.js";
import { leadersOf } from "./ranking.js";
import { assumedText, figureText, obstaclesText, tieText } from "./verdict-text.js";
import { FIGURE_NAMES, labelsOf, listed, microseconds, placesText, pointsText } from "./words.js";

export const budgetText = (budget: Budget): string =>
  figuresIn(budget)
    .map((name) => `${FIGURE_NAMES[name]} of ${budget[name]!.toLocaleString("en-US")} us`)
    .join(" and ");

const rowsOf = (judgements: readonly Judgement[]): ModelledRow[] =>
  judgements.map(({ row }) => row);

function whoMeets({ judgements, unsettled }: BudgetVerdict): string {
  const met = rowsOf(judgements.filter(({ isMet }) => isMet));
  const missed = rowsOf(judgements.filter(({ isMet }) => !isMet));
  if (met.length === 0) return `by no candidate${unsettled.length > 0 ? " that settled" : ""}`;
  return `by ${labelsOf(met)}${missed.length > 0 ? `, but not by ${labelsOf(missed)}` : ""}`;
}

const DOUBTS: Readonly<Record<NonNullable<Judgement["obstacle"]>, typeof assumedText>> = {
  seed: () => "is too close to call, as another seed could change it",
  error: () => "is too close to call, given the model's error",
  assumption: (rows) => `rests on ${assumedText(rows)}`,
  samples: () => "rests on too few I/Os; --ios asks for more",
};

function doubtsText(judgements: readonly Judgement[]): string[] {
  const unsure = judgements.filter(({ obstacle }) => obstacle);
  return groupedBy(unsure, ({ obstacle }) => obstacle).map(
    (alike) =>
      `For ${placesText(rowsOf(alike))} that ${DOUBTS[alike[0].obstacle!](rowsOf(alike))}.`,
  );
}

function commitsText(rows: readonly ModelledRow[], budget: Budget, isSweep: boolean): string[] {
  const flushing = rows.filter(({ commitLatencyUs }) => commitLatencyUs);
  if (flushing.length === 0) return [];
  const figures = figuresIn(budget).map((name) => {
    const each = flushing.map(
      ({ label, commitLatencyUs }) => `${microseconds(commitLatencyUs![name])} on ${label}`,
    );
    return `${FIGURE_NAMES[name]} is ${listed(each)}`;
  });
  const detail = isSweep ? "" : `, whose ${figures.join(", and whose ")}`;
  return [`As the job flushes, the budget judges its commits${detail}.`];
}

function headroomText({ headroom, unable }: BudgetVerdict): string[] {
  const sentences = [];
  if (headroom) {
    const { measure, close, behind } = headroom;
    const leaders = leadersOf(headroom);
    const figures = [...leaders, ...behind.map(({ row }) => row)]
      .sort((a, b) => measure.score(b) - measure.score(a))
      .map((row) => `${figureText(measure, row)} on ${row.label}`);
    sentences.push(`The most that stays within the budget is ${listed(figures)}.`);
    if (close.length > 0)
      sentences.push(`In that, ${tieText(headroom, leaders)}: ${obstaclesText(headroom)}.`);
  }
  if (unable.length > 0) {
    const none = `No load is light enough for ${labelsOf(rowsOf(unable))}.`;
    sentences.push([none, ...doubtsText(unable)].join(" "));
  }
  return sentences;
}

/** The sentences for one job, which has a verdict for each point of a sweep. */
export function budgetVerdictsText(verdicts: readonly BudgetVerdict[], budget: Budget): string[] {
  const isSweep = verdicts.length > 1;
  const judged = verdicts.filter(({ judgements }) => judgements.length > 0);
  const clauses = groupedBy(judged, whoMeets).map((alike) => {
    const contests = alike.map(({ contest }) => contest);
    const where = alike.length === verdicts.length ? "every point" : pointsText(contests);
    return `${isSweep ? `at ${where} ` : ""}${whoMeets(alike[0])}`;
  });
  const judgements = judged.flatMap((verdict) => verdict.judgements);
  const opening = `The budget, a ${budgetText(budget)}, is met ${clauses.join("; ")}.`;
  const unsettled = verdicts.flatMap((verdict) => verdict.unsettled);
  return [
    ...(judged.length > 0 ? [[opening, ...doubtsText(judgements)].join(" ")] : []),
    ...(unsettled.length > 0
      ? [`The budget cannot be judged on ${placesText(unsettled)}, which did not settle.`]
      : []),
    ...commitsText(rowsOf(judgements), budget, isSweep),
    ...(isSweep ? [] : headroomText(verdicts[0]!)),
  ];
}
