/** Verdicts in words: who wins, why, at what cost, and what cannot be told. */

import type { ModelledRow } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";
import { causeText, limitText } from "./cause-text.js";
import { type Contest, contendersIn, isLocal, isUncalibrated, isUnsettled } from "./contests.js";
import { hasLighterLoad, isOfTime, leadOf, type Measure } from "./measures.js";
import { leadersOf, type Placing, type Ranking } from "./ranking.js";
import { rateText, secondsText, timeText } from "./units.js";
import { type Ranked, type Verdict, WORTHWHILE_LEAD } from "./verdict.js";
import {
  capitalised,
  compact,
  labelsOf,
  listed,
  percent,
  phrase,
  placeText,
  pointsText,
} from "./words.js";

/** Figures that differ by less than this share are called level. */
const LEVEL = 0.01;
/** CPU costs that differ by less than this factor are not worth a sentence. */
const NOTABLE_CPU = 1.25;

const AMOUNTS: Readonly<Record<Measure["name"], (score: number) => string>> = {
  iops: (score) => `${compact(score)} IOPS`,
  "max-iops": (score) => `${compact(score)} IOPS`,
  bandwidth: rateText,
  latency: (score) => timeText(1 / score),
  commit: (score) => timeText(1 / score),
};
const TIME_NAMES: Partial<Record<Measure["name"], string>> = {
  latency: "a mean latency of",
  commit: "a mean commit of",
};

/** A row's figure, where the sentence has said already what it is of. */
export const amountText = (measure: Measure, row: ModelledRow): string =>
  AMOUNTS[measure.name](measure.score(row));

export const figureText = (measure: Measure, row: ModelledRow): string =>
  phrase(TIME_NAMES[measure.name] ?? "", amountText(measure, row));

const named = (row: ModelledRow): string =>
  isUncalibrated(row) ? `${row.label} (uncalibrated)` : row.label;

export const assumedText = (rows: readonly ModelledRow[]): string =>
  `costs that are assumed for ${labelsOf(rows.filter(isUncalibrated))}, not measured`;

/** Why the best row has not beaten those that are close to it. */
export function obstaclesText({ best, close }: Ranking): string {
  const clauseOn = (alike: readonly Placing[]): string => {
    const rows = alike.map(({ row }) => row);
    const gap = `the gap from ${best.label} to ${labelsOf(rows)}`;
    const { obstacle, lead, doubt } = alike.at(-1)!;
    if (obstacle === "seed") return `${gap} is within what another seed could change`;
    if (obstacle === "assumption") return `${gap} rests on ${assumedText([best, ...rows])}`;
    const size = `${alike.length > 1 ? "up to " : ""}${percent(lead)}`;
    return `${gap}, ${size}, is within the model's uncertainty of ${percent(doubt)} here`;
  };
  return groupedBy(close, ({ obstacle }) => obstacle)
    .map(clauseOn)
    .join("; ");
}

/** `rows` are the leaders. A gap that an assumption or noise leaves open may be wide, and is not called close. */
export function tieText({ measure, close, behind }: Ranking, rows: readonly ModelledRow[]): string {
  const who = labelsOf(rows);
  // An uncalibrated row may be unbeaten, and yet have a worse figure than one that is beaten.
  const areAhead = behind.length > 0 && leadOf(measure, close.at(-1)!.row, behind[0]!.row) >= 0;
  if (close.some(({ obstacle }) => obstacle === "assumption"))
    return areAhead ? `${who} lead, with no winner among them` : `${who} cannot be ranked`;
  const tie = close.some(({ isNoisy }) => isNoisy) ? "too noisy to rank" : "too close to call";
  return `${who}${areAhead ? " lead, and" : ""} are ${tie}`;
}

/** A fabric that completes no I/O has lost, though it is not ranked. */
const hasRivals = ({ contest, behind }: Verdict & Ranked): boolean =>
  behind.length > 0 || contest.rows.some(({ ios }) => ios === 0);

function leadText(verdict: Verdict & Ranked): string[] {
  const { measure, best, close } = verdict;
  const limit = limitText(best);
  if (close.length === 0) {
    const verb = hasRivals(verdict) ? "wins, with" : "gives";
    const figure = figureText(measure, best);
    return [`${named(best)} ${verb} ${figure}${limit ? `, at which ${limit}` : ""}.`];
  }
  const leaders = leadersOf(verdict);
  const worst = leaders.at(-1)!;
  const first = `${figureText(measure, best)} on ${named(best)}`;
  const last = `${amountText(measure, worst)} on ${named(worst)}`;
  const span = leaders.length > 2 ? `from ${first} to ${last}` : `${first}, and ${last}`;
  const isLevel = amountText(measure, best) === amountText(measure, worst);
  const figures = isLevel ? `each gives ${figureText(measure, best)}` : span;
  const isShared = limit && leaders.every((row) => limitText(row) === limit);
  const why = capitalised(obstaclesText(verdict));
  return [
    `${tieText(verdict, leaders)}: ${figures}. ${why}.`,
    ...(isShared ? [`On each, ${limit}.`] : []),
  ];
}

