import type { ModelledRow } from "@nvmeof/experiment";
import { type Contest, isLocal, isUncalibrated } from "./contests.js";
import { compact, mebibytes, microseconds, number } from "./words.js";

/** A lead that rests on an uncalibrated profile must be this many times the model's error. */
const UNCALIBRATED_CAUTION = 2;
/** From this size of I/O on, people think in bytes and not in I/Os. */
const BULK_BYTES = 64 * 1024;

/** What rows are ranked by. A higher score is better. */
export interface Measure {
  score(row: ModelledRow): number;
  show(row: ModelledRow): string;
}

export interface Ranking {
  readonly measure: Measure;
  /** The best, and then the others that none clearly beats. */
  readonly leaders: readonly ModelledRow[];
  /** From the best to the worst. */
  readonly behind: readonly ModelledRow[];
}

const IOPS: Measure = { score: ({ iops }) => iops, show: ({ iops }) => `${compact(iops)} IOPS` };
const BANDWIDTH: Measure = {
  score: ({ bytesPerSecond }) => bytesPerSecond,
  show: ({ bytesPerSecond }) => `${number(mebibytes(bytesPerSecond))} MiB/s`,
};
const LATENCY: Measure = {
  score: ({ latencyUs }) => 1 / latencyUs.mean,
  show: ({ latencyUs }) => `a mean of ${microseconds(latencyUs.mean)}`,
};

/** The least difference, as a share, that the model can tell between these rows. */
export function resolutionFor(...rows: ModelledRow[]): number {
  const error = Math.max(...rows.map(({ typicalError }) => typicalError));
  return rows.some(isUncalibrated) ? UNCALIBRATED_CAUTION * error : error;
}

/** The fabrics that completed I/O, or the local rows if there is nothing else. */
export function contendersIn({ rows }: Contest): ModelledRow[] {
  return rows.filter((row) => row.ios > 0 && (!isLocal(row) || rows.every(isLocal)));
}

export function rankBy(measure: Measure, rows: readonly ModelledRow[]): Ranking {
  const sorted = rows.toSorted((a, b) => measure.score(b) - measure.score(a));
  // Not only against the best: doubt about that one must not hide a gap between two others.
  const isClose = (row: ModelledRow): boolean =>
    rows.every(
      (other) => measure.score(other) <= measure.score(row) * (1 + resolutionFor(other, row)),
    );
  return {
    measure,
    leaders: sorted.filter(isClose),
    behind: sorted.filter((row) => !isClose(row)),
  };
}

/**
 * A rate limit makes throughput equal, and one I/O at a time on each host makes it a matter of
 * latency. `hosts` is the scenario's count, for a stored result that does not have its own.
 */
export function rankingOf(contest: Contest, hosts: number): Ranking {
  const rows = contendersIn(contest);
  const isSerial = ({ iops, latencyUs, point, set, hosts: own }: ModelledRow): boolean =>
    iops * latencyUs.mean < 1.5e6 * (own || Number({ ...point, ...set }["host.count"] ?? hosts));
  if (rows.every((row) => row.bottleneck === "rate" || isSerial(row))) return rankBy(LATENCY, rows);
  const isBulk = rows.some(({ bytesPerSecond, iops }) => bytesPerSecond > iops * (BULK_BYTES - 1));
  return rankBy(isBulk ? BANDWIDTH : IOPS, rows);
}
