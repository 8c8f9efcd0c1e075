import { CommandField, Scope, Status, type StatusCallback } from "@nvmeof/nvme";
import { IO_KINDS } from "../controller-kind.js";
import type { ServedNamespace } from "../namespace.js";
import { onEach } from "../on-each.js";
import type { Request } from "../request.js";
import { end } from "./blocks.js";
import type { Feature } from "./feature.js";

/** The Reservation Persistence feature. Setting it waits until the namespace's keeper has saved it. */
export const reservationPersistence: Feature = {
  on: IO_KINDS,
  scope: Scope.namespace,
  get(request, values) {
    const { command, controller } = request;
    const { reservation } = controller.namespaces.get(command.nsid)!;
    request.succeed(Number(values === controller.features && reservation.persists));
  },
  set,
  isChangeable: (request) => persistingNamespaces(request) !== undefined,
};

/** The namespaces that the command names, if each of them can keep a reservation. */
function persistingNamespaces({ command, controller }: Request): ServedNamespace[] | undefined {
  const named = controller.namespaces.named(command.nsid);
  return named.length > 0 && named.every((each) => each.reservationKeeper) ? named : undefined;
}

function set(request: Request): void {
  const namespaces = persistingNamespaces(request);
  if (!namespaces) {
    request.refuse(Status.featureNotChangeable, CommandField.cdw10);
    return;
  }
  request.activate();
  onEach(
    namespaces,
    (each, done) => setOne(request, each, done),
    (status) => end(request, status),
  );
}

function setOne(request: Request, namespace: ServedNamespace, done: StatusCallback): void {
  const { gate, reservation } = namespace;
  const change = (): number => {
    if (request.controller.namespaces.hasLost(namespace)) return Status.invalidNamespace;
    reservation.persists = (request.command.cdw11 & 1) === 1;
    return Status.success;
  };
  gate.enterAlone(() =>
    namespace.changeReservation(change, (status) => {
      gate.leave();
      done(status);
    }),
  );
}
