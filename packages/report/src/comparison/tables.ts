/** The main table, and the columns that the others share with it. */

import type { ComparisonRow, ModelledRow } from "@nvmeof/experiment";
import { type Budget, figuresIn, isOpenEnded, isUnjudged, judgementOf } from "./budget-verdict.js";
import { type Contest, isModelled, isUnsettled, markedLabel } from "./contests.js";
import { NOTABLE_SWING } from "./doubt.js";
import { failuresOf, isStillStalled, longestStallOf } from "./stages.js";
import { rateCell, secondsCell, timeCell } from "./units.js";
import {
  commitMark,
  compactCell,
  type Figure,
  FIGURE_NAMES,
  number,
  percent,
  pointCells,
} from "./words.js";

/** A direction's p99 needs this many I/Os behind it to mean much. */
const ENOUGH_FOR_P99 = 1000;

/** When a narrow terminal gives a column room: the first before the second, and so on. */
const Priority = { first: 1, second: 2, third: 3, last: 4 } as const;
type Priority = (typeof Priority)[keyof typeof Priority];

export interface Heading {
  readonly heading: string;
  readonly isText?: boolean;
  /** Absent if the column is never left out. */
  readonly priority?: Priority;
}

/** Plain text, which each format escapes in its own way. */
export interface Table {
  readonly caption?: string;
  readonly columns: readonly Heading[];
  /** The rows, in blocks that belong together. */
  readonly blocks: readonly (readonly (readonly string[])[])[];
  /** How many cells at the start of a row are the same throughout its block. */
  readonly sharedCells: number;
}

export interface Column<Row> extends Heading {
  /** `local` is the same job on the local drive, if that is another row. */
  cell(row: Row, local: Row | undefined): string;
  /** Its cell for the reads, the writes or the trims of a mix, if it has one. */
  part?(part: ComparisonRow["read"], row: Row): string;
}

interface Manner<Row> {
  readonly labelOf?: (row: Row) => string;
  /** Whether the parts of a mix get a line each, under the line for all. */
  readonly partsMixes?: boolean;
}

/** The reads, the writes and the trims of a row that has several of these. Otherwise nothing. */
export function mixOf({
  read,
  write,
  trim,
}: ComparisonRow): [name: string, part: ComparisonRow["read"]][] {
  const parts = Object.entries({ reads: read, writes: write, ...(trim && { trims: trim }) }).filter(
    ([, { iops }]) => iops > 0,
  );
  return parts.length > 1 ? parts : [];
}

/** A column that has nothing to say of any row is left out. */
export function tableOf<Row extends ComparisonRow>(
  contests: readonly Contest<Row>[],
  wanted: readonly Column<Row>[],
  { labelOf = markedLabel, partsMixes }: Manner<Row> = {},
): Table {
  const cellOf = (column: Column<Row>, row: Row, { local }: Contest<Row>): string =>
    column.cell(row, local === row ? undefined : local);
  const columns = wanted.filter((column) =>
    contests.some((contest) => contest.rows.some((row) => cellOf(column, row, contest))),
  );
  const linesOf = (row: Row, contest: Contest<Row>): string[][] => {
    const whole = [labelOf(row), ...columns.map((column) => cellOf(column, row, contest))];
    const parts = partsMixes ? mixOf(row) : [];
    const lines = parts.map(([name, part], place) => [
      `${place < parts.length - 1 ? "├" : "└"} ${name}`,
      ...columns.map((column) => column.part?.(part, row) ?? ""),
    ]);
    return [whole, ...lines];
  };
  const shared = ["job", ...pointCells(contests[0]?.point ?? {}).headings];
  return {
    columns: [
      ...[...shared, "transport"].map((heading) => ({ heading, isText: true })),
      ...columns,
    ],
    blocks: contests.map((contest) => {
      const start = [contest.job, ...pointCells(contest.point).cells];
      return contest.rows.flatMap((row) => linesOf(row, contest).map((own) => [...start, ...own]));
    }),
    sharedCells: shared.length,
  };
}

/** A row in which no I/O completed has no such figure, and 0 would look like a good one. */
export const figure = <Row extends ComparisonRow>(
  heading: string,
  cell: Column<Row>["cell"],
  priority?: Priority,
): Column<Row> => ({
  heading,
  priority,
  cell: (row, local) => (row.ios > 0 ? cell(row, local) : ""),
});

export function latency(name: Figure, priority?: Priority): Column<ComparisonRow> {
  const cell = (row: ComparisonRow): string =>
    (isModelled(row) && row.tooFewSamples.includes(name) ? "~" : "") +
    timeCell(row.latencyUs[name]);
  return figure(FIGURE_NAMES[name], cell, priority);
}

export const count = <Row>(heading: string, of: (row: Row) => number): Column<Row> => ({
  heading,
  cell: (row) => (of(row) > 0 ? number(of(row)) : ""),
});

export const commit = (name: Figure): Column<ModelledRow> => ({
  heading: `commit ${FIGURE_NAMES[name]}`,
  cell: (row) =>
    row.commitLatencyUs ? commitMark(row, name) + timeCell(row.commitLatencyUs[name]) : "",
});

export const mostIops = (budget: Budget): Column<ModelledRow> => ({
  heading: "most IOPS in budget",
  priority: Priority.first,
  cell(row) {
    if (isUnjudged(row)) return "";
    return `${isOpenEnded(row, budget) ? "at least " : ""}${compactCell(row.budget?.maxIops ?? 0)}`;
  },
});

