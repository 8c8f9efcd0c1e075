/** The Reservation Persistence feature, which stands apart because setting it waits for a disk. */

import { CommandField, Status, type StatusCallback } from "@nvmeof/nvme";
import type { AttachedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import { end } from "./blocks.js";

/** The namespaces that the command names, if each of them can keep a reservation. */
export function persistingNamespaces({ command, controller }: Request): AttachedNamespace[] | undefined {
  const named = controller.namespaces.named(command.nsid);
  return named.length > 0 && named.every((each) => each.reservationKeeper) ? named : undefined;
}

export function setReservationPersistence(request: Request): void {
  const namespaces = persistingNamespaces(request);
  if (!namespaces) {
    request.refuse(Status.featureNotChangeable, CommandField.cdw10);
    return;
  }
  let pending = namespaces.length;
  let result: number = Status.success;
  const changed: StatusCallback = (status) => {
    if (result === Status.success) result = status;
    if (--pending === 0) end(request, result);
  };
  for (const namespace of namespaces) {
    const { gate, reservation } = namespace;
    const change = (): number => {
      if (namespace.isRemoved) return Status.invalidNamespace;
      reservation.persists = (request.command.cdw11 & 1) === 1;
      return Status.success;
    };
    gate.enterAlone(() =>
      namespace.changeReservation(change, (status) => {
        gate.leave();
        changed(status);
      }),
    );
  }
}
