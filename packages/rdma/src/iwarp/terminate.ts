/** RDMAP's last word on a stream, which says what the peer did wrong. */

import { defineLayout, u16be, u8, wordsFor } from "@nvmeof/wire";
import type { AccessFault, WorkStatus } from "../verbs/index.js";

/** Each is a layer, an error type and an error code, of 4, 4 and 8 bits. */
export const Cause = {
  invalidKey: 0x0100,
  outOfBounds: 0x0101,
  accessRights: 0x0102,
  keyOfAnotherConnection: 0x0103,
  keyCannotBeInvalidated: 0x0109,
  invalidRdmapVersion: 0x0205,
  unexpectedOpcode: 0x0206,
  malformedMessage: 0x02ff,

  invalidSinkKey: 0x1100,
  sinkOutOfBounds: 0x1101,
  sinkKeyOfAnotherConnection: 0x1102,
  invalidTaggedVersion: 0x1104,
  invalidQueueNumber: 0x1201,
  noBufferAvailable: 0x1202,
  invalidSequenceNumber: 0x1203,
  invalidMessageOffset: 0x1204,
  messageTooLong: 0x1205,
  invalidUntaggedVersion: 0x1206,

  crcError: 0x2002,
  insufficientReadDepth: 0x2006,
  noMatchingOpening: 0x2007,
} as const;

/** RDMAP checks the source of a Read. */
export const READ_FAULTS: Readonly<Record<AccessFault, number>> = {
  "invalid-key": Cause.invalidKey,
  "out-of-bounds": Cause.outOfBounds,
  "access-rights": Cause.accessRights,
  "other-domain": Cause.keyOfAnotherConnection,
};

/** DDP checks where data is placed, but has no code for access rights. */
export const WRITE_FAULTS: Readonly<Record<AccessFault, number>> = {
  "invalid-key": Cause.invalidSinkKey,
  "out-of-bounds": Cause.sinkOutOfBounds,
  "access-rights": Cause.accessRights,
  "other-domain": Cause.sinkKeyOfAnotherConnection,
};

/** The headers of the segment at fault follow, as `included` says. */
export const TerminateControl = defineLayout(4, { cause: u16be(0), included: u8(2) });
export const Included = { segmentLength: 0x80, ddpHeader: 0x40, readRequest: 0x20 } as const;

/** A layer with an error type. */
const Kind = { protection: 0x01, taggedBuffer: 0x11, untaggedBuffer: 0x12 } as const;

function isAboutKeys(cause: number): boolean {
  const kind = cause >> 8;
  if (kind === Kind.taggedBuffer) return cause !== Cause.invalidTaggedVersion;
  return kind === Kind.protection;
}

/** For the side that sends the Terminate. */
export function localStatusOf(cause: number): WorkStatus {
  if (isAboutKeys(cause)) return "local-access";
  return cause === Cause.messageTooLong ? "local-length" : "local-protocol";
}

/** For the side that is told. */
export function remoteStatusOf(cause: number): WorkStatus {
  if (isAboutKeys(cause)) return "remote-access";
  return cause >> 8 === Kind.untaggedBuffer ? "remote-invalid-request" : "remote-operation";
}

export function describeCause(cause: number): string {
  const codes = `layer ${cause >> 12}, type ${(cause >> 8) & 0xf}, code ${cause & 0xff}`;
  return `${wordsFor(Cause, cause) ?? "an error"} (${codes})`;
}
