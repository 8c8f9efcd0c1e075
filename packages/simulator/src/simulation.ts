import { type TransportName, TRANSPORTS } from "@nvmeof/config";
import { type Assignment, cloneCountOf, onlyJobs } from "@nvmeof/host-runtime";
import type { Verbs } from "@nvmeof/target-runtime";
import { UsageError } from "@nvmeof/wire";
import type { Clone } from "@nvmeof/workload";
import { MOST_STEPS, replayStepsOf } from "./measure/step-budget.js";
import type { FittedFigures } from "./profiles.js";
import type { Scenario } from "./scenario.js";
import { MODELLED_TRANSPORTS } from "./testbeds/transports.js";
import { eventsOf } from "./topology/events.js";
import { type HostPart, ScenarioMistake, type Topology } from "./topology/parts.js";
import { cablingProblemOf, topologyOf } from "./topology/topology.js";

// Over all hosts.
const MAX_CLONES = 2 ** 17;
const MAX_QUEUES = 2 ** 17;
const MAX_IN_FLIGHT = 2 ** 19;
const MAX_BYTES_IN_FLIGHT = 2 ** 34;

export const BLOCK_BYTES = 512;

/** What the hosts run between them, and on what. */
export interface Workload {
  readonly phases: readonly Assignment[];
  readonly namespaces: readonly { readonly nsid: number; readonly sizeBytes: number }[];
}

/** One of the first target's verbs, such as `addFault`, at a time after the first job has started. */
export interface Change {
  readonly atNs: number;
  readonly verb: keyof Verbs;
  /** Its listeners are named `port-1`, `port-2` and so on. */
  readonly argument?: unknown;
}

/** Plain data, which can go to another thread. */
export interface Simulation extends Workload {
  readonly transport: TransportName;
  readonly scenario: Scenario;
  readonly seed: number;
  /** How many I/Os to measure in each phase, in place of waiting for a steady estimate. */
  readonly ios?: number;
  /** For calibration, in place of the figures that were fitted to all studies. */
  readonly figures?: FittedFigures;
  /** All the jobs that the scenario's hosts have, where `phases` holds only some of them. */
  readonly jobNames?: readonly string[];
  readonly changes?: readonly Change[];
}

export function verifies({ phases }: Workload): boolean {
  return phases.some(({ clones }) => clones.some(({ job }) => job.verify === "on"));
}

export const depthOf = (clones: readonly Clone[]): number =>
  clones.reduce((sum, { job }) => sum + job.iodepth, 0);

export function topologyFor({ scenario, phases, jobNames }: Simulation): Topology {
  const own = phases.flatMap(({ clones }) => clones.map(({ job }) => job.name));
  return topologyOf(scenario, [...new Set(jobNames ?? own)]);
}

/** What each host runs. The hosts of one group have the same. */
export function phasesByHost({ phases }: Workload, { hosts }: Topology): Assignment[][] {
  const byJobs = new Map<HostPart["jobs"], Assignment[]>();
  return hosts.map(({ jobs }) => {
    if (!byJobs.has(jobs))
      byJobs.set(
        jobs,
        phases.map((phase) => onlyJobs(phase, jobs)),
      );
    return byJobs.get(jobs)!;
  });
}

/** By host: the I/O queues that it asks for on each path. */
export function queueCountsOf(byHost: readonly Assignment[][], { hosts }: Topology): number[] {
  return hosts.map(({ index, hardware }) =>
    Math.min(cloneCountOf(byHost[index]!), hardware.ioQueues),
  );
}

/** Why the transport cannot run on the scenario, if it cannot. A mistake in the scenario is thrown. */
export function objectionTo(
  simulation: Simulation,
  topology = topologyFor(simulation),
): string | undefined {
  const { transport, scenario } = simulation;
  try {
    MODELLED_TRANSPORTS[transport].check?.(scenario);
  } catch (error) {
    if (error instanceof UsageError) return error.message;
    throw error;
  }
  return TRANSPORTS[transport].isFabric ? cablingProblemOf(scenario, topology) : undefined;
}

/** Refuses at once what could not run, or could not fit. */
export function checkSimulation(simulation: Simulation, topology = topologyFor(simulation)): void {
  const objection = objectionTo(simulation, topology);
  if (objection !== undefined) throw new UsageError(objection);
  const byHost = phasesByHost(simulation, topology);
  const limit = (counts: readonly number[], max: number, what: string): void => {
    const total = counts.reduce((sum, count) => sum + count, 0);
    if (total <= max) return;
    const fix = "lower host.count, numjobs, iodepth or bs";
    throw new UsageError(
      `${total} ${what} over all hosts is more than a simulation's ${max}; ${fix}`,
    );
  };
  limit(byHost.map(cloneCountOf), MAX_CLONES, "job clones");
  const queueCounts = queueCountsOf(byHost, topology);
  limit(
    topology.paths.map(({ host }) => queueCounts[host.index]!),
    MAX_QUEUES,
    "I/O queues",
  );
  simulation.phases.forEach((_, phase) => {
    const clones = byHost.map((own) => own[phase]!.clones);
    const bytesOf = (own: Clone[]): number => own.reduce((sum, each) => sum + each.bufferBytes, 0);
    limit(clones.map(depthOf), MAX_IN_FLIGHT, "I/Os in flight");
    limit(clones.map(bytesOf), MAX_BYTES_IN_FLIGHT, "bytes of buffers");
    checkReplays(simulation, clones.flat());
  });
  checkWaits(simulation, topology);
}

/** A replay is simulated from its first I/O to its last. What would pass over a part of it is refused. */
function checkReplays({ scenario, ios }: Simulation, clones: readonly Clone[]): void {
  const job = clones.find(({ survey }) => survey)?.job;
  if (!job) return;
  const refuse = (problem: string): never => {
    throw new UsageError(`job ${job.name}: ${problem}`);
  };
  if (scenario.events?.length) {
    refuse(
      "the model has no failures during a replay; replay the log against a target that emulates the hardware, and fail a part of that",
    );
  }
  if (clones.some(({ job }) => job.waitFor !== undefined)) {
    refuse("the model has no wait_for beside a replay; use stonewall");
  }
  const unbounded = clones.filter(({ job }) => job.runtimeNs === 0);
  const excess = replayStepsOf(scenario, unbounded) / MOST_STEPS;
  if (ios !== undefined || excess <= 1) return;
  refuse(
    `over all hosts, its log is ${excess.toFixed(1)} times as long as a simulation can replay; take its start with runtime or \`ios\``,
  );
}

/** A job hears of another's end only on its own host. Events begin once the last job has started. */
function checkWaits({ phases, scenario }: Simulation, topology: Topology): void {
  const { hosts } = topology;
  const timed = eventsOf(scenario, topology).find(({ atNs }) => atNs !== undefined);
  for (const { name, waitFor } of new Set(
    phases.flatMap(({ clones }) => clones.map(({ job }) => job)),
  )) {
    if (waitFor && timed) {
      const problem = `an event cannot have a time where jobs wait for others, as ${name} does`;
      throw new ScenarioMistake(`${problem}; leave out "at", or wait_for`, `${timed.key}.at`);
    }
    const host = waitFor && hosts.find(({ jobs }) => jobs.has(name) && !jobs.has(waitFor));
    if (!host) continue;
    const problem = `job ${name} waits for ${waitFor}, which ${host.name} does not run`;
    throw new ScenarioMistake(`${problem}; give both to the same hosts`, host.section, "groups");
  }
}
