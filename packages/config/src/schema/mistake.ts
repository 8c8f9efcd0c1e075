/** How a schema's issues become one error that a user can act on. */

import { UsageError } from "@nvmeof/wire";
import { z } from "zod";

/** The keys and indexes that lead to a value. */
export type KeyPath = readonly PropertyKey[];

type Issue = z.core.$ZodIssue;

/** What a file has where it gives a key and nothing after it. No schema accepts it. */
export const NO_VALUE = Symbol("no value");

/** A message that only shows the form of a secret has an ellipsis in place of the key. */
const SECRET = /(DHHC-1|NVMeTLSkey-1):(?!\d+:…)[^\s";]*/gi;

/** A secret that was put in the wrong place must not be quoted back. */
export const withoutSecrets = (message: string): string => message.replace(SECRET, "$1:...");

/** A refusal that knows which value it is about, so that a file's reader can find the line. */
export class Mistake extends UsageError {
  readonly path: KeyPath;
  /** Other options of the target that the value is at odds with. The fault may be theirs. */
  readonly rivals: readonly string[];

  constructor(message: string, path: KeyPath = [], rivals: readonly string[] = []) {
    super(withoutSecrets(message));
    this.path = path;
    this.rivals = rivals;
  }
}

/** Runs a check of the value at `path`, and places there whatever it refuses. */
export function at<Result>(path: KeyPath, check: () => Result, rivals?: string[]): Result {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    const inner = error instanceof Mistake ? error : undefined;
    throw new Mistake(error.message, [...path, ...(inner?.path ?? [])], rivals ?? inner?.rivals);
  }
}

/** Makes a schema's `transform` from a function that throws what it refuses. */
export function checking<In, Out>(read: (value: In) => Out) {
  return (input: In, { issues }: z.core.ParsePayload): Out => {
    try {
      return at([], () => read(input));
    } catch (error) {
      if (!(error instanceof Mistake)) throw error;
      const { message, path, rivals } = error;
      issues.push({ code: "custom", input, message, path: [...path], params: { rivals } });
      return z.NEVER;
    }
  };
}

/** The library's options stand in backticks, where the command line can put its flags. */
const optionName = (key: string, path: KeyPath): string => (path.length > 1 ? key : `\`${key}\``);

/** Gives the checked value, or throws its first mistake. `nameOf` words a key for the message. */
export function parse<Out>(schema: z.ZodType<Out>, given: unknown, nameOf = optionName): Out {
  const { data, error } = schema.safeParse(given, { reportInput: true });
  if (error) throw mistakeOf(issuesOf(error.issues), "the argument", nameOf);
  return data;
}

/** Replaces each issue of a union by those of the form that was meant, if only one can have been. */
export function issuesOf(issues: readonly Issue[]): Issue[] {
  return issues.flatMap((issue) => {
    if (issue.code !== "invalid_union") return issue;
    const [meant, ...others] = issue.errors.filter(
      ([first]) => first!.code !== "invalid_type" || first.path.length > 0,
    );
    if (!meant || others.length > 0) return issue;
    return issuesOf(meant).map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] }));
  });
}

/**
 * Words the issue that explains most. A schema's message is either a whole sentence, or begins
 * with "must", and is then given its key as a subject. `whole` is the subject where there is no key.
 */
export function mistakeOf(issues: readonly Issue[], whole: string, nameOf = optionName): Mistake {
  // A mistyped key explains a missing one.
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0]!;
  const { path, message, input } = issue;
  if (issue.code === "unrecognized_keys") return new Mistake(message, [...path, issue.keys[0]!]);
  const key = path.findLast((each) => typeof each === "string");
  if (issue.code === "invalid_key") return new Mistake(`"${key!}" must be a number`, path);
  if (issue.code === "custom" && issue.params) {
    return new Mistake(message, path, issue.params.rivals as string[]);
  }
  // With no key, the value may be the whole of a secret's file that was named by mistake.
  if (key === undefined) return new Mistake(`${whole} ${message}`, path);
  const name = typeof path.at(-1) === "number" ? `each of ${key}` : nameOf(key, path);
  if (input === undefined) return new Mistake(`${name} is missing`, path);
  if (input === NO_VALUE) return new Mistake(`${name} needs a value`, path);
  if (!message.startsWith("must ")) return new Mistake(message, path);
  const mayBeSecret = issue.code === "invalid_type" && issue.expected === "string";
  return new Mistake(`${name} ${message}${mayBeSecret ? "" : quoted(input)}`, path);
}

function quoted(value: unknown): string {
  if (typeof value === "string") return `, not "${value}"`;
  return value instanceof Object ? "" : `, not ${String(value)}`;
}
