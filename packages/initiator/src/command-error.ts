import {
  AdminOpcode,
  type Command,
  type Completion,
  FabricsType,
  IoOpcode,
  STATUS_DO_NOT_RETRY,
  statusCode,
  statusName,
} from "@nvmeof/nvme";
import { NvmeofError, wordsFor } from "@nvmeof/wire";

/** The controller answered a command with a status other than success. */
export class CommandError extends NvmeofError {
  override name = "CommandError";
  /** The status code type, shifted left by 8, joined with the status code: 0x281, for one. */
  readonly status: number;
  /** Such as `unrecovered-read-error`. */
  readonly statusName: string;
  readonly doNotRetry: boolean;
  /** `status` with the flags above it, such as Do Not Retry, as nvme-cli shows it: 0x4281. */
  readonly statusField: number;
  /** The completion's dword 0. */
  readonly result: number;

  constructor(
    command: Command,
    { sqid, status, dw0 }: Pick<Completion, "sqid" | "status" | "dw0">,
  ) {
    const name = statusName(status, command.isFabrics);
    const code = statusCode(status).toString(16).padStart(3, "0");
    super("command-failed", `${commandName(command, sqid)} failed: ${name} (status 0x${code})`);
    this.status = statusCode(status);
    this.statusName = name;
    this.doNotRetry = (status & STATUS_DO_NOT_RETRY) !== 0;
    this.statusField = status;
    this.result = dw0;
  }
}

/** Such as `get log page`. */
export function commandName({ opcode, isFabrics, fctype }: Command, qid: number): string {
  const names = isFabrics ? FabricsType : qid === 0 ? AdminOpcode : IoOpcode;
  const code = isFabrics ? fctype : opcode;
  return wordsFor(names, code) ?? `opcode 0x${code.toString(16)}`;
}
