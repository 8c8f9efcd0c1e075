/** What checks of a structure's contents show as their evidence. */

import { firstFew, printableJson, toHex } from "@nvmeof/wire";
import { hex } from "./describe.js";
import type { Evidence } from "./evidence.js";

export const OF_CONTROLLER = { sent: "Identify Controller" };

type Value = number | bigint | string | Uint8Array;

/** Fields that are sets of bits, and so read best in hexadecimal. */
const BITS = /^(cmic|nmic|oaes|oncs|sgls|[sc]qes|dp[cs]|flbas|nsattr|\w+cap|dw0|entry)$/;

function show(name: string, value: Value): string {
  if (value instanceof Uint8Array) return toHex(value);
  if (typeof value === "string") return printableJson(value);
  return typeof value === "number" && BITS.test(name) ? hex(value) : String(value);
}

export function showField(name: string, value: Value): string {
  return `${name.toUpperCase()} ${show(name, value)}`;
}

/** What was received is these fields of the answer, as in `MNAN 0, NN 32`. */
export function withFields(
  { sent }: Pick<Evidence, "sent">,
  expected: string,
  fields: Readonly<Record<string, Value>>,
): Evidence {
  const shown = Object.entries(fields).map(([name, value]) => showField(name, value));
  return { sent, expected, received: shown.join(", ") };
}

/** Whether two buffers are equal, and the evidence, which names the first byte that is not. */
export function sameBytes(
  { sent }: Pick<Evidence, "sent">,
  expected: string,
  wanted: Uint8Array,
  found: Uint8Array,
): [isMet: boolean, evidence: Evidence] {
  if (Buffer.compare(wanted, found) === 0) {
    return [true, { sent, expected, received: `those ${found.length} bytes` }];
  }
  const at = wanted.findIndex((byte, i) => byte !== found[i]);
  const sample = (bytes: Uint8Array): string => toHex(bytes.subarray(at, at + 8));
  const received = `${sample(found)} in place of ${sample(wanted)}, at byte ${at} of ${found.length}`;
  return [false, { sent, expected, received }];
}

const MAX_LISTED = 12;

export const listed = (numbers: readonly number[]): string =>
  firstFew(numbers, MAX_LISTED) || "none";

export const isRising = (numbers: readonly number[]): boolean =>
  numbers.every((each, i) => i === 0 || each > numbers[i - 1]!);
