/** What a reader should know of a job's rows, whoever wins. */

import type { ModelledRow } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";
import { type Contest, isLocal, isUnsettled } from "./contests.js";
import { secondsText, timeText } from "./units.js";
import { commitMark, compact, labelsOf, listed, number, placesText, rangeText } from "./words.js";

function commitsText(rows: readonly ModelledRow[]): string[] {
  const means = rows.flatMap((row) =>
    row.commitLatencyUs
      ? `${commitMark(row, "mean")}${timeText(row.commitLatencyUs.mean)} on ${row.label}`
      : [],
  );
  return means.length > 0
    ? [`A commit, which is a write and its flush, takes a mean of ${listed(means)}.`]
    : [];
}

function shortfallsText(rows: readonly ModelledRow[]): string[] {
  return groupedBy(rows, ({ offeredIops }) => compact(offeredIops!)).map((alike) => {
    // Rounded down, so that a shortfall never reads as 100%.
    const shares = alike.map(
      ({ label, iops, offeredIops }) =>
        `${label} carries ${Math.floor((100 * iops) / offeredIops!)}% of it`,
    );
    return `The offered load of ${compact(alike[0].offeredIops!)} IOPS is not met: ${listed(shares)}.`;
  });
}

const stallOf = ({ stalls }: ModelledRow): number => stalls!.typicalUs / 1e6;

function stallText(row: ModelledRow): string {
  const { ios, inWarmUp } = row.stalls!;
  const opening = `On ${row.label}, some I/Os stall for ${secondsText(stallOf(row))}`;
  return inWarmUp
    ? `${opening} as the job starts: ${number(ios)} waited for a timeout after a loss. The figures are from after that.`
    : `${opening}: ${number(ios)} of ${number(row.ios)} waited for a timeout after a loss.`;
}

function sweptStallsText(rows: readonly ModelledRow[]): string[] {
  return groupedBy(rows, ({ label, stalls }) => [label, stalls!.inWarmUp]).map((own) => {
    const span = rangeText(own.map(stallOf), secondsText);
    const when = own[0].stalls!.inWarmUp ? " as the job starts" : "";
    return `On ${placesText(own)}, some I/Os stall for ${span}${when}, waiting for a timeout after a loss.`;
  });
}

function extrapolationsText(rows: readonly ModelledRow[], isSweep: boolean): string[] {
  const beyond = rows.filter(({ evidence }) => evidence === "extrapolated");
  const candidates = groupedBy(beyond, ({ label }) => label).map((own) => ({
    label: own[0].label,
    gaps: listed([...new Set(own.flatMap(({ extrapolatedIn = [] }) => extrapolatedIn))]),
  }));
  const clauses = groupedBy(candidates, ({ gaps }) => gaps).map(
    (alike) => `${labelsOf(alike)} in ${alike[0].gaps}`,
  );
  const where = isSweep ? ", at one point or more" : "";
  return clauses.length > 0
    ? [`Extrapolated beyond the model's measurements${where}: ${clauses.join("; ")}.`]
    : [];
}

/** The load that is not carried, and the I/Os that stall. Takes a job's contest at each point. */
export function alertsOn(contests: readonly Contest[]): string[] {
  const rows = contests.flatMap((contest) => contest.rows);
  const short = rows.filter(({ fallsBehind }) => fallsBehind);
  const stalled = rows.filter(({ stalls }) => stalls);
  if (contests.length === 1) return [...shortfallsText(short), ...stalled.map(stallText)];
  return [
    ...(short.length > 0 ? [`The offered load is not met on ${placesText(short)}.`] : []),
    ...sweptStallsText(stalled),
  ];
}

/** Takes a job's contest at each point. */
export function remarksOn(contests: readonly Contest[]): string[] {
  const rows = contests.flatMap((contest) => contest.rows);
  const isSweep = contests.length > 1;
  return [
    ...alertsOn(contests),
    ...(isSweep ? [] : commitsText(rows.filter((row) => !isUnsettled(row)))),
    ...extrapolationsText(rows, isSweep),
  ];
}

/** A clause for each thing that some of the rows need. */
export const needsClausesOf = (rows: readonly ModelledRow[]): string[] =>
  groupedBy(rows, ({ needs }) => needs).map((alike) => {
    const isOne = alike.every(({ label }) => label === alike[0].label);
    return `${labelsOf(alike)} ${isOne ? "needs" : "need"} ${alike[0].needs}`;
  });

/** What each fabric asks of the network. */
export const needsOf = (results: readonly ModelledRow[]): string[] =>
  needsClausesOf(results.filter((row) => !isLocal(row))).map((clause) => `${clause}.`);
