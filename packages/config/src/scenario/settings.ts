/** Turns settings such as `path.metres=300`, from a file or from flags, into a scenario. */

import { nearest, UsageError } from "@nvmeof/wire";
import type { z } from "zod";
import { typesOf } from "../schema/kinds.js";
import { withoutSecrets } from "../schema/mistake.js";

/** A value for a key such as `path.metres`, as it was written. */
export interface ScenarioSetting {
  readonly key: string;
  readonly text: string;
  /** The file and line, if it came from a file. */
  readonly origin?: string;
}

const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** Makes a function that gives the schema's defaults, changed by each setting in turn. */
export function settingsReader<Schema extends z.ZodObject<Record<string, z.ZodObject>>>(
  schema: Schema,
): (settings: readonly ScenarioSetting[]) => z.output<Schema> {
  const sections = Object.keys(schema.shape);
  const keys = new Map<string, { section: string; name: string; kind: z.ZodType }>();
  for (const [section, { shape }] of Object.entries(schema.shape)) {
    for (const [name, kind] of Object.entries<z.ZodType>(shape)) {
      keys.set(`${section}.${name}`, { section, name, kind });
    }
  }
  return (settings) => {
    const given = Object.fromEntries<Record<string, unknown>>(sections.map((each) => [each, {}]));
    for (const { key, text, origin } of settings) {
      const found = keys.get(key);
      if (!found) {
        throw refusal(origin, `a scenario has no key ${key}; ${suggest(key, [...keys.keys()])}`);
      }
      // Each is checked by itself, so that a mistake is found even if a later setting replaces it.
      const { data, error } = found.kind.safeParse(valueOf(text.trim().toLowerCase(), found.kind));
      if (error) throw refusal(origin, `${key} ${error.issues[0]!.message}, not "${text}"`);
      given[found.section]![found.name] = data;
    }
    return schema.parse(given);
  };
}

function valueOf(text: string, kind: z.ZodType): unknown {
  if (!typesOf(kind).includes("boolean")) return DECIMAL.test(text) ? Number(text) : text;
  return /^(true|yes|on|1)$/.test(text) ? true : /^(false|no|off|0)$/.test(text) ? false : text;
}

function refusal(origin: string | undefined, problem: string): Error {
  const message = withoutSecrets(problem);
  return origin ? new UsageError(`${origin}: ${message}`, "bad-file") : new UsageError(message);
}

function suggest(unknown: string, known: readonly string[]): string {
  const lastPart = (name: string): string => name.slice(name.lastIndexOf(".") + 1).toLowerCase();
  const match =
    nearest(unknown, known) ?? known.find((name) => lastPart(name) === lastPart(unknown));
  if (match) return `did you mean ${match}?`;
  const section = unknown.split(".")[0]!;
  const siblings = known.filter((name) => name.startsWith(`${section}.`));
  return siblings.length > 0
    ? `${section} has ${siblings.map((name) => name.slice(section.length + 1)).join(", ")}`
    : `the sections are ${[...new Set(known.map((name) => name.split(".")[0]))].join(", ")}`;
}
