/** Passes over the rest of jobs that have been measured, which could take hours to simulate. */

import { NvmeofError, type Task } from "@nvmeof/wire";
import { changesData, type Job } from "@nvmeof/workload";
import type { RunningPhase } from "./running-phase.js";
import { type Simulation, verifies } from "./simulation.js";

/** Steps for jobs that must be simulated to their ends. */
const STEP_BUDGET = 60_000_000;
/** Jobs whose ends lie within this share of each other end together, as a pace is only an estimate. */
const SAME_END = 0.05;

/** What one job writes, another may verify. So where data is kept, a fixed size is done in full. */
function mustRunItsCourse(job: Job, simulation: Simulation): boolean {
  return !job.timeBased && (changesData(job) || job.verify === "on") && verifies(simulation);
}

/**
 * Goes on to the moment when the first of the `awaited` jobs ends. The other `active` jobs lose as
 * much of their time, so a job that waits then starts beside those that it would meet in a live run.
 * `onSkip` is told how much time that passes over.
 */
export function* skipToNextEnd(
  running: RunningPhase,
  simulation: Simulation,
  active: readonly Job[],
  awaited: readonly Job[],
  onSkip: (skippedNs: number) => void,
): Task<void> {
  const timesLeft = new Map(active.map((job) => [job, running.timeLeftNs(job)]));
  const next = awaited.reduce((a, b) => (timesLeft.get(b)! < timesLeft.get(a)! ? b : a));
  const skippedNs = timesLeft.get(next)!;
  if (!mustRunItsCourse(next, simulation)) {
    const afterNs = new Map<Job, number>([[next, 0]]);
    for (const [job, leftNs] of timesLeft) {
      if (job === next || leftNs === Infinity || mustRunItsCourse(job, simulation)) continue;
      afterNs.set(job, leftNs <= skippedNs * (1 + SAME_END) ? 0 : leftNs - skippedNs);
    }
    onSkip(skippedNs);
    running.expire(({ job }) => afterNs.get(job) ?? Infinity);
  }
  yield* runOut(running, [next], () => awaited.some(({ name }) => running.hasFinished(name)));
}

/** Ends a phase. Even the last one reads back what it has written, which may show a mismatch. */
export function* skipToEnd(
  running: RunningPhase,
  simulation: Simulation,
  jobs: readonly Job[],
  isLast: boolean,
): Task<void> {
  if (isLast && !verifies(simulation)) return;
  const lasting = new Set(jobs.filter((job) => !isLast && mustRunItsCourse(job, simulation)));
  running.expire(({ job }) => (lasting.has(job) ? Infinity : 0));
  yield* runOut(running, [...lasting, ...jobs]);
}

/** The first of `suspects` that is still running is blamed if the steps run out. */
function* runOut(
  running: RunningPhase,
  suspects: readonly Job[],
  isEnough?: () => boolean,
): Task<void> {
  if (yield* running.runFor(STEP_BUDGET, isEnough)) return;
  const { name } = suspects.find((job) => !running.hasFinished(job.name))!;
  const problem = "is too long to simulate to its end; lower its size";
  throw new NvmeofError("too-long", `job ${name} ${problem}`);
}
