import { checkWhole } from "@nvmeof/config";
import { createCaptureFile } from "@nvmeof/live";
import { scenarioOf } from "@nvmeof/simulator";
import type { JobInput } from "@nvmeof/workload";
import { budgetOf } from "./budget.js";
import { casesOf } from "./cases.js";
import { commandOf } from "./command.js";
import { checkProgress, type ModelledComparison } from "./modelled-results.js";
import type { CompareSettings } from "./options.js";
import { runCase } from "./run-case.js";
import { flaggedScenario, writtenScenario } from "./settings.js";
import { casesIn, describeShard, parseShard } from "./shard.js";
import { SimulationPool } from "./simulation-pool.js";

const MAX_IOS = 1e9;

export async function compareModelled(
  input: JobInput,
  settings: CompareSettings,
): Promise<ModelledComparison> {
  const pool = new SimulationPool(settings);
  try {
    return await compareOn(pool, input, settings);
  } finally {
    await pool.close();
  }
}

async function compareOn(
  pool: SimulationPool,
  input: JobInput,
  settings: CompareSettings,
): Promise<ModelledComparison> {
  const { seed = 1, ios, pcap, onNote } = settings;
  checkWhole("seed", seed, 0, Number.MAX_SAFE_INTEGER);
  if (ios !== undefined) checkWhole("ios", ios, 1, MAX_IOS);
  const budget = settings.budget && budgetOf(settings.budget);
  const shard = settings.shard === undefined ? undefined : parseShard(settings.shard);
  const written = writtenScenario(settings);
  const flagged = flaggedScenario(settings, written);
  let base = [...written, ...flagged];
  // Before any fit, so that a mistake is told at once.
  let { cases, ruledOut } = casesOf(input, base, settings);

  const fit = settings.baseline?.length
    ? await (
        await import("../baseline/baseline.js")
      ).fitToBaseline(pool, written, flagged, settings)
    : undefined;
  if (fit) {
    base = [...written, ...fit.settings, ...flagged];
    ({ cases, ruledOut } = casesOf(input, base, settings));
  }
  const baseline = fit?.reportFor(cases);

  if (pcap !== undefined) createCaptureFile(pcap);
  const own = shard ? casesIn(shard, cases) : cases;
  const done = await pool.map(
    own,
    ({ candidate }) => candidate.label,
    (each) => runCase(each, { pool, budget, outputs: settings.outputs }),
  );
  // In the order of the cases, so that what is said does not depend on which ended first.
  for (const note of done.flatMap((each) => each?.notes ?? [])) onNote?.(note);
  const results = done.flatMap((each) => each?.rows ?? []).map((row) => fit?.marked(row) ?? row);
  if (!shard && !settings.signal?.aborted) checkProgress(results);
  const finished = new Map(
    own.flatMap((each, index) => (done[index] ? [[each, done[index].rows.length] as const] : [])),
  );
  return {
    schema: 1,
    mode: "modelled",
    ...(finished.size < own.length && { interrupted: true }),
    seed,
    command: commandOf(input, base, budget, settings),
    scenario: scenarioOf(base),
    ...(budget && { budgetUs: budget }),
    ...(baseline && { baseline }),
    ...(ruledOut.length > 0 && { ruledOut }),
    ...(shard && { shard: describeShard(shard, cases, finished, [budget, ruledOut]) }),
    results,
  };
}
