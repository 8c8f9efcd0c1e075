import { UsageError } from "@nvmeof/wire";
import { checkKeys } from "../checks.js";

/** Each option that a verb takes. Those that are `options-only` have no form as text. */
export type OptionTypes<Options> = Record<
  keyof Options,
  "text" | "number" | "flag" | "flag-or-text" | "options-only"
>;

/** `blockSize` is written `block-size`. */
const dashed = (name: string): string => name.replace(/[A-Z]/g, "-$&").toLowerCase();

/**
 * The options of a `what`, given as such or as text like `size=1g,block-size=4096`. In text, the
 * `leading` option comes first and without its key. Messages quote no values, which may be secret.
 */
export function optionsOf<Options extends object>(
  what: string,
  given: Options | string,
  types: OptionTypes<Options>,
  leading?: keyof Options & string,
): Options {
  if (typeof given === "string") return parse(what, given, types, leading) as Options;
  if (typeof given !== "object" || (given as unknown) === null) {
    throw new UsageError(`a ${what} is given as text or as options`);
  }
  checkKeys(`${what} option`, given, Object.keys(types));
  for (const [name, value] of Object.entries(given)) {
    const type = types[name as keyof Options];
    if (type === "flag" && typeof (value ?? false) !== "boolean") {
      throw new UsageError(`a ${what}'s ${name} must be true or false`);
    }
    if (type !== "options-only") checkSingle(`a ${what}'s ${name}`, value);
  }
  return given;
}

/** JSON may put a list or an object anywhere, and the checks of a value do not expect one. */
export function checkSingle<Value>(name: string, value: Value): Value {
  if (!(value instanceof Object)) return value;
  throw new UsageError(`${name} must be a single value, not a list or an object`);
}

function parse(
  what: string,
  text: string,
  types: Record<string, string>,
  leading: string | undefined,
): object {
  const names = Object.keys(types).filter((name) => types[name] !== "options-only");
  const options: Record<string, unknown> = {};
  // An NQN may have commas of its own.
  const parts = text.split(leading ? /,(?=\s*(?:[\w-]+\s*=|[a-z-]+\s*(?:,|$)))/ : ",");
  if (leading && !parts[0]!.startsWith(`${leading}=`)) options[leading] = parts.shift()!.trim();
  for (const part of parts) {
    const [key = "", value] = part.split(/=(.*)/s).map((each) => each.trim());
    checkKeys(`${what} key`, { [key]: value }, names.map(dashed));
    const name = names.find((each) => dashed(each) === key)!;
    if (name in options) throw new UsageError(`a ${what} has ${key} twice`);
    options[name] = valueOf(`in a ${what}, ${key}`, types[name]!, value);
  }
  return options;
}

function valueOf(subject: string, type: string, value: string | undefined): unknown {
  const isFlag = value === undefined || value === "true" || value === "false";
  if (isFlag && (type === "flag" || type === "flag-or-text")) return value !== "false";
  if (type === "flag") throw new UsageError(`${subject} takes no value but true or false`);
  if (!value) throw new UsageError(`${subject} needs a value`);
  if (type !== "number") return value;
  if (Number.isNaN(Number(value))) throw new UsageError(`${subject} needs a number`);
  return Number(value);
}

/** The value that `table` has under a name, which users write with dashes. */
export function named<Value>(
  what: string,
  table: Readonly<Record<string, Value>>,
  word: string,
): Value {
  const byWord = new Map(Object.entries(table).map(([name, value]) => [dashed(name), value]));
  checkKeys(what, { [word]: true }, [...byWord.keys()]);
  return byWord.get(word)!;
}
