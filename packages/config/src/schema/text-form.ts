/** Options written as one text, such as `size=1g,block-size=4096`, as flags and `ctl` take them. */

import { UsageError } from "@nvmeof/wire";
import { z } from "zod";
import { checkKeys } from "../checks.js";
import { bare, type Kind, typesOf } from "./kinds.js";
import { checking, parse } from "./mistake.js";

/** `blockSize` is written `block-size`. */
export const dashed = (name: string): string => name.replace(/[A-Z]/g, "-$&").toLowerCase();

/** The options of a `what`, given as such or as text, where `leading` comes first and needs no key. */
export function textOr<Out, In>(
  what: string,
  options: Kind<Out, In>,
  leading?: keyof In & string,
): Kind<Out, In | string> {
  const read = textReader(what, options, leading);
  const asText = z.string().transform(checking((text) => parse(options, read(text), dashed)));
  return z.union([asText, options], "must be given as text or as options");
}

/** Makes a function that turns text into options, each of its own type but not yet checked. */
export function textReader(
  what: string,
  schema: z.ZodType,
  leading?: string,
): (text: string) => Record<string, unknown> {
  const keys = new Map(
    Object.entries<z.core.$ZodType>((bare(schema) as z.ZodObject).shape)
      .map(([name, kind]) => [dashed(name), { name, types: typesOf(kind) }] as const)
      .filter(([, { types }]) => takesText(types)),
  );
  return (text) => {
    const options: Record<string, unknown> = {};
    // An NQN may have commas of its own.
    const parts = text.split(leading ? /,(?=\s*(?:[\w-]+\s*=|[a-z-]+\s*(?:,|$)))/ : ",");
    const isKeyed = [...keys.keys()].some((key) => parts[0]!.startsWith(`${key}=`));
    if (leading && !isKeyed) parts[0] = `${leading}=${parts[0]!}`;
    for (const part of parts) {
      const [key = "", value] = part.split(/=(.*)/s).map((each) => each.trim());
      if (!keys.has(key)) checkKeys(`${what} key`, { [key]: value }, [...keys.keys()]);
      const { name, types } = keys.get(key)!;
      const isRepeated = name in options;
      if (isRepeated && !types.includes("array"))
        throw new UsageError(`a ${what} has ${key} twice`);
      const given = valueOf(`in a ${what}, ${key}`, types, value);
      options[name] = isRepeated ? [options[name], given].flat() : given;
    }
    return options;
  };
}

/** An option that is a text or a list of them is written with its key once for each. */
function takesText(types: readonly string[]): boolean {
  return !types.includes("record") && (!types.includes("array") || types.includes("string"));
}

/** These messages quote no value, since it may be a secret. */
function valueOf(subject: string, types: readonly string[], value: string | undefined): unknown {
  const isFlag = value === undefined || value === "true" || value === "false";
  if (isFlag && types.includes("boolean")) return value !== "false";
  const only = types.length === 1 ? types[0] : undefined;
  if (only === "boolean") throw new UsageError(`${subject} takes no value but true or false`);
  if (!value) throw new UsageError(`${subject} needs a value`);
  if (only !== "number") return value;
  if (Number.isNaN(Number(value))) throw new UsageError(`${subject} needs a number`);
  return Number(value);
}
