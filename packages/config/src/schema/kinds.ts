/** The kinds of value that options have. Each one's message says what it must be. */

import { didYouMean } from "@nvmeof/wire";
import { z } from "zod";
import { bytesIn, checkNqn, isUsableUuid } from "../checks.js";
import { booleanIn } from "../scalars.js";
import { checking } from "./mistake.js";

/** A schema that takes `In` from a user, and gives `Out`. */
export type Kind<Out, In = Out> = z.ZodType<Out, In>;

/**
 * What a user may write for a schema of options. Editors show each option's comment, but the
 * compiler keeps a comment only in the file that has it. So each such type is an interface, which
 * other files can name, and it first extends the types whose keys it borrows.
 */
export type Given<Schema extends z.ZodType> = Readonly<z.input<Schema>>;

/** Options with every key spelt out, so that code which lists them cannot overlook a new one. */
export type EveryKeyOf<Options> = { readonly [Key in keyof Required<Options>]: Options[Key] };

/** Lets JavaScript and JSON give more than the types say, by first turning it into what they say. */
export function lenient<Out, In>(
  convert: (given: unknown) => unknown,
  kind: Kind<Out, In>,
): Kind<Out, In> {
  return z.preprocess(convert, kind) as Kind<Out, In>;
}

/** An option for which null, too, means that it is not given. */
export const orNull = <Out, In>(
  kind: Kind<Out, In>,
): z.ZodOptional<Kind<Out | undefined, In | undefined>> =>
  lenient((given) => given ?? undefined, kind.optional()).optional();

export const text = z.string("must be text");
export const flag = z.boolean("must be true or false");

/** A flag that a script may also give as 0 or 1, or as the text of an environment variable. */
export const looseFlag = lenient((given) => {
  if (typeof given === "string") return booleanIn(given) ?? given;
  return typeof given === "number" || given === null ? Boolean(given) : given;
}, flag);

export function whole(min: number, max = Number.MAX_SAFE_INTEGER): z.ZodNumber {
  const range = `must be a whole number from ${min} to ${max}`;
  const error = ({ input }: { input?: unknown }): string =>
    typeof input === "number" ? range : "must be a whole number";
  return z.int({ error }).min(min).max(max);
}

/** A number, or text that says more, such as a name or a number with its unit. */
export const quantity = lenient(
  (given) => (typeof given === "bigint" ? String(given) : given),
  z.union([z.number(), z.string()], "must be a single value"),
);

/** A number of bytes, or text such as `512`, `4k` or `1.5g`, in powers of 1024. */
export const size = quantity
  .refine(
    (given) => Number.isSafeInteger(bytesIn(given)),
    "must be whole bytes below 8 PiB, such as 512m or 1g",
  )
  .transform(bytesIn);

export const uuid = text
  .refine(isUsableUuid, "must be a UUID that is not all zeroes")
  .transform((given) => given.toLowerCase());

/** An NVMe Qualified Name. `what` is the subject of its messages. */
export const nqn = (what: string): Kind<string> =>
  text.transform(checking((given) => checkNqn(what, given)));

/** One of some words. The nearest is suggested for any other. */
export function oneOf<const Word extends string>(what: string, words: readonly Word[]): Kind<Word> {
  return z.enum(words, {
    error: ({ input }) =>
      typeof input === "string"
        ? `unknown ${what} "${input}"; ${didYouMean(input, words)}`
        : `must be one of ${words.join(", ")}`,
  });
}

/** One value may stand for a list of one. */
export const listOf = <Out, In>(item: Kind<Out, In>): Kind<Out[], readonly In[]> =>
  lenient((given) => [given].flat(), z.array(item));

/** An object that refuses any other key as an unknown `what`, and suggests the nearest of its own. */
export function keyed<Shape extends z.ZodRawShape>(
  what: string,
  shape: Shape,
): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error(issue) {
      if (issue.code !== "unrecognized_keys") return "must be keys with their values";
      // The schema may be one that was picked or extended from this one.
      const known = Object.keys((issue.inst as z.ZodObject).shape);
      return `unknown ${what} "${issue.keys[0]!}"; ${didYouMean(issue.keys[0]!, known)}`;
    },
  });
}

/** The schema that says what form a value has, without its default and its conversions. */
export function bare(schema: z.core.$ZodType): z.core.$ZodTypes {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if ("innerType" in def) return bare(def.innerType);
  if (def.type !== "pipe") return schema as z.core.$ZodTypes;
  return bare(def.in._zod.def.type === "transform" ? def.out : def.in);
}

/** The types that a value may have, by zod's names: `number`, `boolean`, `enum`, `array` and so on. */
export function typesOf(schema: z.core.$ZodType): string[] {
  const { def } = bare(schema)._zod;
  if (def.type === "literal") return [typeof def.values[0]];
  return def.type === "union" ? def.options.flatMap(typesOf) : [def.type];
}
