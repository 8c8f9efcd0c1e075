/** Each message is a reason alone, as only the caller knows whom it was trying to reach. */

import { NvmeofError } from "@nvmeof/wire";

export const FailureCode = {
  /** The other port ended the login, the link went, or the fabric no longer has that port. */
  lost: "connection-lost",
  /** One exchange failed, and the ports are still logged in. */
  aborted: "exchange-aborted",
  refused: "rejected",
  timeout: "timeout",
  violation: "protocol",
} as const;

export function failure(kind: keyof typeof FailureCode, reason: string): NvmeofError {
  return new NvmeofError(FailureCode[kind], reason);
}

/** The failure for what `FrameReceiver.onDown` was told. */
export function linkFailure(reason: string, isViolation = false, isSilent = false): NvmeofError {
  if (isViolation) return failure("violation", reason);
  return failure(isSilent ? "timeout" : "lost", reason);
}

/**
 * The `lost` failure of a login whose port has left the name server. That port has said nothing,
 * and may still be at work on what it was sent.
 */
export class PortGone extends NvmeofError {
  constructor() {
    super(FailureCode.lost, "the fabric no longer has its port");
  }
}
