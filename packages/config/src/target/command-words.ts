/** The words by which a fault and a trace both choose commands. */

import type { FaultRule } from "@nvmeof/controller";
import { AdminOpcode, FABRICS_OPCODE, IoOpcode } from "@nvmeof/nvme";
import { UsageError } from "@nvmeof/wire";
import { checkKeys, checkWhole } from "../checks.js";
import { at } from "../schema/mistake.js";
import { dashed } from "../schema/text-form.js";

export const CONNECT = { isAdmin: true, code: FABRICS_OPCODE };

/** Gives a function that converts one of `options` if it is there, and blames it for any mistake. */
export function readerOf<Options>(options: Options) {
  return <Key extends keyof Options, Value>(
    key: Key,
    convert: (given: NonNullable<Options[Key]>) => Value,
  ): Value | undefined => {
    const given = options[key];
    return given === undefined ? undefined : at([key], () => convert(given!));
  };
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

export const isNumeric = (value: string | number): boolean => /^[-\d]/.test(String(value));

export function opcodeOf(given: string | number): FaultRule["opcode"] {
  if (isNumeric(given)) {
    return { isAdmin: false, code: checkWhole("an opcode", Number(given), 0, 0xff) };
  }
  const tableOf = (codes: object, isAdmin: boolean): Record<string, FaultRule["opcode"]> =>
    Object.fromEntries(
      Object.entries(codes).map(([name, code]) => [name, { isAdmin, code: code as number }]),
    );
  const io = { ...IoOpcode, trim: IoOpcode.datasetManagement };
  const names = { ...tableOf(io, false), ...tableOf(AdminOpcode, true), connect: CONNECT };
  return named("opcode", names, String(given));
}

export function blocksOf(given: string | number): FaultRule["lba"] {
  const [, from, to = from] = /^(\w+)(?:-(\w+))?$/.exec(String(given)) ?? [];
  const [first, last] = [Number(from), Number(to)];
  if (Number.isSafeInteger(first) && Number.isSafeInteger(last) && first <= last) {
    return { first, last };
  }
  throw new UsageError(`lba must be a block or a rising range such as 2048-4095, not "${given}"`);
}
