// Not through the index of `live`: this is loaded ahead of all else, and must be quick.
import { availableParallelism } from "node:os";
import { roomForThreads, threadLimits } from "@nvmeof/live/thread";
import {
  awaitShield,
  createShield,
  retireShield,
  type ShieldData,
} from "@nvmeof/live/thread-shield";
import { Piscina } from "piscina";
import type { SimulationReply, SimulationRequest } from "../workers/simulation.js";

/** One thread starts at once, and the rest as they are needed. None keeps the process alive while idle. */
export class Workers {
  readonly count: number;
  readonly #shield = createShield();
  readonly #pool: Piscina<SimulationRequest, SimulationReply>;

  constructor(count: number) {
    this.count = count;
    this.#pool = new Piscina({
      filename: new URL("../workers/simulation-entry.cjs", import.meta.url).href,
      workerData: { nvmeofShield: this.#shield } satisfies ShieldData,
      minThreads: 1,
      maxThreads: count,
      idleTimeout: Infinity,
      execArgv: [],
      resourceLimits: threadLimits(),
    });
    // An idle thread has failed. The next simulation starts another, and reports it if that fails too.
    this.#pool.on("error", () => undefined);
  }

  /** `signal` ends the thread that has the simulation. */
  run(request: SimulationRequest, signal: AbortSignal): Promise<SimulationReply> {
    // The first thread is given work while it is still loading. Piscina's own listener comes second.
    signal.addEventListener("abort", () => awaitShield(this.#shield));
    return this.#pool.run(request, { signal });
  }

  destroy(): Promise<void> {
    retireShield(this.#shield);
    return this.#pool.destroy();
  }
}

let early: Workers | undefined;

/**
 * For a program that is about to compare, and has yet to load its own modules. A thread takes most of
 * a second to load the simulator, and can do so meanwhile.
 */
export function startWorkersEarly(): void {
  early = new Workers(Math.min(availableParallelism(), roomForThreads()));
}

/** Those that were started early, if they are as many. */
export function takeWorkers(count: number): Workers {
  const started = early;
  early = undefined;
  if (started?.count === count) return started;
  void started?.destroy();
  return new Workers(count);
}
