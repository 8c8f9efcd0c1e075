import { type Clone, Direction, flushes, issues } from "@nvmeof/workload";
import type { GroupFigures } from "./window.js";

/** Fewer than this say little even of their mean. */
export const ENOUGH_COMMITS = 20;

/** How many commits were measured, which may be none. Undefined if the clones flush no writes. */
export function commitsIn(
  { directions, commitNs }: GroupFigures,
  clones: readonly Clone[],
): number | undefined {
  const writers = clones.filter(({ job }) => issues(job, Direction.write));
  const hasWritten = directions[Direction.write]!.latNs.count > 0;
  return commitNs?.count ?? (hasWritten && writers.some(({ job }) => flushes(job)) ? 0 : undefined);
}
