import { runPhases } from "@nvmeof/host-runtime";
import type { Verbs } from "@nvmeof/target-runtime";
import { NvmeofError, type Outcome, runTask } from "@nvmeof/wire";
import { MAX_FAILURES, mergeResults } from "@nvmeof/workload";
import { Deployment, type Outlets } from "./deployment.js";
import { measurePhase, noProgress } from "./measure-phase.js";
import type { MeasuredGroup } from "./measure/groups.js";
import type { Change, Simulation } from "./simulation.js";
import type { Findings } from "./testbeds/testbed.js";
import { World } from "./world.js";

/** One reporting group. */
export interface GroupOutcome extends MeasuredGroup {
  readonly errors: number;
  readonly failures: readonly string[];
  readonly findings: Findings;
}

/** The same input always gives the same outcome. A phase that a job calls off has no groups. */
export function simulate(simulation: Simulation, outlets: Outlets = {}): GroupOutcome[] {
  const world = new World(simulation.seed, simulation.figures);
  const deployment = new Deployment(world, simulation, outlets);
  world.complete(deployment.startTarget());
  try {
    world.complete(deployment.connectHosts());
  } catch (error) {
    throw error instanceof NvmeofError ? noProgress(error.message) : error;
  }
  for (const change of simulation.changes ?? []) schedule(world, deployment.target.verbs, change);
  const phases = world.complete(
    runPhases(deployment.hosts, simulation.phases.length, (phase) =>
      measurePhase(world, deployment, simulation, phase),
    ),
  );
  return phases.flatMap(({ groups, findings, results }) => {
    const errorsOf = new Map(mergeResults(results).map((each) => [each.index, each.failedIos]));
    const failures = [...new Set(results.flatMap((each) => each.failures))].slice(0, MAX_FAILURES);
    return [...groups].map(([index, group]) => {
      const errors = errorsOf.get(index)!;
      return { ...group, errors, failures: errors > 0 ? failures : [], findings };
    });
  });
}

/** A verb that the target refuses ends the simulation, whose figures would be of something else. */
function schedule(world: World, verbs: Verbs, { atNs, verb, argument }: Change): void {
  const rethrow = (outcome: Outcome<unknown>): void => {
    if ("error" in outcome) throw outcome.error;
  };
  world.after(atNs, () => runTask<unknown>(verbs[verb](argument as never), rethrow));
}
