/** How far a recommendation can be trusted, and why. */

import type { ModelledComparison, ModelledRow } from "@nvmeof/experiment";
import { budgetVerdictOn } from "./budget-verdict.js";
import { type Choice, widestSpreadOf } from "./choice.js";
import { endedEarly, isUncalibrated, isUnsettled } from "./contests.js";
import { NOTABLE_SWING, WIDE_LEAD } from "./doubt.js";
import { greatestOf } from "./lists.js";
import { listed, percent, rangeText, someLabelsOf } from "./words.js";

export interface Confidence {
  readonly level: "high" | "medium" | "low";
  /** One sentence. */
  readonly text: string;
}

export const confidenceText = ({ level, text }: Confidence): string =>
  `Confidence: ${level}. ${text}`;

/** A reason to trust it less, and the most confidence that it leaves. */
type Caution = readonly [level: Confidence["level"], clause: string];

/** What the fitted measurements may not cover. */
const GAP_PHRASES = new Map([
  ["writes", "for writes"],
  ["size", "at this block size"],
  ["depth", "at this depth"],
  ["link-rate", "at this link rate"],
  ["distance", "at this distance"],
  ["loss", "with this much loss"],
  ["congestion", "under congestion"],
  ["hosts", "with this many hosts"],
  ["failover", "through a failure"],
]);

/** A model is fitted to a transport, whatever the candidates that use it are called. */
const transportsOf = (rows: readonly ModelledRow[], link?: "or"): string =>
  listed([...new Set(rows.map(({ transport }) => transport))], link);

/** Such as "of roce at this block size". Several gaps are left for the table to name. */
function gapsText(fitted: readonly ModelledRow[]): string | false {
  const beyond = fitted.filter(({ evidence }) => evidence === "extrapolated");
  const [gap = "", ...others] = new Set(
    beyond.flatMap(({ extrapolatedIn = [] }) => extrapolatedIn),
  );
  const where = (others.length === 0 && GAP_PHRASES.get(gap)) || "in conditions like these";
  const isOfAll = fitted.every((row) =>
    beyond.some(({ transport }) => transport === row.transport),
  );
  return beyond.length > 0 && (isOfAll ? where : `of ${transportsOf(beyond, "or")} ${where}`);
}

function evidenceText(rows: readonly ModelledRow[]): string {
  const assumed = rows.filter(isUncalibrated);
  const fitted = rows.filter((row) => !isUncalibrated(row));
  if (fitted.length === 0)
    return `The model is fitted to no measurement of ${transportsOf(assumed, "or")}`;
  const error = rangeText(
    fitted.map(({ typicalError }) => typicalError),
    percent,
  );
  const limits = [
    assumed.length > 0 && `of ${transportsOf(assumed, "or")}`,
    gapsText(fitted),
  ].filter(Boolean);
  const but = limits.length > 0 ? `, but not ${limits.join(", nor ")}` : "";
  return `The model is fitted to measurements of ${transportsOf(fitted)} (typical error ${error})${but}`;
}

/** How far another seed could move a row's figures, as a share of them. */
const swingOf = ({ interval, iops, latencyUs }: ModelledRow): number =>
  greatestOf([
    ...(interval?.iops.map((end) => Math.abs(end / iops - 1)) ?? []),
    ...(interval?.meanUs.map((end) => Math.abs(end / latencyUs.mean - 1)) ?? []),
  ]);

function cautionsOf(
  choice: Choice,
  rows: readonly ModelledRow[],
  { budgetUs, baseline }: ModelledComparison,
): Caution[] {
  const poor = rows.filter(({ poorFit }) => poorFit);
  const missedBy = greatestOf(poor.map(({ baselineError = 0 }) => baselineError));
  const nearBudget = budgetUs
    ? choice.contests
        .flatMap((contest) => budgetVerdictOn(contest, budgetUs).judgements)
        .flatMap(({ row, obstacle }) => (obstacle ? [row] : []))
    : [];
  // Unless something is chosen all the same, the doubt is over the answer itself.
  const isDecisive =
    choice.chosen.length === 0 || nearBudget.some(({ label }) => choice.chosen.includes(label));
  const spread = widestSpreadOf(choice);
  const swing = greatestOf(rows.map(swingOf));
  const isLoose = choice.decided.some(({ picks }) => picks.some((row) => swingOf(row) > WIDE_LEAD));
  const cautions: (Caution | false)[] = [
    poor.length > 0 && ["low", `it misses your baseline by up to ${percent(missedBy)}`],
    rows.some(isUnsettled) && ["low", "figures that did not settle may be far out"],
    choice.undecided.some(({ reason }) => reason === "unequal-loads" || reason === "unjudged") && [
      "low",
      "not every job can be judged",
    ],
    !!spread &&
      spread.lead > WIDE_LEAD && [
        "low",
        `it cannot rank ${spread.best.label} against ${spread.worst.label}, though their figures are far apart`,
      ],
    nearBudget.length > 0 && [
      isDecisive && choice.contests.length === 1 ? "low" : "medium",
      `${someLabelsOf(nearBudget)} could be on either side of the budget`,
    ],
    swing > NOTABLE_SWING && [
      isLoose ? "low" : "medium",
      `another seed could move a figure by ${percent(swing)}`,
    ],
    !!(baseline?.outside.length || baseline?.notes?.length) && [
      "medium",
      "your baseline leaves some questions open",
    ],
    // An earlier release said "calibrated" however far a result was from any measurement.
    rows.some(({ transportShare }) => transportShare === undefined) && [
      "medium",
      "these results are from an earlier version, which did not check how far that reaches",
    ],
    rows.some(endedEarly) && ["medium", "some runs ended before they were steady"],
  ];
  return cautions.filter((caution) => caution !== false);
}

export function confidenceIn(choice: Choice, comparison: ModelledComparison): Confidence {
  const rows = choice.contests.flatMap((contest) => contest.rows).filter(({ ios }) => ios > 0);
  if (rows.length === 0) return { level: "low", text: "No fabric has a figure to judge." };
  if (rows.every(isUncalibrated)) return { level: "low", text: `${evidenceText(rows)}.` };
  const cautions = cautionsOf(choice, rows, comparison);
  const caution = cautions.find(([level]) => level === "low") ?? cautions[0];
  if (caution) return { level: caution[0], text: `${evidenceText(rows)}; ${caution[1]}.` };
  const isCovered = rows.every(({ evidence }) => evidence === "calibrated");
  return { level: isCovered ? "high" : "medium", text: `${evidenceText(rows)}.` };
}
