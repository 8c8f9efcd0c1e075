import type { StackProfile } from "../profiles.js";

/** The weight of the latest interval in the estimate of the rate of events. */
const RATE_GAIN = 1 / 16;
/** Unless the usual gap would gather more events than this, there is no gap; at twice it, all. */
const WORTH_WAITING_FOR = 2;
/** The time over which a queue's share of its link is judged. */
const LOAD_MEMORY_NS = 1_000_000;
/** From this share of its link a queue's traffic counts as bulk, and at twice it, wholly so. */
const BULK_LOAD = 0.08;

/** How far `value` is from `least` to twice that, as a share. */
const beyond = (value: number, least: number): number =>
  Math.min(Math.max(value / least - 1, 0), 1);

/** The gap that an adapter keeps between its interrupts to one core. Light traffic is never held. */
export class Moderation {
  readonly #stack: StackProfile;
  #lastEventNs = 0;
  #meanIntervalNs: number;
  #load = 0;
  #bulkGapNs = 0;
  #lastInterruptNs = 0;

  constructor(stack: StackProfile) {
    this.#stack = stack;
    this.#meanIntervalNs = stack.interruptGapNs;
  }

  countEvent(nowNs: number): void {
    const intervalNs = Math.min(nowNs - this.#lastEventNs, 2 * this.#stack.interruptGapNs);
    this.#meanIntervalNs += RATE_GAIN * (intervalNs - this.#meanIntervalNs);
    this.#lastEventNs = nowNs;
  }

  /** A frame for the kernel's TCP. A stream of them is held for longer, so that GRO can merge more. */
  countFrame(wireBytes: number, gbps: number): void {
    const { bulkGapBytes, longestGapNs } = this.#stack;
    this.#load += (wireBytes * 8) / gbps / LOAD_MEMORY_NS;
    this.#bulkGapNs = Math.min((bulkGapBytes * 8) / gbps, longestGapNs);
  }

  /** The gap that follows an interrupt that is raised now. */
  gapAfter(nowNs: number): number {
    const { interruptGapNs } = this.#stack;
    const gapNs = interruptGapNs * beyond(interruptGapNs / this.#meanIntervalNs, WORTH_WAITING_FOR);
    if (this.#bulkGapNs === 0) return gapNs;
    this.#load *= Math.exp((this.#lastInterruptNs - nowNs) / LOAD_MEMORY_NS);
    this.#lastInterruptNs = nowNs;
    return Math.max(gapNs, this.#bulkGapNs * beyond(this.#load, BULK_LOAD));
  }
}
