// Not through the index of `live`: this is loaded ahead of all else, and must be quick.
import { availableParallelism } from "node:os";
import { roomForThreads, threadLimits } from "@nvmeof/live/thread";
import { Piscina } from "piscina";
import type { SimulationReply, SimulationRequest } from "../workers/simulation.js";

export type Workers = Piscina<SimulationRequest, SimulationReply>;

let early: Workers | undefined;

/** One thread starts at once, and the rest as they are needed. None keeps the process alive while idle. */
function newWorkers(count: number): Workers {
  const workers: Workers = new Piscina({
    filename: new URL("../workers/simulation-entry.cjs", import.meta.url).href,
    minThreads: 1,
    maxThreads: count,
    idleTimeout: Infinity,
    execArgv: [],
    resourceLimits: threadLimits(),
  });
  // An idle thread has failed. The next simulation starts another, and reports it if that fails too.
  return workers.on("error", () => undefined);
}

/**
 * For a program that is about to compare, and has yet to load its own modules. A thread takes most of
 * a second to load the simulator, and can do so meanwhile.
 */
export function startWorkersEarly(): void {
  early = newWorkers(Math.min(availableParallelism(), roomForThreads()));
}

/** Those that were started early, if they are as many. */
export function takeWorkers(count: number): Workers {
  const started = early;
  early = undefined;
  if (started?.maxThreads === count) return started;
  void started?.destroy();
  return newWorkers(count);
}
