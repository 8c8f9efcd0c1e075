/**
 * End-to-end data protection, as a host and a controller both do it (NVM Command Set, "End-to-end
 * Data Protection"). Eight bytes of each block's metadata are its protection information: a 16-bit
 * guard, a 16-bit application tag and a 32-bit reference tag, each with its high byte first.
 */

import { crc16T10, viewOf } from "@nvmeof/wire";
import { type BlockFormat, extendedBytesOf } from "./block-format.js";
import type { Command } from "./command.js";
import { Status } from "./status.js";

export const PROTECTION_BYTES = 8;
const APPLICATION_TAG_AT = 2;
const REFERENCE_TAG_AT = 4;

/** The bits of a command's Protection Information field (PRINFO). */
export const Prinfo = {
  checkReferenceTag: 1,
  checkApplicationTag: 2,
  checkGuard: 4,
  /** Those three are the Protection Information Check (PRCHK). */
  checks: 7,
  /** The Action (PRACT): the controller makes it for a write, and may strip it from a read. */
  action: 8,
} as const;
const PRINFO_SHIFT = 26;
/** Where the Extended LBA Formats are in the NVM Command Set's own Identify Namespace structure. */
const EXTENDED_LBA_FORMATS_AT = 12;

/** Whether that structure gives a format the protection information above, with no storage tag or longer guard. */
export function hasUsualGuard(structure: Uint8Array, formatIndex: number): boolean {
  // An entry's low nine bits are the size of the storage tag, and the kind of guard.
  const entry = viewOf(structure).getUint32(EXTENDED_LBA_FORMATS_AT + 4 * formatIndex, true);
  return (entry & 0x1ff) === 0;
}

/** What a command says of the protection information of a run of blocks. */
export interface Protection {
  /** Bits of `Prinfo`. */
  readonly prinfo: number;
  /** That of the first block. */
  readonly referenceTag: number;
  readonly applicationTag: number;
  /** The bits of the application tag that are checked. */
  readonly applicationMask: number;
}

/** Read, Write and the commands like them all keep it in dwords 12, 14 and 15. */
export function protectionOf({ cdw12, cdw14, cdw15 }: Command): Protection {
  return {
    prinfo: (cdw12 >>> PRINFO_SHIFT) & 0xf,
    referenceTag: cdw14,
    applicationTag: cdw15 & 0xffff,
    applicationMask: cdw15 >>> 16,
  };
}

export function setProtection(command: Command, protection: Protection): void {
  command.cdw12 |= protection.prinfo << PRINFO_SHIFT;
  command.cdw14 = protection.referenceTag;
  command.cdw15 = protection.applicationTag + protection.applicationMask * 0x10000;
}

/** The same for the blocks that start so many further on. In type 3 the tag does not count up. */
export function advanced(format: BlockFormat, protection: Protection, blocks: number): Protection {
  return { ...protection, referenceTag: referenceTagOf(format, protection, blocks) };
}

function referenceTagOf(format: BlockFormat, { referenceTag }: Protection, block: number): number {
  return format.protection === 3 ? referenceTag : (referenceTag + block) >>> 0;
}

/** With PRACT, metadata that is nothing but protection information stays in the controller. */
export function isMetadataStripped(format: BlockFormat, { prinfo }: Protection): boolean {
  const isAllProtection = format.protection !== 0 && format.metadataBytes === PROTECTION_BYTES;
  return isAllProtection && (prinfo & Prinfo.action) !== 0;
}

/** Where in an extended block the protection information is. The guard covers all before it. */
export function protectionOffsetOf(format: BlockFormat): number {
  return format.isProtectionFirst ? format.blockBytes : extendedBytesOf(format) - PROTECTION_BYTES;
}

/** Writes the protection information of each of these extended blocks. */
export function generateProtection(
  format: BlockFormat,
  blocks: Uint8Array,
  protection: Protection,
): void {
  const view = viewOf(blocks);
  const [extendedBytes, offset] = [extendedBytesOf(format), protectionOffsetOf(format)];
  for (let block = 0, start = 0; start < blocks.length; block++, start += extendedBytes) {
    const at = start + offset;
    view.setUint16(at, crc16T10(blocks, start, at));
    view.setUint16(at + APPLICATION_TAG_AT, protection.applicationTag);
    view.setUint32(at + REFERENCE_TAG_AT, referenceTagOf(format, protection, block));
  }
}

/** Numbers these extended blocks from `first`. The guard does not cover the tag, and so stays right. */
export function setReferenceTags(format: BlockFormat, blocks: Uint8Array, first: number): void {
  const view = viewOf(blocks);
  const offset = protectionOffsetOf(format) + REFERENCE_TAG_AT;
  for (let at = offset, tag = first; at < blocks.length; at += extendedBytesOf(format), tag++) {
    view.setUint32(at, tag >>> 0);
  }
}

export interface FailedCheck {
  /** The status that says which check it was. */
  readonly status: number;
  /** The block, counted from the first that was checked. */
  readonly block: number;
}

/** Makes the checks that `protection` asks for, and stops at the first block that fails one. */
export function checkProtection(
  format: BlockFormat,
  blocks: Uint8Array,
  protection: Protection,
): FailedCheck | undefined {
  const { prinfo, applicationTag, applicationMask } = protection;
  const view = viewOf(blocks);
  const [extendedBytes, offset] = [extendedBytesOf(format), protectionOffsetOf(format)];
  for (let block = 0, start = 0; start < blocks.length; block++, start += extendedBytes) {
    const at = start + offset;
    const application = view.getUint16(at + APPLICATION_TAG_AT);
    const reference = view.getUint32(at + REFERENCE_TAG_AT);
    // An application tag of all ones turns every check off. Type 3 wants both tags so.
    if (application === 0xffff && (format.protection !== 3 || reference === 0xffffffff)) continue;
    if (prinfo & Prinfo.checkGuard && view.getUint16(at) !== crc16T10(blocks, start, at)) {
      return { status: Status.guardCheckError, block };
    }
    if (prinfo & Prinfo.checkApplicationTag && (application ^ applicationTag) & applicationMask) {
      return { status: Status.applicationTagCheckError, block };
    }
    const expected = referenceTagOf(format, protection, block);
    if (prinfo & Prinfo.checkReferenceTag && reference !== expected) {
      return { status: Status.referenceTagCheckError, block };
    }
  }
  return undefined;
}
