/** A verb's flags, which take their values as nvme-cli's do. */

import { dashed } from "@nvmeof/config";
import { InvalidArgumentError, Option } from "commander";

export interface Flag<Value> {
  /** Its letter, or nothing. */
  readonly short: string;
  readonly help: string;
  /** For the help: what its value is. A flag without one is a switch. */
  readonly takes?: string;
  readonly parse?: (text: string) => Value;
  readonly usual: Value;
}

export type Flags = Readonly<Record<string, Flag<unknown>>>;
export type Given<Declared extends Flags> = {
  readonly [Name in keyof Declared]: Declared[Name]["usual"];
};

/** Hex, octal with a leading zero as in C, or decimal; and then a suffix such as `k` or `Ki`. */
const NUMBER = /^(?:(0x[\da-f]+)|0([0-7]+)|(0|[1-9]\d*)(?:([kmgt])(i?))?)$/i;

function wholeIn(text: string, bits: number): bigint {
  const [isNumber, hex, octal, decimal, suffix, binary] = NUMBER.exec(text.trim()) ?? [];
  const most = 2n ** BigInt(bits) - 1n;
  const power = suffix ? "kmgt".indexOf(suffix.toLowerCase()) + 1 : 0;
  // As with nvme-cli, -1 sets every bit, which is how people write the NSID of all namespaces.
  if (text === "-1" && bits === 32) return most;
  const value =
    isNumber && BigInt(hex ?? decimal ?? `0o${octal!}`) * (binary ? 1024n : 1000n) ** BigInt(power);
  if (typeof value === "bigint" && value <= most) return value;
  throw new InvalidArgumentError(
    `It must be a whole number from 0 to ${most}, in decimal or as 0x….`,
  );
}

export function toggle(short: string, help: string): Flag<boolean> {
  return { short, help, usual: false };
}

/** A number of at most `bits` bits, for a verb that must know whether it was given. */
export function optional(short: string, bits: number, help: string): Flag<number | undefined> {
  const parse = (text: string): number => Number(wholeIn(text, bits));
  return { short, help, takes: "number", parse, usual: undefined };
}

export function whole(short: string, bits: number, help: string, usual = 0): Flag<number> {
  return { ...optional(short, bits, help), usual } as Flag<number>;
}

/** A number of 64 bits, such as a key or an LBA. */
export function wide(short: string, help: string): Flag<bigint> {
  return { short, help, takes: "number", parse: (text) => wholeIn(text, 64), usual: 0n };
}

export function list(short: string, bits: number, help: string): Flag<readonly bigint[]> {
  const parse = (text: string): bigint[] => text.split(",").map((each) => wholeIn(each, bits));
  return { short, help, takes: "list", parse, usual: [] };
}

export function file(short: string, help: string): Flag<string | undefined> {
  return { short, help, takes: "file", usual: undefined };
}

export const NAMESPACE = whole("n", 32, "the namespace (default: the only one)");
export const RAW_BINARY = toggle("b", "print the bytes, as -o binary does");
export const HUMAN_READABLE = toggle("H", "say what the bits mean");
export const UUID_INDEX = whole("U", 7, "the UUID Index");

export function optionOf(name: string, { short, help, takes, parse }: Flag<unknown>): Option {
  const flags = `${short ? `-${short}, ` : ""}--${dashed(name)}${takes ? ` <${takes}>` : ""}`;
  return parse ? new Option(flags, help).argParser(parse) : new Option(flags, help);
}

/** Completes a long flag that is the start of just one of `options`, as nvme-cli does. */
export function completed(arg: string, options: readonly Option[]): string {
  return arg.replace(/^--[\w-]+(?==|$)/, (start) => {
    const fitting = options.filter(({ long }) => long!.startsWith(start));
    return fitting.length === 1 ? fitting[0]!.long! : start;
  });
}
