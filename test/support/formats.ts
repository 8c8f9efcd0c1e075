/** Namespaces that can be formatted, and extended blocks made without the product's codecs. */

import { randomUUID } from "node:crypto";
import { ALL_LBA_FORMATS, MemoryStore, PagePool, VolatileCache } from "@nvmeof/controller";
import { finished } from "@nvmeof/wire";
import { MIB } from "./lab.js";

/** PRINFO, in its place in dword 12. */
export const [PRACT, GUARD, APPTAG, REFTAG] = [1 << 29, 1 << 28, 1 << 27, 1 << 26];

/** Adds a memory namespace that offers every format, as a running target's does. */
export function addFormattable({ subsystem }, nsid, options = {}) {
  const { sizeBytes = 4 * MIB, pool = new PagePool(Infinity), isCached, ...rest } = options;
  const { blockBytes = 512, metadataBytes = 0 } = rest;
  const extendedBytes = blockBytes + metadataBytes;
  const memory = new MemoryStore((sizeBytes / blockBytes) * extendedBytes, pool);
  const cache = { sizeBytes: MIB, blockBytes: extendedBytes, pool };
  return subsystem.addNamespace({
    ...{ nsid, uuid: randomUUID(), blockBytes, lbaFormats: ALL_LBA_FORMATS, ...rest },
    store: isCached ? new VolatileCache(memory, cache) : memory,
    resizeStore: (bytes) => finished(void (memory.sizeBytes = bytes)),
  });
}

/** Dword 10 of Format NVM. */
export const formatDword = ({ lbaf = 0, ms = Number(lbaf > 1), pi = 0, pil = 0, ses = 0 } = {}) =>
  (lbaf & 15) | (ms << 4) | (pi << 5) | (pil << 8) | (ses << 9) | ((lbaf >> 4) << 12);

/** A bit at a time, as T10 defines it. */
export function guardOf(bytes) {
  let crc = 0;
  for (const byte of bytes) {
    crc ^= byte << 8;
    for (let bit = 0; bit < 8; bit++) crc = ((crc << 1) ^ (crc & 0x8000 ? 0x8bb7 : 0)) & 0xffff;
  }
  return crc;
}

/** `covered`, followed by its protection information. */
export function guarded(covered, { guard = guardOf(covered), app = 0, ref = 0 } = {}) {
  const information = Buffer.alloc(8);
  information.writeUInt16BE(guard, 0);
  information.writeUInt16BE(app, 2);
  information.writeUInt32BE(ref, 4);
  return Buffer.concat([covered, information]);
}
