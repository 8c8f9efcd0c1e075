import { AdminOpcode, FeatureId, LogId } from "@nvmeof/nvme";
import type { Controller } from "../controller.js";
import type { Request } from "../request.js";
import type { SanitizeOperation } from "./operation.js";

/** Whether a sanitize operation, running or failed, stands in an admin command's way. If so, it fails. */
export function isStoppedBySanitize(request: Request): boolean {
  const operation = isAllowedMeanwhile(request) ? undefined : restrictionOf(request.controller);
  operation?.turnAway(request);
  return operation !== undefined;
}

export function restrictionOf({
  subsystem,
  namespaces,
}: Controller): SanitizeOperation | undefined {
  return subsystem.sanitizeHistory.restricting(namespaces.host);
}

/** What the standard's "Sanitize Operation Restrictions" allows. Sanitize makes its own checks. */
function isAllowedMeanwhile({ command: { opcode, cdw10 } }: Request): boolean {
  switch (opcode) {
    case AdminOpcode.getLogPage:
      return LOGS_MEANWHILE.includes(cdw10 & 0xff);
    case AdminOpcode.setFeatures:
      return (cdw10 & 0xff) !== FeatureId.writeProtection;
    default:
      return COMMANDS_MEANWHILE.includes(opcode);
  }
}

const COMMANDS_MEANWHILE: readonly number[] = [
  AdminOpcode.deleteSubmissionQueue,
  AdminOpcode.createSubmissionQueue,
  AdminOpcode.deleteCompletionQueue,
  AdminOpcode.createCompletionQueue,
  AdminOpcode.identify,
  AdminOpcode.abort,
  AdminOpcode.getFeatures,
  AdminOpcode.asyncEventRequest,
  AdminOpcode.keepAlive,
  AdminOpcode.sanitize,
];

const LOGS_MEANWHILE: readonly number[] = [
  LogId.error,
  LogId.health,
  LogId.changedNamespaces,
  LogId.ana,
  LogId.reservationNotification,
  LogId.sanitize,
];
