/** What a comparison says of its scenario's events. */

import type { ModelledRow, Stage } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";
import { type Contest, markedLabel } from "./contests.js";
import type { Table } from "./tables.js";
import { rateCell, secondsCell, secondsText, timeCell } from "./units.js";
import { compactCell, listed, number, percent, phrase, pointCells, pointsText } from "./words.js";

/** A stage that keeps this share of the start's IOPS has kept them all, as far as two estimates can tell. */
const KEPT = 0.96;

const shareOfStart = (stage: Stage, { stages }: ModelledRow): number =>
  stage.iops / stages![0]!.iops;

function cellsOf(stage: Stage, row: ModelledRow): string[] {
  const {
    event,
    stallSeconds,
    recoverySeconds,
    errors,
    iops,
    bottleneck = "",
    bottleneckAt,
  } = stage;
  const share = shareOfStart(stage, row);
  return [
    event,
    secondsCell(stallSeconds),
    stage.readStallSeconds > 0 ? secondsCell(stage.readStallSeconds) : "",
    event === "start" ? "" : recoverySeconds === null ? "none" : secondsCell(recoverySeconds),
    number(errors),
    `${stage.steady || iops === 0 ? "" : "*"}${compactCell(iops)}`,
    Number.isFinite(share) ? percent(share) : "",
    rateCell(stage.bytesPerSecond),
    iops > 0 ? timeCell(stage.latencyUs.p99) : "",
    bottleneckAt === undefined ? bottleneck : `${bottleneck} at ${bottleneckAt}`,
  ];
}

/** Undefined if there were no events. */
export function stagesTable(contests: readonly Contest[]): Table | undefined {
  const rows = contests.flatMap((contest) => contest.rows).filter(({ stages }) => stages);
  if (rows.length === 0) return undefined;
  const shared = ["job", ...pointCells(rows[0]!.point).headings, "transport"];
  const figures = [
    "stall",
    "of reads",
    "recovery",
    "errors",
    "IOPS",
    "of start",
    "throughput",
    "p99",
  ];
  return {
    caption: "Each event: the longest wait of any I/O, and the state that the run comes to",
    columns: [
      ...[...shared, "event"].map((heading) => ({ heading, isText: true })),
      ...figures.map((heading) => ({ heading })),
      { heading: "bottleneck", isText: true },
    ],
    blocks: rows.map((row) => {
      const start = [row.job, ...pointCells(row.point).cells, markedLabel(row)];
      return row.stages!.map((stage) => [...start, ...cellsOf(stage, row)]);
    }),
    sharedCells: shared.length,
  };
}

function outcomeOf(stage: Stage, row: ModelledRow): string {
  if (stage.errors > 0) return "I/Os fail";
  if (stage.recoverySeconds === null) {
    return stage === row.stages!.at(-1)
      ? "it does not recover"
      : "it has not recovered by the next event";
  }
  if (stage.iops === 0) return "no I/O completes";
  const share = shareOfStart(stage, row);
  if (!Number.isFinite(share)) return "I/Os complete";
  const change = share < KEPT ? `fall to ${percent(share)}` : `rise to ${percent(share)}`;
  const isSteady = stage.steady && row.stages![0]!.steady;
  return `the IOPS ${share >= KEPT && share <= 1 / KEPT ? "hold" : change}${isSteady ? "" : " (not steady)"}`;
}

/** An I/O that is still waiting when its stage ends is counted, in full, in the stage where it ends. */
function wholeStallOf(stages: readonly Stage[], place: number): number {
  const { stallSeconds, recoverySeconds } = stages[place]!;
  const goesOn = recoverySeconds === null && place + 1 < stages.length;
  return Math.max(stallSeconds, goesOn ? wholeStallOf(stages, place + 1) : 0);
}

/** Whether I/O had neither resumed nor failed when the run ended. */
export const isStillStalled = ({ stages = [], errors }: ModelledRow): boolean =>
  errors === 0 && stages.length > 1 && stages.at(-1)!.recoverySeconds === null;

/** One failure, as one row met it. */
export interface Failure {
  readonly row: ModelledRow;
  readonly stage: Stage;
  /** The stage's place among the row's. */
  readonly place: number;
  readonly part: string;
  readonly stallSeconds: number;
}

export const failuresOf = (row: ModelledRow): Failure[] =>
  (row.stages ?? []).flatMap((stage, place, stages) => {
    const [, part] = /^fail (.*)/s.exec(stage.event) ?? [];
    return part ? { row, stage, place, part, stallSeconds: wholeStallOf(stages, place) } : [];
  });

/** A row's longest stall over all its failures, in seconds. 0 if nothing fails. */
export const longestStallOf = (row: ModelledRow): number =>
  Math.max(0, ...failuresOf(row).map(({ stallSeconds }) => stallSeconds));

/** The main table's figures are from before any failure, so a lasting drop must be said besides. */
export function dropsOn(contests: readonly Contest[]): string[] {
  const drops = contests
    .flatMap(({ rows }) => rows.flatMap(failuresOf))
    .map((failure) => ({ ...failure, share: shareOfStart(failure.stage, failure.row) }))
    .filter(({ stage, share }) => stage.recoverySeconds !== null && share > 0 && share < KEPT)
    .sort((a, b) => a.share - b.share);
  return groupedBy(drops, ({ part }) => part).map((alike) => {
    const shares = groupedBy(alike, ({ row }) => row.label).map(([{ row, share }]) =>
      phrase(percent(share), "on", row.label, pointsText([row])),
    );
    return `After ${alike[0].part} fails, the IOPS fall to ${listed(shares)}.`;
  });
}

/** A sentence for each failure, of one job. A sweep has them for its last point. */
export function failureVerdictOn(contests: readonly Contest[]): string[] {
  const { rows } = contests.at(-1)!;
  return groupedBy(rows.flatMap(failuresOf), ({ part, place }) => [place, part]).map((alike) => {
    const stalls = alike.map(({ row, stage, stallSeconds }) => {
      const until = stallSeconds > stage.stallSeconds ? " (past the next event)" : "";
      return `${secondsText(stallSeconds)} on ${row.label}${until}`;
    });
    const outcomes = groupedBy(alike, ({ row, stage }) => outcomeOf(stage, row)).map(
      (some) =>
        `${outcomeOf(some[0].stage, some[0].row)} on ${listed(some.map(({ row }) => row.label))}`,
    );
    return `When ${phrase(alike[0].part, "fails", pointsText(rows))}, I/O waits for up to ${listed(stalls)}. Then ${outcomes.join("; ")}.`;
  });
}