function intervalText(
  value: number,
  range: readonly number[] | undefined,
  text: (end: number) => string,
): string {
  const isWide = range?.some((end) => Math.abs(end - value) > NOTABLE_SWING * value);
  return range && isWide ? range.map(text).join(" to ") : "";
}

/** Whether too few I/Os stand behind the p99 of one part of a mix. */
export const isThinPart = (part: ComparisonRow["read"], row: ComparisonRow): boolean =>
  isModelled(row) && part.iops > 0 && (row.ios * part.iops) / row.iops < ENOUGH_FOR_P99;

const SPEEDS: Column<ComparisonRow>[] = [
  {
    heading: "IOPS",
    cell: (row) => `${isModelled(row) && isUnsettled(row) ? "*" : ""}${compactCell(row.iops)}`,
    part: ({ iops }) => compactCell(iops),
  },
  {
    ...figure("throughput", ({ bytesPerSecond }) => rateCell(bytesPerSecond), Priority.first),
    part: ({ bytesPerSecond }) => rateCell(bytesPerSecond),
  },
  { ...latency("mean"), part: ({ latencyUs }) => timeCell(latencyUs.mean) },
  {
    ...latency("p99"),
    part: (part, row) => (isThinPart(part, row) ? "~" : "") + timeCell(part.latencyUs.p99),
  },
];

function addedText(row: ComparisonRow, local: ComparisonRow | undefined): string {
  if (!local) return "";
  const us = row.latencyUs.mean - local.latencyUs.mean;
  const text = timeCell(Math.abs(us));
  return /[1-9]/.test(text) ? `${us < 0 ? "-" : "+"}${text}` : text;
}

const BESIDE: Column<ComparisonRow>[] = [
  figure("of pcie", (row, local) => (local ? percent(row.iops / local.iops) : ""), Priority.second),
  figure("added", addedText, Priority.third),
  { ...count("depth found", ({ latencyDepth = 0 }) => latencyDepth), priority: Priority.first },
  count("errors", ({ errors }) => errors),
];

export const measuredTable = (contests: readonly Contest<ComparisonRow>[]): Table =>
  tableOf(contests, [...SPEEDS, ...BESIDE], { partsMixes: true });

function budgetColumns(budget: Budget): Column<ModelledRow>[] {
  const standingOf = (row: ModelledRow): string => {
    if (isUnjudged(row)) return "unknown";
    const { isMet, obstacle } = judgementOf(row, budget);
    return `${isMet ? "meets" : "misses"}${obstacle ? "?" : ""}`;
  };
  const figures = figuresIn(budget).filter((name) => name !== "mean");
  return [
    ...figures.filter((name) => name !== "p99").map((name) => latency(name, Priority.first)),
    ...figures.map((name) => ({ ...commit(name), priority: Priority.first })),
    { heading: "budget", isText: true, cell: standingOf },
    mostIops(budget),
  ];
}

function stallText(row: ModelledRow): string {
  if (failuresOf(row).length === 0) return "";
  return `${isStillStalled(row) ? ">" : ""}${secondsCell(longestStallOf(row))}`;
}

/** The evidence has a column, so a label needs no mark unless that column may be left out. */
export const modelledTable = (
  contests: readonly Contest[],
  budget: Budget | undefined,
  labelOf = ({ label }: ModelledRow): string => label,
): Table =>
  tableOf<ModelledRow>(
    contests,
    [
      ...SPEEDS,
      commit("mean"),
      ...(budget ? budgetColumns(budget) : []),
      { heading: "stall", cell: stallText },
      {
        heading: "offered IOPS",
        priority: Priority.second,
        cell: ({ fallsBehind, offeredIops }) => (fallsBehind ? compactCell(offeredIops!) : ""),
      },
      {
        heading: "all done in",
        priority: Priority.first,
        cell: ({ completionSeconds: seconds }) => (seconds ? secondsCell(seconds) : ""),
      },
      ...BESIDE,
      figure(
        "CPU/IO",
        ({ cpuUsPerIo: { host, target } }) => timeCell(host + target),
        Priority.second,
      ),
      {
        heading: "bottleneck",
        isText: true,
        priority: Priority.first,
        cell: ({ bottleneck, collapse }) => (collapse === undefined ? bottleneck : "no progress"),
      },
      figure(
        "IOPS, other seeds",
        ({ iops, interval }) => intervalText(iops, interval?.iops, compactCell),
        Priority.third,
      ),
      // With a fixed depth, the two intervals say the same.
      figure(
        "mean, other seeds",
        ({ iops, latencyUs: { mean }, interval }) =>
          intervalText(iops, interval?.iops, compactCell)
            ? ""
            : intervalText(mean, interval?.meanUs, timeCell),
        Priority.third,
      ),
      {
        heading: "evidence",
        isText: true,
        priority: Priority.last,
        cell: ({ evidence, poorFit }) => (poorFit ? `${evidence}, poor fit` : evidence),
      },
      {
        heading: "extrapolated in",
        isText: true,
        priority: Priority.last,
        cell: ({ extrapolatedIn = [] }) => extrapolatedIn.join(", "),
      },
    ],
    { labelOf, partsMixes: true },
  );
