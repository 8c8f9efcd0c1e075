/** Who meets a budget, how surely, and up to what load, in words. */

import type { ModelledRow } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";
import { type Budget, type BudgetVerdict, figuresIn, type Judgement } from "./budget-verdict.js";
import { isUnsettled } from "./contests.js";
import { leadersOf } from "./ranking.js";
import { exactTimeText, timeText } from "./units.js";
import { assumedText, figureText, obstaclesText, tieText } from "./verdict-text.js";
import {
  commitMark,
  type Figure,
  FIGURE_NAMES,
  labelsOf,
  listed,
  placesText,
  pointsText,
} from "./words.js";

export const budgetText = (budget: Budget): string =>
  figuresIn(budget)
    .map((name) => `${FIGURE_NAMES[name]} of ${exactTimeText(budget[name]!)}`)
    .join(" and ");

const rowsOf = (judgements: readonly Judgement[]): ModelledRow[] =>
  judgements.map(({ row }) => row);

function whoMeets({ judgements, unjudged }: BudgetVerdict): string {
  const met = rowsOf(judgements.filter(({ isMet }) => isMet));
  const missed = rowsOf(judgements.filter(({ isMet }) => !isMet));
  if (met.length === 0) return `by no candidate${unjudged.length > 0 ? " that can be judged" : ""}`;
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

function faultText({ row: { stages }, fault }: Judgement): string {
  if (fault === "falls-behind") return "the offered load is not carried";
  const event = stages?.find(({ errors }) => errors > 0)?.event ?? "start";
  return event === "start" ? "I/Os fail" : `I/Os fail after "${event}"`;
}

function faultsText(judgements: readonly Judgement[]): string[] {
  const faulty = judgements.filter(({ fault }) => fault);
  return groupedBy(faulty, faultText).map(
    (alike) =>
      `On ${placesText(rowsOf(alike))} ${faultText(alike[0])}, which is a miss at any latency.`,
  );
}

function unjudgedText(rows: readonly ModelledRow[]): string[] {
  const why = (row: ModelledRow): string =>
    isUnsettled(row)
      ? "which did not settle"
      : "where no commit was measured; --ios asks for a longer run";
  return groupedBy(rows, why).map(
    (alike) => `The budget cannot be judged on ${placesText(alike)}, ${why(alike[0])}.`,
  );
}

const figuresOver = (latencyUs: ModelledRow["latencyUs"], budget: Budget): Figure[] =>
  figuresIn(budget).filter((name) => latencyUs[name] > budget[name]!);

/** A job that flushes has two sets of figures, so this names the one that decides. */
function flushingText(rows: readonly ModelledRow[], budget: Budget, isSweep: boolean): string[] {
  const flushing = rows.filter(({ commitLatencyUs }) => commitLatencyUs);
  const slow = flushing.filter(
    ({ latencyUs, commitLatencyUs }) =>
      figuresOver(latencyUs, budget).length > 0 &&
      figuresOver(commitLatencyUs!, budget).length === 0,
  );
  const missText = (alike: readonly ModelledRow[]): string => {
    const { latencyUs } = alike[0]!;
    const figures = figuresOver(latencyUs, budget).map(
      (name) => `a ${FIGURE_NAMES[name]} of ${timeText(latencyUs[name])}`,
    );
    const detail = isSweep ? "" : `, with ${listed(figures)}`;
    return `On ${placesText(alike)} the commits are within the budget, but the I/Os miss it${detail}.`;
  };
  const others = flushing.filter((row) => !slow.includes(row));
  return [
    ...commitsText(others, budget, isSweep),
    ...groupedBy(slow, ({ label }) => isSweep || label).map(missText),
  ];
}

function commitsText(flushing: readonly ModelledRow[], budget: Budget, isSweep: boolean): string[] {
  if (flushing.length === 0) return [];
  const figures = figuresIn(budget).map((name) => {
    const each = flushing.map(
      (row) => `${commitMark(row, name)}${timeText(row.commitLatencyUs![name])} on ${row.label}`,
    );
    return `${FIGURE_NAMES[name]} is ${listed(each)}`;
  });
  const detail = isSweep ? "" : `, whose ${figures.join(", and whose ")}`;
  return [`As the job flushes, the budget judges its commits${detail}.`];
}

function headroomText({ contest, openEnded, headroom, unable }: BudgetVerdict): string[] {
  if (openEnded.length > 0)
    return [
      `The most that stays within the budget is not known for ${labelsOf(openEnded)}, where a load that was tried could not be judged; --ios asks for longer runs.`,
    ];
  const sentences = [];
  if (headroom) {
    const { measure, close, behind } = headroom;
    const leaders = leadersOf(headroom);
    const figures = [...leaders, ...behind.map(({ row }) => row)]
      .sort((a, b) => measure.score(b) - measure.score(a))
      .map((row) => `${figureText(measure, row)} on ${row.label}`);
    const when = contest.rows.some(({ stages }) => stages) ? ", before the first event," : "";
    sentences.push(`The most that stays within the budget${when} is ${listed(figures)}.`);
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
    const where = alike.length === verdicts.length ? "at every point" : pointsText(contests);
    return `${isSweep ? `${where} ` : ""}${whoMeets(alike[0])}`;
  });
  const judgements = judged.flatMap((verdict) => verdict.judgements);
  const opening = `The budget, a ${budgetText(budget)}, is met ${clauses.join("; ")}.`;
  return [
    ...(judged.length > 0 ? [[opening, ...doubtsText(judgements)].join(" ")] : []),
    ...faultsText(judgements),
    ...unjudgedText(verdicts.flatMap((verdict) => verdict.unjudged)),
    ...flushingText(rowsOf(judgements), budget, isSweep),
    ...(isSweep ? [] : headroomText(verdicts[0]!)),
  ];
}
