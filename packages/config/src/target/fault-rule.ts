import { type FaultRule, MAX_NSID } from "@nvmeof/controller";
import {
  AdminOpcode,
  CriticalWarning,
  IoOpcode,
  isPathError,
  Status,
  STATUS_DO_NOT_RETRY,
} from "@nvmeof/nvme";
import { NS_PER_MS, NS_PER_S, NS_PER_US, UsageError } from "@nvmeof/wire";
import { checkNqn, checkWhole } from "../checks.js";
import type { FaultKind, FaultOptions } from "./options.js";
import { named, optionsOf, type OptionTypes } from "./verb-text.js";

const OPTION_TYPES: OptionTypes<FaultOptions> = {
  kind: "text",
  status: "text",
  dnr: "flag",
  warning: "text",
  duration: "text",
  opcode: "text",
  subsystem: "text",
  nsid: "number",
  host: "text",
  listener: "text",
  lba: "text",
  chance: "number",
  skip: "number",
  count: "number",
};

type Option = keyof FaultOptions;
const OF_SOME_KINDS: readonly Option[] = ["status", "dnr", "warning", "opcode", "nsid", "lba"];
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

const { spare, temperature, reliability } = CriticalWarning;
const TRANSIENT: readonly number[] = [
  Status.transientTransportError,
  Status.commandInterrupted,
  Status.namespaceNotReady,
];
const NS_PER_UNIT = { us: NS_PER_US, ms: NS_PER_MS, s: NS_PER_S, m: 60 * NS_PER_S };

export interface CheckedFault {
  readonly options: FaultOptions;
  /** It has no port yet, since `options.listener` may not be listening yet. */
  readonly rule: FaultRule;
}

export function checkFault(given: FaultOptions | string): CheckedFault {
  const options = optionsOf("fault", given, OPTION_TYPES);
  const { kind = "status", status, duration, opcode, nsid, lba, chance, skip, count } = options;
  const takes = named("fault kind", KINDS, kind);
  const stray = OF_SOME_KINDS.find((each) => options[each] !== undefined && !takes.includes(each));
  if (stray) throw new UsageError(`a ${kind} fault has no ${stray}`);
  if (kind === "status" && status === undefined) {
    throw new UsageError("a fault needs a kind, or a status such as unrecovered-read-error");
  }
  if (kind === "delay" && duration === undefined) {
    throw new UsageError("a delay fault needs a duration, such as 50ms");
  }
  if (chance !== undefined && !(typeof chance === "number" && chance >= 0 && chance <= 1)) {
    throw new UsageError(`chance must be from 0 to 1, not ${chance}`);
  }
  const warning = options.warning ?? "reliability";
  const rule: FaultRule = {
    kind,
    status: ifGiven(status, (each) => statusOf(each, options.dnr)),
    warning:
      kind === "health"
        ? named("warning", { spare, temperature, reliability }, warning)
        : undefined,
    durationNs: ifGiven(duration, durationOf),
    opcode: ifGiven(opcode, opcodeOf),
    subnqn: ifGiven(options.subsystem, (nqn) => checkNqn("a subsystem NQN", nqn)),
    hostnqn: ifGiven(options.host, (nqn) => checkNqn("a host NQN", nqn)),
    nsid: ifGiven(nsid, (each) => checkWhole("nsid", each, 1, MAX_NSID)),
    lba: ifGiven(lba, blocksOf),
    chance,
    skip: ifGiven(skip, (each) => checkWhole("skip", each, 0, Number.MAX_SAFE_INTEGER)),
    count: ifGiven(count, (each) => checkWhole("count", each, 1, Number.MAX_SAFE_INTEGER)),
  };
  if (rule.opcode?.isAdmin && rule.lba) throw new UsageError("an admin command has no lba");
  return { options, rule };
}

function ifGiven<T, R>(value: T | undefined, convert: (value: T) => R): R | undefined {
  return value === undefined ? undefined : convert(value);
}

const isNumeric = (value: string | number): boolean => /^[-\d]/.test(String(value));

function statusOf(given: string | number, dnr: boolean | undefined): number {
  const code = isNumeric(given) ? Number(given) : named("status", Status, String(given));
  if (!Number.isInteger(code) || code < 1 || code > 0x7ff) {
    throw new UsageError(`a fault's status is an error, from 0x001 to 0x7ff, not ${given}`);
  }
  const mayPass = isPathError(code) || TRANSIENT.includes(code);
  return (dnr ?? !mayPass) ? code | STATUS_DO_NOT_RETRY : code;
}

function opcodeOf(given: string | number): FaultRule["opcode"] {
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

function blocksOf(given: string | number): FaultRule["lba"] {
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
