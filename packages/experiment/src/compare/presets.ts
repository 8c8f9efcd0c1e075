import { readFileSync } from "node:fs";
import { didYouMean, UsageError } from "@nvmeof/wire";

/** From the nearest to the furthest. */
export const PRESET_NAMES: readonly string[] = [
  ...["rack", "array", "shared", "lossy"],
  ...["incast", "campus", "metro", "wan"],
];

export interface Preset {
  readonly name: string;
  /** Its first line. */
  readonly summary: string;
  /** A scenario file. */
  readonly text: string;
}

export function presetOf(name: string): Preset {
  if (!PRESET_NAMES.includes(name))
    throw new UsageError(`there is no preset "${name}"; ${didYouMean(name, PRESET_NAMES)}`);
  const text = readFileSync(new URL(`../../presets/${name}.yaml`, import.meta.url), "utf8");
  return { name, summary: text.slice("# ".length, text.indexOf("\n")).trim(), text };
}
