import { checkWhole } from "@nvmeof/config";
import {
  type HostLink,
  JobHost,
  type JobRunner,
  MAX_THREADS,
  type WorkloadOptions,
} from "@nvmeof/host-runtime";
import { CleanUp, type Log, NvmeofError, runTogether } from "@nvmeof/wire";
import { type Job, tieAmong } from "@nvmeof/workload";
import type { SharedBus } from "../shared-bus.js";
import { roomForThreads, startThread } from "../thread.js";
import { wallClock } from "../wall-clock.js";
import { liveHostPlatform } from "./host-platform.js";
import type { FoundTarget } from "./locate.js";

/** What a thread needs to be one of a run's hosts. */
export interface HostThreadSettings {
  readonly link: HostLink;
  readonly bus: SharedBus | undefined;
}

export function jobHostOf({ link, bus }: HostThreadSettings, log: Log): JobHost {
  return new JobHost(liveHostPlatform(log, bus), link);
}

/** A run has a host for each of its threads. Jobs that depend on each other must share one. */
export function hostCountFor(
  jobs: readonly Job[],
  { threads = 1, onNote }: WorkloadOptions,
): number {
  const clones = jobs.reduce((sum, { numjobs }) => sum + numjobs, 0);
  const count = Math.min(checkWhole("threads", threads, 1, MAX_THREADS), clones);
  const tie = count > 1 ? tieAmong(jobs) : undefined;
  if (tie === undefined) return count;
  onNote?.(`${tie} ties the jobs together, so they run on one thread`);
  return 1;
}

/** One host runs on this thread, and several each run on their own. None has yet connected. */
export function startHosts(
  count: number,
  { link, buses }: FoundTarget,
  log: Log,
  cleanUp: CleanUp,
): JobRunner[] {
  if (count > roomForThreads()) {
    const problem = `ulimit -v leaves no room for ${count} threads`;
    throw new NvmeofError("out-of-memory", `${problem}; raise it, or lower \`threads\``);
  }
  // They leave side by side, as each may wait seconds for a target that does not answer.
  const partings = Array.from({ length: count }, () => new CleanUp(wallClock));
  cleanUp.add(() => runTogether(partings));
  return partings.map((parting, index) => {
    const settings = { link, bus: buses[index] };
    const host = count > 1 ? onOwnThread(settings, log, parting) : jobHostOf(settings, log);
    parting.add(() => host.close());
    return host;
  });
}

function onOwnThread(settings: HostThreadSettings, log: Log, cleanUp: CleanUp): JobRunner {
  const entry = new URL("../workers/job-host.js", import.meta.url);
  const thread = startThread<JobRunner>(entry, settings, log);
  cleanUp.add(() => thread.stop());
  return thread.remote;
}
