/** What a whole comparison says to choose, as data. `recommendation.ts` puts it into words. */

import type { ModelledComparison, ModelledRow } from "@nvmeof/experiment";
import { faultOf, isUnjudged, meetsBudget } from "./budget-verdict.js";
import { causeOf } from "./causes.js";
import { type Contest, contestsByJob, isLocal, isUncalibrated } from "./contests.js";
import { type Gap, gapBetween } from "./doubt.js";
import { greatestOf } from "./lists.js";
import { leadOf, type Measure } from "./measures.js";
import { leadersOf } from "./ranking.js";
import { isStillStalled, longestStallOf } from "./stages.js";
import { type Loss, verdictOn, WORTHWHILE_LEAD } from "./verdict.js";

/** A contest that says something of what to choose. */
export interface Decided {
  readonly contest: Contest;
  readonly measure: Measure;
  readonly isDriveBound: boolean;
  /** The rows that were ranked, best first: those that do the job, if any does. */
  readonly ranked: readonly ModelledRow[];
  /** The first of them, for as long as none beats them by enough to matter. */
  readonly picks: readonly ModelledRow[];
}

export interface Undecided {
  readonly contest: Contest;
  readonly reason: "unsettled" | "unequal-loads" | "no-progress" | "unjudged" | "over-budget";
}

export interface Choice {
  /** The labels to choose among: the fabrics, or the local drives if there is nothing else. */
  readonly field: readonly string[];
  /** Each job at each point, with only the rows of the field. */
  readonly contests: readonly Contest[];
  readonly decided: readonly Decided[];
  readonly undecided: readonly Undecided[];
  /** The labels that are picks in every decided contest. There may be none. */
  readonly chosen: readonly string[];
}

/** Speed is no reason to choose a transport that fails I/Os, or does not carry the load. */
export const doesTheJob = (row: ModelledRow): boolean =>
  row.ios > 0 && !faultOf(row) && !isStillStalled(row);

function decide(contest: Contest, { budgetUs, scenario }: ModelledComparison): Decided | Undecided {
  const whole = verdictOn(contest, scenario.host.count);
  if (whole.kind === "unsettled" || whole.kind === "no-progress")
    return { contest, reason: whole.kind };
  const running = contest.rows.filter((row) => row.ios > 0 && (!budgetUs || meetsBudget(row)));
  if (running.length === 0)
    return { contest, reason: contest.rows.some(isUnjudged) ? "unjudged" : "over-budget" };

  const rows = running.some(doesTheJob) ? running.filter(doesTheJob) : running;
  const verdict = verdictOn({ ...contest, rows }, scenario.host.count);
  if (verdict.kind !== "ranked" && verdict.kind !== "drive-bound")
    return { contest, reason: verdict.kind };
  const { measure } = verdict;
  const ranked = rows.toSorted((a, b) => measure.score(b) - measure.score(a));
  if (verdict.kind === "drive-bound")
    return { contest, measure, isDriveBound: true, ranked, picks: ranked };
  const slight = verdict.behind.filter(({ isSlight }) => isSlight).map(({ row }) => row);
  const unbeaten = [...leadersOf(verdict), ...slight];
  // Doubt may leave a slow row unbeaten, but that is no reason to prefer it to a faster one that lost.
  const firstBeaten = ranked.findIndex((row) => !unbeaten.includes(row));
  const picks = firstBeaten < 0 ? ranked : ranked.slice(0, firstBeaten);
  return { contest, measure, isDriveBound: false, ranked, picks };
}

const isPickIn = ({ picks }: Decided, label: string): boolean =>
  picks.some((row) => row.label === label);

const commonPicks = (field: readonly string[], decided: readonly Decided[]): string[] =>
  field.filter((label) => decided.every((each) => isPickIn(each, label)));

export function choiceIn(comparison: ModelledComparison): Choice {
  const { results } = comparison;
  const hasFabric = !results.every(isLocal);
  const isInField = (row: ModelledRow): boolean => !hasFabric || !isLocal(row);
  const field = [...new Set(results.filter(isInField).map(({ label }) => label))];
  const contests = contestsByJob(results)
    .flat()
    .map((contest) => ({ ...contest, rows: contest.rows.filter(isInField) }));
  const outcomes = contests.map((contest) => decide(contest, comparison));
  const decided = outcomes.filter((each) => "picks" in each);
  const undecided = outcomes.filter((each) => "reason" in each);
  const chosen = decided.length > 0 ? commonPicks(field, decided) : [];
  return { field, contests, decided, undecided, chosen };
}

