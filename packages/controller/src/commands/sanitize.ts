/** The Sanitize command, and its log. */

import {
  CommandField,
  decodeSanitizeOptions,
  GLOBAL_DATA_ERASED,
  NO_SANITIZE_ESTIMATE,
  SANITIZE_PASSES_SHIFT,
  SanitizeAction,
  SanitizeLog,
  SanitizeState,
  Status,
} from "@nvmeof/nvme";
import type { ServedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import { SanitizeOperation, SHORTEST_SANITIZE_SECONDS } from "../sanitize/operation.js";
import { restrictionOf } from "../sanitize/restrictions.js";

/**
 * Sanitize erases every namespace that the operator lets its host see, attached or not. It completes
 * once the operation has started. Nothing here is encrypted, so there is no Crypto Erase.
 */
export function sanitize(request: Request): void {
  const { command, controller } = request;
  const { action, isUnrestricted } = decodeSanitizeOptions(command.cdw10);
  const namespaces = controller.namespaces.allocated;
  const exits = action === SanitizeAction.exitFailureMode;
  // An operation that was started as restricted can be followed only by another such.
  const isHeldStrictly = ({ sanitize }: ServedNamespace): boolean =>
    sanitize?.options.isUnrestricted === false;
  if (!Object.values<number>(SanitizeAction).includes(action)) {
    request.refuse(Status.invalidField, CommandField.cdw10);
  } else if (restrictionOf(controller)?.state === SanitizeState.running) {
    request.fail(Status.sanitizeInProgress);
  } else if ((exits || isUnrestricted) && namespaces.some(isHeldStrictly)) {
    request.refuse(Status.sanitizeFailed, CommandField.cdw10);
  } else if (namespaces.some(({ reservation }) => !reservation.permits(controller.host, "write"))) {
    request.refuse(Status.reservationConflict);
  } else if (exits) {
    for (const namespace of namespaces) namespace.sanitize = undefined;
    request.succeed();
  } else if (namespaces.some((each) => controller.isWriteProtected(each))) {
    request.refuse(Status.namespaceWriteProtected);
  } else {
    const operation = new SanitizeOperation(request, namespaces);
    controller.subsystem.sanitizeHistory.add(operation);
    controller.announce("sanitize has started");
    controller.subsystem.selfTest.endForSanitize(operation);
    operation.start();
    request.succeed();
  }
}

export function readSanitizeLog({ controller }: Request): Uint8Array {
  const { subsystem, namespaces } = controller;
  const { allocated } = namespaces;
  const operation = subsystem.sanitizeHistory.latestFor(namespaces.host);
  const { state = SanitizeState.never, passesDone = 0, cdw10 = 0 } = operation ?? {};
  const isRunning = operation?.state === SanitizeState.running;
  const isErased =
    !isRunning && state !== SanitizeState.failed && allocated.every((each) => each.isBlank);
  // An image takes as long as its disk does.
  const estimate = allocated.some(({ isImage }) => isImage)
    ? NO_SANITIZE_ESTIMATE
    : SHORTEST_SANITIZE_SECONDS;
  return SanitizeLog.encode({
    sprog: isRunning ? Math.min(Math.floor(operation.progress * 0x10000), 0xfffe) : 0xffff,
    sstat: state | (passesDone << SANITIZE_PASSES_SHIFT) | (isErased ? GLOBAL_DATA_ERASED : 0),
    scdw10: cdw10,
    overwriteEstimate: estimate,
    blockEraseEstimate: estimate,
    cryptoEraseEstimate: NO_SANITIZE_ESTIMATE,
    keptOverwriteEstimate: estimate,
    keptBlockEraseEstimate: estimate,
    keptCryptoEraseEstimate: NO_SANITIZE_ESTIMATE,
  });
}