function lossesText(ranked: Ranked): string[] {
  const { measure, best, behind } = ranked;
  const reasons = new Map(behind.map((loss) => [loss, causeText(loss, ranked)]));
  const sentences = groupedBy(behind, (loss) => reasons.get(loss) ?? "").map((alike, index) => {
    const figures = (link: string): string =>
      listed(alike.map(({ row }) => `${named(row)} ${link} ${figureText(measure, row)}`));
    const who =
      index > 0 ? figures("gives") : `Behind ${alike.length > 1 ? "are" : "is"} ${figures("at")}`;
    const reason = reasons.get(alike[0]);
    return reason ? `${who}: ${reason}.` : `${who}.`;
  });
  const slight = behind.filter(({ isSlight }) => isSlight).map(({ row }) => row);
  if (slight.length === 0) return sentences;
  const lead = `${slight.length > 1 ? "up to " : ""}${percent(leadOf(measure, best, slight.at(-1)!))}`;
  return [...sentences, `The lead over ${labelsOf(slight)}, ${lead}, is too small to matter.`];
}

function completionsText(contest: Contest): string[] {
  const ends = contendersIn(contest).flatMap(({ label, completionSeconds: seconds }) =>
    seconds ? `${secondsText(seconds)} on ${label}` : [],
  );
  return ends.length > 0 ? [`The job is done in ${listed(ends)}.`] : [];
}

function againstLocalText({ local }: Contest, best: ModelledRow): string[] {
  if (!local || isUnsettled(local) || isLocal(best)) return [];
  const added = best.latencyUs.mean - local.latencyUs.mean;
  const ratio = best.iops / local.iops;
  const effects = [
    Math.abs(added) > LEVEL * local.latencyUs.mean &&
      `${added < 0 ? "saves" : "adds"} ${timeText(Math.abs(added))}`,
    Math.abs(ratio - 1) > LEVEL && `gives ${percent(ratio)} of the IOPS`,
  ].filter((effect) => effect !== false);
  return effects.length > 0
    ? [`Against ${local.label}, ${named(best)} ${listed(effects)}.`]
    : [`${named(best)} is level with ${local.label}.`];
}

export const cpuOf = ({ cpuUsPerIo }: ModelledRow): number => cpuUsPerIo.host + cpuUsPerIo.target;

/** The cheapest and the dearest in CPU, if they differ notably. Uncalibrated rows only borrow their costs. */
export function cpuEndsOf(rows: readonly ModelledRow[]): [ModelledRow, ModelledRow] | undefined {
  const byCpu = rows.filter((row) => !isUncalibrated(row)).sort((a, b) => cpuOf(a) - cpuOf(b));
  const [least, most] = [byCpu[0], byCpu.at(-1)];
  return least && most && cpuOf(most) > NOTABLE_CPU * cpuOf(least) ? [least, most] : undefined;
}

function cpuText(contest: Contest): string[] {
  const ends = cpuEndsOf(contendersIn(contest));
  const costs = ends?.map((row) => `${timeText(cpuOf(row))} on ${row.label}`);
  return costs ? [`The CPU for an I/O is ${costs.join(", against ")}.`] : [];
}

const unsettledText = (rows: readonly ModelledRow[]): string =>
  `${labelsOf(rows)} did not settle within the simulation's budget, so nothing is ranked`;

const UNEQUAL = "the loads differ, so nothing is ranked";

/** For a ranking by time that stands, since its best row has the heaviest load. */
function lighterLoadsText({ contest, measure, best }: Verdict & Ranked): string[] {
  const lighter = contendersIn(contest).filter((row) => hasLighterLoad(row, best));
  if (!isOfTime(measure) || lighter.length === 0) return [];
  const loads = [best, ...lighter].map(({ iops, label }) => `${compact(iops)} IOPS on ${label}`);
  return [`The loads differ: ${listed(loads)}.`];
}

