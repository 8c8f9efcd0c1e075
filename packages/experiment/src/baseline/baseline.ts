/** A comparison's baseline: from the user's files to the fitted settings, and what is said of them. */

import { scenarioOf, type ScenarioSetting } from "@nvmeof/simulator";
import { NvmeofError, UsageError } from "@nvmeof/wire";
import { type BaselineReport, GOOD_FIT } from "../compare/baseline-report.js";
import { type Case, isFabric } from "../compare/cases.js";
import type { ModelledRow } from "../compare/modelled-results.js";
import type { CompareSettings } from "../compare/options.js";
import { flattened } from "../compare/settings.js";
import type { SimulationPool } from "../compare/simulation-pool.js";
import { badFile } from "../compare/user-file.js";
import { outsideOf } from "./coverage.js";
import { doubtsAbout } from "./doubts.js";
import { FIX } from "./fio-report.js";
import { type FioRuns, readFioRuns } from "./fio-runs.js";
import { fitBaseline } from "./fit.js";
import { linkDoubtsAbout } from "./link-doubts.js";
import type { Simulate } from "./probes.js";
import { isStated } from "./rig.js";
import { rowsOf, worstErrorOf } from "./rows.js";
import { isLocal } from "./run.js";
import type { BaselineSource } from "./sources.js";

const MAX_RUNS = 256;
const MAX_REASONS = 4;

/** The fitted figures stand in front of any profile, so another profile would change nothing. */
function checkOneDrive(base: readonly ScenarioSetting[], settings: CompareSettings): void {
  const varied = [settings.sweep, ...(settings.candidates ?? []).map(({ set }) => set)];
  if (varied.some((keys) => keys && "ssd.profile" in keys))
    throw new UsageError("`baseline` decides the drive, so ssd.profile cannot vary; leave one out");
  if (scenarioOf(base).ssd.profile === "none")
    throw new UsageError(
      "`baseline` needs a drive to fit, but ssd.profile is none; set it to flash",
    );
}

function readBaseline(
  sources: readonly BaselineSource[],
  base: readonly ScenarioSetting[],
): FioRuns {
  const files = sources.map(readFioRuns);
  const leftOut = files.flatMap((file) => file.leftOut);
  // A host sees a target's namespaces, and only the scenario can say how many drives are behind them.
  const behind = isStated(base, "ssd.count") && { drives: scenarioOf(base).ssd.count };
  const runs = files
    .flatMap((file) => file.runs)
    .map((run) => ({ ...run, ...(!isLocal(run) && behind) }));
  if (runs.length === 0) {
    const reasons = leftOut
      .slice(0, MAX_REASONS)
      .map(({ job, reason }) => `job ${job} is left out, as ${reason}`);
    const paths = sources.map(({ path }) => path).join(", ");
    throw badFile(paths, `there is no run to fit to; ${reasons.join("; ") || FIX}`);
  }
  if (runs.length > MAX_RUNS)
    throw new UsageError(`the baseline has ${runs.length} runs, and the limit is ${MAX_RUNS}`);
  return { runs, leftOut, notes: [...new Set(files.flatMap((file) => file.notes))] };
}

function simulatorOn(pool: SimulationPool, { signal }: CompareSettings): Simulate {
  return async (simulations) => {
    const outcomes = await pool.map(
      simulations,
      () => "fitting the baseline",
      async (simulation) => {
        const reply = await pool.simulate({ simulation });
        if (!("code" in reply)) return reply.groups;
        throw new NvmeofError(
          reply.code,
          `the baseline over ${simulation.transport}: ${reply.message}`,
        );
      },
    );
    signal?.throwIfAborted();
    return outcomes.map((groups) => groups!);
  };
}

export interface FittedBaseline {
  readonly settings: readonly ScenarioSetting[];
  reportFor(cases: readonly Case[]): BaselineReport;
  /** The largest error among the runs that a result on this transport rests on. */
  errorFor(transport: string): number;
  /** The result, with the error of the fit that it rests on. */
  marked(row: ModelledRow): ModelledRow;
}

/** What a fit starts from: the files, the scenario as it is written, and what flags change in it. */
export interface FitInput {
  readonly sources: readonly BaselineSource[];
  readonly written: readonly ScenarioSetting[];
  readonly flagged: readonly ScenarioSetting[];
}

/** Fits the model to fio's runs. Undefined if it was interrupted. */
export async function fitToBaseline(
  pool: SimulationPool,
  { sources, written, flagged }: FitInput,
  settings: CompareSettings,
): Promise<FittedBaseline | undefined> {
  const base = [...written, ...flagged];
  checkOneDrive(base, settings);
  const { runs, leftOut, notes } = readBaseline(sources, base);
  for (const { file, job, reason } of leftOut)
    settings.onNote?.(`${file}: job ${job} is left out, as ${reason}`);
  const fit = await fitBaseline(runs, base, simulatorOn(pool, settings)).catch((error: unknown) => {
    if (!settings.signal?.aborted) throw error;
  });
  if (!fit) return undefined;

  const values = flattened(scenarioOf(fit.settings));
  const rows = rowsOf(runs, fit.modelled);
  const localRows = rows.filter(({ transport }) => transport === "pcie");
  // A fabric's runs say nothing against a local result, if there are local runs to judge it by.
  const errorFor = (transport: string): number =>
    worstErrorOf(isFabric(transport) || localRows.length === 0 ? rows : localRows);
  return {
    settings: fit.settings,
    errorFor,
    reportFor: (cases) => ({
      fitted: Object.fromEntries(fit.settings.map(({ key }) => [key, values[key]!])),
      runs: rows,
      worstError: worstErrorOf(rows),
      outside: outsideOf(runs, cases),
      leftOut,
      notes: [...notes, ...doubtsAbout(runs, fit, flagged), ...linkDoubtsAbout(runs, fit, base)],
    }),
    marked(row) {
      const baselineError = errorFor(row.transport);
      const typicalError = Math.max(row.typicalError, baselineError);
      return {
        ...row,
        typicalError,
        baselineError,
        ...(baselineError > GOOD_FIT && { poorFit: true }),
      };
    },
  };
}
