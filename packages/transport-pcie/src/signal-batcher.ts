import type { Clock } from "@nvmeof/wire";

/**
 * Signalling once for this many entries, and at the end of a batch, lets the other side start
 * on a batch while this side still fills it.
 */
const SIGNAL_EVERY = 8;

/** A ring whose new entries the other side must be told of: by a doorbell, or an interrupt. */
export interface Signaller {
  /** The batcher's own count. */
  unsignalled: number;
  signal(): void;
}

export class SignalBatcher {
  readonly #clock: Clock;
  #due: Signaller[] = [];

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  entryAdded(ring: Signaller): void {
    if (ring.unsignalled === 0 && this.#due.push(ring) === 1) this.#clock.defer(this.#flush);
    if (++ring.unsignalled < SIGNAL_EVERY) return;
    ring.unsignalled = 0;
    ring.signal();
  }

  readonly #flush = (): void => {
    const due = this.#due;
    this.#due = [];
    for (const ring of due) {
      if (ring.unsignalled === 0) continue;
      ring.unsignalled = 0;
      ring.signal();
    }
  };
}
