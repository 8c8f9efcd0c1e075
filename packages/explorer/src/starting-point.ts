/** Where exploring starts: what the command line gave, a preset, or files that were dropped in. */

import { isTransport } from "@nvmeof/config";
import { readSettings } from "@nvmeof/config/settings";
import { PRESET_NAMES, presetOf } from "@nvmeof/experiment";
import {
  BASELINE_TRANSPORTS,
  type BaselineSource,
  baselineSourcesOf,
  type CompareSettings,
  fioPart,
  hasNoJob,
  type Question,
} from "@nvmeof/experiment/comparer";
import { optionTextsOf, type FioOptions } from "@nvmeof/host-runtime";
import { scenarioOf } from "@nvmeof/simulator";
import { UsageError } from "@nvmeof/wire";
import type { HeldFile, JobInput } from "@nvmeof/workload";
import type { Address } from "./address.js";
import type { DroppedFiles } from "./dropped-files.js";

const FIRST_PRESET = "rack";
const USUAL_JOB: FioOptions = {
  ...{ name: "workload", ioengine: "libaio" },
  ...{ rw: "randread", bs: "4k", iodepth: 8 },
};

/** How a preset's first job differs from the usual one, so that it meets what the preset is about. */
const PRESET_JOBS: Readonly<Record<string, FioOptions>> = {
  array: { iodepth: 32 },
  shared: { rw: "read", bs: "128k", iodepth: 16 },
  lossy: { bs: "64k", iodepth: 16 },
  incast: { rw: "write", bs: "128k", iodepth: 4 },
  metro: { rw: "randwrite", bs: "8k", iodepth: 1 },
  wan: { bs: "32k", iodepth: 1 },
};

export interface StartingPoint extends Question {
  /** Absent if the hardware is the user's own. */
  readonly preset: string | undefined;
  readonly baseline: readonly BaselineSource[];
}

/** The preset that the command line comes to. Absent if it describes hardware of its own. */
export function givenPresetOf({ input, settings }: Question): string | undefined {
  const { scenario, set = {}, sweep, fail, baseline, candidates } = settings;
  const setsHardware = Object.keys(set).length > Object.keys(fioPart(set)).length;
  if (setsHardware || sweep || fail) return undefined;
  if (typeof scenario === "string") return PRESET_NAMES.includes(scenario) ? scenario : undefined;
  // With anything to compare, the first result is the one that `compare` would give.
  return hasNoJob(input) && !scenario && !baseline && !candidates ? FIRST_PRESET : undefined;
}

function scenarioIn({ name, bytes }: HeldFile): CompareSettings["scenario"] {
  const settings = readSettings(name, bytes);
  if (settings.length === 0) throw new UsageError(`${name} is empty, or sets nothing`);
  // Only here do the settings know their lines, for a mistake to name.
  scenarioOf(settings);
  return Object.fromEntries(settings.map(({ key, text }) => [key, text])) as Record<string, never>;
}

/** The address has `TRANSPORT:ID` for each file of runs. */
export const partsOfBaseline = (text: string): { transport: string; id: string } => {
  const [transport = "", id = ""] = text.split(":");
  return { transport, id };
};

function droppedBaselineOf(text: string, files: DroppedFiles): BaselineSource {
  const { transport, id } = partsOfBaseline(text);
  if (!isTransport(transport) || !BASELINE_TRANSPORTS.includes(transport))
    throw new UsageError(`runs cannot have gone over "${transport}"`);
  const { name, bytes } = files.get(id);
  return { transport, path: name, bytes };
}

function jobsFor(given: JobInput, { scenario }: CompareSettings, isChosen: boolean): JobInput {
  const { overrides, readOnly } = given;
  const preset = PRESET_NAMES.find((name) => name === scenario);
  const hasOwnJobs = preset !== undefined && presetOf(preset).jobs !== undefined;
  // Such a preset is a whole design, whose groups of hosts name its jobs.
  if (hasOwnJobs && isChosen) return { overrides, readOnly };
  if (hasOwnJobs || !hasNoJob(given)) return given;
  return { ...given, options: optionTextsOf({ ...USUAL_JOB, ...PRESET_JOBS[preset ?? ""] }) };
}

export function startingPointOf(
  given: Question,
  address: Address,
  files: DroppedFiles,
): StartingPoint {
  const [chosen, jobFile, scenarioFile] = ["preset", "jobs", "scenario"].map(
    (key) => address.get(key) ?? undefined,
  );
  // This refuses any other name, which `compare` would take for a path.
  const named = chosen === undefined ? givenPresetOf(given) : presetOf(chosen).name;
  const preset = scenarioFile === undefined ? named : undefined;
  const scenario = scenarioFile === undefined ? preset : scenarioIn(files.get(scenarioFile));
  // Each comparison has a watcher of its own, and the baseline is fitted apart.
  const settings: CompareSettings = {
    ...{ ...given.settings, baseline: undefined, onNote: undefined },
    ...(scenario && { scenario, set: fioPart(given.settings.set ?? {}), sweep: {}, fail: [] }),
  };
  const { overrides, readOnly } = given.input;
  return {
    preset,
    input:
      jobFile === undefined
        ? jobsFor(given.input, settings, named !== givenPresetOf(given))
        : { files: [files.get(jobFile)], overrides, readOnly },
    settings,
    baseline: [
      ...baselineSourcesOf(given.settings.baseline),
      ...address.getAll("baseline").map((text) => droppedBaselineOf(text, files)),
    ],
  };
}
