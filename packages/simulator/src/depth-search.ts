import { NvmeofError } from "@nvmeof/wire";
import { type Hosting, type Clone, type Job, startClones } from "@nvmeof/workload";
import { Meter } from "./measure/meter.js";
import type { World } from "./world.js";

const EVENT_BUDGET = 60_000_000;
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

/** Runs the clones until those with a latency target know their depths, and fixes them at those. */
export function withFoundDepths(
  world: World,
  clones: readonly Clone[],
  hostingFor: (meter: Meter) => Hosting,
): readonly Clone[] {
  const seeker = clones.find(({ job }) => job.latencyTarget);
  if (!seeker) return clones;
  const unread = new Meter(world, { depth: 1, largestIoBytes: 1, ios: 1 });
  const searching = clones.map((clone) => ({ ...clone, job: forSearching(clone.job) }));
  let hasEnded = false;
  const running = startClones(searching, hostingFor(unread), world, () => (hasEnded = true));
  const limit = world.events + EVENT_BUDGET;
  world.runUntil(() => !running.isSearching() || world.events > limit);
  running.stop();
  world.runUntil(() => hasEnded || world.events > limit);
  if (world.events > limit) {
    const problem =
      "the search for latency_target is too long to simulate; lower iodepth or numjobs";
    throw new NvmeofError("too-long", `job ${seeker.job.name}: ${problem}`);
  }
  const depths = new Map(running.results().entries.map((each) => [each.index, each.latencyDepth]));
  return clones.map((clone) => {
    const { latencyTarget, ...job } = clone.job;
    const iodepth = Math.min(job.iodepth, depths.get(clone.entry.index) ?? Infinity);
    return latencyTarget ? { ...clone, job: { ...job, iodepth } } : clone;
  });
}
