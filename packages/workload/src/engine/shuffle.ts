import { mix32, type Random } from "@nvmeof/wire";

/**
 * Deals the numbers below `count` in a random order, each once, in constant memory.
 * A Feistel network scrambles a counter; results beyond `count`, under half of them, are skipped.
 */
export class Shuffle {
  readonly #count: number;
  readonly #highMask: number;
  readonly #lowMask: number;
  readonly #keyA: number;
  readonly #keyB: number;
  #high = 0;
  #low = 0;

  constructor(count: number, random: Random) {
    // Halves of fewer than three bits would mix poorly.
    let bits = 6;
    while (2 ** bits < count) bits++;
    this.#count = count;
    this.#lowMask = (1 << (bits >> 1)) - 1;
    this.#highMask = (1 << (bits - (bits >> 1))) - 1;
    this.#keyA = random.uint32() >> 1;
    this.#keyB = random.uint32() >> 1;
  }

  /** The next number, or -1 when all have been dealt. */
  next(): number {
    const highMask = this.#highMask;
    const lowMask = this.#lowMask;
    while (this.#high <= highMask) {
      let high = this.#high;
      let low = this.#low;
      this.#low = (low + 1) & lowMask;
      if (low === lowMask) this.#high++;

      high ^= mix32(low ^ this.#keyA) & highMask;
      low ^= mix32(high ^ this.#keyB) & lowMask;
      high ^= mix32(low ^ ~this.#keyA) & highMask;
      low ^= mix32(high ^ ~this.#keyB) & lowMask;
      const number = high * (lowMask + 1) + low;
      if (number < this.#count) return number;
    }
    return -1;
  }
}
