/** What the rows of a contest are ranked by. */

import type { ComparisonRow, ModelledRow } from "@nvmeof/experiment";

/** From this size of I/O on, people think in bytes and not in I/Os. */
const BULK_BYTES = 64 * 1024;
/** A host with fewer I/Os in flight than this issues them one at a time. */
const SERIAL_DEPTH = 1.5;
/** Loads that differ by less than this factor count as the same. */
const UNEQUAL_LOAD = 1.05;

export interface Measure {
  readonly name: "iops" | "bandwidth" | "latency" | "commit" | "max-iops";
  /** Higher is better. */
  score(row: ModelledRow): number;
  /** The factors by which another seed could lower and raise the score. */
  swing(row: ModelledRow): readonly [down: number, up: number];
  /** The share of the score that the transport's costs decide. An earlier release's row does not say. */
  share(row: ModelledRow): number | undefined;
}

const BY_THROUGHPUT: Omit<Measure, "name" | "score"> = {
  swing: ({ iops, interval }) =>
    interval ? [interval.iops[0] / iops, interval.iops[1] / iops] : [1, 1],
  share: ({ transportShare }) => transportShare,
};
const BY_TIME: Omit<Measure, "name" | "score"> = {
  swing: ({ latencyUs: { mean }, interval }) =>
    interval ? [mean / interval.meanUs[1], mean / interval.meanUs[0]] : [1, 1],
  share: ({ transportShare }) => transportShare,
};

const IOPS: Measure = { ...BY_THROUGHPUT, name: "iops", score: ({ iops }) => iops };
const BANDWIDTH: Measure = {
  ...BY_THROUGHPUT,
  name: "bandwidth",
  score: ({ bytesPerSecond }) => bytesPerSecond,
};
export const LATENCY: Measure = {
  ...BY_TIME,
  name: "latency",
  score: ({ latencyUs }) => 1 / latencyUs.mean,
};
const COMMIT: Measure = {
  ...BY_TIME,
  name: "commit",
  score: ({ commitLatencyUs }) => 1 / commitLatencyUs!.mean,
  swing(row) {
    // The interval is that of all the writes, and the noise of a mean goes by the root of its samples.
    const wider = Math.sqrt(Math.max(row.ios / (row.commits ?? row.ios), 1));
    const [down, up] = BY_TIME.swing(row);
    return [1 / (1 + wider * (1 / down - 1)), 1 + wider * (up - 1)];
  },
};

export const isBulk = (rows: readonly ComparisonRow[]): boolean =>
  rows.some(({ bytesPerSecond, iops }) => bytesPerSecond > iops * (BULK_BYTES - 1));

export const isOfTime = ({ name }: Measure): boolean => name === "latency" || name === "commit";

/** How many times better `row` is than `other`, less 1. */
export const leadOf = (measure: Measure, row: ModelledRow, other: ModelledRow): number =>
  measure.score(row) / measure.score(other) - 1;

/** By Little's law. */
export const inFlightOf = ({ iops, latencyUs }: ModelledRow): number =>
  (iops * latencyUs.mean) / 1e6;

const keepsItsRate = ({ offeredIops, fallsBehind, bottleneck }: ModelledRow): boolean =>
  !fallsBehind && (offeredIops !== undefined || bottleneck === "rate");

const loadOf = ({ offeredIops, iops }: ModelledRow): number => offeredIops ?? iops;

/** Whether its own rate gives `row` less to do than `other`, which flatters its latency. */
export const hasLighterLoad = (row: ModelledRow, other: ModelledRow): boolean =>
  keepsItsRate(row) && loadOf(other) > UNEQUAL_LOAD * loadOf(row);

/**
 * A rate limit makes throughput equal, and one I/O at a time on each host makes it a matter of
 * latency. `hosts` is the scenario's count, for an earlier release's row, which lacks its own.
 */
export function measureFor(rows: readonly ModelledRow[], hosts: number): Measure {
  const isSerial = (row: ModelledRow): boolean =>
    inFlightOf(row) <
    SERIAL_DEPTH * (row.hosts || Number({ ...row.point, ...row.set }["host.count"] ?? hosts));
  const onlyCommits = rows.every(
    ({ commitLatencyUs, tooFewCommits, read }) =>
      commitLatencyUs && !tooFewCommits?.includes("mean") && read.iops === 0,
  );
  const time = onlyCommits ? COMMIT : LATENCY;
  const keeping = rows.filter(keepsItsRate);
  // A short queue keeps latency low even where the load is not carried, and that must not win.
  const isOutrun = (row: ModelledRow): boolean =>
    keeping.length > 0 && keeping.every((other) => leadOf(time, other, row) > 0);
  const isTimed = (row: ModelledRow): boolean =>
    row.fallsBehind ? isOutrun(row) : keepsItsRate(row) || isSerial(row);
  if (rows.every(isTimed)) return time;
  return isBulk(rows) ? BANDWIDTH : IOPS;
}
