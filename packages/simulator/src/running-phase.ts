import type { JobHost } from "@nvmeof/host-runtime";
import type { Task } from "@nvmeof/wire";
import {
  type Clone,
  type EntryResults,
  type Job,
  mergeResults,
  type RunningClones,
} from "@nvmeof/workload";
import type { World } from "./world.js";

/** The clones of one phase, running on every host. */
export class RunningPhase {
  readonly #world: World;
  readonly #onHosts: RunningClones[];
  #hostsRunning: number;

  /** `clones` has those of the first host, then those of the next. */
  constructor(world: World, hosts: readonly JobHost[], phase: number, clones: readonly Clone[]) {
    const each = clones.length / hosts.length;
    this.#world = world;
    this.#hostsRunning = hosts.length;
    this.#onHosts = hosts.map((host, index) =>
      host.start(phase, () => this.#hostsRunning--, clones.slice(index * each, (index + 1) * each)),
    );
  }

  get hasEnded(): boolean {
    return this.#hostsRunning === 0;
  }

  /** Lets it run until it has ended, or `isEnough`. Gives false if `events` were too few for that. */
  *runFor(events: number, isEnough = (): boolean => false): Task<boolean> {
    const world = this.#world;
    const limit = world.events + events;
    yield* world.when(() => this.#hostsRunning === 0 || isEnough() || world.events > limit);
    return this.hasEnded || isEnough();
  }

  /** Whether the job has ended on every host. */
  hasFinished(jobName: string): boolean {
    return this.#onHosts.every((running) => running.hasFinished(jobName));
  }

  isSearching(): boolean {
    return this.#onHosts.some((running) => running.isSearching());
  }

  stop(): void {
    for (const running of this.#onHosts) running.stop();
  }

  /** Ends the jobs as if their runtimes ran out: now, or after the time that is given for each. */
  expire(afterNsOf?: (job: Job) => number): void {
    for (const running of this.#onHosts) running.expire(afterNsOf);
  }

  /** How much longer the job will work on the slowest host, at its pace so far. */
  timeLeftNs(job: Job): number {
    return Math.max(...this.#onHosts.map((running) => running.timeLeftNs(job)));
  }

  /** For each reporting group, over all hosts. */
  entries(): EntryResults[] {
    return mergeResults(this.#onHosts.map((running) => running.results()));
  }
}
