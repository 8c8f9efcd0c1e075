/** How many steps of the simulation a measurement may take. Steps, unlike seconds, repeat exactly. */

import { NS_PER_S } from "@nvmeof/wire";
import { type Clone, largestIoBytes } from "@nvmeof/workload";
import type { Scenario } from "../scenario.js";
import type { SharedModel } from "../shared-model.js";

/** For a small load, with one target. */
const USUAL_STEPS = 6_000_000;
/** For a measurement whose number of I/Os is given, and for one that waits for rare events. */
export const LONG_STEPS = 60_000_000;
export const MOST_STEPS = 300_000_000;
/** A deep queue has room for each of its I/Os to be replaced this many times. */
const TURNOVERS = 30;
/** About what an I/O costs, each frame of its data, and a second of a host's Keep Alives. */
const STEPS = { io: 60, frame: 12, second: 25 };
/** A replay has this many times the steps that it should need, for losses and for the jobs beside it. */
const REPLAY_ROOM = 4;
const LARGEST_FRAME_BYTES = 4096;

export const usualStepsOf = ({ topology }: SharedModel): number =>
  USUAL_STEPS * Math.cbrt(topology.targets.length);

const stepsFor = ({ ethernet }: Scenario, ios: number, bytes: number): number =>
  STEPS.io * ios + (STEPS.frame * bytes) / Math.min(ethernet.mtu, LARGEST_FRAME_BYTES);

/** About what it takes to play the clones' logs to their ends. */
export function replayStepsOf(scenario: Scenario, clones: readonly Clone[]): number {
  return clones.reduce((sum, { survey, job }) => {
    if (!survey) return sum;
    const [reads, writes] = survey.directions;
    const { speed } = job.replay!;
    const seconds = speed > 0 ? survey.durationNs / speed / NS_PER_S : 0;
    const ioSteps = stepsFor(scenario, survey.ios + survey.flushes, reads.bytes + writes.bytes);
    return sum + ioSteps + STEPS.second * seconds;
  }, 0);
}

/** The budget for measuring these clones. It grows with what they can have in flight. */
export function stepBudgetOf(model: SharedModel, clones: readonly Clone[]): number {
  const { scenario, ios } = model.simulation;
  const turnover = clones.reduce(
    (sum, { job }) => sum + job.iodepth * stepsFor(scenario, 1, largestIoBytes(job)),
    0,
  );
  const replaySteps = Math.min(replayStepsOf(scenario, clones), MOST_STEPS);
  const least = ios === undefined && replaySteps === 0 ? usualStepsOf(model) : LONG_STEPS;
  return Math.max(least, REPLAY_ROOM * replaySteps, Math.min(TURNOVERS * turnover, MOST_STEPS));
}
