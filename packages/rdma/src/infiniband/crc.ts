/** InfiniBand's two CRCs: the invariant one (ICRC) from end to end, and the variant one (VCRC). */

import { crc32 } from "@node-rs/crc32";
import { BTH_BYTES } from "./packet-bytes.js";
import { foldForVcrc } from "./vcrc-fold.js";

export const ICRC_BYTES = 4;
export const VCRC_BYTES = 2;
/** FECN, BECN and six reserved bits, which a switch may change. */
const BTH_VARIANT_BYTE = 4;
/** Up to here the tables are faster than a call into native code or WebAssembly. */
const SHORT_BYTES = 320;

// Polynomials are held with x⁰ in the top bit, as the CRCs send them.
const ICRC_POLYNOMIAL = 0xedb8_8320;
const VCRC_POLYNOMIAL = 0xd008;

/** Four tables of 256: a byte's remainder, with 0 to 3 zero bytes after it. */
const tablesFor = (polynomial: number): Int32Array =>
  Int32Array.from({ length: 1024 }, (_, index) => {
    let crc = index & 0xff;
    for (let bits = 8 * (1 + (index >> 8)); bits > 0; bits--) {
      crc = (crc >>> 1) ^ (crc & 1 ? polynomial : 0);
    }
    return crc;
  });

const ICRC_TABLES = tablesFor(ICRC_POLYNOMIAL);
const VCRC_TABLES = tablesFor(VCRC_POLYNOMIAL);

/** Runs whole words through a CRC's register. */
function sum(tables: Int32Array, crc: number, bytes: Uint8Array, at: number, end: number): number {
  for (; at < end; at += 4) {
    crc =
      tables[768 + ((crc & 0xff) ^ bytes[at]!)]! ^
      tables[512 + (((crc >>> 8) & 0xff) ^ bytes[at + 1]!)]! ^
      tables[256 + (((crc >>> 16) & 0xff) ^ bytes[at + 2]!)]! ^
      tables[(crc >>> 24) ^ bytes[at + 3]!]!;
  }
  return crc;
}

/**
 * The ICRC, as a signed number, of the packet from its BTH at `start` up to `end`. `lead` holds the
 * headers before the BTH with their variant fields as ones, and then room for the BTH.
 */
export function icrcOf(lead: Uint8Array, bytes: Uint8Array, start: number, end: number): number {
  const bthAt = lead.length - BTH_BYTES;
  for (let i = 0; i < BTH_BYTES; i++) lead[bthAt + i] = bytes[start + i]!;
  lead[bthAt + BTH_VARIANT_BYTE] = 0xff;
  const crc = sum(ICRC_TABLES, ~0, lead, 0, lead.length);
  return end - start <= SHORT_BYTES
    ? ~sum(ICRC_TABLES, crc, bytes, start + BTH_BYTES, end)
    : crc32(bytes.subarray(start + BTH_BYTES, end), ~crc >>> 0) | 0;
}

/** The VCRC of a frame, whose last two bytes are the place for it. */
export function vcrcOf(frame: Uint8Array): number {
  const end = frame.length - VCRC_BYTES;
  const folded = end > SHORT_BYTES && foldForVcrc(frame, end);
  const crc = folded
    ? sum(VCRC_TABLES, 0, folded, 0, folded.length)
    : sum(VCRC_TABLES, 0xffff, frame, 0, end);
  return crc ^ 0xffff;
}

function multiply(a: number, b: number): number {
  let product = 0;
  for (; a !== 0; a <<= 1) {
    if (a < 0) product ^= b;
    b = (b >>> 1) ^ (b & 1 ? ICRC_POLYNOMIAL : 0);
  }
  return product;
}

/** x⁻¹ modulo the ICRC's polynomial. */
const INVERSE_OF_X = (ICRC_POLYNOMIAL << 1) | 1;

/**
 * A CRC is linear, so the `difference` between two of them tells how the messages differ, if that
 * is only in the four bytes that start `bytesFromEnd` before their end. Returns those bytes' XOR,
 * the first of them lowest.
 */
export function causeOfDifference(difference: number, bytesFromEnd: number): number {
  let cause = difference | 0;
  for (let power = INVERSE_OF_X, bits = 8 * bytesFromEnd; bits > 0; bits >>= 1) {
    if (bits & 1) cause = multiply(cause, power);
    power = multiply(power, power);
  }
  return cause >>> 0;
}
