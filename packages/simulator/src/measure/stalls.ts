import { bucketOf, mergeBins, percentileOf } from "@nvmeof/workload";
import type { GroupFigures } from "./window.js";

/** A stalled I/O takes this many times as long as the quicker ones, which tells it from a long queue. */
const SLOWER = 3;
const QUICK_PERCENT = 10;
/** A histogram's bucket may lie a little below the timeout that its I/Os waited for. */
const NEARLY = 0.98;

/** The I/Os that waited out a timeout. Where there are several kinds, it is the one that cost most time. */
export interface Stalls {
  readonly ios: number;
  readonly typicalNs: number;
}

/** `timeoutNs` is the shortest timeout that expired. */
export function stallsIn(
  { directions, maxNs }: GroupFigures,
  timeoutNs: number,
): Stalls | undefined {
  const bins = directions.map(({ latNs }) => latNs.bins).reduce(mergeBins, []);
  const leastNs = Math.max(NEARLY * timeoutNs, SLOWER * percentileOf(bins, QUICK_PERCENT));
  const stalled = bins
    // The last bucket has no upper end.
    .map(([ns, ios]) => ({ ns: bucketOf(ns) === bucketOf(maxNs) ? maxNs : ns, ios }))
    .filter(({ ns }) => ns >= leastNs);
  if (stalled.length === 0) return undefined;
  // Half of the stalled time is in I/Os that took no longer than this.
  const typicalNs = percentileOf(
    stalled.map(({ ns, ios }) => [ns, ns * ios]),
    50,
  );
  const alike = stalled.filter(({ ns }) => ns > typicalNs / SLOWER);
  return { ios: alike.reduce((sum, { ios }) => sum + ios, 0), typicalNs };
}
