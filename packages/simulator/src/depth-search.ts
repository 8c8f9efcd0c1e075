import { NvmeofError, type Task } from "@nvmeof/wire";
import type { Clone, Job } from "@nvmeof/workload";
import type { Deployment } from "./deployment.js";
import { type Cast, RunningPhase } from "./running-phase.js";

const STEP_BUDGET = 60_000_000;
/** A trial is long enough for this many I/Os to fall beyond the job's percentile, within bounds. */
const TAIL_IOS = 10;
const MIN_TRIAL_IOS = 2000;
const MAX_TRIAL_IOS = 10_000;

/** A window of seconds would take minutes to simulate, so the trials are counted in I/Os. */
function forSearching(job: Job): Job {
  if (!job.latencyTarget) return job;
  const wanted = (100 * TAIL_IOS) / (100 - job.latencyTarget.percentile);
  const trialIos = Math.min(Math.max(wanted, MIN_TRIAL_IOS), MAX_TRIAL_IOS);
  const latencyTarget = { ...job.latencyTarget, trialIos, windowNs: Infinity, isEndless: false };
  return { ...job, latencyTarget };
}

/** The jobs that have no depth to find, and hold up one that has. They need not run their course. */
function awaitedBySeekers(clones: readonly Clone[]): Set<string> {
  const jobs = new Map(clones.map(({ job }) => [job.name, job]));
  const names = new Set<string>();
  for (const seeker of [...jobs.values()].filter((job) => job.latencyTarget)) {
    for (let job = seeker; jobs.has(job.waitFor ?? "");) {
      job = jobs.get(job.waitFor!)!;
      if (job.latencyTarget || names.has(job.name)) break;
      names.add(job.name);
    }
  }
  return names;
}

/** Runs the clones until those with a latency target know their depths, and fixes them at those. */
export function* withFoundDepths(deployment: Deployment, phase: number, cast: Cast): Task<Cast> {
  const clones = cast.flat();
  const seeker = clones.find(({ job }) => job.latencyTarget);
  if (!seeker) return cast;
  const searching = cast.map((own) =>
    own.map((clone) => ({ ...clone, job: forSearching(clone.job) })),
  );
  const running = new RunningPhase(deployment, phase, searching);
  const inTheWay = awaitedBySeekers(clones);
  if (inTheWay.size > 0) running.expire(({ job }) => (inTheWay.has(job.name) ? 0 : Infinity));
  const hasFound = yield* running.runFor(STEP_BUDGET, () => !running.isSearching());
  running.stop();
  if (!hasFound || !(yield* running.runFor(STEP_BUDGET))) {
    const problem =
      "the search for latency_target is too long to simulate; lower iodepth or numjobs";
    throw new NvmeofError("too-long", `job ${seeker.job.name}: ${problem}`);
  }
  const depths = new Map(running.entries().map((each) => [each.index, each.latencyDepth]));
  const fixed = (clone: Clone): Clone => {
    const { latencyTarget, ...job } = clone.job;
    const iodepth = Math.min(job.iodepth, depths.get(clone.entry.index) ?? Infinity);
    return latencyTarget ? { ...clone, job: { ...job, iodepth } } : clone;
  };
  return cast.map((own) => own.map(fixed));
}
