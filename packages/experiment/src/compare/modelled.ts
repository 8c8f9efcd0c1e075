import { checkWhole } from "@nvmeof/config";
import { createCaptureFile } from "@nvmeof/live";
import { scenarioOf, type ScenarioSetting } from "@nvmeof/simulator";
import type { JobInput } from "@nvmeof/workload";
import type { FittedBaseline } from "../baseline/baseline.js";
import { type BaselineSource, baselineSourcesOf } from "../baseline/sources.js";
import { type Budget, budgetOf } from "./budget.js";
import { casesOf } from "./cases.js";
import { commandOf } from "./command.js";
import { jobSummariesOf } from "./job-summaries.js";
import { checkProgress, type ModelledComparison, type ModelledRow } from "./modelled-results.js";
import type { CompareSettings } from "./options.js";
import { type CaseResult, runCase } from "./run-case.js";
import { flaggedScenario, startingScenario, writtenScenario } from "./settings.js";
import { casesIn, describeShard, parseShard } from "./shard.js";
import type { SimulationPool } from "./simulation-pool.js";

const MAX_IOS = 1e9;

/** What differs between a comparison that is made once, and one that a person is watching. */
export interface Conduct {
  /** Undefined if there is no baseline, or its fit was interrupted. */
  readonly fitted: () => Promise<FittedBaseline | undefined>;
  readonly writesLogs: boolean;
  /** Called before the first simulation, and after each, with the results so far. */
  readonly onResults?: (soFar: ModelledComparison) => void;
}

interface Checked extends ReturnType<typeof casesOf> {
  readonly budget: Budget | undefined;
  readonly written: readonly ScenarioSetting[];
  readonly flagged: readonly ScenarioSetting[];
}

/** Finds any mistake that needs no simulation. */
export function checkComparison(input: JobInput, settings: CompareSettings): Checked {
  const { seed = 1, ios } = settings;
  checkWhole("seed", seed, 0, Number.MAX_SAFE_INTEGER);
  if (ios !== undefined) checkWhole("ios", ios, 1, MAX_IOS);
  const budget = settings.budget && budgetOf(settings.budget);
  const written = startingScenario(input, settings);
  const flagged = flaggedScenario(settings, written);
  return { budget, written, flagged, ...casesOf(input, [...written, ...flagged], settings) };
}

export async function fitTo(
  sources: readonly BaselineSource[],
  pool: SimulationPool,
  settings: CompareSettings,
): Promise<FittedBaseline | undefined> {
  if (sources.length === 0) return undefined;
  const written = writtenScenario(settings);
  const flagged = flaggedScenario(settings, written);
  const { fitToBaseline } = await import("../baseline/baseline.js");
  return fitToBaseline(pool, { sources, written, flagged }, settings);
}

export function compareModelled(
  pool: SimulationPool,
  input: JobInput,
  settings: CompareSettings,
): Promise<ModelledComparison> {
  return compareOn(pool, input, settings, {
    fitted: () => fitTo(baselineSourcesOf(settings.baseline), pool, settings),
    writesLogs: true,
  });
}

export async function compareOn(
  pool: SimulationPool,
  input: JobInput,
  settings: CompareSettings,
  { fitted, writesLogs, onResults }: Conduct,
): Promise<ModelledComparison> {
  const { seed = 1, pcap, outputs, onNote } = settings;
  const shard = settings.shard === undefined ? undefined : parseShard(settings.shard);
  // Before any fit, so that a mistake is told at once.
  const checked = checkComparison(input, settings);
  const { budget, written, flagged } = checked;
  const fit = await fitted();
  const base = [...written, ...(fit?.settings ?? []), ...flagged];
  const { cases, ruledOut } = fit ? casesOf(input, base, settings) : checked;
  const baseline = fit?.reportFor(cases);
  const described = {
    seed,
    command: commandOf(input, base, budget, settings),
    scenario: scenarioOf(base),
    jobs: cases[0] ? jobSummariesOf(cases[0].jobSet) : [],
    ...(budget && { budgetUs: budget }),
    ...(baseline && { baseline }),
    ...(ruledOut.length > 0 && { ruledOut }),
  };

  if (pcap !== undefined) createCaptureFile(pcap);
  const own = shard ? casesIn(shard, cases) : cases;
  const rowsOf = (done: readonly (CaseResult | undefined)[]): ModelledRow[] =>
    done.flatMap((each) => each?.rows ?? []).map((row) => fit?.marked(row) ?? row);
  const show = (done: readonly (CaseResult | undefined)[]): void =>
    onResults?.({ schema: 1, mode: "modelled", ...described, results: rowsOf(done) });
  show([]);
  const done = await pool.map(
    own,
    ({ candidate }) => candidate.label,
    (each) => runCase(each, { pool, budget, outputs, writesLogs }),
    show,
  );
  // In the order of the cases, so that what is said does not depend on which ended first.
  for (const note of done.flatMap((each) => each?.notes ?? [])) onNote?.(note);
  const results = rowsOf(done);
  if (!shard && !settings.signal?.aborted) checkProgress(results);
  const finished = new Map(
    own.flatMap((each, index) => (done[index] ? [[each, done[index].rows.length] as const] : [])),
  );
  return {
    schema: 1,
    mode: "modelled",
    ...(finished.size < own.length && { interrupted: true }),
    ...described,
    ...(shard && { shard: describeShard(shard, cases, finished, [budget, ruledOut]) }),
    results,
  };
}
