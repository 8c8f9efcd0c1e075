/**
 * CRC-32C in WebAssembly, which has no instruction for it. A long message is first folded into a
 * short one with the same CRC, sixteen bytes at a time, and what is left goes through tables.
 *
 * The CRC's polynomial divides x²⁶⁶ + x¹⁴³ + x¹²¹ + x⁸⁸ + x⁷¹ + 1, and so its eighth power, which
 * is the same sum counted in bytes. A byte can therefore be taken out of a message and added to
 * the five that lie `DISTANCES` after it. Doing that to each in turn leaves only the last few.
 */

import { type Code, type Definition, forRange, i32, Local, v128, when } from "./assembler.js";
import { fillTables, TABLE_ENTRIES } from "./crc32c-tables.js";

const DISTANCES = [266, 195, 178, 145, 123];
const VECTOR_BYTES = 16;
/** What is left of a folded message: the longest distance, in whole vectors. */
const FOLDED_BYTES = 272;
export const MAX_INPUT_BYTES = 16 * 1024;

/** Each step through the tables waits for the last, so two halves are summed side by side. */
const HALF_BYTES = FOLDED_BYTES / 2;

// The memory begins with eight tables that sum eight bytes, and four that carry a sum over a half.
const TABLE_BYTES = TABLE_ENTRIES * 4;
const CARRY_TABLE = 8;
export const TABLES_BYTES = (CARRY_TABLE + 4) * TABLE_BYTES;
/** A message's whole vectors end here, and its folded form takes the place of the last of them. */
const INPUT_END = TABLES_BYTES + FOLDED_BYTES + MAX_INPUT_BYTES;
const FOLDED_START = INPUT_END - FOLDED_BYTES;
/**
 * How far after a byte of the message is the value that it had when it was taken out. The last
 * bytes never are, so theirs stay zero. The half page keeps the two apart in a processor's cache.
 */
const TAKEN = 2 * MAX_INPUT_BYTES + 2048;

/** Where a message of this length is to be put. */
export const startOf = (length: number): number => INPUT_END - (length & -VECTOR_BYTES);

/** Returns the first eight. */
export function putTables(memory: ArrayBufferLike): Int32Array {
  const tables = new Int32Array(memory, 0, CARRY_TABLE * TABLE_ENTRIES);
  fillTables(tables, 0);
  fillTables(new Int32Array(memory, tables.byteLength, 4 * TABLE_ENTRIES), HALF_BYTES - 4);
  return tables;
}

const [at, end, crc, secondCrc] = [new Local(0), new Local(1), new Local(2), new Local(3)];
const { constant } = i32;

const foldedVector = DISTANCES.map((distance) => v128.load(at.get, TAKEN - distance)).reduce(
  v128.xor,
  v128.load(at.get, 0),
);

const fold: Code = [
  // To start from a sum is to start from zero, with that sum added to the first four bytes.
  i32.store(at.get, 0, i32.xor(i32.load(at.get, 0), crc.get)),
  crc.set(constant(0)),
  // Nothing was taken out before the start, whatever a longer message has left there.
  Array.from({ length: FOLDED_BYTES / VECTOR_BYTES }, (_, i) =>
    v128.store(at.get, TAKEN - (i + 1) * VECTOR_BYTES, v128.zero),
  ),
  forRange(at, constant(FOLDED_START), VECTOR_BYTES, v128.store(at.get, TAKEN, foldedVector)),
  forRange(at, constant(INPUT_END), VECTOR_BYTES, v128.store(at.get, 0, foldedVector)),
  at.set(constant(FOLDED_START)),
];

const lookUp = (table: number, byte: Code): Code =>
  i32.load(i32.shiftLeft(byte, constant(2)), table * TABLE_BYTES);
const byteOf = (sum: Local, index: number): Code =>
  i32.and(i32.shiftRight(sum.get, constant(8 * index)), constant(0xff));

/** The terms that do not wait for the sum so far come first. */
const sumEightBytes = (sum: Local, offset: number): Code => [
  sum.set(i32.xor(sum.get, i32.load(at.get, offset))),
  sum.set(
    [
      ...[4, 5, 6, 7].map((i) => lookUp(7 - i, i32.loadByte(at.get, offset + i))),
      ...[0, 1, 2, 3].map((i) => lookUp(7 - i, byteOf(sum, i))),
    ].reduce(i32.xor),
  ),
];

const sumHalves: Code = [
  forRange(at, constant(FOLDED_START + HALF_BYTES), 8, [
    sumEightBytes(crc, 0),
    sumEightBytes(secondCrc, HALF_BYTES),
  ]),
  crc.set(
    [0, 1, 2, 3]
      .map((i) => lookUp(CARRY_TABLE + 3 - i, byteOf(crc, i)))
      .reduce(i32.xor, secondCrc.get),
  ),
  at.set(constant(INPUT_END)),
];

const sumOneByte: Code = crc.set(
  i32.xor(
    i32.shiftRight(crc.get, constant(8)),
    lookUp(0, i32.xor(byteOf(crc, 0), i32.loadByte(at.get, 0))),
  ),
);

/** Takes a message's start, its end and the CRC register, and returns the register. */
export const CRC_FUNCTION: Definition = {
  parameters: 3,
  locals: 1,
  body: [
    when(i32.lessThan(at.get, constant(FOLDED_START)), [fold, sumHalves]),
    forRange(at, i32.subtract(end.get, constant(7)), 8, sumEightBytes(crc, 0)),
    forRange(at, end.get, 1, sumOneByte),
    crc.get,
  ],
};
