import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { didYouMean, UsageError } from "@nvmeof/wire";
import type { JobInput } from "@nvmeof/workload";
import { hasNoJob } from "./jobs.js";
import type { CompareSettings } from "./options.js";

/** From the nearest to the furthest, and then whole designs, which have jobs of their own. */
export const PRESET_NAMES: readonly string[] = [
  ...["rack", "array", "shared", "lossy"],
  ...["incast", "campus", "metro", "wan"],
  ...["virtualisation", "checkpoints", "database"],
];

export interface Preset {
  readonly name: string;
  /** Its first line. */
  readonly summary: string;
  /** A scenario file. */
  readonly text: string;
  /** A job file, if it has jobs of its own. */
  readonly jobs?: string;
}

const pathOf = (file: string): string =>
  fileURLToPath(new URL(`../../presets/${file}`, import.meta.url));

export function presetOf(name: string): Preset {
  if (!PRESET_NAMES.includes(name))
    throw new UsageError(`there is no preset "${name}"; ${didYouMean(name, PRESET_NAMES)}`);
  const text = readFileSync(pathOf(`${name}.yaml`), "utf8");
  const summary = text.slice("# ".length, text.indexOf("\n")).trim();
  const jobFile = pathOf(`${name}.fio`);
  return {
    name,
    summary,
    text,
    ...(existsSync(jobFile) && { jobs: readFileSync(jobFile, "utf8") }),
  };
}

/** The name of the preset whose jobs are to run, if the scenario has some and the user gave none. */
export function presetWithJobs(input: JobInput, { scenario }: CompareSettings): string | undefined {
  if (typeof scenario !== "string" || !PRESET_NAMES.includes(scenario)) return undefined;
  return hasNoJob(input) && presetOf(scenario).jobs !== undefined ? scenario : undefined;
}

export function withPresetJobs(input: JobInput, settings: CompareSettings): JobInput {
  const name = presetWithJobs(input, settings);
  return name === undefined ? input : { ...input, files: [pathOf(`${name}.fio`)] };
}
