/** Our own configuration file, which has the shape of the library's options. */

import { z } from "zod";
import { isKeyed, isList, type Located, refusal } from "../document.js";
import { booleanIn, numberIn } from "../scalars.js";
import { bare, flag, keyed, listOf, text, typesOf } from "../schema/kinds.js";
import { issuesOf, type KeyPath, mistakeOf, NO_VALUE } from "../schema/mistake.js";
import { subsystemSchema } from "./subsystem-spec.js";
import type { TargetFile } from "./target-file.js";
import { type TargetOptions, targetSchema } from "./target-spec.js";

export const FORMAT_VERSION = 1;

export const fileSchema = keyed("key", {
  /** For editors. */
  $schema: text.optional(),
  /** The version of this format. */
  version: z.literal(FORMAT_VERSION, `must be ${FORMAT_VERSION}`).optional(),
  /** Marks a file that `ctl save` wrote, and so may replace. */
  savedBy: text.optional(),
  /** It lacks a guard that its hosts rely on, so no listener may be beyond loopback. */
  loopbackOnly: flag.optional(),
  ...targetSchema.omit({ log: true }).shape,
  /** For several subsystems, in place of the keys of one. */
  subsystems: listOf(subsystemSchema).optional(),
});

type Heading = Pick<z.input<typeof fileSchema>, "$schema" | "version" | "savedBy" | "loopbackOnly">;

/** The issues of a value that has the right form. An option beside the file may yet replace it. */
const OF_VALUE = ["custom", "too_small", "too_big", "not_multiple_of"];

/** Checks the file's form. Its values are checked later, with the options that are given beside it. */
export function readOwnFormat(root: Located): TargetFile {
  const version = isKeyed(root.value) ? root.value.get("version") : undefined;
  if (version && Number(version.value) > FORMAT_VERSION) {
    throw refusal(version.origin, "this version is for a newer nvmeof; upgrade to read it");
  }
  const options = typed(fileSchema, root) as TargetOptions & Heading;
  const { error } = fileSchema.safeParse(options, { reportInput: true });
  const issues = issuesOf(error?.issues ?? []).filter(({ code }) => !OF_VALUE.includes(code));
  if (issues.length > 0) {
    const { message, path } = mistakeOf(issues, "the file", (key) => key);
    throw refusal(originOf(root, path), message);
  }
  delete options.version;
  delete options.$schema;
  delete options.savedBy;
  const missedGuard = options.loopbackOnly
    ? `${originOf(root, ["loopbackOnly"])}: loopbackOnly is set`
    : undefined;
  delete options.loopbackOnly;
  return {
    options,
    isImported: false,
    missedGuard,
    notes: [],
    originOf: (path) => originOf(root, path),
  };
}

/**
 * A file's scalars are all text, so that a serial such as 0012 keeps its zeroes. This gives each the
 * type that its schema wants. What does not fit is left for the schema to refuse.
 */
function typed(schema: z.core.$ZodType | undefined, located: Located): unknown {
  const { value } = located;
  if (!schema) return value;
  const { def } = bare(schema)._zod;
  // Of one value or a list of them, the list comes last.
  if (def.type === "union" && typesOf(schema).includes("array")) {
    return typed(def.options.at(-1), located);
  }
  if (def.type === "array") {
    // A list may be left with nothing in it, and a list of one may go without its dash.
    const items = value === null ? [] : isList(value) ? value : [located];
    return items.map((item) => (item.value === null ? NO_VALUE : typed(def.element, item)));
  }
  if (value === null) {
    if (def.type === "object") return {};
    return def.type === "literal" && def.values.includes("null") ? "null" : NO_VALUE;
  }
  if (typeof value === "string") return scalarOf(value.trim(), typesOf(schema));
  if (isList(value)) return value;
  // Of text or keys, the keys come last.
  if (def.type === "union") return typed(def.options.at(-1), located);
  const schemaOf = (key: string): z.core.$ZodType | undefined => {
    if (def.type === "record") return def.valueType;
    return def.type === "object" && Object.hasOwn(def.shape, key) ? def.shape[key] : undefined;
  };
  return Object.fromEntries([...value].map(([key, entry]) => [key, typed(schemaOf(key), entry)]));
}

function scalarOf(text: string, types: readonly string[]): unknown {
  if (text === "") return NO_VALUE;
  return (
    (types.includes("number") ? numberIn(text) : undefined) ??
    (types.includes("boolean") ? booleanIn(text) : undefined) ??
    (types.includes("enum") ? text.toLowerCase() : text)
  );
}

/** Where the path leads. If it leads nowhere, the origin is that of the last value on the way. */
function originOf(from: Located, [key, ...rest]: KeyPath): string {
  const { value, origin } = from;
  let next: Located | undefined;
  if (typeof key === "number") next = isList(value) ? value[key] : from;
  else if (typeof key === "string" && isKeyed(value)) next = value.get(key);
  return next ? originOf(next, rest) : origin;
}
