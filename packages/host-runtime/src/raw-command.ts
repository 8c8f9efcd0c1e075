import { checkKeys, checkWhole } from "@nvmeof/config";
import { type Multipath, Submission } from "@nvmeof/initiator";
import {
  AdminOpcode,
  Command,
  DataDirection,
  isHarmlessAdminOpcode,
  isHarmlessIoOpcode,
} from "@nvmeof/nvme";
import { type Task, until, UsageError } from "@nvmeof/wire";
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
const MAX_DATA_BYTES = 64 * 1024 * 1024;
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
} & { readonly [Dword in (typeof DWORDS)[number]]?: number };

export interface RawResult {
  readonly dw0: number;
  readonly dw1: number;
}

function commandOf(raw: RawCommand): Command {
  checkKeys("command field", raw, ["opcode", "data", ...DWORDS]);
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

export function* sendRaw(
  subsystem: Multipath,
  qid: number,
  raw: RawCommand,
  mayWrite: boolean,
): Task<RawResult> {
  const command = commandOf(raw);
  const { opcode } = command;
  const isHarmless = qid === 0 ? isHarmlessAdminOpcode(opcode) : isHarmlessIoOpcode(opcode);
  if (!mayWrite && !isHarmless) {
    throw writeRefusal(
      `opcode ${opcode} may change ${subsystem.controller.subnqn}`,
      "pass `allowWrites`",
    );
  }
  const result = yield* until<RawResult>((settle) => {
    const submission = new Submission(command, raw.data, (error, completion) => {
      settle(
        completion ? { value: { dw0: completion.dw0, dw1: completion.dw1 } } : { error: error! },
      );
    });
    // It is meant to wait.
    if (qid === 0 && opcode === AdminOpcode.asyncEventRequest) submission.timeoutNs = Infinity;
    subsystem.submitOnce(qid, submission);
  });
  if (qid === 0 && CHANGING_NAMESPACES.includes(opcode)) yield* subsystem.rescan();
  return result;
}
