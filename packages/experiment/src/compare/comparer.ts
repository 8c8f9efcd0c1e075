/** Comparisons for a person who changes one thing after another. */

import { scenarioOf, type Scenario } from "@nvmeof/simulator";
import type { Job, JobInput } from "@nvmeof/workload";
import type { FittedBaseline } from "../baseline/baseline.js";
import type { BaselineSource } from "../baseline/sources.js";
import { type Budget, budgetOf } from "./budget.js";
import { checkWorld, withEachNoteOnce } from "./compare.js";
import { loadForComparing, withOverrides } from "./jobs.js";
import { checkComparison, compareOn, type Conduct, fitTo } from "./modelled.js";
import type { ModelledComparison } from "./modelled-results.js";
import type { CompareSettings } from "./options.js";
import { withPresetJobs } from "./presets.js";
import { RememberingThreads } from "./remembering-threads.js";
import { fioPart, flaggedScenario, writtenScenario } from "./settings.js";
import { SimulationPool } from "./simulation-pool.js";

export {
  BASELINE_TRANSPORTS,
  type BaselineSource,
  baselineSourcesOf,
} from "../baseline/sources.js";
export { candidatesOf } from "./cases.js";
export { hasNoJob } from "./jobs.js";
export type { CompareSettings, Settings } from "./options.js";
export { scenarioFileOf } from "./scenario-file.js";
export { fioPart } from "./settings.js";

/** What to compare. A `fit` takes the place of `settings.baseline`. */
export interface Question {
  readonly input: JobInput;
  readonly settings: CompareSettings;
  readonly fit?: FittedBaseline;
}

/** What a question is about, before any candidate's or sweep's own values. */
export interface Subject {
  readonly scenario: Scenario;
  readonly jobs: readonly Job[];
  readonly budget: Budget;
}

export type Watcher = Pick<CompareSettings, "signal" | "onProgress" | "onNote"> &
  Pick<Conduct, "onResults">;

export function subjectOf({ input, settings, fit }: Question): Subject {
  const written = writtenScenario(settings);
  const flagged = flaggedScenario(settings, written);
  const jobInput = withOverrides(withPresetJobs(input, settings), fioPart(settings.set ?? {}));
  return {
    scenario: scenarioOf([...written, ...(fit?.settings ?? []), ...flagged]),
    jobs: loadForComparing(jobInput, []).jobs,
    budget: settings.budget ? budgetOf(settings.budget) : {},
  };
}

/** Throws any mistake that can be found without simulating. */
export function checkQuestion({ input, settings }: Question): void {
  checkWorld(settings);
  checkComparison(input, settings);
}

/** Keeps its threads warm and its simulations' answers, from one comparison to the next. */
export class Comparer {
  readonly #threads: RememberingThreads;

  constructor(threads?: number) {
    this.#threads = new RememberingThreads(threads);
  }

  /** Fits the model to runs that were made on the hardware of `settings`. */
  fit(
    sources: readonly BaselineSource[],
    settings: CompareSettings,
    watcher: Watcher,
  ): Promise<FittedBaseline | undefined> {
    return this.#withPool(settings, watcher, (pool, watched) => fitTo(sources, pool, watched));
  }

  /** As `compare` does, but it writes none of the jobs' logs, and rejects if it is called off. */
  compare({ input, settings, fit }: Question, watcher: Watcher): Promise<ModelledComparison> {
    return this.#withPool(settings, watcher, (pool, watched) =>
      compareOn(pool, input, watched, {
        fitted: () => Promise.resolve(fit),
        writesLogs: false,
        onResults: watcher.onResults,
      }),
    );
  }

  close(): Promise<void> {
    return this.#threads.close();
  }

  async #withPool<Result>(
    settings: CompareSettings,
    { signal, onProgress, onNote }: Watcher,
    work: (pool: SimulationPool, watched: CompareSettings) => Promise<Result>,
  ): Promise<Result> {
    signal?.throwIfAborted();
    const watched = withEachNoteOnce({ ...settings, signal, onProgress, onNote });
    const pool = new SimulationPool(this.#threads, watched);
    try {
      const result = await work(pool, watched);
      signal?.throwIfAborted();
      return result;
    } finally {
      pool.close();
    }
  }
}
