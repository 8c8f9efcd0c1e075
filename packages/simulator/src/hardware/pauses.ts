import { NS_PER_S, type Random } from "@nvmeof/wire";
import { exponential } from "../distributions.js";
import type { StackProfile } from "../profiles.js";

/**
 * The times when a core is taken away, for the timer's tick or for another process. Most are short
 * and a few are long, which is what makes a real machine's far tail.
 */
export class Pauses {
  readonly #stack: StackProfile;
  readonly #random: Random;
  #nextNs = -Infinity;

  constructor(stack: StackProfile, random: Random) {
    this.#stack = stack;
    this.#random = random;
  }

  /** How much later work ends that would have run from `startNs` to `endNs`. */
  delayOf(startNs: number, endNs: number): number {
    if (endNs < this.#nextNs) return 0;
    const { shortestPauseNs, longestPauseNs, pauseTail } = this.#stack;
    // The pauses of a long idle spell are not drawn, as none of them can have lasted until now.
    if (this.#nextNs < startNs - longestPauseNs) this.#drawNext(startNs - longestPauseNs);
    let delayNs = 0;
    while (this.#nextNs <= endNs + delayNs) {
      const drawnNs = shortestPauseNs * Math.exp(exponential(this.#random) / pauseTail);
      const overNs = this.#nextNs + Math.min(drawnNs, longestPauseNs);
      delayNs += Math.max(overNs - Math.max(this.#nextNs, startNs), 0);
      this.#drawNext(overNs);
    }
    return delayNs;
  }

  #drawNext(fromNs: number): void {
    this.#nextNs = fromNs + (exponential(this.#random) * NS_PER_S) / this.#stack.pausesPerSecond;
  }
}
