import {
  ALL_NAMESPACES,
  CommandField,
  CommandSet,
  formatChoiceOf,
  ManagementAction,
  NamespaceCreation,
  NMIC_SHARED,
  Status,
} from "@nvmeof/nvme";
import { type Decoded, gather, runTask, type Task } from "@nvmeof/wire";
import type { Controller } from "../controller.js";
import { ALL_LBA_FORMATS, chosenFormat, storeBytesFor } from "../formats.js";
import { unallocatedBytesOf, type WantedNamespace } from "../namespace-provider.js";
import type { ServedNamespace } from "../namespace.js";
import { MAX_ANA_GROUP } from "../port.js";
import type { Request } from "../request.js";
import { isStoppedBySanitize } from "../sanitize/restrictions.js";
import type { Subsystem } from "../subsystem.js";
import { MAX_ZONES } from "../zones/zone-table.js";
import { CREATED_ZONING } from "../zones/zoning.js";
import { refuseUnusedNsid } from "./access.js";
import { commandSetOf } from "./command-sets.js";

/** In one subsystem. It leaves the operator most of the namespaces that a subsystem may have. */
const MAX_CREATED_NAMESPACES = 256;

type Creation = Decoded<typeof NamespaceCreation>;

/** Namespace Management creates a namespace in memory, which is attached to no host, or deletes some. */
export function namespaceManagement(request: Request): void {
  const { cdw10, cdw11 } = request.command;
  const action = cdw10 & 0xf;
  if (action === ManagementAction.delete) {
    inTurn(request, () => deleteNamespaces(request));
  } else if (action !== ManagementAction.create) {
    request.refuse(Status.invalidField, CommandField.cdw10);
  } else if (!commandSetOf(cdw11 >>> 24)) {
    request.refuse(Status.commandSetNotSupported, CommandField.cdw11);
  } else {
    request.receive(NamespaceCreation.size, (data) => {
      const creation = NamespaceCreation.decode(data);
      inTurn(request, () => createNamespace(request, creation));
    });
  }
}

/** `work` makes its checks only once it has the turn, and must end the request. */
function inTurn(request: Request, work: () => Task<void>): void {
  const { target } = request.controller;
  request.activate();
  const turn = target.namespaceProvider!.inTurn(function* () {
    if (!request.queue.isOpen) request.drop();
    else if (!isStoppedBySanitize(request)) yield* work();
  });
  runTask(turn, (outcome) => {
    if (!("error" in outcome)) return;
    request.controller.warn(`namespace management failed: ${outcome.error.message}`);
    request.fail(Status.internalError);
  });
}

function* createNamespace(request: Request, creation: Creation): Task<void> {
  const { controller } = request;
  const wanted = wantedBy(request, creation);
  if (typeof wanted === "number") {
    request.refuse(wanted);
    return;
  }
  const { nsid } = yield* controller.target.namespaceProvider!.add(controller.subsystem, wanted);
  controller.announce(`created namespace ${nsid}`);
  request.succeed(nsid);
}

/** The namespace that the host describes, or the status with which to refuse it. */
function wantedBy({ command, controller }: Request, creation: Creation): WantedNamespace | number {
  const { subsystem, target, port, namespaces } = controller;
  const { nsze, ncap, nmic, anagrpid } = creation;
  const format = chosenFormat(ALL_LBA_FORMATS, formatChoiceOf(creation));
  // A controller on a bus has no ANA, and so does not read that field.
  const anaGroup = port && anagrpid !== 0 ? anagrpid : usualGroupOf(subsystem);
  if (typeof format === "number") return Status.invalidFormat;
  const sizeBytes = Number(nsze) * format.blockBytes;
  const zoning = command.cdw11 >>> 24 === CommandSet.zoned ? CREATED_ZONING : undefined;
  const zoneCount = zoning ? sizeBytes / zoning.zoneBytes : 0;
  if (nsze === 0n || ncap > nsze || !Number.isInteger(zoneCount)) return Status.invalidField;
  if (ncap < nsze) return Status.thinProvisioningNotSupported;
  if (!hasRoomForGroup(subsystem, anaGroup)) return Status.anaGroupInvalid;
  if (!hasRoomForNamespace(subsystem)) return Status.namespaceIdentifierUnavailable;
  if (
    storeBytesFor(format, sizeBytes) > unallocatedBytesOf(target.namespaceProvider!) ||
    zoneCount > MAX_ZONES
  ) {
    return Status.namespaceInsufficientCapacity;
  }
  return {
    ...format,
    sizeBytes,
    zoning,
    anaGroup,
    creator: namespaces.host,
    hostSettings: { attachedHosts: [], isPrivate: !(nmic & NMIC_SHARED) },
  };
}

function usualGroupOf(subsystem: Subsystem): number {
  return hasRoomForGroup(subsystem, 1) ? 1 : Math.min(...subsystem.anaGroups.keys());
}

function hasRoomForGroup({ anaGroups, maxAnaGroups }: Subsystem, group: number): boolean {
  return anaGroups.has(group) || (group <= MAX_ANA_GROUP && anaGroups.size < maxAnaGroups);
}

function hasRoomForNamespace({ namespaces, maxNamespaces }: Subsystem): boolean {
  const created = [...namespaces.values()].filter(({ creator }) => creator !== undefined);
  return namespaces.size < maxNamespaces && created.length < MAX_CREATED_NAMESPACES;
}

/** With the NSID that means all, it deletes every namespace that the host may see, or none of them. */
function* deleteNamespaces(request: Request): Task<void> {
  const { command, controller } = request;
  const { subsystem, target } = controller;
  const isForAll = command.nsid === ALL_NAMESPACES;
  const doomed = controller.namespaces.allocated.filter(
    ({ nsid }) => isForAll || nsid === command.nsid,
  );
  const refusal = doomed.map((each) => refusalToDelete(controller, each)).find(Boolean);
  if (doomed.length === 0 && !isForAll) {
    refuseUnusedNsid(request);
  } else if (refusal) {
    request.refuse(refusal, CommandField.nsid);
  } else {
    yield* gather(doomed.map((each) => target.namespaceProvider!.remove(subsystem, each)));
    for (const { nsid } of doomed) controller.announce(`deleted namespace ${nsid}`);
    request.succeed();
  }
}

function refusalToDelete(controller: Controller, namespace: ServedNamespace): number | undefined {
  if (!namespace.reservation.permits(controller.host, "write")) return Status.reservationConflict;
  if (controller.isWriteProtected(namespace)) return Status.namespaceWriteProtected;
  // To delete a namespace is to lose its data, and a file is the operator's alone to give up.
  return namespace.isImage ? Status.operationDenied : undefined;
}
