/** Turns settings such as `path.metres=300`, from a file or from flags, into a scenario. */

import { nearest, UsageError } from "@nvmeof/wire";
import type { z } from "zod";
import { booleanIn, numberIn } from "../scalars.js";
import { bare, typesOf } from "../schema/kinds.js";
import { withoutSecrets } from "../schema/mistake.js";

/** A value for a key such as `path.metres` or `groups.db.count`, as it was written. */
export interface ScenarioSetting {
  readonly key: string;
  readonly text: string;
  /** The file and line, if it came from a file. */
  readonly origin?: string;
}

interface Section {
  readonly kinds: ReadonlyMap<string, z.ZodType>;
  /** For a section of entries that the user names, such as `groups`: what a name may be. */
  readonly entryName: z.ZodType | undefined;
}

type Given = Record<string, unknown>;

function sectionOf(schema: z.ZodType): Section {
  const { def } = bare(schema)._zod;
  const keyed = (def.type === "record" ? def.valueType : bare(schema)) as z.ZodObject;
  return {
    kinds: new Map(Object.entries<z.ZodType>(keyed.shape)),
    entryName: def.type === "record" ? (def.keyType as z.ZodType) : undefined,
  };
}

/** Makes a function that gives the schema's defaults, changed by each setting in turn. */
export function settingsReader<Schema extends z.ZodObject<Record<string, z.ZodType>>>(
  schema: Schema,
): (settings: readonly ScenarioSetting[]) => z.output<Schema> {
  const shapes = Object.entries(schema.shape);
  const sections = new Map(shapes.map(([name, kind]) => [name, sectionOf(kind)]));
  const required = shapes.flatMap(([name, kind]) => (kind.def.type === "optional" ? [] : name));
  return (settings) => {
    const given: Given = Object.fromEntries(required.map((name) => [name, {}]));
    for (const setting of settings) {
      const path = setting.key.split(".");
      const value = checked(setting, kindOf(setting, sections));
      const name = path.pop()!;
      // With no prototype, a group may be called "constructor".
      const holder = path.reduce((at, key) => (at[key] ??= Object.create(null)) as Given, given);
      holder[name] = value;
    }
    return schema.parse(given);
  };
}

function kindOf(setting: ScenarioSetting, sections: ReadonlyMap<string, Section>): z.ZodType {
  const [first, ...rest] = setting.key.split(".");
  const section = sections.get(first!);
  const entry = section?.entryName && rest.length === 2 ? rest.shift() : undefined;
  const isPlaced = section?.entryName === undefined || entry !== undefined;
  const kind = isPlaced ? section?.kinds.get(rest.join(".")) : undefined;
  if (!kind) {
    throw refusal(setting, `a scenario has no key ${setting.key}; ${suggest(setting, sections)}`);
  }
  const rule = section!.entryName?.safeParse(entry).error?.issues[0]!.message;
  if (rule) throw refusal(setting, `in ${first!}, "${entry!}" must be ${rule}`);
  return kind;
}

/** Each is checked by itself, so that a mistake is found even if a later setting replaces it. */
function checked(setting: ScenarioSetting, kind: z.ZodType): unknown {
  const value = valueOf(setting.text.trim(), typesOf(kind));
  const problem = kind.safeParse(value).error?.issues[0]!.message;
  if (problem) throw refusal(setting, `${setting.key} ${problem}, not "${setting.text}"`);
  return value;
}

function valueOf(written: string, types: readonly string[]): unknown {
  if (types.includes("string")) return written;
  const text = written.toLowerCase();
  return (types.includes("boolean") ? booleanIn(text) : numberIn(text)) ?? text;
}

function refusal({ origin }: Pick<ScenarioSetting, "origin">, problem: string): Error {
  const message = withoutSecrets(problem);
  return origin ? new UsageError(`${origin}: ${message}`, "bad-file") : new UsageError(message);
}

/**
 * For a problem that only shows once the settings are put together. It is placed at the setting
 * that counts for the first of `keys` that was given. A key stands for all those below it, too.
 */
export function refusalAt(
  settings: readonly ScenarioSetting[],
  keys: readonly string[],
  problem: string,
): Error {
  const blamed = keys.map((key) =>
    settings.findLast((each) => `${each.key}.`.startsWith(`${key}.`)),
  );
  return refusal(blamed.find(Boolean) ?? {}, problem);
}

function suggest({ key }: ScenarioSetting, sections: ReadonlyMap<string, Section>): string {
  const [first, second, ...rest] = key.split(".");
  const entry = rest.length > 0 ? second! : first === "events" ? "1" : "NAME";
  const known = [...sections].flatMap(([name, { kinds, entryName }]) =>
    [...kinds.keys()].map((each) => [name, ...(entryName ? [entry] : []), each].join(".")),
  );
  const lastPart = (name: string): string => name.slice(name.lastIndexOf(".") + 1).toLowerCase();
  const hasLastPart = (name: string): boolean => lastPart(name) === lastPart(key);
  const siblings = known.filter((name) => name.startsWith(`${first!}.`));
  const match = siblings.find(hasLastPart) ?? nearest(key, known) ?? known.find(hasLastPart);
  if (match) return `did you mean ${match}?`;
  const section = sections.get(first!);
  if (!section) return `the sections are ${[...sections.keys()].join(", ")}`;
  return `${section.entryName ? "each of " : ""}${first!} has ${[...section.kinds.keys()].join(", ")}`;
}
