import type { Clock, Log } from "@nvmeof/wire";

/**
 * The links that have yet to connect and authenticate. When there are too many, the oldest goes:
 * to turn the newest away would let idle peers keep every host out.
 */
export class Handshakes {
  readonly #clock: Clock;
  readonly #log: Log;
  readonly #limit: number;
  /** How to drop each, oldest first. */
  readonly #drops = new Set<() => void>();

  constructor(clock: Clock, log: Log, limit: number) {
    this.#clock = clock;
    this.#log = log;
    this.#limit = limit;
  }

  /** Returns what to call once the link has got through, or has gone. */
  begin(drop: () => void): () => void {
    this.#drops.add(drop);
    // Later, because the transport is still setting the new link up.
    if (this.#drops.size === this.#limit + 1) this.#clock.defer(() => this.#trim());
    return () => void this.#drops.delete(drop);
  }

  /** Returns whether there was one. */
  dropOldest(reason: string): boolean {
    const [drop] = this.#drops;
    if (!drop) return false;
    this.#drops.delete(drop);
    this.#log.warn({}, `dropped the oldest half-open connection: ${reason}`);
    drop();
    return true;
  }

  #trim(): void {
    while (this.#drops.size > this.#limit) this.dropOldest(`the limit is ${this.#limit}`);
  }
}
