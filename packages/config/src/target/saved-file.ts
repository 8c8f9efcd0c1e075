/** The configuration that `save` writes: what a target was started with, and what it is now. */

import { stringify } from "yaml";
import { writtenSize } from "../checks.js";
import type { EveryKeyOf } from "../schema/kinds.js";
import { parse } from "../schema/mistake.js";
import { limitsSchema, type TargetLimits } from "./limits.js";
import { FORMAT_VERSION } from "./own-format.js";
import { withPathsFrom } from "./paths.js";
import type { SubsystemOptions } from "./subsystem-spec.js";
import { type TargetOptions, targetSchema } from "./target-spec.js";

/** The options that verbs and hosts can change. */
export type LiveOptions = Required<
  Pick<TargetOptions, "listen" | "subsystems" | "hosts" | "referrals" | "faults">
>;

/** Those that stay as the target was started. A file has no `log`. */
type FixedOptions = Omit<TargetOptions, keyof LiveOptions | keyof SubsystemOptions | "log">;

export interface SavedTarget {
  /** The program and its version. */
  readonly savedBy: string;
  /** What it was started with, and the folder that paths in that are relative to. */
  readonly given: TargetOptions;
  readonly folder: string;
  readonly live: LiveOptions;
  readonly isLoopbackOnly: boolean;
}

/** The first keys of a saved file, in YAML or JSON, after any comments. */
const SAVED_START = /^\ufeff?(\s|#.*\n)*\{?\s*"?version"?: *\d+,?\s*"?savedBy"?: *"?nvmeof\b/;

export const isSavedFile = (start: string): boolean => SAVED_START.test(start);

/** Every path in it is absolute, so it reads the same from any folder. */
export function savedFileText(
  { savedBy, given, folder, live, isLoopbackOnly }: SavedTarget,
  format: "json" | "yaml",
): string {
  const { listen, subsystems, hosts, referrals, faults } = withPathsFrom(".", live);
  const fixed = Object.entries(withPathsFrom(folder, fixedOptionsOf(given)));
  const file = {
    ...{ version: FORMAT_VERSION, savedBy, loopbackOnly: isLoopbackOnly || undefined },
    ...{ listen, subsystems },
    ...Object.fromEntries(
      Object.entries({ hosts, referrals, faults }).filter(([, list]) => list?.length),
    ),
    ...Object.fromEntries(fixed.filter(([, value]) => value !== undefined)),
  };
  if (format === "json") return `${JSON.stringify(file, undefined, 2)}\n`;
  return stringify(file, { aliasDuplicateObjects: false, lineWidth: 0 });
}

function fixedOptionsOf(given: TargetOptions): EveryKeyOf<FixedOptions> {
  const options = parse(targetSchema, given);
  const { emulate, scenario, set, baseline, livePathUs, statistics, control, pcap } = options;
  return {
    limits: unusualLimitsOf(given.limits ?? {}),
    memoryCap: options.memoryCap === undefined ? undefined : writtenSize(options.memoryCap),
    seed: given.seed,
    ...{ emulate, scenario, set, baseline, livePathUs },
    metrics: given.metrics,
    ...{ statistics, control, pcap },
    poll: options.poll || undefined,
  };
}

function unusualLimitsOf(given: TargetLimits): TargetLimits | undefined {
  const usual: Record<string, unknown> = parse(limitsSchema, {});
  const limits = Object.entries(parse(limitsSchema, given));
  const unusual = limits.filter(([name, value]) => value !== usual[name]);
  return unusual.length > 0 ? Object.fromEntries(unusual) : undefined;
}
