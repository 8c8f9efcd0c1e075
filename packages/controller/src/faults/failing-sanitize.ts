import { AdminOpcode, Status, statusCode } from "@nvmeof/nvme";
import type { Request } from "../request.js";
import type { FaultRule } from "./fault.js";

const DOOMED = new WeakSet<Request>();

/**
 * A drive reports a failed sanitize in its log, long after the command has succeeded. So where a
 * fault gives that status to a Sanitize command, this returns true, and the operation fails instead.
 */
export function doomsOperation({ opcode, status }: FaultRule, request: Request): boolean {
  const isSanitize = opcode?.isAdmin === true && opcode.code === AdminOpcode.sanitize;
  if (!isSanitize || statusCode(status!) !== Status.sanitizeFailed) return false;
  DOOMED.add(request);
  return true;
}

export function isDoomed(request: Request): boolean {
  return DOOMED.has(request);
}
