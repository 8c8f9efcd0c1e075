import { crc32c as nativeCrc32c } from "@node-rs/crc32";

const POLYNOMIAL = 0x82f63b78;

/** Below this length, the call into native code costs more than it saves. */
const NATIVE_FROM_BYTES = 192;

/** Four tables of 256: table k holds the CRC of a byte followed by k zero bytes. */
const TABLES = new Int32Array(4 * 256);
for (let i = 0; i < TABLES.length; i++) {
  let crc = i < 256 ? i : TABLES[i - 256]!;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? POLYNOMIAL : 0);
  TABLES[i] = crc;
}

/** The CRC-32C of `bytes`, continuing from the CRC of the bytes before them. */
export function crc32c(bytes: Uint8Array, previous = 0): number {
  if (bytes.length >= NATIVE_FROM_BYTES) return nativeCrc32c(bytes, previous);
  let crc = ~previous;
  let at = 0;
  for (; at + 4 <= bytes.length; at += 4) {
    crc =
      TABLES[768 + ((crc ^ bytes[at]!) & 0xff)]! ^
      TABLES[512 + (((crc >>> 8) ^ bytes[at + 1]!) & 0xff)]! ^
      TABLES[256 + (((crc >>> 16) ^ bytes[at + 2]!) & 0xff)]! ^
      TABLES[(crc >>> 24) ^ bytes[at + 3]!]!;
  }
  for (; at < bytes.length; at++) crc = (crc >>> 8) ^ TABLES[(crc ^ bytes[at]!) & 0xff]!;
  return ~crc >>> 0;
}
