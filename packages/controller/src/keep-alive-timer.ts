import { type Clock, NS_PER_MS, type Timer } from "@nvmeof/wire";

/** Timeouts round up to this, which Identify reports as Keep Alive Support (KAS). */
export const KEEP_ALIVE_GRANULARITY_MS = 100;

/**
 * How often it looks for I/O in each timeout. The standard lets a traffic-based timer look once, and
 * so run for twice the timeout. Ours runs out within a quarter more, which our host relies on.
 */
const LOOKS = 4;

/**
 * A traffic-based Keep Alive Timer: any command shows that the host is alive. An admin command
 * restarts it. I/O commands are too many for that, so it asks now and then whether one has come.
 */
export class KeepAliveTimer {
  readonly #clock: Clock;
  readonly #hasNewIo: () => boolean;
  readonly #expire: () => void;
  #timeoutMs = 0;
  #timer: Timer | undefined;

  /** `hasNewIo` tells whether an I/O command has arrived since it was last asked. */
  constructor(clock: Clock, hasNewIo: () => boolean, expire: () => void) {
    this.#clock = clock;
    this.#hasNewIo = hasNewIo;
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
    if (this.#timeoutMs > 0) this.#lookLater(LOOKS);
  }

  stop(): void {
    this.#timer?.cancel();
  }

  #lookLater(looksLeft: number): void {
    // One short step more: if we were the ones held up, a command that has arrived gets its turn.
    const delayMs = looksLeft > 0 ? this.#timeoutMs / LOOKS : KEEP_ALIVE_GRANULARITY_MS;
    this.#timer = this.#clock.after(delayMs * NS_PER_MS, () => {
      if (this.#hasNewIo()) this.restart();
      else if (looksLeft > 0) this.#lookLater(looksLeft - 1);
      else this.#expire();
    });
  }
}
