import { viewOf } from "./layout.js";

const TWO_TO_32 = 2 ** 32;

/** Scatters the bits of a 32-bit value; no two inputs give the same output. */
export function mix32(value: number): number {
  let x = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
  return x ^ (x >>> 16);
}

/** A seeded generator (the sfc32 algorithm): quick and repeatable, and not for secrets. */
export class Random {
  #a: number;
  #b: number;
  #c: number;
  #counter = 1;

  /** Generators with one `seed` and different `stream`s are independent. */
  constructor(seed: number, stream = 0) {
    this.#a = mix32(seed | 0);
    this.#b = mix32(Math.floor(seed / TWO_TO_32) ^ 0x9e3779b9);
    this.#c = mix32(stream ^ 0x7f4a7c15);
    for (let i = 0; i < 12; i++) this.uint32();
  }

  uint32(): number {
    const result = (this.#a + this.#b + this.#counter) | 0;
    this.#counter = (this.#counter + 1) | 0;
    this.#a = this.#b ^ (this.#b >>> 9);
    this.#b = (this.#c + (this.#c << 3)) | 0;
    this.#c = (((this.#c << 21) | (this.#c >>> 11)) + result) | 0;
    return result >>> 0;
  }

  /** Uniform in [0, 1), with 53 random bits. */
  fraction(): number {
    return ((this.uint32() >>> 11) * TWO_TO_32 + this.uint32()) / 2 ** 53;
  }

  /** A whole number in [0, limit). */
  below(limit: number): number {
    return Math.floor(this.fraction() * limit);
  }

  fill(bytes: Uint8Array): Uint8Array {
    const view = viewOf(bytes);
    let at = 0;
    for (; at + 4 <= bytes.length; at += 4) view.setUint32(at, this.uint32(), true);
    for (; at < bytes.length; at++) bytes[at] = this.uint32();
    return bytes;
  }
}
