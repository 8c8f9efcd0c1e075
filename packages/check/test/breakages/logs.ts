import { AdminOpcode, HealthLog, LogId, Status } from "@nvmeof/nvme";
import { edit, isAdmin, onLog } from "../broken-target.js";

const lacks = (logId) => onLog(logId, (x) => (x.completion.status = Status.invalidLogPage));
const healthHas = (fields) => onLog(LogId.health, (x) => edit(HealthLog, x.data, () => fields));
const ignoresOffset = {
  onCommand: (x) => isAdmin(x, AdminOpcode.getLogPage) && (x.command.cdw12 = 0),
};

export const breakages = {
  "logs.mandatory": [LogId.error, LogId.health, LogId.firmwareSlot].map(lacks),
  "logs.unknown": onLog(0x6f, (x) => (x.completion.status = 0)),
  "logs.first-part": [
    onLog(LogId.health, (x) => x.data.length < 512 && (x.completion.status = Status.internalError)),
    onLog(LogId.firmwareSlot, (x) => x.data.length < 512 && x.data.fill(0)),
  ],
  "logs.offset": ignoresOffset,
  "logs.offset-past-end": ignoresOffset,
  "logs.health": [healthHas({ temperature: 0 }), healthHas({ availableSpare: 1 })],
  "logs.firmware": [
    onLog(LogId.firmwareSlot, (x) => x.data.fill(0)),
    onLog(LogId.firmwareSlot, (x) => (x.data[8] = 0x39)),
  ],
  "logs.errors": [
    onLog(LogId.error, (x) => x.data.fill(0)),
    onLog(LogId.error, (x) => (x.data[10] = 0)),
    onLog(LogId.error, (x) => (x.data[12] = 0)),
    { ...onLog(LogId.error, (x) => (x.data[64] = 9)), result: "warn" },
  ],
  "logs.effects": [
    onLog(LogId.commandEffects, (x) => (x.data[1024 + 4 * 0x08] = 0)),
    { ...onLog(LogId.commandEffects, (x) => (x.data[1024 + 4 * 0x01] = 1)), result: "warn" },
  ],
  "logs.supported": [
    onLog(LogId.supportedLogs, (x) => (x.data[4 * LogId.ana] = 0)),
    lacks(LogId.featureEffects),
  ],
};