function contestText(verdict: Verdict): string[] {
  const { contest } = verdict;
  switch (verdict.kind) {
    case "no-progress":
      return [];
    case "unsettled":
      return [
        `${unsettledText(verdict.rows)}. --ios asks for a longer run.`,
        ...verdict.rows.flatMap((row) =>
          limitText(row) ? `So far on ${row.label}, ${limitText(row)!}.` : [],
        ),
      ];
    case "unequal-loads": {
      const figures = verdict.rows.map(
        (row) =>
          `${named(row)} gives ${figureText(verdict.measure, row)} at ${compact(row.iops)} IOPS`,
      );
      return [`${capitalised(UNEQUAL)}: ${listed(figures)}.`];
    }
    case "drive-bound": {
      const { measure, best, rows } = verdict;
      const isAll = rows.length === contest.rows.length;
      return [
        `The drive limits every ${isAll ? "row" : "fabric"}, at about ${figureText(measure, best)}, so the transport hardly matters here. More or faster drives (ssd.count, ssd.profile) would tell the fabrics apart.`,
        ...completionsText(contest),
        ...(isAll ? [] : againstLocalText(contest, best)),
        ...cpuText(contest),
      ];
    }
    case "ranked":
      return [
        ...leadText(verdict),
        ...lossesText(verdict),
        ...lighterLoadsText(verdict),
        ...completionsText(contest),
        ...againstLocalText(contest, verdict.best),
        ...cpuText(contest),
      ];
  }
}

/** With no figure in it, so that the points of a sweep that end alike can share it. */
function outcomeText(verdict: Verdict): string {
  switch (verdict.kind) {
    case "no-progress":
      return "no fabric makes progress";
    case "unsettled":
      return unsettledText(verdict.rows);
    case "unequal-loads":
      return UNEQUAL;
    case "drive-bound":
      return "the drive limits every fabric, so the transport hardly matters";
    case "ranked": {
      const { contest, best, close, behind } = verdict;
      if (close.length === 0) {
        if (!hasRivals(verdict)) return `only ${named(best)} takes part`;
        return `${named(best)} wins${behind[0]?.isSlight ? ", by too little to matter" : ""}`;
      }
      const leaders = leadersOf(verdict);
      const inOrder = contest.rows.filter((row) => leaders.includes(row));
      const assumed = close
        .filter(({ obstacle }) => obstacle === "assumption")
        .flatMap(({ row, rival }) => [row, rival]);
      const resting = inOrder.filter((row) => assumed.includes(row));
      const why = resting.length > 0 ? `, as a gap rests on ${assumedText(resting)}` : "";
      return tieText(verdict, inOrder) + why;
    }
  }
}

function changeText(ratio: number): string {
  if (Math.abs(ratio - 1) < WORTHWHILE_LEAD) return "hardly change";
  if (ratio < 1) return `fall to ${percent(ratio)}`;
  return ratio < 2
    ? `rise by ${percent(ratio - 1)}`
    : `rise ${compact(Number(ratio.toPrecision(2)))}-fold`;
}

/** What the sweep does to each candidate, from its first point to its last. */
function trendText(first: Contest, last: Contest): string[] {
  const changes = last.rows.flatMap((row) => {
    const before = first.rows.find(({ label }) => label === row.label);
    if (!before?.iops || [before, row].some(isUnsettled)) return [];
    return { label: row.label, change: changeText(row.iops / before.iops) };
  });
  const clauses = groupedBy(changes, ({ change }) => change).map(
    (alike) => `${alike[0].change} on ${labelsOf(alike)}`,
  );
  const span = `From ${placeText(first.point)} to ${placeText(last.point)}`;
  return clauses.length > 0 ? [`${span}, the IOPS ${clauses.join("; ")}.`] : [];
}

function widestGapText(verdicts: readonly Verdict[]): string[] {
  const spreadOf = ({ behind }: Ranked): number => Math.max(0, ...behind.map(({ lead }) => lead));
  const [widest] = verdicts
    .filter((verdict) => verdict.kind === "ranked")
    .sort((a, b) => spreadOf(b) - spreadOf(a));
  if (!widest || widest.behind.length === 0) return [];
  const { rival } = widest.behind.find(({ lead }) => lead === spreadOf(widest))!;
  return [
    `The widest clear gap is ${pointsText([widest.contest])}, where ${named(rival)} has ${figureText(widest.measure, rival)}.`,
    ...lossesText(widest),
  ];
}

function sweepText(verdicts: readonly Verdict[]): string[] {
  const trend = trendText(verdicts[0]!.contest, verdicts.at(-1)!.contest);
  const hasContest = verdicts.some(({ contest }) => contendersIn(contest).length > 1);
  const told = hasContest ? verdicts : verdicts.filter(({ kind }) => kind === "unsettled");
  const outcomes = groupedBy(told, outcomeText).map((alike) => {
    const contests = alike.map(({ contest }) => contest);
    const where = alike.length === verdicts.length ? "at every point" : pointsText(contests);
    return `${capitalised(where)}: ${outcomeText(alike[0])}.`;
  });
  return [...outcomes, ...trend, ...widestGapText(verdicts)];
}

/** The sentences for one job, which has a verdict for each point of a sweep. */
export const verdictsText = (verdicts: readonly Verdict[]): string[] =>
  verdicts.length === 1 ? contestText(verdicts[0]!) : sweepText(verdicts);
