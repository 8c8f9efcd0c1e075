import { type Clock, NS_PER_MS } from "@nvmeof/wire";

const PERIOD_NS = 50 * NS_PER_MS;
/** So every command is timed up to 20,000 a second. */
const TIMED_IN_FULL = 1000;
/** A prime, so that it does not fall in step with a job's pattern or its depth. */
const STRIDE = 17;

/**
 * Chooses the commands to time, as two readings of the clock are much of what a fast command costs.
 * In each period it takes the first thousand, and then one of every few, which stands for them all.
 */
export class Sampler {
  readonly #clock: Clock;
  #periodStartNs = -Infinity;
  #commands = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** How many commands the next one's latency stands for. With 0 it is not to be timed. */
  nextWeight(): number {
    const beyond = ++this.#commands - TIMED_IN_FULL;
    if (beyond > 0) return beyond % STRIDE === 0 ? STRIDE : 0;
    if (beyond === 0) this.#awaitNextPeriod();
    return 1;
  }

  #awaitNextPeriod(): void {
    const begin = (): void => {
      this.#periodStartNs = this.#clock.nowNs();
      this.#commands = 0;
    };
    const leftNs = this.#periodStartNs + PERIOD_NS - this.#clock.nowNs();
    if (leftNs > 0) this.#clock.after(leftNs, begin);
    else begin();
  }
}
