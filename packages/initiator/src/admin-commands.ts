import { AdminOpcode, Command } from "@nvmeof/nvme";
import type { Task } from "@nvmeof/wire";
import { CommandError } from "./command-error.js";
import type { QueuePair } from "./queue-pair.js";

/** Sets a feature that the host can do without, if the controller lets it. */
export function* trySetFeature(
  admin: QueuePair,
  fid: number,
  cdw11: number,
  data?: Uint8Array,
): Task<void> {
  try {
    yield* admin.execute(Command.of({ opcode: AdminOpcode.setFeatures, cdw10: fid, cdw11 }), data);
  } catch (error) {
    if (!(error instanceof CommandError)) throw error;
  }
}

export function* readLog(
  admin: QueuePair,
  logId: number,
  into: Uint8Array,
  offset = 0,
): Task<void> {
  const numd = into.length / 4 - 1;
  const dwords = { cdw10: logId + (numd & 0xffff) * 0x10000, cdw11: numd >>> 16, cdw12: offset };
  yield* admin.execute(Command.of({ opcode: AdminOpcode.getLogPage, ...dwords }), into);
}