/** The contests in which `labels` are the ones to choose. */
export interface Territory {
  readonly labels: readonly string[];
  readonly decided: readonly Decided[];
}

/** Where no label will do throughout: that which will do most often, then the same for what is left. */
export function territoriesOf({ field, decided }: Choice): Territory[] {
  const territories: Territory[] = [];
  for (let left = decided; left.length > 0;) {
    const [widest] = field
      .map((label) => left.filter((each) => isPickIn(each, label)))
      .sort((a, b) => b.length - a.length);
    territories.push({ labels: commonPicks(field, widest!), decided: widest! });
    const taken = new Set(widest);
    left = left.filter((each) => !taken.has(each));
  }
  return territories;
}

/** One row's clear wins in one contest, over the best of the losers first. */
export interface Win {
  readonly decided: Decided;
  readonly winner: ModelledRow;
  readonly losses: readonly Loss[];
}

function winOf(decided: Decided, winner: ModelledRow, rivals: readonly string[]): Win {
  const { measure, ranked, picks } = decided;
  const losses = ranked
    .filter((row) => !picks.includes(row) && rivals.includes(row.label))
    .map((row) => ({ row, rival: winner, ...gapBetween(measure, winner, row) }))
    .filter(({ obstacle, lead }) => !obstacle && lead >= WORTHWHILE_LEAD)
    .map((placing) => ({ ...placing, cause: causeOf(measure, placing), isSlight: false }));
  return { decided, winner, losses };
}

/** The best case for one of `labels`: it beats the most of `rivals`, is calibrated, and leads by the most. */
export function bestWinOf(
  labels: readonly string[],
  rivals: readonly string[],
  decided: readonly Decided[],
): Win | undefined {
  return decided
    .flatMap((each) =>
      each.picks
        .filter(({ label }) => labels.includes(label))
        .map((row) => winOf(each, row, rivals)),
    )
    .filter(({ losses }) => losses.length > 0)
    .sort(
      (a, b) =>
        b.losses.length - a.losses.length ||
        Number(isUncalibrated(a.winner)) - Number(isUncalibrated(b.winner)) ||
        b.losses[0]!.lead - a.losses[0]!.lead,
    )[0];
}

/** How far apart the chosen are, at the most, as a share of the slowest. */
export const leadAmongOf = ({ chosen, decided }: Choice): number =>
  decided.reduce((most, { measure, picks }) => {
    const own = picks.filter(({ label }) => chosen.includes(label));
    return Math.max(most, leadOf(measure, own[0]!, own.at(-1)!));
  }, 0);

/** A stall is a reason to choose only if it is this many times another, and longer by this many seconds. */
const NOTABLE_STALL = { factor: 2, seconds: 0.1 };

/** Those of the chosen that no other of them beats by far in how long a failure stalls I/O. */
export function soonestBackOf({ chosen, decided }: Choice): string[] {
  const rows = decided.flatMap(({ picks }) => picks);
  // I/O that fails at once does not stall, and that must not win.
  if (!rows.every(doesTheJob)) return [...chosen];
  const stalls = chosen.map((label) =>
    greatestOf(rows.filter((row) => row.label === label).map(longestStallOf)),
  );
  const least = Math.min(...stalls);
  const limit = Math.max(least * NOTABLE_STALL.factor, least + NOTABLE_STALL.seconds);
  return chosen.filter((_, place) => stalls[place]! < limit);
}

/** The best row of one contest, and the worst there of those that are chosen. */
export interface Spread extends Gap {
  readonly decided: Decided;
  readonly best: ModelledRow;
  readonly worst: ModelledRow;
}

/** Where one of the chosen is furthest behind, by a gap that does not count. Undefined if none is chosen. */
export function widestSpreadOf({ chosen, decided }: Choice): Spread | undefined {
  if (chosen.length === 0) return undefined;
  const spreads = decided.map((each): Spread => {
    const best = each.picks[0]!;
    const worst = each.picks.findLast(({ label }) => chosen.includes(label))!;
    return { decided: each, best, worst, ...gapBetween(each.measure, best, worst) };
  });
  return spreads.reduce((a, b) => (b.lead > a.lead ? b : a));
}
