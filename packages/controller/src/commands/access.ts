/** What stands between an I/O command and its namespace. */

import { AnaState, CommandField, IoOpcode, ReservationType, Status } from "@nvmeof/nvme";
import type { AttachedNamespace } from "../namespace.js";
import type { Request } from "../request.js";

export function changesBlocks(opcode: number): boolean {
  return (
    opcode === IoOpcode.write ||
    opcode === IoOpcode.writeZeroes ||
    opcode === IoOpcode.datasetManagement
  );
}

/** Whether the command has an SLBA and an NLB. */
export function hasBlockRange(opcode: number): boolean {
  return (
    opcode === IoOpcode.read ||
    opcode === IoOpcode.write ||
    opcode === IoOpcode.compare ||
    opcode === IoOpcode.writeZeroes
  );
}

/** The namespace that the command names, if it may use it. If not, the command has failed. */
export function namespaceOf(request: Request): AttachedNamespace | undefined {
  const { controller } = request;
  const namespace = controller.subsystem.namespaces.get(request.command.nsid);
  if (namespace && !controller.mistakes(namespace)) {
    return mayUse(request, namespace) ? namespace : undefined;
  }
  request.refuse(Status.invalidNamespace, CommandField.nsid);
  return undefined;
}

/**
 * If not, the command has failed. A command asks on arrival and again at the store, since all of
 * this can change while its data is on the way.
 */
export function mayUse(request: Request, namespace: AttachedNamespace): boolean {
  const { command, controller } = request;
  const { opcode } = command;
  const pathStatus = pathStatusOf(controller.anaStateOf(namespace));
  if (namespace.isRemoved) {
    request.refuse(Status.invalidNamespace, CommandField.nsid);
  } else if (pathStatus !== Status.success) {
    request.fail(pathStatus);
  } else if (hasBlockRange(opcode) && !namespace.contains(command.slba, command.blockCount)) {
    request.refuse(Status.lbaOutOfRange, CommandField.cdw10);
  } else if (namespace.reservation.type !== ReservationType.none && conflicts(request, namespace)) {
    request.refuse(Status.reservationConflict);
  } else if (namespace.readOnly && changesBlocks(opcode)) {
    request.refuse(Status.namespaceWriteProtected);
  } else {
    return true;
  }
  return false;
}

function pathStatusOf(anaState: number): number {
  switch (anaState) {
    case AnaState.inaccessible:
      return Status.asymmetricAccessInaccessible;
    case AnaState.persistentLoss:
      return Status.asymmetricAccessPersistentLoss;
    case AnaState.change:
      return Status.asymmetricAccessTransition;
    default:
      return Status.success;
  }
}

/** The reservation commands have rules of their own. */
function conflicts({ command, controller }: Request, { reservation }: AttachedNamespace): boolean {
  const { opcode } = command;
  const isWrite = changesBlocks(opcode) || opcode === IoOpcode.flush;
  return (isWrite || hasBlockRange(opcode)) && !reservation.permits(controller.host, isWrite);
}

type StoreWork<Data> = (request: Request, namespace: AttachedNamespace, data: Data) => void;

/** Does `work` when the store's gate lets it. `data` need only be valid during this call. */
export function atStore<Data extends Uint8Array | undefined>(
  request: Request,
  namespace: AttachedNamespace,
  data: Data,
  work: StoreWork<Data>,
): void {
  const { gate } = namespace;
  request.activate(gate);
  if (!gate.tryEnter()) waitAtGate(request, namespace, data, work);
  else if (mayGoOn(request, namespace)) work(request, namespace, data);
}

function waitAtGate<Data extends Uint8Array | undefined>(
  request: Request,
  namespace: AttachedNamespace,
  data: Data,
  work: StoreWork<Data>,
): void {
  const kept = (data ? new Uint8Array(data) : undefined) as Data;
  namespace.gate.enter(() => {
    if (mayGoOn(request, namespace)) work(request, namespace, kept);
  });
}

/** Does `work` with the store to itself, which it keeps until `request` has ended. */
export function aloneAtStore(
  request: Request,
  namespace: AttachedNamespace,
  work: () => void,
): void {
  request.activate(namespace.gate);
  namespace.gate.enterAlone(() => {
    if (mayGoOn(request, namespace)) work();
  });
}

/** Once its queue has gone, its host may have sent the command again another way. */
function mayGoOn(request: Request, namespace: AttachedNamespace): boolean {
  if (request.queue.isOpen) return mayUse(request, namespace);
  request.drop();
  return false;
}
