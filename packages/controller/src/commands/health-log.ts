import { ALL_NAMESPACES, CommandField, CriticalWarning, HealthLog, Status } from "@nvmeof/nvme";
import type { Controller } from "../controller.js";
import { TEMPERATURE_KELVIN, WARNING_KELVIN } from "../feature-values.js";
import type { Request } from "../request.js";

const SPARE_THRESHOLD_PERCENT = 10;

export function readHealthLog(request: Request): Uint8Array | undefined {
  const { command, controller } = request;
  if (command.nsid === 0 || command.nsid === ALL_NAMESPACES) return encodeHealthLog(controller);
  request.refuse(Status.invalidField, CommandField.nsid);
  return undefined;
}

function encodeHealthLog(controller: Controller): Uint8Array {
  const { subsystem, features, errors, target } = controller;
  const { usage } = subsystem;
  const dataUnits = (bytes: number): bigint => BigInt(Math.ceil(bytes / 512_000));
  const injected = target.faults.warningsOf(controller);
  return HealthLog.encode({
    criticalWarning: injected | (features.temperatureWarning ? CriticalWarning.temperature : 0),
    temperature: injected & CriticalWarning.temperature ? WARNING_KELVIN + 10 : TEMPERATURE_KELVIN,
    availableSpare: injected & CriticalWarning.spare ? SPARE_THRESHOLD_PERCENT / 2 : 100,
    availableSpareThreshold: SPARE_THRESHOLD_PERCENT,
    dataUnitsRead: dataUnits(usage.bytesRead),
    dataUnitsWritten: dataUnits(usage.bytesWritten),
    hostReadCommands: BigInt(usage.readCommands),
    hostWriteCommands: BigInt(usage.writeCommands),
    powerCycles: BigInt(usage.powerLosses),
    unsafeShutdowns: BigInt(usage.powerLosses),
    mediaErrors: BigInt(usage.mediaErrors),
    errorLogEntries: errors.count,
  });
}
