/** A choice in words: what to take, the figure behind that, and what decides a tie. */

import type { ModelledRow } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";
import { handicapText, limitedText } from "./cause-text.js";
import {
  bestWinOf,
  type Choice,
  type Decided,
  leadAmongOf,
  soonestBackOf,
  type Spread,
  territoriesOf,
  type Territory,
  widestSpreadOf,
  type Win,
} from "./choice.js";
import { isLocal, isUnsettled } from "./contests.js";
import { WIDE_LEAD } from "./doubt.js";
import { endsOf } from "./lists.js";
import { isOfTime, type Measure } from "./measures.js";
import { everywhereText, whereText } from "./place-text.js";
import { needsClausesOf } from "./remarks.js";
import { timeText } from "./units.js";
import { type Loss, WORTHWHILE_LEAD } from "./verdict.js";
import { amountText, assumedText, cpuEndsOf, cpuOf, figureText } from "./verdict-text.js";
import { listed, phrase, someOf } from "./words.js";

/** More than this many losers, territories or sets of needs would bury the answer. */
const MAX_SPELT_OUT = 2;

/** Clauses, with no capital and no full stop. */
export interface Advice {
  readonly choice: string;
  readonly figure?: string;
  /** What to weigh next, which is said if there is room. */
  readonly rest?: string;
  /** Whether it chooses by speed, and leaves a failure's stall to the reader. */
  readonly isForSpeed?: boolean;
}

/** `clause`, after where it holds if that is not everywhere. */
function placed(decided: Decided, { contests }: Choice, clause: string): string {
  const where = whereText([decided.contest], contests);
  return where ? `${where}, ${clause}` : clause;
}

function givesText(decided: Decided, row: ModelledRow, choice: Choice): string {
  // The words before have just named the one that is chosen.
  const subject = choice.chosen.length === 1 && choice.chosen[0] === row.label ? "it" : row.label;
  return placed(decided, choice, `${subject} gives ${figureText(decided.measure, row)}`);
}

function lossesText(measure: Measure, losses: readonly Loss[]): string {
  if (losses.length > MAX_SPELT_OUT) {
    const others = someOf(losses.map(({ row }) => row.label));
    const [handicap, ...more] = new Set(losses.map(handicapText));
    const why = handicap && more.length === 0 ? ` (all ${handicap})` : "";
    return `${amountText(measure, losses[0]!.row)} or ${isOfTime(measure) ? "more" : "less"} on ${others}${why}`;
  }
  const texts = groupedBy(losses, (loss) => handicapText(loss) ?? "").map((alike) => {
    const amounts = listed(alike.map(({ row }) => `${amountText(measure, row)} on ${row.label}`));
    const handicap = handicapText(alike[0]);
    return handicap ? `${amounts} (${alike.length > 1 ? "both " : ""}${handicap})` : amounts;
  });
  return listed(texts);
}

const winText = ({ decided, winner, losses }: Win, choice: Choice): string =>
  `${givesText(decided, winner, choice)}, against ${lossesText(decided.measure, losses)}`;

/** Two figures that look far apart, and why they rank nothing. */
function openGapText(spread: Spread, choice: Choice): string {
  const { decided, best, worst, obstacle } = spread;
  const why = {
    assumption: `rests on ${assumedText([best, worst])}`,
    seed: "is within the noise of the simulation",
    error: "is within the model's uncertainty",
  }[obstacle ?? "error"];
  return `${givesText(decided, best, choice)} and ${worst.label} ${amountText(decided.measure, worst)}, but that gap ${why}`;
}

const rowsOf = ({ decided, chosen }: Choice): ModelledRow[] =>
  decided[0]!.picks
    .filter(({ label }) => chosen.includes(label))
    .sort((a, b) => chosen.indexOf(a.label) - chosen.indexOf(b.label));

/** What tells the chosen apart once speed does not, if it can be said briefly. */
function differenceText(choice: Choice): string | undefined {
  const rows = rowsOf(choice);
  const ends = cpuEndsOf(rows);
  if (ends) {
    const [least, most] = ends;
    const costs = `${timeText(cpuOf(least))} of CPU time on ${least.label} and ${timeText(cpuOf(most))} on ${most.label}`;
    return placed(choice.decided[0]!, choice, `an I/O costs ${costs}`);
  }
  const needs = needsClausesOf(rows);
  return needs.length > MAX_SPELT_OUT ? undefined : needs.join("; ");
}

const withinText = (lead: number): string => `within ${Math.ceil(lead * 100) || 1}% of each other`;

/** Speed leaves several, and a failure stalls only `soonest` of them briefly. */
function byStallText(soonest: readonly string[], { chosen }: Choice): string {
  const others = someOf(chosen.filter((label) => !soonest.includes(label)));
  const [stalls, them] = soonest.length > 1 ? ["stall", "them"] : ["stalls", "it"];
  return `choose ${someOf(soonest, "or")}, which ${stalls} least after a failure: speed does not clearly separate ${them} from ${others}`;
}

/** Every candidate is a pick everywhere. */
function onTie(choice: Choice, spread: Spread): Advice {
  const { decided, field } = choice;
  const difference = differenceText(choice);
  const rest = `choose by cost and by the network that you have${difference ? `: ${difference}` : ""}`;
  if (spread.lead >= WORTHWHILE_LEAD)
    return {
      choice: `the model cannot say which of ${someOf(field)} is ${field.length > 2 ? "fastest" : "faster"}`,
      figure: openGapText(spread, choice),
      rest,
    };
  const [first] = decided as [Decided];
  const why = decided.every(({ isDriveBound }) => isDriveBound)
    ? `the drive limits ${someOf(field)} alike`
    : `${someOf(field)} are ${withinText(spread.lead)}`;
  return {
    choice: `the choice hardly matters for speed, as ${why}`,
    figure: givesText(first, first.picks[0]!, choice),
    rest,
  };
}

