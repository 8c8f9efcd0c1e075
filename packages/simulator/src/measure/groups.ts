/** What a meter has seen, by reporting group. */

import { type Clone, isPaced } from "@nvmeof/workload";
import { depthOf } from "../simulation.js";
import type { Counters } from "../world.js";
import { type Bottleneck, bottleneckOf } from "./bottleneck.js";
import type { Usage } from "./gauges.js";
import type { Meter } from "./meter.js";
import type { GroupFigures } from "./window.js";

/** A paced job whose queue is at least this full is held back by something other than its rate. */
const FULL_QUEUE = 0.9;

/** What concerns the hardware is shared by the groups that ran together. */
export interface MeasuredGroup extends GroupFigures, Usage {
  readonly name: string;
  readonly isSteady: boolean;
  readonly endedBy: "steady" | "ios" | "job" | "budget";
  readonly measuredNs: number;
  /** With `latency_target`: the depth that was found, and measured. */
  readonly latencyDepth?: number;
  /** Of all the groups together, which is what `cpuNs` was spent on. */
  readonly phaseIos: number;
  readonly bottleneck: Bottleneck;
  readonly counters: Counters;
}

/** By the index of each group's entry. One that ended in the warm-up is read from the whole run. */
export function groupsOf(
  clones: readonly Clone[],
  { best, whole, isSteady }: Meter,
  endedBy: MeasuredGroup["endedBy"],
): Map<number, MeasuredGroup> {
  const measured = endedBy === "job" ? whole : best;
  const membersOf = new Map(clones.map(({ entry }) => [entry, [] as Clone[]]));
  for (const clone of clones) membersOf.get(clone.entry)!.push(clone);
  const readings = new Map(
    [measured, whole].map((each) => [each, { usage: each.usage(), counters: each.counters() }]),
  );
  const groups = new Map<number, MeasuredGroup>();
  for (const [{ index, job }, members] of membersOf) {
    const window = measured.figuresOf(index).ios > 0 ? measured : whole;
    const figures = window.figuresOf(index);
    const { usage, counters } = readings.get(window)!;
    const holdsBack =
      members.every((clone) => isPaced(clone.job)) &&
      figures.meanInFlight < FULL_QUEUE * depthOf(members);
    groups.set(index, {
      ...figures,
      ...usage,
      ...{ name: job.name, isSteady: isSteady && figures.ios > 0, endedBy, counters },
      ...(job.latencyTarget && { latencyDepth: members[0]!.job.iodepth }),
      measuredNs: window.elapsedNs,
      phaseIos: window.ios,
      bottleneck: bottleneckOf(usage.utilisation, counters, holdsBack),
    });
  }
  return groups;
}
