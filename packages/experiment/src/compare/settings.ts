import { existsSync } from "node:fs";
import { MAX_FILE_BYTES, readSettings } from "@nvmeof/config/settings";
import { scenarioOf, type ScenarioSetting } from "@nvmeof/simulator";
import { didYouMean, UsageError } from "@nvmeof/wire";
import { findOption } from "@nvmeof/workload";
import type { CompareSettings, Settings } from "./options.js";
import { PRESET_NAMES, presetOf } from "./presets.js";
import { badFile, readUserFile } from "./user-file.js";

/** A key with no dot is taken for one of fio's, unless only a scenario has such a name. */
function isFioKey(key: string): boolean {
  return !key.includes(".") && (findOption(key) !== undefined || !isScenarioName(key));
}

function isScenarioName(name: string): boolean {
  return Object.values(scenarioOf([])).some((section) => Object.hasOwn(section, name));
}

export function scenarioPart(settings: Readonly<Partial<Settings>>): ScenarioSetting[] {
  return Object.entries(settings).flatMap(([key, value]) =>
    value === undefined || isFioKey(key) ? [] : [{ key, text: String(value) }],
  );
}

export function fioPart(settings: Settings): Settings {
  return Object.fromEntries(Object.entries(settings).filter(([key]) => isFioKey(key)));
}

/** A scenario's values by their dotted keys. */
export function flattened(sections: object): Partial<Settings> {
  return Object.fromEntries(
    Object.entries(sections as Record<string, Settings>).flatMap(([section, values]) =>
      Object.entries(values).map(([name, value]) => [`${section}.${name}`, value]),
    ),
  );
}

/** What the preset, the file or the object says. */
export function writtenScenario({ scenario = {} }: CompareSettings): ScenarioSetting[] {
  if (typeof scenario !== "string") return scenarioPart(flattened(scenario));
  if (PRESET_NAMES.includes(scenario))
    return readSettings(scenario, new TextEncoder().encode(presetOf(scenario).text));
  if (/^[\w-]+$/.test(scenario) && !existsSync(scenario)) {
    const hint = didYouMean(scenario, PRESET_NAMES);
    throw new UsageError(`there is no preset or scenario file "${scenario}"; ${hint}`, "bad-file");
  }
  const settings = readSettings(scenario, readUserFile("the scenario", scenario, MAX_FILE_BYTES));
  if (settings.length > 0) return settings;
  // A redirection that failed leaves such a file, and the defaults are not what was meant.
  throw badFile(scenario, "it is empty, or sets nothing; for the defaults, give no scenario");
}

/** What `set` says of the scenario. Some of the host's flags are scenario keys by another name. */
export function flaggedScenario(settings: CompareSettings): ScenarioSetting[] {
  return scenarioPart({
    "host.ioQueues": settings.nrIoQueues,
    "host.queueSize": settings.queueSize,
    "tcp.hdrDigest": settings.hdrDigest,
    "tcp.dataDigest": settings.dataDigest,
    ...settings.set,
  });
}
