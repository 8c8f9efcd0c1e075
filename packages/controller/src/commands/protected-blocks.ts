/** What commands do besides, on a namespace whose blocks have protection information. */

import {
  type BlockFormat,
  checkProtection,
  type Command,
  CommandField,
  extendedBytesOf,
  generateProtection,
  isMetadataStripped,
  lowDword,
  Prinfo,
  type Protection,
  PROTECTION_BYTES,
  protectionOf,
  protectionOffsetOf,
  Status,
  STATUS_DO_NOT_RETRY,
  withMetadata,
} from "@nvmeof/nvme";
import type { ServedNamespace } from "../namespace.js";
import type { Request } from "../request.js";

/** The bytes that a command's blocks have on their way to or from the host. */
export function transferBytesOf(command: Command, namespace: ServedNamespace): number {
  const { format, extendedBytes } = namespace;
  const isStripped = format.protection !== 0 && isMetadataStripped(format, protectionOf(command));
  return command.blockCount * (isStripped ? format.blockBytes : extendedBytes);
}

/**
 * Whether a command may ask for this protection of the blocks at `slba`. If not, it has been failed.
 * `forbidden` are the bits of `Prinfo` that the standard has this command leave clear.
 */
export function allowsProtection(
  request: Request,
  { format }: ServedNamespace,
  forbidden = 0,
  slba = request.command.slba,
  protection?: Protection,
): boolean {
  if (format.protection === 0) return true;
  const { prinfo, referenceTag } = protection ?? protectionOf(request.command);
  const checksReference = (prinfo & Prinfo.checkReferenceTag) !== 0;
  if (prinfo & forbidden) {
    request.refuse(Status.invalidField, CommandField.cdw12);
  } else if (checksReference && format.protection === 3) {
    request.refuse(Status.invalidProtectionInformation, CommandField.cdw12);
  } else if (checksReference && format.protection === 1 && referenceTag !== lowDword(slba)) {
    request.refuse(Status.invalidProtectionInformation, CommandField.cdw14);
  } else {
    return true;
  }
  return false;
}

/** Checks the extended blocks at `slba`. At the first bad one it fails the command, with that LBA. */
export function passesChecks(
  request: Request,
  { format }: ServedNamespace,
  slba: number,
  blocks: Uint8Array,
  protection: Protection,
): boolean {
  const failed = format.protection === 0 ? undefined : checkProtection(format, blocks, protection);
  if (failed) request.fail(failed.status | STATUS_DO_NOT_RETRY, undefined, slba + failed.block);
  return !failed;
}

/**
 * The extended blocks to store at `slba` for the `data` that a host sent. With PRACT their
 * protection information is made here. Otherwise it is checked, and the command may have been failed.
 */
export function blocksToWrite(
  request: Request,
  namespace: ServedNamespace,
  slba: number,
  data: Uint8Array,
): Uint8Array | undefined {
  const { format } = namespace;
  if (format.protection === 0) return data;
  const protection = protectionOf(request.command);
  if (!(protection.prinfo & Prinfo.action)) {
    return passesChecks(request, namespace, slba, data, protection) ? data : undefined;
  }
  const isStripped = isMetadataStripped(format, protection);
  const blocks = isStripped ? withMetadata(format, data) : new Uint8Array(data);
  generateProtection(format, blocks, protection);
  return blocks;
}

/** Compare leaves the protection information out, as it has been checked on both sides. */
export function areSameBlocks(format: BlockFormat, a: Uint8Array, b: Uint8Array): boolean {
  if (format.protection === 0) return Buffer.compare(a, b) === 0;
  const [extendedBytes, offset] = [extendedBytesOf(format), protectionOffsetOf(format)];
  for (let start = 0, end = offset; start < a.length; end += extendedBytes) {
    if (Buffer.compare(a.subarray(start, end), b.subarray(start, end)) !== 0) return false;
    start = end + PROTECTION_BYTES;
  }
  return true;
}

/**
 * Copies the extended blocks at `slba` on their way to or from the store, which keeps protection
 * information inverted. A block that is deallocated or was never written is zeroes there, so its
 * protection information reads as all ones, as the standard asks, and that turns its checks off.
 */
export function crossToOrFromStore(
  { corruptedBlocks }: Request,
  { format, extendedBytes }: ServedNamespace,
  slba: number,
  chunks: readonly Uint8Array[],
): Uint8Array {
  const blocks = Buffer.concat(chunks);
  const offset = protectionOffsetOf(format);
  for (let lba = slba, start = 0; start < blocks.length; lba++, start += extendedBytes) {
    for (let i = 0; i < PROTECTION_BYTES; i++) blocks[start + offset + i]! ^= 0xff;
    const isCorrupted = corruptedBlocks?.some((at) => lba >= at.slba && lba < at.slba + at.blocks);
    if (isCorrupted) blocks[start]! ^= 0xff;
  }
  return blocks;
}
