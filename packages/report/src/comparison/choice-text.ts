/** A choice in words: what to take, the figure behind that, and what decides a tie. */

import type { ModelledRow } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";
import { handicapText, limitedText } from "./cause-text.js";
import {
  bestWinOf,
  type Choice,
  type Decided,
  type Spread,
  territoriesOf,
  widestSpreadOf,
  type Win,
} from "./choice.js";
import { isLocal, isUnsettled } from "./contests.js";
import { WIDE_LEAD } from "./doubt.js";
import { isOfTime, type Measure } from "./measures.js";
import { everywhereText, whereText } from "./place-text.js";
import { needsClausesOf } from "./remarks.js";
import { timeText } from "./units.js";
import { type Loss, WORTHWHILE_LEAD } from "./verdict.js";
import { amountText, assumedText, cpuEndsOf, cpuOf, figureText } from "./verdict-text.js";
import { listed, someOf } from "./words.js";

/** More than this many losers, territories or sets of needs would bury the answer. */
const MAX_SPELT_OUT = 2;

/** Clauses, with no capital and no full stop. */
export interface Advice {
  readonly choice: string;
  readonly figure?: string;
  /** What to weigh next, which is said if there is room. */
  readonly rest?: string;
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
    return `${amountText(measure, losses[0]!.row)} or ${isOfTime(measure) ? "more" : "less"} on ${others}`;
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

/** What is left to choose by, once speed is not. */
function tieBreakText(choice: Choice): string {
  const rows = rowsOf(choice);
  const needs = needsClausesOf(rows);
  const ends = cpuEndsOf(rows);
  if (ends) {
    const [least, most] = ends.map((row) => `${timeText(cpuOf(row))} on ${row.label}`);
    const cost = placed(choice.decided[0]!, choice, `an I/O costs ${least!} and ${most!}`);
    return `choose by the network that each needs, or by CPU time: ${cost}`;
  }
  if (needs.length < 2) return "choose by cost";
  return needs.length > MAX_SPELT_OUT
    ? "choose by the network and adapters that each needs"
    : `choose by what each needs: ${needs.join("; ")}`;
}

/** Every candidate is a pick everywhere. */
function onTie(choice: Choice, spread: Spread): Advice {
  const { decided, field } = choice;
  const rest = tieBreakText(choice);
  if (spread.lead >= WORTHWHILE_LEAD)
    return {
      choice: `the model cannot say which of ${someOf(field)} is ${field.length > 2 ? "fastest" : "faster"}`,
      figure: openGapText(spread, choice),
      rest,
    };
  const [first] = decided as [Decided];
  const why = decided.every(({ isDriveBound }) => isDriveBound)
    ? `the drive limits ${someOf(field)} alike`
    : `${someOf(field)} are within ${Math.ceil(spread.lead * 100) || 1}% of each other`;
  return {
    choice: `the choice hardly matters for speed, as ${why}`,
    figure: givesText(first, first.picks[0]!, choice),
    rest,
  };
}

/** Some candidates are picks everywhere, and the others are not. */
function onChosen(choice: Choice, spread: Spread): Advice {
  const { chosen, decided, undecided, contests } = choice;
  const rows = rowsOf(choice);
  const win = bestWinOf(chosen, decided);
  const figure = win ? winText(win, choice) : givesText(decided[0]!, rows[0]!, choice);
  // Where some were set aside, one of those may be faster, so the chosen are not said to lead.
  const ledAll = decided.every(({ ranked }) => ranked.length === choice.field.length);
  const everywhere = undecided.length === 0 && ledAll && everywhereText(contests);
  const hasSoleWinner = decided.every(({ picks }) => picks.length === 1);
  const standing = hasSoleWinner ? "wins" : `${chosen.length > 1 ? "are" : "is"} among the leaders`;
  const advice = {
    choice: `choose ${someOf(chosen, "or")}${everywhere ? `, which ${standing} ${everywhere}` : ""}`,
    figure,
  };
  if (spread.lead > WIDE_LEAD) return { ...advice, rest: openGapText(spread, choice) };
  if (chosen.length === 1) return { ...advice, rest: needsClausesOf(rows)[0] };
  return { ...advice, rest: `speed does not clearly separate them, so ${tieBreakText(choice)}` };
}

/** No candidate is a pick everywhere. */
function onSplit(choice: Choice): Advice {
  const { contests } = choice;
  const territories = territoriesOf(choice);
  const named = territories.slice(0, MAX_SPELT_OUT + 1).map(({ labels, decided: own }) => {
    const held = own.map(({ contest }) => contest);
    return `${someOf(labels, "or")} ${whereText(held, contests)}`;
  });
  const more = territories.length > named.length ? "; and others elsewhere" : "";
  const [figure, rest] = territories
    .flatMap((territory) => bestWinOf(territory.labels, territory.decided) ?? [])
    .map((win) => winText(win, choice));
  return {
    choice: `no one choice is best throughout: take ${named.join("; ")}${more}`,
    figure,
    rest,
  };
}

/** The local drive's figure, if it ran the same kind of job. */
function localText({ contest: { baseline }, measure, picks }: Decided): string {
  if (!baseline || isUnsettled(baseline) || picks.some(isLocal)) return "";
  if (measure.name === "commit" && !baseline.commitLatencyUs) return "";
  return `, against ${amountText(measure, baseline)} on ${baseline.label}`;
}

/** There is one candidate, so its figures are the answer: those of the first contest and the last. */
function onSole(choice: Choice): Advice {
  const { decided, field } = choice;
  const figures = [...new Set([decided[0]!, decided.at(-1)!])].map((each) => {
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
  return (chosen.length === field.length ? onTie : onChosen)(choice, spread);
}
