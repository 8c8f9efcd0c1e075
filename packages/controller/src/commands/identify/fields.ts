/** The fields of Identify that several structures share. Each check refuses a command that fails it. */

import { ALL_NAMESPACES, CommandField, Status } from "@nvmeof/nvme";
import { isValidNsid } from "../../namespace.js";
import type { Request } from "../../request.js";
import type { IoCommandSet } from "../command-set.js";
import { commandSetOf } from "../command-sets.js";

/**
 * Whether the NSID could be a namespace's, or asks for what all namespaces have in common. One that
 * is valid but not in use is no error: its structure reads as zeroes.
 */
export function hasValidNsid(request: Request): boolean {
  const isValid = isValidNsid(request.command.nsid);
  if (!isValid) request.refuse(Status.invalidNamespace, CommandField.nsid);
  return isValid;
}

/** The same for a structure that has no form for all namespaces. */
export function hasSingleNsid(request: Request): boolean {
  if (request.command.nsid !== ALL_NAMESPACES) return hasValidNsid(request);
  request.refuse(Status.invalidNamespace, CommandField.nsid);
  return false;
}

/** The command set that the Command Set Identifier (CSI), the top byte of dword 11, names. */
export function namedCommandSet(request: Request): IoCommandSet | undefined {
  const commandSet = commandSetOf(request.command.cdw11 >>> 24);
  if (!commandSet) request.refuse(Status.invalidField, CommandField.cdw11);
  return commandSet;
}
