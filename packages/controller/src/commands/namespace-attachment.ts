import {
  AttachmentAction,
  CommandField,
  decodeControllerList,
  IDENTIFY_BYTES,
  Status,
} from "@nvmeof/nvme";
import type { HostKey } from "../namespace-hosts.js";
import type { ServedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import { refuseUnusedNsid } from "./access.js";
import { end } from "./blocks.js";

/**
 * Namespace Attachment gives a namespace to the controllers that it lists, or takes it from them. A
 * controller on a fabric stands for its host, so the change holds on every path of that host.
 */
export function namespaceAttachment(request: Request): void {
  const { command, controller } = request;
  const action = command.cdw10 & 0xf;
  const namespace = controller.namespaces.getAllocated(command.nsid);
  if (action > AttachmentAction.detach) {
    request.refuse(Status.invalidField, CommandField.cdw10);
  } else if (!namespace) {
    refuseUnusedNsid(request);
  } else {
    request.receive(IDENTIFY_BYTES, (list) => {
      const cntlids = decodeControllerList(list) ?? [];
      // The commands at the store end first, so a host that has been detached changes nothing more.
      request.activate(namespace.gate);
      namespace.gate.enterAlone(() => {
        if (!request.queue.isOpen) request.drop();
        else if (namespace.sanitize) namespace.sanitize.turnAway(request);
        else end(request, change(request, namespace, cntlids, action === AttachmentAction.attach));
      });
    });
  }
}

/** Changes it for all of the controllers or for none, and returns a status. */
function change(
  { controller }: Request,
  namespace: ServedNamespace,
  cntlids: readonly number[],
  attaches: boolean,
): number {
  const { subsystem, namespaces, host } = controller;
  if (namespaces.getAllocated(namespace.nsid) !== namespace) return Status.invalidField;
  if (!namespace.reservation.permits(host, "write")) return Status.reservationConflict;
  const listed = new Set<HostKey>();
  for (const cntlid of cntlids) {
    const other = subsystem.controllers.get(cntlid);
    if (!other?.namespaces.getAllocated(namespace.nsid)) return Status.controllerListInvalid;
    if (attaches && !other.namespaces.enables(namespace)) return Status.commandSetNotEnabled;
    listed.add(other.namespaces.host);
  }
  const status = checkChange(namespace, [...listed], attaches);
  if (status !== Status.success) return status;
  subsystem.changeHosts(namespace, () => {
    for (const key of listed) namespace.hosts.setAttached(key, attaches);
  });
  // A host that attaches a namespace of its own making does not take it for an earlier one.
  if (attaches && namespace.creator === namespaces.host) {
    controller.formerDisks.delete(namespace.nsid);
  }
  return Status.success;
}

function checkChange({ hosts }: ServedNamespace, listed: HostKey[], attaches: boolean): number {
  if (listed.length === 0) return Status.controllerListInvalid;
  if (listed.some((key) => hosts.isAttachedTo(key) === attaches)) {
    return attaches ? Status.namespaceAlreadyAttached : Status.namespaceNotAttached;
  }
  if (attaches && hosts.wouldBeShared(listed.length)) return Status.namespaceIsPrivate;
  if (!hosts.hasRoomFor(listed.length, attaches)) return Status.attachmentLimitExceeded;
  return Status.success;
}
