import { runPhases } from "@nvmeof/host-runtime";
import type { Verbs } from "@nvmeof/target-runtime";
import { NvmeofError } from "@nvmeof/wire";
import { MAX_FAILURES, mergeResults } from "@nvmeof/workload";
import { Deployment, type Outlets } from "./deployment.js";
import type { Drilled } from "./failures/drill.js";
import { measurePhase, noProgress } from "./measure-phase.js";
import type { MeasuredGroup } from "./measure/groups.js";
import { scenarioFor } from "./scenario-for.js";
import type { Change, Simulation } from "./simulation.js";
import type { Findings } from "./testbeds/testbed.js";
import { World } from "./world.js";

/** One reporting group. */
export interface GroupOutcome extends MeasuredGroup, Partial<Drilled> {
  /** For a job of a fixed size: from the start of its phase until its last host has finished. */
  readonly completionNs?: number;
  readonly errors: number;
  readonly failures: readonly string[];
  readonly findings: Findings;
}

/** Builds the hardware, starts its targets, and connects its hosts. */
export function deploy(simulation: Simulation, outlets: Outlets = {}): Deployment {
  const world = new World(simulation.seed, simulation.figures);
  const deployment = new Deployment(
    world,
    { ...simulation, scenario: scenarioFor(simulation) },
    outlets,
  );
  world.complete(deployment.targets.start());
  try {
    world.complete(deployment.connectHosts());
  } catch (error) {
    throw error instanceof NvmeofError ? noProgress(error.message) : error;
  }
  return deployment;
}

/** The same input always gives the same outcome. A phase that a job calls off has no groups. */
export function simulate(simulation: Simulation, outlets: Outlets = {}): GroupOutcome[] {
  const deployment = deploy(simulation, outlets);
  const { world } = deployment.model;
  const { verbs } = deployment.targets.running[0]!;
  for (const change of simulation.changes ?? []) schedule(world, verbs, change);
  const runners = deployment.hosts.map(({ runner }) => runner);
  const phases = world.complete(
    runPhases(runners, simulation.phases.length, (phase) => measurePhase(deployment, phase)),
  );
  return phases.flatMap(({ groups, completionsNs, drilled, findings, results }) => {
    const errorsOf = new Map(mergeResults(results).map((each) => [each.index, each.failedIos]));
    const failures = [...new Set(results.flatMap((each) => each.failures))].slice(0, MAX_FAILURES);
    return [...groups].map(([index, group]) => {
      const errors = errorsOf.get(index)!;
      // A job that has failed has not done its size.
      const ending =
        errors > 0 ? { failures } : { failures: [], completionNs: completionsNs.get(index) };
      return { ...group, ...drilled?.get(index), ...ending, errors, findings };
    });
  });
}

function schedule(world: World, verbs: Verbs, { atNs, verb, argument }: Change): void {
  world.after(atNs, () => world.start(verbs[verb](argument as never)));
}
