/** The 16-bit CRC that T10 defines for the guard of a block's protection information. */

const POLYNOMIAL = 0x8bb7;

/** Row `n` has what each byte adds to the CRC when `n` more bytes follow it. */
const TABLE = new Uint16Array(4 * 256);
for (let byte = 0; byte < 256; byte++) {
  let crc = byte << 8;
  for (let bit = 1; bit <= 32; bit++) {
    crc = ((crc << 1) ^ (crc & 0x8000 ? POLYNOMIAL : 0)) & 0xffff;
    if (bit % 8 === 0) TABLE[(bit / 8 - 1) * 256 + byte] = crc;
  }
}

/** Of the bytes from `start` up to `end`. It starts at zero, and nothing is reflected or inverted. */
export function crc16T10(bytes: Uint8Array, start = 0, end = bytes.length): number {
  let crc = 0;
  let at = start;
  for (; at + 4 <= end; at += 4) {
    crc =
      TABLE[768 + ((crc >> 8) ^ bytes[at]!)]! ^
      TABLE[512 + ((crc & 0xff) ^ bytes[at + 1]!)]! ^
      TABLE[256 + bytes[at + 2]!]! ^
      TABLE[bytes[at + 3]!]!;
  }
  for (; at < end; at++) crc = ((crc << 8) & 0xffff) ^ TABLE[(crc >> 8) ^ bytes[at]!]!;
  return crc;
}