/** How the chosen stand, as the words that follow their names. */
function standingText(choice: Choice): string {
  const { chosen, decided, undecided, contests, field } = choice;
  const everywhere = undecided.length === 0 && everywhereText(contests);
  if (chosen.length > 1) {
    const lead = leadAmongOf(choice);
    return lead < WORTHWHILE_LEAD
      ? `, which are ${phrase(withinText(lead), everywhere || "")}`
      : ": speed does not clearly separate them";
  }
  // Where some were set aside, one of those may be faster, so the chosen is not said to lead.
  if (!everywhere || decided.some(({ ranked }) => ranked.length < field.length)) return "";
  return decided.every(({ picks }) => picks.length === 1)
    ? `, which wins ${everywhere}`
    : ", the only one that never falls clearly behind";
}

/** Where others do as well as a sole choice, since that may be the only place that the reader cares for. */
function runnersUpText(others: readonly string[], choice: Choice): string | undefined {
  const decided = choice.decided.filter(({ picks }) => picks.length > 1);
  if (choice.chosen.length > 1 || decided.length === 0) return undefined;
  const [{ labels, decided: own }] = territoriesOf({ ...choice, field: others, decided }) as [
    Territory,
  ];
  const where = whereText(
    own.map(({ contest }) => contest),
    choice.contests,
  );
  return `${where}, speed does not clearly separate ${choice.chosen[0]!} from ${someOf(labels, "or")}`;
}

/** Some candidates are picks everywhere, and the others are not. */
function onChosen(choice: Choice, spread: Spread): Advice {
  const { chosen, decided, field } = choice;
  const others = field.filter((label) => !chosen.includes(label));
  const win = bestWinOf(chosen, others, decided);
  // One that the figure leaves out may lose only to another that is not chosen.
  const unexplained = others.filter((label) => !win?.losses.some(({ row }) => row.label === label));
  const nextWin = bestWinOf(field, unexplained, decided);
  const rest = nextWin
    ? winText(nextWin, choice)
    : (runnersUpText(others, choice) ?? differenceText(choice));
  return {
    choice: `choose ${someOf(chosen, "or")}${standingText(choice)}`,
    figure: win ? winText(win, choice) : givesText(decided[0]!, rowsOf(choice)[0]!, choice),
    rest: spread.lead > WIDE_LEAD ? openGapText(spread, choice) : rest,
    isForSpeed: true,
  };
}

/** No candidate is a pick everywhere. */
function onSplit(choice: Choice): Advice {
  const { contests, field } = choice;
  const territories = territoriesOf(choice);
  const named = territories.slice(0, MAX_SPELT_OUT + 1).map(({ labels, decided: own }) => {
    const held = own.map(({ contest }) => contest);
    return `${someOf(labels, "or")} ${whereText(held, contests)}`;
  });
  const more = territories.length > named.length ? "; and others elsewhere" : "";
  const [figure, rest] = territories
    .flatMap((territory) => bestWinOf(territory.labels, field, territory.decided) ?? [])
    .map((win) => winText(win, choice));
  return {
    choice: `no one choice is best throughout: take ${named.join(named.length > 2 ? "; " : ", but ")}${more}`,
    isForSpeed: true,
    figure,
    rest,
  };
}

/** The local drive's figure, if it ran the same kind of job. */
function localText({ contest: { local }, measure, picks }: Decided): string {
  if (!local || isUnsettled(local) || picks.some(isLocal)) return "";
  if (measure.name === "commit" && !local.commitLatencyUs) return "";
  return `, against ${amountText(measure, local)} on ${local.label}`;
}

/** There is one candidate, so its figures are the answer: those of the first contest and the last. */
function onSole(choice: Choice): Advice {
  const { decided, field } = choice;
  const ends = endsOf(decided);
  // Two points of one job can be compared only if they are given in the same terms.
  const { measure } = ends.find((each) => !isOfTime(each.measure)) ?? ends[0]!;
  const isOneJob = ends.every(({ contest }) => contest.job === ends[0]!.contest.job);
  const figures = ends.map((end) => {
    const each =
      isOneJob && isOfTime(end.measure) !== isOfTime(measure) ? { ...end, measure } : end;
    const [row] = each.picks as [ModelledRow];
    const limit = limitedText(row);
    return `${givesText(each, row, choice)}${limit ? ` (${limit})` : ""}${localText(each)}`;
  });
  const rows = rowsOf(choice);
  const kind = rows.some(isLocal) ? "candidate" : "fabric";
  return {
    choice: `there is no choice to make, as ${field[0]!} is the only ${kind} here`,
    figure: figures.join("; "),
    rest: needsClausesOf(rows)[0],
  };
}

/** Takes a choice in which some contest is decided. */
export function adviceOn(choice: Choice): Advice {
  const { field, chosen } = choice;
  if (field.length === 1) return onSole(choice);
  const spread = widestSpreadOf(choice);
  if (!spread) return onSplit(choice);
  const advice = (chosen.length === field.length ? onTie : onChosen)(choice, spread);
  const soonest = soonestBackOf(choice);
  if (soonest.length === chosen.length || spread.lead > WIDE_LEAD) return advice;
  const own = rowsOf(choice).find(({ label }) => soonest.includes(label))!;
  // Where speed rules some out, the figure that does so is still the one to give.
  const figure =
    chosen.length < field.length ? advice.figure : givesText(choice.decided[0]!, own, choice);
  return { choice: byStallText(soonest, choice), figure };
}
