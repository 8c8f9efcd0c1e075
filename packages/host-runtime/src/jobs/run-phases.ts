import { gather, type Task } from "@nvmeof/wire";
import type { PhaseResults } from "@nvmeof/workload";
import type { JobRunner } from "./job-host.js";

/** A phase as its watcher saw it, with what the clones of each host recorded. */
export type WatchedPhase<Observation> = Observation & { readonly results: PhaseResults[] };

/**
 * Runs phases one after another, until a job calls the rest off or `signal` is given. `watch`
 * starts a phase on the hosts, and decides when it is over: a live run waits for its jobs to end,
 * and the model only until it has measured them.
 */
export function* runPhases<Observation extends object>(
  hosts: readonly JobRunner[],
  phaseCount: number,
  watch: (phase: number, earlier: readonly WatchedPhase<Observation>[]) => Task<Observation>,
  signal?: AbortSignal,
): Task<WatchedPhase<Observation>[]> {
  const phases: WatchedPhase<Observation>[] = [];
  while (phases.length < phaseCount && !signal?.aborted) {
    const observation = yield* watch(phases.length, phases);
    const results = yield* gather(hosts.map((host) => host.results()));
    phases.push({ ...observation, results });
    if (results.some(({ endsRun }) => endsRun)) break;
  }
  return phases;
}
