import type { FaultRule } from "@nvmeof/controller";
import { FabricsStatus, FabricsType, MAX_IO_QUEUES, Status } from "@nvmeof/nvme";
import { UsageError } from "@nvmeof/wire";
import { checkWhole } from "../checks.js";
import { type Given, keyed, type Kind, quantity } from "../schema/kinds.js";
import { checking } from "../schema/mistake.js";
import { dashed, textOr } from "../schema/text-form.js";
import { blocksOf, isNumeric, named, opcodeOf, readerOf } from "./command-words.js";
import { faultSchema } from "./fault-rule.js";

const { subsystem, nsid, host, listener, lba, chance, skip, count } = faultSchema.shape;

const traceSchema = keyed("trace option", {
  /** A name such as `read`, `identify` or `connect`, or an I/O opcode. Every command unless given. */
  opcode: quantity.optional(),
  /** `io`, `admin`, or a queue's number. */
  queue: quantity.optional(),
  /** A name such as `success`, a type and code such as 0x281, `error` for any error, or `unanswered`. */
  status: quantity.optional(),
  /** The NQN of the only subsystem to follow. */
  subsystem,
  /** The only namespace to follow. */
  nsid,
  /** The NQN of the only host to follow. */
  host,
  /** The name or URL of the only listener to follow. */
  listener,
  /** One block, or a range such as `2048-4095`, ends included. Any overlap matches. */
  lba,
  /** From 0 to 1: how likely a match is to be shown. */
  chance,
  /** How many matches pass before one is shown. */
  skip,
  /** The trace ends after so many. */
  count,
});

export interface TraceOptions extends Given<typeof traceSchema> {}

type Shared = "subnqn" | "hostnqn" | "nsid" | "opcode" | "lba" | "chance" | "skip" | "count";

/** Whatever it leaves out matches anything. */
export interface TraceFilter extends Pick<FaultRule, Shared> {
  readonly listener?: string;
  /** The type of a Fabrics command, in place of `opcode`. */
  readonly fctype?: number;
  readonly queue?: number | "io";
  readonly status?: number | "error" | "unanswered";
}

export const traceFilter: Kind<TraceFilter, TraceOptions | string> = textOr(
  "trace",
  traceSchema.transform(checking(filterOf)),
);

function filterOf({ subsystem: subnqn, host: hostnqn, ...options }: TraceOptions): TraceFilter {
  const read = readerOf(options);
  const fctype = Object.entries(FabricsType).find(([name]) => dashed(name) === options.opcode)?.[1];
  return {
    ...options,
    ...{ subnqn, hostnqn, fctype },
    opcode: fctype === undefined ? read("opcode", opcodeOf) : undefined,
    queue: read("queue", queueOf),
    status: read("status", outcomeOf),
    lba: read("lba", blocksOf),
  };
}

function queueOf(given: string | number): TraceFilter["queue"] {
  if (isNumeric(given)) return checkWhole("a queue", Number(given), 0, MAX_IO_QUEUES);
  if (given === "io" || given === "admin") return given === "io" ? given : 0;
  throw new UsageError(`queue must be io, admin or a number, not "${given}"`);
}

function outcomeOf(given: string | number): TraceFilter["status"] {
  if (isNumeric(given)) return checkWhole("a status", Number(given), 0, 0x7ff);
  const outcomes = {
    error: "error",
    unanswered: "unanswered",
    ...Status,
    ...FabricsStatus,
  } as const;
  return named("status", outcomes, String(given));
}
