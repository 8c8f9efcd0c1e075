import { mergeBins, percentileOf } from "@nvmeof/workload";
import type { DirectionFigures } from "./window.js";

/** A stalled I/O takes this many times as long as the quicker ones, which tells it from a long queue. */
const SLOWER = 3;
const QUICK_PERCENT = 10;
/** A percentile's bucket may lie a little below the timeout that its I/Os waited for. */
const NEARLY = 0.98;

/** The I/Os that waited out a timeout. */
export interface Stalls {
  readonly ios: number;
  /** Their median latency. */
  readonly typicalNs: number;
}

/** `timeoutNs` is the shortest timeout that expired. */
export function stallsIn(
  directions: readonly DirectionFigures[],
  timeoutNs: number,
): Stalls | undefined {
  const bins = directions.map(({ latNs }) => latNs.bins).reduce(mergeBins, []);
  const leastNs = Math.max(NEARLY * timeoutNs, SLOWER * percentileOf(bins, QUICK_PERCENT));
  const stalled = bins.filter(([latencyNs]) => latencyNs >= leastNs);
  const ios = stalled.reduce((sum, [, count]) => sum + count, 0);
  return ios > 0 ? { ios, typicalNs: percentileOf(stalled, 50) } : undefined;
}
