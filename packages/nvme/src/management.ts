/** The vocabulary of Namespace Management and Namespace Attachment. */

import { defineLayout, u32, u64, u8, viewOf } from "@nvmeof/wire";
import { IDENTIFY_BYTES } from "./identify.js";

/** Select (SEL): what a Namespace Management command is to do. */
export const ManagementAction = { create: 0, delete: 1 } as const;
/** Select (SEL): what a Namespace Attachment command is to do. */
export const AttachmentAction = { attach: 0, detach: 1 } as const;

/** The fields of Identify Namespace that a host sets when it creates a namespace. */
export const NamespaceCreation = defineLayout(IDENTIFY_BYTES, {
  nsze: u64(0),
  ncap: u64(8),
  flbas: u8(26),
  dps: u8(29),
  nmic: u8(30),
  /** With 0, the controller chooses the group. */
  anagrpid: u32(92),
});

/** Namespace Multi-path I/O and Sharing Capabilities: several controllers may reach it at once. */
export const NMIC_SHARED = 1;

/** A Controller List is a count and then that many controller IDs, of 16 bits each. */
const CONTROLLERS_PER_LIST = IDENTIFY_BYTES / 2 - 1;

/** It takes as many of `cntlids` as fit. */
export function encodeControllerList(cntlids: readonly number[]): Uint8Array {
  const bytes = new Uint8Array(IDENTIFY_BYTES);
  const view = viewOf(bytes);
  const listed = cntlids.slice(0, CONTROLLERS_PER_LIST);
  [listed.length, ...listed].forEach((word, i) => view.setUint16(i * 2, word, true));
  return bytes;
}

/** Undefined if its count is more than a list can hold. */
export function decodeControllerList(bytes: Uint8Array): number[] | undefined {
  const view = viewOf(bytes);
  const length = view.getUint16(0, true);
  if (length > CONTROLLERS_PER_LIST) return undefined;
  return Array.from({ length }, (_, i) => view.getUint16(2 + i * 2, true));
}
