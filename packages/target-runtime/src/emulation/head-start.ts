import { NS_PER_MS } from "@nvmeof/wire";

/** The means follow about so many of the latest commands. */
const MEMORY = 2048;
/** A longer delay is a stall, which no head start of the others would put right. */
const LONGEST_DELAY_NS = NS_PER_MS;
/** Beyond this share of the latency, the machine is too slow, and that is to be told and not hidden. */
const MOST_SHARE = 0.15;

/** How early to let completions go, so that this thread's own delays leave them on time on average. */
export class HeadStart {
  ns = 0;
  #count = 0;
  #delayNs = 0;
  #modelledNs = 0;

  /** The most by which any command's time may be moved. */
  get mostNs(): number {
    return MOST_SHARE * this.#modelledNs;
  }

  /** `delayNs` is from when the model let a command go until it was completed. */
  add(delayNs: number, modelledNs: number): void {
    const weight = 1 / (this.#count = Math.min(this.#count + 1, MEMORY));
    this.#delayNs += weight * (Math.min(delayNs, LONGEST_DELAY_NS) - this.#delayNs);
    this.#modelledNs += weight * (Math.min(modelledNs, LONGEST_DELAY_NS) - this.#modelledNs);
    this.ns = Math.max(Math.min(this.#delayNs, this.mostNs), 0);
  }
}
