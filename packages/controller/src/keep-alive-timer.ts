import { type Clock, NS_PER_MS, type Timer } from "@nvmeof/wire";

/** KAS: timeouts round up to this. */
export const KEEP_ALIVE_GRANULARITY_MS = 100;

export class KeepAliveTimer {
  readonly #clock: Clock;
  readonly #expire: () => void;
  #timeoutMs = 0;
  #timer: Timer | undefined;

  constructor(clock: Clock, expire: () => void) {
    this.#clock = clock;
    this.#expire = expire;
  }

  get timeoutMs(): number {
    return this.#timeoutMs;
  }

  /** Zero turns the timer off. */
  setTimeout(timeoutMs: number): void {
    const rounded = Math.ceil(timeoutMs / KEEP_ALIVE_GRANULARITY_MS) * KEEP_ALIVE_GRANULARITY_MS;
    this.#timeoutMs = Math.min(rounded, 0xffffffff);
    this.restart();
  }

  restart(): void {
    this.stop();
    if (this.#timeoutMs === 0) return;
    // Two steps: if we were the ones held up, a Keep Alive that has arrived gets its turn between.
    this.#timer = this.#clock.after(this.#timeoutMs * NS_PER_MS, () => {
      this.#timer = this.#clock.after(KEEP_ALIVE_GRANULARITY_MS * NS_PER_MS, this.#expire);
    });
  }

  stop(): void {
    this.#timer?.cancel();
  }
}
