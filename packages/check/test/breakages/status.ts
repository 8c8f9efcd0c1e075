import { AdminOpcode, IoOpcode, Status, STATUS_DO_NOT_RETRY, statusCode } from "@nvmeof/nvme";
import { identifiesAs, isAdmin, isIo, turnsStatus } from "../broken-target.js";

const limits = { maxTransferBytes: 16384 };

export const breakages = {
  "status.admin-opcode": [
    turnsStatus(Status.invalidOpcode, Status.success),
    { ...turnsStatus(Status.invalidOpcode, Status.invalidField), result: "warn" },
  ],
  "status.io-opcode": [
    turnsStatus(Status.invalidOpcode, Status.success),
    { onReply: (x) => statusCode(x.completion.status) === Status.invalidOpcode && x.disconnect() },
  ],
  "status.do-not-retry": { onReply: (x) => (x.completion.status &= ~STATUS_DO_NOT_RETRY) },
  "status.no-namespace": [0, 4, 65_536, 0xffffffff].map((nsid) => ({
    onCommand: (x) => isIo(x, IoOpcode.read) && x.sent.nsid === nsid && (x.command.nsid = 1),
  })),
  "status.read-past-end": [
    turnsStatus(Status.lbaOutOfRange, Status.success),
    { ...turnsStatus(Status.lbaOutOfRange, Status.internalError), result: "warn" },
    { onCommand: (x) => isIo(x, IoOpcode.read) && x.command.cdw10++ },
  ],
  "status.lba-wraps": { onCommand: (x) => isIo(x, IoOpcode.read) && (x.command.cdw11 = 0) },
  "status.write-past-end": turnsStatus(Status.lbaOutOfRange, Status.success),
  "status.short-buffer": { onCommand: (x) => isIo(x, IoOpcode.read) && (x.command.cdw12 = 0) },
  "status.transfer-limit": [
    { limits, ...identifiesAs({ mdts: 1 }) },
    { limits, onCommand: (x) => x.data?.length > 16384 && x.disconnect() },
  ],
  "status.lone-fused": turnsStatus(Status.abortedByMissingFused, Status.success),
  "status.abort-nothing": { onCommand: (x) => isAdmin(x, AdminOpcode.abort) && x.answer() },
};
