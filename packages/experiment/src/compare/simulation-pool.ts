import { availableParallelism } from "node:os";
import { performance } from "node:perf_hooks";
import { checkWhole } from "@nvmeof/config";
import { MAX_THREADS, PROGRESS_MS } from "@nvmeof/host-runtime";
import { roomForThreads, threadLimits } from "@nvmeof/live";
import type { Progress } from "@nvmeof/simulator";
import { Piscina } from "piscina";
import type { SimulationReply, SimulationRequest } from "../workers/simulation.js";
import type { CompareSettings } from "./options.js";

/** Threads that simulate. They start as they are needed. */
export class SimulationPool {
  readonly #settings: CompareSettings;
  readonly #threads: number;
  readonly #workers: Piscina<SimulationRequest, SimulationReply>;
  readonly #startMs = performance.now();
  /** The `progress` of each simulation that has not ended, the oldest first. */
  readonly #running = new Set<Float64Array>();
  #isClosed = false;

  constructor(settings: CompareSettings) {
    const { threads = Math.min(availableParallelism(), MAX_THREADS) } = settings;
    this.#settings = settings;
    const wanted = checkWhole("threads", threads, 1, MAX_THREADS);
    this.#threads = Math.min(wanted, roomForThreads());
    this.#workers = new Piscina({
      filename: new URL("../workers/simulation.js", import.meta.url).href,
      minThreads: 0,
      maxThreads: this.#threads,
      idleTimeout: Infinity,
      execArgv: [],
      resourceLimits: threadLimits(),
    });
  }

  async simulate(request: SimulationRequest): Promise<SimulationReply> {
    if (this.#isClosed) throw new Error("the pool is closed");
    const progress = new Float64Array(new SharedArrayBuffer(2 * Float64Array.BYTES_PER_ELEMENT));
    this.#running.add(progress);
    try {
      return await this.#workers.run({ ...request, progress });
    } finally {
      this.#running.delete(progress);
    }
  }

  /** Works on as many items at once as there are threads. One that is interrupted gives undefined. */
  async map<Item, Result>(
    items: readonly Item[],
    nameOf: (item: Item) => string,
    work: (item: Item) => Promise<Result>,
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
        Promise.all(Array.from({ length: this.#threads }, worker)).then(resolve, reject);
      });
    } finally {
      ended.abort();
      clearInterval(ticker);
    }
    return [...results];
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#workers.destroy();
  }

  #oldest(): Progress | undefined {
    const [[ios = 0, budgetShare = 0] = []] = this.#running;
    return ios > 0 ? { ios, budgetShare } : undefined;
  }
}
