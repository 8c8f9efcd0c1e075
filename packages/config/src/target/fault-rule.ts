import { type FaultKind, type FaultRule, MAX_NSID } from "@nvmeof/controller";
import {
  AdminOpcode,
  CriticalWarning,
  IoOpcode,
  isPathError,
  Status,
  STATUS_DO_NOT_RETRY,
} from "@nvmeof/nvme";
import { NS_PER_MS, NS_PER_S, NS_PER_US, UsageError } from "@nvmeof/wire";
import { z } from "zod";
import { checkKeys, checkWhole } from "../checks.js";
import {
  flag,
  type Given,
  keyed,
  type Kind,
  nqn,
  oneOf,
  orNull,
  quantity,
  text,
  whole,
} from "../schema/kinds.js";
import { at, checking, Mistake } from "../schema/mistake.js";
import { dashed, textOr } from "../schema/text-form.js";

const OF_SOME_KINDS = ["status", "dnr", "warning", "opcode", "nsid", "lba"] as const;
type Option = (typeof OF_SOME_KINDS)[number];
const COMMAND: readonly Option[] = ["opcode", "nsid", "lba"];

/** Which of `OF_SOME_KINDS` each kind takes. */
const KINDS: Record<FaultKind, readonly Option[]> = {
  status: [...COMMAND, "status", "dnr"],
  delay: COMMAND,
  stall: COMMAND,
  "lost-completion": COMMAND,
  "corrupt-data": COMMAND,
  "bad-digest": COMMAND,
  reset: COMMAND,
  refusal: [],
  silence: COMMAND,
  fatal: COMMAND,
  "read-only": COMMAND,
  health: [...COMMAND, "warning"],
};

const TRANSIENT: readonly number[] = [
  Status.transientTransportError,
  Status.commandInterrupted,
  Status.namespaceNotReady,
];
const NS_PER_UNIT = { us: NS_PER_US, ms: NS_PER_MS, s: NS_PER_S, m: 60 * NS_PER_S };

export const faultSchema = keyed("fault option", {
  /** What goes wrong. `status` unless given. */
  kind: oneOf("fault kind", Object.keys(KINDS) as FaultKind[]).optional(),
  /** A name such as `unrecovered-read-error`, or a status code type and code such as 0x281. */
  status: quantity.optional(),
  /** Whether the status says Do Not Retry. Unless given, all do but path and transient errors. */
  dnr: orNull(flag),
  /** What a `health` fault warns of. `reliability` unless given. */
  warning: orNull(oneOf("warning", ["spare", "temperature", "reliability"])),
  /**
   * How long the fault lasts, or for `delay`, how long each command waits: text such as `10s` or
   * `50ms`, or a number of milliseconds. Until it is cleared unless given.
   */
  duration: quantity.optional(),
  /** A name such as `read` or `identify`, or an I/O opcode. Every I/O command unless given. */
  opcode: quantity.optional(),
  /** The NQN of the only subsystem that it affects. */
  subsystem: nqn("a subsystem NQN").optional(),
  /** The only namespace that it affects. */
  nsid: whole(1, MAX_NSID).optional(),
  /** The NQN of the only host that it affects. */
  host: nqn("a host NQN").optional(),
  /** The name or URL of the only listener that it affects. */
  listener: text.optional(),
  /** One block, or a range such as `2048-4095`, ends included. Any overlap matches. */
  lba: quantity.optional(),
  /** From 0 to 1: how likely a match is to count. */
  chance: z.number("must be from 0 to 1").min(0).max(1).optional(),
  /** How many matches pass before it fires. */
  skip: whole(0).optional(),
  /** How often it fires. */
  count: whole(1).optional(),
});

export interface FaultOptions extends Given<typeof faultSchema> {}

export interface CheckedFault {
  readonly options: FaultOptions;
  /** It has no port yet, since `options.listener` may not be listening yet. */
  readonly rule: FaultRule;
}

export const fault: Kind<CheckedFault, FaultOptions | string> = textOr(
  "fault",
  faultSchema.transform(checking(faultOf)),
);

function faultOf(options: FaultOptions): CheckedFault {
  const { kind = "status", warning = "reliability", nsid, chance, skip, count } = options;
  const takes = KINDS[kind];
  const stray = OF_SOME_KINDS.find((each) => options[each] !== undefined && !takes.includes(each));
  if (stray) throw new Mistake(`a ${kind} fault has no ${stray}`, [stray]);
  if (kind === "status" && options.status === undefined) {
    throw new Mistake("a fault needs a kind, or a status such as unrecovered-read-error");
  }
  if (kind === "delay" && options.duration === undefined) {
    throw new Mistake("a delay fault needs a duration, such as 50ms", ["kind"]);
  }
  const read = <Value>(
    key: "status" | "duration" | "opcode" | "lba",
    convert: (given: string | number) => Value,
  ): Value | undefined => {
    const given = options[key];
    return given === undefined ? undefined : at([key], () => convert(given));
  };
  const rule: FaultRule = {
    ...{ kind, nsid, chance, skip, count },
    status: read("status", (each) => statusOf(each, options.dnr)),
    warning: kind === "health" ? CriticalWarning[warning] : undefined,
    durationNs: read("duration", durationOf),
    opcode: read("opcode", opcodeOf),
    subnqn: options.subsystem,
    hostnqn: options.host,
    lba: read("lba", blocksOf),
  };
  if (rule.opcode?.isAdmin && rule.lba) throw new Mistake("an admin command has no lba", ["lba"]);
  return { options, rule };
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

function statusOf(given: string | number, dnr: boolean | undefined): number {
  const code = isNumeric(given) ? Number(given) : named("status", Status, String(given));
  if (!Number.isInteger(code) || code < 1 || code > 0x7ff) {
    throw new UsageError(`a fault's status is an error, from 0x001 to 0x7ff, not ${given}`);
  }
  const mayPass = isPathError(code) || TRANSIENT.includes(code);
  return (dnr ?? !mayPass) ? code | STATUS_DO_NOT_RETRY : code;
}

export function opcodeOf(given: string | number): FaultRule["opcode"] {
  if (isNumeric(given)) {
    return { isAdmin: false, code: checkWhole("an opcode", Number(given), 0, 0xff) };
  }
  const tableOf = (codes: object, isAdmin: boolean): Record<string, FaultRule["opcode"]> =>
    Object.fromEntries(
      Object.entries(codes).map(([name, code]) => [name, { isAdmin, code: code as number }]),
    );
  const io = { ...IoOpcode, trim: IoOpcode.datasetManagement };
  return named("opcode", { ...tableOf(io, false), ...tableOf(AdminOpcode, true) }, String(given));
}

export function blocksOf(given: string | number): FaultRule["lba"] {
  const [, from, to = from] = /^(\w+)(?:-(\w+))?$/.exec(String(given)) ?? [];
  const [first, last] = [Number(from), Number(to)];
  if (Number.isSafeInteger(first) && Number.isSafeInteger(last) && first <= last) {
    return { first, last };
  }
  throw new UsageError(`lba must be a block or a rising range such as 2048-4095, not "${given}"`);
}

function durationOf(given: string | number): number {
  const text = typeof given === "number" ? `${given}ms` : given;
  const [, digits, unit] = /^(\d+(?:\.\d+)?) ?(us|ms|s|m)$/.exec(text) ?? [];
  const ns = Number(digits) * NS_PER_UNIT[unit as keyof typeof NS_PER_UNIT];
  if (ns > 0) return ns;
  throw new UsageError(`a duration is a time above zero, such as 50ms, 10s or 2m, not "${given}"`);
}
