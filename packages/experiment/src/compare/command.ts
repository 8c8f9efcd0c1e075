import { scenarioOf, type ScenarioSetting } from "@nvmeof/simulator";
import { shellWord } from "@nvmeof/wire";
import { fileNameOf, type JobInput, type OptionText } from "@nvmeof/workload";
import type { Budget } from "./budget.js";
import { candidatesOf } from "./cases.js";
import { hasNoJob } from "./jobs.js";
import type { CompareSettings, Settings } from "./options.js";
import { presetWithJobs } from "./presets.js";
import { fioPart, flattened, scenarioPart, writtenScenario } from "./settings.js";

const spelt = ({ name, value }: OptionText): string =>
  value === undefined ? name : `${name}=${value}`;

const pairsOf = (settings: object = {}): string[] =>
  Object.entries(settings).map(([key, value]) => `${key}=${String(value)}`);

/** The fewest settings that, after those `given`, make the same scenarios as `base` under each of `variants`. */
export function essentialsOf(
  base: readonly ScenarioSetting[],
  variants: readonly Settings[],
  given: readonly ScenarioSetting[],
): string[] {
  const outcomeOf = (settings: readonly ScenarioSetting[]): string =>
    JSON.stringify(
      variants.map((each) => scenarioOf([...given, ...settings, ...scenarioPart(each)])),
    );
  const wanted = outcomeOf(base);
  let kept = scenarioPart(flattened(scenarioOf(base))).filter(({ key }) =>
    base.slice(given.length).some((setting) => setting.key === key),
  );
  // Each key of a group, a link or an event says something, and an event without one is none.
  for (const setting of kept.filter(({ key }) => key.split(".").length === 2)) {
    const without = kept.filter((each) => each !== setting);
    if (outcomeOf(without) === wanted) kept = without;
  }
  return kept.map(({ key, text }) => `${key}=${text}`);
}

/**
 * A command line that gives the same results. It needs no scenario file and no baseline, and says
 * nothing of shards, threads or output. It names a preset only for the sake of that preset's jobs.
 */
export function commandOf(
  input: JobInput,
  base: readonly ScenarioSetting[],
  budget: Budget | undefined,
  settings: CompareSettings,
): string {
  const { files = [], options = [], overrides = [], sections = [] } = input;
  const { set = {}, sweep = {}, seed = 1, ios, nsid, map, candidates = [] } = settings;
  const plain = candidatesOf(settings).filter((each) => !candidates.includes(each));
  // A default follows one other key at most, so the ends of each sweep stand for all its points.
  const variants = [
    {},
    ...candidates.map((candidate) => candidate.set ?? {}),
    ...Object.entries(sweep).flatMap(([key, all]) => [{ [key]: all[0]! }, { [key]: all.at(-1)! }]),
  ];
  const preset = presetWithJobs(input, settings);
  const essentials = essentialsOf(base, variants, preset ? writtenScenario(settings) : []);
  // The built-in jobs bring drives of their own, so with them even the default must be said.
  const drives = hasNoJob(input) && !preset ? [`ssd.count=${scenarioOf(base).ssd.count}`] : [];
  const flags = {
    scenario: preset ? [preset] : [],
    override: overrides.map(spelt),
    section: sections,
    nsid: nsid === undefined ? [] : [nsid],
    map: pairsOf(map),
    transports: plain.length > 0 ? [plain.map(({ label }) => label).join()] : [],
    candidate: candidates.map((each) => [`${each.label}=${each.transport}`, ...pairsOf(each.set)]),
    set: [...new Set([...essentials, ...drives]), ...pairsOf(fioPart(set))],
    sweep: pairsOf(sweep),
    budget: pairsOf(budget).map((pair) => `${pair}us`),
    ios: ios === undefined ? [] : [ios],
    seed: [seed],
  };
  const words = [
    ...["nvmeof", "compare", ...files.map(fileNameOf)],
    ...options.map((option) => `--${spelt(option)}`),
    ...Object.entries(flags).flatMap(([flag, values]) =>
      values.flatMap((value) => [`--${flag}`, String(value)]),
    ),
  ];
  return words.map(shellWord).join(" ");
}
