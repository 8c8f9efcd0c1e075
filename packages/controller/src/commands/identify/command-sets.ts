/** The structures that say which I/O command sets there are, and those that each set defines. */

import {
  ALL_NAMESPACES,
  CommandField,
  CommandSet,
  encodeDwordList,
  IDENTIFY_BYTES,
  Status,
} from "@nvmeof/nvme";
import type { ServedNamespace } from "../../namespace.js";
import type { Request } from "../../request.js";
import { COMMAND_SETS } from "../command-sets.js";
import { hasSingleNsid, hasValidNsid, namedCommandSet } from "./fields.js";

/**
 * The I/O Command Set structure lists the combinations of sets that may be used together, each with
 * a bit for each CSI. Every controller here has one combination, which holds them all.
 */
export function listCommandSets(request: Request): void {
  request.send(encodeDwordList([COMMAND_SETS.reduce((bits, { csi }) => bits | (1 << csi), 0)]));
}

export function identifyCommandSetController(request: Request): void {
  const named = namedCommandSet(request);
  if (named) sendOrZeroes(request, named.identifyController?.(request.controller));
}

export function identifyCommandSetNamespace(request: Request): void {
  const { command, controller } = request;
  if (hasValidNsid(request)) sendNamespaceOfSet(request, controller.namespaces.get(command.nsid));
}

export function identifyCommandSetAllocatedNamespace(request: Request): void {
  const { command, controller } = request;
  if (!hasSingleNsid(request)) return;
  sendNamespaceOfSet(request, controller.namespaces.getAllocated(command.nsid));
}

function sendNamespaceOfSet(request: Request, namespace: ServedNamespace | undefined): void {
  const named = namedCommandSet(request);
  if (!named) return;
  // The Zoned Namespace set builds on the NVM set, so its namespaces have the structures of both.
  if (namespace && namespace.commandSet !== named && named.csi !== CommandSet.nvm) {
    request.refuse(Status.invalidField, CommandField.cdw11);
  } else if (request.command.nsid === ALL_NAMESPACES) {
    sendOrZeroes(request, named.identifyCapabilities?.());
  } else {
    sendOrZeroes(request, namespace && named.identifyNamespace?.(namespace));
  }
}

function sendOrZeroes(request: Request, structure: Uint8Array | undefined): void {
  request.send(structure ?? new Uint8Array(IDENTIFY_BYTES));
}
