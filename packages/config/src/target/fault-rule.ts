import { type FaultKind, type FaultRule, MAX_NSID } from "@nvmeof/controller";
import {
  CriticalWarning,
  FabricsStatus,
  isPathError,
  Status,
  STATUS_DO_NOT_RETRY,
} from "@nvmeof/nvme";
import { UsageError } from "@nvmeof/wire";
import { z } from "zod";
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
import { checking, Mistake } from "../schema/mistake.js";
import { dashed, textOr } from "../schema/text-form.js";
import { blocksOf, CONNECT, isNumeric, named, opcodeOf, readerOf } from "./command-words.js";
import { durationsOf, retryDelayOf } from "./fault-times.js";

const OF_SOME_KINDS = ["status", "dnr", "retryDelay", "warning", "opcode", "nsid", "lba"] as const;
type Option = (typeof OF_SOME_KINDS)[number];
const COMMAND: readonly Option[] = ["opcode", "nsid", "lba"];

/** Which of `OF_SOME_KINDS` each kind takes. */
const KINDS: Record<FaultKind, readonly Option[]> = {
  status: [...COMMAND, "status", "dnr", "retryDelay"],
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
  "power-loss": COMMAND,
};
const KINDS_FOR_CONNECT: readonly FaultKind[] = [
  "status",
  "delay",
  "stall",
  "lost-completion",
  "reset",
];

const TRANSIENT: readonly number[] = [
  Status.transientTransportError,
  Status.commandInterrupted,
  Status.namespaceNotReady,
];

export const faultSchema = keyed("fault option", {
  /** What goes wrong. `status` unless given. */
  kind: oneOf("fault kind", Object.keys(KINDS) as FaultKind[]).optional(),
  /** A name such as `unrecovered-read-error`, or a status code type and code such as 0x281. */
  status: quantity.optional(),
  /** Whether the status says Do Not Retry. Unless given, all do but path and transient errors. */
  dnr: orNull(flag),
  /** How long the status asks a host to wait before it retries: `100ms`, `1s` or `10s`. */
  retryDelay: quantity.optional(),
  /** What a `health` fault warns of. `reliability` unless given. */
  warning: orNull(oneOf("warning", ["spare", "temperature", "reliability"])),
  /**
   * How long the fault lasts, or for `delay`, how long each command waits: text such as `10s` or
   * `50ms`, or a number of milliseconds. Until it is cleared unless given. A delay may be a range,
   * such as `100us-2ms`. For `power-loss`, how long the power stays off, and no time unless given.
   */
  duration: quantity.optional(),
  /** A name such as `read`, `identify` or `connect`, or an I/O opcode. Every I/O command unless given. */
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
  if (stray) throw new Mistake(`a ${kind} fault has no ${dashed(stray)}`, [stray]);
  if (kind === "status" && options.status === undefined) {
    throw new Mistake("a fault needs a kind, or a status such as unrecovered-read-error");
  }
  if (kind === "delay" && options.duration === undefined) {
    throw new Mistake("a delay fault needs a duration, such as 50ms", ["kind"]);
  }
  const read = readerOf(options);
  const opcode = read("opcode", opcodeOf);
  const isForConnect = opcode === CONNECT;
  if (isForConnect) checkForConnect(options);
  if (kind === "power-loss") checkPowerLoss(options);
  if (options.retryDelay !== undefined && options.dnr) {
    throw new Mistake("a status that says Do Not Retry cannot name a retry delay", ["dnr"]);
  }
  const dnr = options.retryDelay === undefined ? options.dnr : false;
  const rule: FaultRule = {
    ...{ kind, opcode, nsid, chance, skip, count },
    status: read("status", (each) => statusOf(each, dnr, isForConnect)),
    retryDelay: read("retryDelay", retryDelayOf),
    warning: kind === "health" ? CriticalWarning[warning] : undefined,
    ...read("duration", (each) => durationsOf(each, kind)),
    subnqn: options.subsystem,
    hostnqn: options.host,
    lba: read("lba", blocksOf),
  };
  if (rule.opcode?.isAdmin && rule.lba) throw new Mistake("an admin command has no lba", ["lba"]);
  return { options, rule };
}

function checkForConnect(options: FaultOptions): void {
  const { kind = "status" } = options;
  if (!KINDS_FOR_CONNECT.includes(kind)) {
    const advice = `use ${KINDS_FOR_CONNECT.join(", ")}`;
    throw new Mistake(`a ${kind} fault cannot match connect; ${advice}`, ["opcode"]);
  }
  const stray = (["nsid", "lba"] as const).find((each) => options[each] !== undefined);
  if (stray) throw new Mistake(`connect has no ${stray}`, [stray]);
  if (options.retryDelay !== undefined) {
    const reason = "a host tries it again after its own reconnect delay";
    throw new Mistake(`connect cannot name a retry delay, since ${reason}`, ["retryDelay"]);
  }
}

function checkPowerLoss(options: FaultOptions): void {
  const { opcode, lba, chance, skip, count } = options;
  const stray = (["host", "listener"] as const).find((each) => options[each] !== undefined);
  if (stray && [opcode, lba, chance, skip, count].every((each) => each === undefined)) {
    throw new Mistake(
      `the power goes for every host and listener; leave ${stray} out, or add count=1 to cut the power at its next command`,
      [stray],
    );
  }
}

function statusOf(given: string | number, dnr: boolean | undefined, isForConnect: boolean): number {
  if (!isForConnect && Object.keys(FabricsStatus).map(dashed).includes(String(given))) {
    throw new UsageError(`${given} is a status of connect; add opcode=connect`);
  }
  const names = isForConnect ? { ...FabricsStatus, ...Status } : Status;
  const code = isNumeric(given) ? Number(given) : named("status", names, String(given));
  if (!Number.isInteger(code) || code < 1 || code > 0x7ff) {
    throw new UsageError(`a fault's status is an error, from 0x001 to 0x7ff, not ${given}`);
  }
  const isBusy = isForConnect && code === FabricsStatus.controllerBusy;
  const mayPass = isBusy || isPathError(code) || TRANSIENT.includes(code);
  return (dnr ?? !mayPass) ? code | STATUS_DO_NOT_RETRY : code;
}
