import { availableParallelism } from "node:os";
import { performance } from "node:perf_hooks";
import type { GroupOutcome } from "@nvmeof/simulator";
import { NvmeofError } from "@nvmeof/wire";
import { Piscina } from "piscina";
import { checkWhole } from "../checks.js";
import { MAX_THREADS, PROGRESS_MS } from "../run/options.js";
import type { SimulationReply, SimulationRequest } from "../workers/simulation.js";
import type { Candidate, CompareSettings } from "./options.js";

export interface SimulationTask extends SimulationRequest {
  readonly candidate: Candidate;
}

/** Runs the tasks on a pool of threads. One that an interruption has cut short gives undefined. */
export async function runSimulations(
  tasks: readonly SimulationTask[],
  {
    threads = Math.min(availableParallelism(), MAX_THREADS),
    signal,
    onProgress,
    onNote,
  }: CompareSettings,
): Promise<(GroupOutcome[] | undefined)[]> {
  const maxThreads = Math.min(checkWhole("threads", threads, 1, MAX_THREADS), tasks.length || 1);
  const filename = new URL("../workers/simulation.js", import.meta.url).href;
  const pool = new Piscina<SimulationRequest, SimulationReply>({
    filename,
    minThreads: maxThreads,
    maxThreads,
    execArgv: [],
  });
  const replies: (SimulationReply | undefined)[] = tasks.map(() => undefined);

  const startMs = performance.now();
  const report = (): void => {
    const waiting = tasks.filter((_, index) => !replies[index]);
    onProgress?.({
      jobs: [...new Set(waiting.slice(0, maxThreads).map(({ candidate }) => candidate.label))],
      seconds: (performance.now() - startMs) / 1000,
      ios: 0,
      bytes: 0,
      simulations: { done: tasks.length - waiting.length, total: tasks.length },
    });
  };
  report();
  const ticker = setInterval(report, PROGRESS_MS);
  const ended = new AbortController();
  try {
    await new Promise((resolve, reject) => {
      if (signal?.aborted) resolve(undefined);
      signal?.addEventListener("abort", resolve, { signal: ended.signal });
      const run = async ({ simulation, pcap }: SimulationTask, index: number): Promise<void> => {
        replies[index] = await pool.run({ simulation, pcap });
      };
      Promise.all(tasks.map(run)).then(resolve, reject);
    });
  } finally {
    ended.abort();
    clearInterval(ticker);
    await pool.destroy();
  }

  // In the order of the tasks, so that what is said does not depend on which ended first.
  return replies.map((reply, index) => {
    if (!reply) return undefined;
    if ("code" in reply)
      throw new NvmeofError(reply.code, `${tasks[index]!.candidate.label}: ${reply.message}`);
    for (const note of reply.notes) onNote?.(note);
    return reply.groups;
  });
}
