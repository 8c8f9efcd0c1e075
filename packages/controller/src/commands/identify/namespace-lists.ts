import {
  ALL_NAMESPACES,
  CommandField,
  encodeDwordList,
  NSIDS_PER_LIST,
  Status,
} from "@nvmeof/nvme";
import type { ServedNamespace } from "../../namespace.js";
import type { Request } from "../../request.js";
import { namedCommandSet } from "./fields.js";

export function listActiveNamespaces(request: Request): void {
  sendList(request, request.controller.namespaces.all);
}

export function listActiveNamespacesOfCommandSet(request: Request): void {
  sendListOfCommandSet(request, request.controller.namespaces.all);
}

export function listAllocatedNamespaces(request: Request): void {
  sendList(request, request.controller.namespaces.allocated);
}

export function listAllocatedNamespacesOfCommandSet(request: Request): void {
  sendListOfCommandSet(request, request.controller.namespaces.allocated);
}

/** Sends a Namespace List of those NSIDs that are above the command's, as many as fit. */
function sendList(request: Request, namespaces: readonly ServedNamespace[]): void {
  const after = request.command.nsid;
  if (after >= ALL_NAMESPACES - 1) {
    request.refuse(Status.invalidNamespace, CommandField.nsid);
    return;
  }
  const later = namespaces.map(({ nsid }) => nsid).filter((nsid) => nsid > after);
  request.send(encodeDwordList(later.sort((a, b) => a - b).slice(0, NSIDS_PER_LIST)));
}

/** The same, of those namespaces that have the command set which the command names. */
function sendListOfCommandSet(request: Request, namespaces: readonly ServedNamespace[]): void {
  const named = namedCommandSet(request);
  if (!named) return;
  const members = namespaces.filter(({ commandSet }) => commandSet === named);
  sendList(request, members);
}
