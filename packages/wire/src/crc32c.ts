/**
 * CRC-32C, the checksum of NVMe/TCP's digests and of iWARP. It is WebAssembly that is assembled as
 * this loads, as that is faster than a call into the native library: see docs/performance.md.
 */

import { crc32c as nativeCrc32c } from "@node-rs/crc32";
import { instantiate, type Program } from "./assembler.js";
import {
  CRC_FUNCTION,
  MAX_INPUT_BYTES,
  putTables,
  startOf,
  TABLES_BYTES,
} from "./crc32c-program.js";

/** WebAssembly reads the tables as little-endian, and JavaScript in the machine's own order. */
const IS_LITTLE_ENDIAN = new Uint8Array(Uint16Array.of(1).buffer)[0] === 1;

/** Its memory is scratch space and tables: it keeps nothing of one call for the next. */
const program = IS_LITTLE_ENDIAN ? instantiate(CRC_FUNCTION) : undefined;
/** Headers use the program's own, so that the processor's cache need hold only one copy. */
const tables = putTables(program?.memory.buffer ?? new ArrayBuffer(TABLES_BYTES));

/** The CRC-32C of `bytes`, continuing from the CRC of the bytes before them. */
export function crc32c(bytes: Uint8Array, previous = 0): number {
  if (!program) return nativeCrc32c(bytes, previous);
  if (bytes.length <= MAX_INPUT_BYTES) return sum(program, bytes, previous);
  for (let at = 0; at < bytes.length; at += MAX_INPUT_BYTES) {
    previous = sum(program, bytes.subarray(at, at + MAX_INPUT_BYTES), previous);
  }
  return previous;
}

function sum({ memory, run }: Program, bytes: Uint8Array, previous: number): number {
  const start = startOf(bytes.length);
  memory.set(bytes, start);
  return ~run(start, start + bytes.length, ~previous) >>> 0;
}

/** The CRC-32C of a header, where it lies. For more than some 200 bytes, `crc32c` is faster. */
export function crc32cOfHeader(view: DataView, at: number, length: number): number {
  const end = at + length;
  let crc = ~0;
  for (; at + 8 <= end; at += 8) {
    const low = crc ^ view.getInt32(at, true);
    const high = view.getInt32(at + 4, true);
    // The terms that do not wait for the sum so far come first.
    crc =
      tables[768 + (high & 0xff)]! ^
      tables[512 + ((high >>> 8) & 0xff)]! ^
      tables[256 + ((high >>> 16) & 0xff)]! ^
      tables[high >>> 24]! ^
      tables[1792 + (low & 0xff)]! ^
      tables[1536 + ((low >>> 8) & 0xff)]! ^
      (tables[1280 + ((low >>> 16) & 0xff)]! ^ tables[1024 + (low >>> 24)]!);
  }
  for (; at < end; at++) crc = (crc >>> 8) ^ tables[(crc ^ view.getUint8(at)) & 0xff]!;
  return ~crc >>> 0;
}
