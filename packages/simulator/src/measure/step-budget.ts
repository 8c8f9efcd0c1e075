/** How many steps of the simulation a measurement may take. Steps, unlike seconds, repeat exactly. */

import { type Clone, largestIoBytes } from "@nvmeof/workload";
import type { SharedModel } from "../shared-model.js";

/** For a small load, with one target. */
const USUAL_STEPS = 6_000_000;
/** For a measurement whose number of I/Os is given, and for one that waits for rare events. */
export const LONG_STEPS = 60_000_000;
const MOST_STEPS = 300_000_000;
/** A deep queue has room for each of its I/Os to be replaced this many times. */
const TURNOVERS = 30;
/** About what an I/O costs, and each frame of its data. */
const STEPS = { io: 60, frame: 12 };
const LARGEST_FRAME_BYTES = 4096;

export const usualStepsOf = ({ topology }: SharedModel): number =>
  USUAL_STEPS * Math.cbrt(topology.targets.length);

/** The budget for measuring these clones. It grows with what they can have in flight. */
export function stepBudgetOf(model: SharedModel, clones: readonly Clone[]): number {
  const { scenario, ios } = model.simulation;
  const frameBytes = Math.min(scenario.ethernet.mtu, LARGEST_FRAME_BYTES);
  const turnover = clones.reduce(
    (sum, { job }) =>
      sum + job.iodepth * (STEPS.io + (STEPS.frame * largestIoBytes(job)) / frameBytes),
    0,
  );
  const least = ios === undefined ? usualStepsOf(model) : LONG_STEPS;
  return Math.max(least, Math.min(TURNOVERS * turnover, MOST_STEPS));
}
