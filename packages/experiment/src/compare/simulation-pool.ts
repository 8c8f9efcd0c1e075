import { setMaxListeners } from "node:events";
import { performance } from "node:perf_hooks";
import { PROGRESS_MS } from "@nvmeof/host-runtime";
import type { Progress } from "@nvmeof/simulator";
import type { SimulationReply, SimulationRequest } from "../workers/simulation.js";
import type { CompareSettings } from "./options.js";
import { SimulationThreads } from "./simulation-threads.js";

/** One comparison's simulations: it deals them to the threads, and reports their progress. */
export class SimulationPool {
  readonly #settings: CompareSettings;
  readonly #threads: SimulationThreads;
  readonly #startMs = performance.now();
  /** The `progress` of each simulation that has not ended, the oldest first. */
  readonly #running = new Set<Float64Array>();
  readonly #closing = new AbortController();

  constructor(threads: SimulationThreads, settings: CompareSettings) {
    this.#threads = threads;
    this.#settings = settings;
    // Each simulation listens until it ends, and any number may be waiting for a thread.
    setMaxListeners(0, this.#closing.signal);
  }

  async simulate(request: SimulationRequest): Promise<SimulationReply> {
    const progress = new Float64Array(new SharedArrayBuffer(2 * Float64Array.BYTES_PER_ELEMENT));
    this.#running.add(progress);
    try {
      return await this.#threads.simulate({ ...request, progress }, this.#closing.signal);
    } finally {
      this.#running.delete(progress);
    }
  }

  /** Works on as many items at once as there are threads. One that is interrupted gives undefined. */
  async map<Item, Result>(
    items: readonly Item[],
    nameOf: (item: Item) => string,
    work: (item: Item) => Promise<Result>,
    onResult?: (soFar: readonly (Result | undefined)[]) => void,
  ): Promise<(Result | undefined)[]> {
    const { signal, onProgress } = this.#settings;
    const results: (Result | undefined)[] = items.map(() => undefined);
    const running = new Set<Item>();
    let [started, done] = [0, 0];
    const worker = async (): Promise<void> => {
      while (started < items.length && !signal?.aborted) {
        const index = started++;
        running.add(items[index]!);
        results[index] = await work(items[index]!);
        running.delete(items[index]!);
        done++;
        onResult?.(results);
      }
    };
    const report = (): void =>
      onProgress?.({
        jobs: [...new Set([...running].map(nameOf))],
        seconds: (performance.now() - this.#startMs) / 1000,
        ios: 0,
        bytes: 0,
        simulations: { done, total: items.length, oldest: this.#oldest() },
      });

    report();
    const ticker = setInterval(report, PROGRESS_MS);
    const ended = new AbortController();
    try {
      await new Promise((resolve, reject) => {
        signal?.addEventListener("abort", resolve, { signal: ended.signal });
        Promise.all(Array.from({ length: this.#threads.count }, worker)).then(resolve, reject);
      });
    } finally {
      ended.abort();
      clearInterval(ticker);
    }
    return [...results];
  }

  /** Calls off the simulations that have not ended. */
  close(): void {
    this.#closing.abort();
  }

  #oldest(): Progress | undefined {
    const [[ios = 0, budgetShare = 0] = []] = this.#running;
    return ios > 0 ? { ios, budgetShare } : undefined;
  }
}

/** Gives `work` a pool with threads of its own, which end when it does. */
export async function withPool<Result>(
  settings: CompareSettings,
  work: (pool: SimulationPool) => Promise<Result>,
): Promise<Result> {
  const threads = new SimulationThreads(settings.threads);
  try {
    return await work(new SimulationPool(threads, settings));
  } finally {
    await threads.close();
  }
}
