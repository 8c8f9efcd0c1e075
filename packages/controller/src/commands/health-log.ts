import { ALL_NAMESPACES, CommandField, CriticalWarning, HealthLog, Status } from "@nvmeof/nvme";
import type { Controller } from "../controller.js";
import { TEMPERATURE_KELVIN, WARNING_KELVIN } from "../feature-values.js";
import type { Request } from "../request.js";
import type { Usage } from "../usage.js";

const SPARE_THRESHOLD_PERCENT = 10;

/** With the NSID of one namespace, the log counts only that one's I/O and media errors. */
export function readHealthLog(request: Request): Uint8Array | undefined {
  const { command, controller } = request;
  const isForAll = command.nsid === 0 || command.nsid === ALL_NAMESPACES;
  const { subsystem, namespaces } = controller;
  const usage = isForAll
    ? subsystem.usageSeenBy(namespaces.host)
    : namespaces.get(command.nsid)?.usage;
  if (usage) return encodeHealthLog(controller, usage);
  request.refuse(Status.invalidNamespace, CommandField.nsid);
  return undefined;
}

/** Bits of `CriticalWarning`. */
export function criticalWarningsOf(controller: Controller): number {
  const pastThreshold = controller.features.temperatureWarning ? CriticalWarning.temperature : 0;
  return controller.target.faults.warningsOf(controller) | pastThreshold;
}

function encodeHealthLog(controller: Controller, usage: Usage): Uint8Array {
  const { subsystem, errors, target } = controller;
  const dataUnits = (bytes: number): bigint => BigInt(Math.ceil(bytes / 512_000));
  const injected = target.faults.warningsOf(controller);
  return HealthLog.encode({
    criticalWarning: criticalWarningsOf(controller),
    temperature: injected & CriticalWarning.temperature ? WARNING_KELVIN + 10 : TEMPERATURE_KELVIN,
    availableSpare: injected & CriticalWarning.spare ? SPARE_THRESHOLD_PERCENT / 2 : 100,
    availableSpareThreshold: SPARE_THRESHOLD_PERCENT,
    dataUnitsRead: dataUnits(usage.bytesRead),
    dataUnitsWritten: dataUnits(usage.bytesWritten),
    hostReadCommands: BigInt(usage.readCommands),
    hostWriteCommands: BigInt(usage.writeCommands),
    powerCycles: BigInt(subsystem.powerLosses),
    powerOnHours: target.powerOnHours,
    unsafeShutdowns: BigInt(subsystem.powerLosses),
    mediaErrors: BigInt(usage.mediaErrors),
    errorLogEntries: errors.count,
  });
}
