/**
 * Shortens a message without changing its VCRC, which no processor has an instruction for.
 *
 * The polynomial, x¹⁶ + x¹² + x³ + x + 1, divides its own 128th power, which is the same sum counted
 * in vectors of sixteen bytes. So a message's first vector can be taken out, and added to the four
 * that lie `DISTANCES` after it. Doing that to each in turn leaves only the last sixteen.
 */

import { assembler } from "@nvmeof/wire";

const { forRange, instantiate, Local, v128 } = assembler;

const VECTOR_BYTES = 16;
const DISTANCES = [16 - 12, 16 - 3, 16 - 1, 16].map((vectors) => vectors * VECTOR_BYTES);
const FOLDED_BYTES = Math.max(...DISTANCES);

const [at, end] = [new Local(0), new Local(1)];
const addTo = (distance: number): assembler.Code =>
  v128.store(at.get, distance, v128.xor(v128.load(at.get, distance), v128.load(at.get, 0)));

/** Takes out the vectors that start from `at` up to `end`, and returns where the rest begins. */
const program = instantiate({
  parameters: 2,
  locals: 0,
  body: [forRange(at, end.get, VECTOR_BYTES, DISTANCES.map(addTo)), at.get],
});

/**
 * What is left of the first `length` bytes, until the next call. It is to be summed from zero.
 * Undefined where WebAssembly cannot run.
 */
export function foldForVcrc(bytes: Uint8Array, length: number): Uint8Array | undefined {
  if (!program) return undefined;
  const { memory, run } = program;
  memory.set(bytes);
  // To start from all ones is to start from zero, with the first two bytes inverted.
  memory[0]! ^= 0xff;
  memory[1]! ^= 0xff;
  return memory.subarray(run(0, length - FOLDED_BYTES - VECTOR_BYTES + 1), length);
}
