import {
  ALL_NAMESPACES,
  CommandEffect,
  CommandField,
  encodeDwordList,
  FirmwareSlotLog,
  HealthLog,
  joinDwords,
  LogId,
  NSIDS_PER_LIST,
  RETAIN_ASYNC_EVENT,
  Status,
  TEMPERATURE_WARNING,
} from "@nvmeof/nvme";
import { payloadOf } from "@nvmeof/wire";
import type { Controller } from "../controller.js";
import { TEMPERATURE_KELVIN } from "../feature-values.js";
import type { CommandTable, Request } from "../request.js";
import { encodeDiscoveryLog } from "./discovery-log.js";
import { IO_COMMANDS, OPCODES_THAT_CHANGE_BLOCKS } from "./io.js";

export function getLogPage(request: Request, adminCommands: CommandTable): void {
  const { command, controller } = request;
  const logId = command.cdw10 & 0xff;
  const length = ((command.cdw10 >>> 16) + (command.cdw11 & 0xffff) * 0x10000 + 1) * 4;
  const offset = joinDwords(command.cdw12, command.cdw13);
  const page = controller.subsystem.isDiscovery
    ? logId === LogId.discovery && encodeDiscoveryLog(controller, offset, length)
    : encodeLog(controller, logId, adminCommands);

  if (!page) {
    request.refuse(Status.invalidLogPage, CommandField.cdw10);
  } else if (logId === LogId.health && command.nsid !== 0 && command.nsid !== ALL_NAMESPACES) {
    request.refuse(Status.invalidField, CommandField.nsid);
  } else if (offset % 4 !== 0 || offset > page.length) {
    request.refuse(Status.invalidField, CommandField.cdw12);
  } else if (request.mapData(length)) {
    if (!(command.cdw10 & RETAIN_ASYNC_EVENT)) controller.events.logWasRead(logId);
    if (logId === LogId.changedNamespaces) controller.changedNamespaces.clear();
    // Whatever is asked for beyond the log's end reads as zeroes.
    request.succeedWith(payloadOf(Buffer.concat([page.subarray(offset)], length)));
  }
}

function encodeLog(
  controller: Controller,
  logId: number,
  adminCommands: CommandTable,
): Uint8Array | undefined {
  switch (logId) {
    case LogId.error:
      return controller.errors.encode();
    case LogId.health:
      return encodeHealth(controller);
    case LogId.firmwareSlot:
      return FirmwareSlotLog.encode({ afi: 1, frs1: controller.target.settings.firmwareRevision });
    case LogId.changedNamespaces: {
      const nsids = [...controller.changedNamespaces].sort((a, b) => a - b);
      return encodeDwordList(nsids.length > NSIDS_PER_LIST ? [ALL_NAMESPACES] : nsids);
    }
    case LogId.commandEffects:
      return encodeDwordList([
        ...effectsOf(adminCommands, []),
        ...effectsOf(IO_COMMANDS, OPCODES_THAT_CHANGE_BLOCKS),
      ]);
    default:
      return undefined;
  }
}

function encodeHealth({ subsystem: { usage }, features, errors }: Controller): Uint8Array {
  const dataUnits = (bytes: number): bigint => BigInt(Math.ceil(bytes / 512_000));
  return HealthLog.encode({
    criticalWarning: features.temperatureWarning ? TEMPERATURE_WARNING : 0,
    temperature: TEMPERATURE_KELVIN,
    availableSpare: 100,
    availableSpareThreshold: 10,
    dataUnitsRead: dataUnits(usage.bytesRead),
    dataUnitsWritten: dataUnits(usage.bytesWritten),
    hostReadCommands: BigInt(usage.readCommands),
    hostWriteCommands: BigInt(usage.writeCommands),
    mediaErrors: BigInt(usage.mediaErrors),
    errorLogEntries: errors.count,
  });
}

/** Made from the table that dispatches the commands, so the log cannot claim more than works. */
function effectsOf(commands: CommandTable, changingBlocks: readonly number[]): number[] {
  return Array.from(
    { length: 256 },
    (_, opcode) =>
      (commands.has(opcode) ? CommandEffect.supported : 0) |
      (changingBlocks.includes(opcode) ? CommandEffect.changesBlocks : 0),
  );
}
