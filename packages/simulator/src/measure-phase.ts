import { NvmeofError, type Task } from "@nvmeof/wire";
import { type Clone, type Job, largestIoBytes } from "@nvmeof/workload";
import type { Deployment } from "./deployment.js";
import { withFoundDepths } from "./depth-search.js";
import { skipToEnd, skipToNextEnd } from "./fast-forward.js";
import { groupsOf, type MeasuredGroup } from "./measure/groups.js";
import { Meter } from "./measure/meter.js";
import { RunningPhase } from "./running-phase.js";
import { depthOf, type Simulation } from "./simulation.js";
import type { Findings } from "./testbeds/testbed.js";
import type { World } from "./world.js";

/** Events for a measurement that is left to find its own end, and for one whose length is given. */
const EVENT_BUDGET = 6_000_000;
const LONG_EVENT_BUDGET = 60_000_000;

export interface MeasuredPhase {
  /** By the index of each group's entry. */
  readonly groups: ReadonlyMap<number, MeasuredGroup>;
  readonly findings: Findings;
}

export function noProgress(cause: string): Error {
  return new NvmeofError(
    "no-progress",
    `the modelled fabric makes no progress (${cause}); check path.loss and the link rates`,
  );
}

/** Each host runs every clone, on offsets of its own. Our warm-up replaces the job's own waits. */
function onEveryHost(own: readonly Clone[], hostCount: number): Clone[] {
  const jobs = new Map(
    own.map(({ job }) => [job, { ...job, rampNs: 0, startDelayNs: [0, 0] as const }]),
  );
  return Array.from({ length: hostCount * own.length }, (_, index): Clone => {
    const clone = own[index % own.length]!;
    const logFiles = index < own.length ? clone.logFiles : undefined;
    return { ...clone, job: jobs.get(clone.job)!, index, logFiles };
  });
}

/**
 * Runs one phase for only as long as it takes to measure it. Where jobs wait for others, by
 * `wait_for`, the phase has several stretches, and each is measured by itself.
 */
export function* measurePhase(
  world: World,
  deployment: Deployment,
  simulation: Simulation,
  phase: number,
): Task<MeasuredPhase> {
  const { phases, scenario, ios } = simulation;
  const planned = onEveryHost(phases[phase]!.clones, scenario.host.count);
  const clones = yield* withFoundDepths(world, deployment, phase, planned);
  const jobs = [...new Set(clones.map(({ job }) => job))];
  const groups = new Map<number, MeasuredGroup>();
  const awaitedNames = new Set(jobs.map(({ waitFor }) => waitFor));
  const unfinished = new Set(jobs.map(({ name }) => name));
  const isWaiting = ({ waitFor }: Job): boolean => waitFor !== undefined && unfinished.has(waitFor);
  const isActive = (job: Job): boolean => unfinished.has(job.name) && !isWaiting(job);
  let running: RunningPhase | undefined;

  for (;;) {
    const active = jobs.filter(isActive);
    const depth = depthOf(clones.filter(({ job }) => isActive(job)));
    const load = { depth, largestIoBytes: Math.max(...active.map(largestIoBytes)), ios };
    const meter: Meter = new Meter(world, load, running && deployment.meter);
    deployment.meter = meter;
    const now = (running ??= new RunningPhase(world, deployment.hosts, phase, clones));
    const awaited = active.filter(({ name }) => awaitedNames.has(name));
    const hasTurned = (): boolean => awaited.some(({ name }) => now.hasFinished(name));

    const events = ios === undefined ? EVENT_BUDGET : LONG_EVENT_BUDGET;
    yield* now.runFor(
      events,
      awaited.length > 0 ? () => meter.isDone || hasTurned() : () => meter.isDone,
    );
    const endedItself = now.hasEnded || hasTurned();
    if (!endedItself && meter.whole.ios === 0) {
      throw noProgress("no I/O completed within the budget of events");
    }
    keepBetter(groups, groupsOf(clones, meter, endedItself ? "job" : endingOf(meter, ios)));
    if (awaited.length === 0) break;

    if (!endedItself) yield* skipToNextEnd(now, simulation, active, awaited);
    for (const name of unfinished) if (now.hasFinished(name)) unfinished.delete(name);
    if (unfinished.size === 0) break;
  }

  yield* skipToEnd(running, simulation, jobs, phase === phases.length - 1);
  return { groups, findings: deployment.findings() };
}

function endingOf({ isDone }: Meter, ios: number | undefined): MeasuredGroup["endedBy"] {
  if (!isDone) return "budget";
  return ios === undefined ? "steady" : "ios";
}

/** A group is reported from its first steady stretch, or else from the one where it did most. */
function keepBetter(kept: Map<number, MeasuredGroup>, latest: Map<number, MeasuredGroup>): void {
  for (const [index, group] of latest) {
    const before = kept.get(index);
    if (before?.isSteady) continue;
    if (!before || group.isSteady || group.ios > before.ios) kept.set(index, group);
  }
}
