import { checkKeys } from "@nvmeof/config";
import { jobInputOf, WORKLOAD_OPTION_NAMES } from "@nvmeof/host-runtime";
import { UsageError } from "@nvmeof/wire";
import type { JobInput } from "@nvmeof/workload";
import type { Layout } from "./layout.js";
import { compareLive } from "./live.js";
import type { ModelledComparison } from "./modelled-results.js";
import {
  type CompareOptions,
  type CompareSettings,
  LIVE_OPTION_NAMES,
  MODEL_OPTION_NAMES,
} from "./options.js";
import type { MeasuredComparison } from "./results.js";

export type Comparison = MeasuredComparison | ModelledComparison;

export interface MergeOptions {
  /** What each `shard` of one comparison gave, or the paths of their JSON. */
  readonly merge: readonly (ModelledComparison | string)[];
}

/**
 * Runs the same jobs over each transport. With no job, those of the preset, or a short built-in set.
 * With `dryRun` it only checks them, and gives the modelled network's parts by name.
 */
export function compare(options: CompareOptions & { dryRun: true }): Promise<Layout>;
export function compare(options: CompareOptions & { live: true }): Promise<MeasuredComparison>;
export function compare(
  options?: (CompareOptions & { live?: false }) | MergeOptions,
): Promise<ModelledComparison>;
export function compare(options?: CompareOptions): Promise<Comparison>;
export async function compare(
  options: (CompareOptions & { dryRun?: boolean }) | MergeOptions = {},
): Promise<Comparison | Layout> {
  if ("merge" in options) {
    checkKeys("option", options, ["merge"]);
    return (await import("./merge.js")).merge(options.merge);
  }
  checkKeys("option", options, [
    ...WORKLOAD_OPTION_NAMES,
    ...MODEL_OPTION_NAMES,
    "dryRun",
    "live",
    "transports",
    "targets",
    "set",
    "sweep",
  ]);
  return (options.dryRun ? layOutJobInput : compareJobInput)(jobInputOf(options), options);
}

export function checkWorld(given: CompareSettings): void {
  const misplaced = (given.live ? MODEL_OPTION_NAMES : LIVE_OPTION_NAMES).find(
    (name) => given[name] !== undefined,
  );
  if (!misplaced) return;
  const rule = given.live ? "is for the model; leave out `live`" : "needs `live`";
  throw new UsageError(`\`${misplaced}\` ${rule}`);
}

/** Each candidate reads the same jobs, and would say the same of them. */
export function withEachNoteOnce(given: CompareSettings): CompareSettings {
  const notes = new Set<string>();
  const onNote = (note: string): void => {
    if (!notes.has(note)) given.onNote?.(note);
    notes.add(note);
  };
  return { ...given, onNote };
}

/** A dry run, for options in the order of a command line. */
export async function layOutJobInput(input: JobInput, given: CompareSettings): Promise<Layout> {
  if (given.live) throw new UsageError("`dryRun` is for the model; leave out `live`");
  checkWorld(given);
  return (await import("./layout.js")).layoutOf(input, withEachNoteOnce(given));
}

/** A comparison, for options in the order of a command line. */
export async function compareJobInput(
  input: JobInput,
  given: CompareSettings,
): Promise<Comparison> {
  checkWorld(given);
  const settings = withEachNoteOnce(given);
  if (given.live) return compareLive(input, settings);
  // Loaded only now, so that the other commands start without the simulator. The pool comes first,
  // so that its first thread loads the simulator while this one does.
  const { withPool } = await import("./simulation-pool.js");
  return withPool(settings, async (pool) =>
    (await import("./modelled.js")).compareModelled(pool, input, settings),
  );
}
