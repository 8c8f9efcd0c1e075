import { checkKeys, checkWhole } from "@nvmeof/config";
import { CommandError, type Multipath, Submission } from "@nvmeof/initiator";
import {
  AdminOpcode,
  Command,
  CommandFlags,
  DataDirection,
  type IdentifyController,
  isHarmlessAdminOpcode,
  isHarmlessIoOpcode,
  Status,
} from "@nvmeof/nvme";
import { NS_PER_S, type Outcome, type Task, until, UsageError } from "@nvmeof/wire";
import { writeRefusal } from "./write-guard.js";

const DWORDS = [
  "nsid",
  "cdw2",
  "cdw3",
  "cdw10",
  "cdw11",
  "cdw12",
  "cdw13",
  "cdw14",
  "cdw15",
] as const;
export const MAX_DATA_BYTES = 64 * 1024 * 1024;
/** The caller of one of these expects to see its effect at once, and a notice may be late or absent. */
const CHANGING_NAMESPACES: readonly number[] = [
  AdminOpcode.formatNvm,
  AdminOpcode.namespaceManagement,
  AdminOpcode.namespaceAttachment,
];

/** A command, sent once as it is. Dwords left out are zero; the CID and data pointer are filled in. */
export type RawCommand = {
  readonly opcode: number;
  /** For the controller, or to be filled by it: the opcode's low two bits say which. */
  readonly data?: Uint8Array;
  /** Seconds to wait for it, in place of `ioTimeout`. */
  readonly timeout?: number;
} & { readonly [Dword in (typeof DWORDS)[number]]?: number };

export interface RawResult {
  readonly dw0: number;
  readonly dw1: number;
}

export interface RawIoOptions {
  /** The I/O queue to send on, from 1 to `ioQueues`. Unless it is given, they take turns. */
  readonly queue?: number;
}

/** One controller, as whoever reads its pages needs it. */
export interface RawSender {
  readonly identity: IdentifyController;
  readonly maxTransferBytes: number;
  admin(command: RawCommand): Task<RawResult>;
  io(command: RawCommand): Task<RawResult>;
}

function commandOf(raw: RawCommand): Command {
  checkKeys("command field", raw, ["opcode", "data", "timeout", ...DWORDS]);
  const command = Command.of({ opcode: checkWhole("opcode", raw.opcode, 0, 0xff) });
  for (const name of DWORDS) command[name] = checkWhole(name, raw[name] ?? 0, 0, 0xffffffff);
  const { data } = raw;
  if (data === undefined) return command;
  if (
    command.direction !== DataDirection.toHost &&
    command.direction !== DataDirection.toController
  ) {
    throw new UsageError(`opcode ${raw.opcode} moves no data, or moves it both ways`);
  }
  if (!(data instanceof Uint8Array)) throw new UsageError("data must be a Uint8Array");
  if (data.length === 0 || data.length % 4 !== 0 || data.length > MAX_DATA_BYTES) {
    throw new UsageError(`data must be whole dwords, up to ${MAX_DATA_BYTES} bytes`);
  }
  return command;
}

function timeoutNsOf({ opcode, timeout }: RawCommand, qid: number): number | undefined {
  if (timeout === undefined) {
    // It is meant to wait.
    return qid === 0 && opcode === AdminOpcode.asyncEventRequest ? Infinity : undefined;
  }
  if (typeof timeout === "number" && timeout > 0) return timeout * NS_PER_S;
  throw new UsageError("timeout must be a number of seconds above 0");
}

/**
 * Checks one command, or the two of a fused pair, and hands them to `submit`. It ends once all
 * have, so that no buffer is still in use.
 */
export function* executeRaw(
  qid: number,
  raws: readonly RawCommand[],
  submit: (submissions: Submission[]) => void,
): Task<RawResult[]> {
  const outcomes = yield* until<Outcome<RawResult>[]>((settle) => {
    const value: Outcome<RawResult>[] = [];
    let left = raws.length;
    const submissions = raws.map((raw, index) => {
      const submission = new Submission(commandOf(raw), raw.data, (error, completion) => {
        value[index] = completion
          ? { value: { dw0: completion.dw0, dw1: completion.dw1 } }
          : { error: error! };
        if (--left === 0) settle({ value });
      });
      submission.timeoutNs = timeoutNsOf(raw, qid);
      if (raws.length > 1) {
        submission.command.flags = index === 0 ? CommandFlags.fuseFirst : CommandFlags.fuseSecond;
      }
      return submission;
    });
    submit(submissions);
  });
  const errors = outcomes.flatMap((outcome) => ("error" in outcome ? [outcome.error] : []));
  if (errors[0]) throw errors.find((error) => !blamesPartner(error)) ?? errors[0];
  return outcomes.flatMap((outcome) => ("value" in outcome ? [outcome.value] : []));
}

function blamesPartner(error: Error): boolean {
  return error instanceof CommandError && error.status === Status.abortedByFailedFused;
}

export function isHarmless(qid: number, opcode: number): boolean {
  return qid === 0 ? isHarmlessAdminOpcode(opcode) : isHarmlessIoOpcode(opcode);
}

export function* sendRaw(
  subsystem: Multipath,
  qid: number,
  raws: readonly RawCommand[],
  mayWrite: boolean,
): Task<RawResult[]> {
  const results = yield* executeRaw(qid, raws, (submissions) => {
    const harmful = raws.find(({ opcode }) => !isHarmless(qid, opcode));
    if (harmful && !mayWrite) {
      throw writeRefusal(
        `opcode ${harmful.opcode} may change ${subsystem.controller.subnqn}`,
        "pass `allowWrites`",
      );
    }
    subsystem.submitOnce(qid, ...submissions);
  });
  if (qid === 0 && CHANGING_NAMESPACES.includes(raws[0]!.opcode)) yield* subsystem.rescan();
  return results;
}
