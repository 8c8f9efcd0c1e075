import { NS_PER_US } from "@nvmeof/wire";
import type { Lag } from "./lag.js";

/** The model is seldom further than this past a command's time when it comes. */
const EVEN_LAG_NS = 200 * NS_PER_US;
const IN_A_ROW = 64;

/**
 * Has all of one host's I/Os start equally late, while they cross a link on which they can make that
 * up. If each started as it came, those that were read together would queue for the host's core.
 */
export class EvenLag {
  #inARow = 0;

  get ns(): number {
    return this.#inARow >= IN_A_ROW ? EVEN_LAG_NS : 0;
  }

  onEnded({ linkNs }: Lag): void {
    this.#inARow = linkNs >= EVEN_LAG_NS ? this.#inARow + 1 : 0;
  }
}
