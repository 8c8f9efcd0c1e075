/**
 * Shortens a message without changing its VCRC, which no processor has an instruction for.
 *
 * The polynomial, x¹⁶ + x¹² + x³ + x + 1, divides its own 128th power, which is the same sum counted
 * in vectors of sixteen bytes. So a message's first vector can be taken out, and added to the four
 * that lie `DISTANCES` after it. Doing that to each in turn leaves only the last sixteen.
 */

import { assembler } from "@nvmeof/wire";

const { forRange, i32, instantiate, Local, v128 } = assembler;

const VECTOR_BYTES = 16;
const DISTANCES = [16 - 12, 16 - 3, 16 - 1, 16].map((vectors) => vectors * VECTOR_BYTES);
const FOLDED_BYTES = Math.max(...DISTANCES);
/** More than a Local Route Header can announce. */
const MAX_BYTES = 8192;
/** How far after a vector of the message is the value that it had when it was taken out. */
const TAKEN = MAX_BYTES + 2048;

const [at, end, rest] = [new Local(0), new Local(1), new Local(2)];
const foldedVector = DISTANCES.map((distance) => v128.load(at.get, TAKEN - distance)).reduce(
  v128.xor,
  v128.load(at.get, 0),
);

/** Takes out the vectors that start from `at` up to `end`, and returns where the rest begins. */
const program = instantiate({
  parameters: 2,
  locals: 1,
  body: [
    forRange(at, end.get, VECTOR_BYTES, v128.store(at.get, TAKEN, foldedVector)),
    rest.set(at.get),
    forRange(at, i32.add(rest.get, i32.constant(FOLDED_BYTES)), VECTOR_BYTES, [
      v128.store(at.get, 0, foldedVector),
      v128.store(at.get, TAKEN, v128.zero),
    ]),
    rest.get,
  ],
});

/**
 * What is left of the first `length` bytes, until the next call. It is to be summed from zero.
 * Undefined for too long a message, and where WebAssembly cannot run.
 */
export function foldForVcrc(bytes: Uint8Array, length: number): Uint8Array | undefined {
  if (!program || bytes.length > MAX_BYTES) return undefined;
  const { memory, run } = program;
  memory.set(bytes);
  // To start from all ones is to start from zero, with the first two bytes inverted.
  memory[0]! ^= 0xff;
  memory[1]! ^= 0xff;
  return memory.subarray(run(0, length - FOLDED_BYTES - VECTOR_BYTES + 1), length);
}
