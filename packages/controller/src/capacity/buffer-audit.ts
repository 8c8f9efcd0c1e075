import { type Clock, every, type Log, NS_PER_S, type Timer } from "@nvmeof/wire";

/** A count is due whenever commands have named this part of the limit. */
const COUNTS_PER_LIMIT = 16;

/** What keeps memory on a peer's behalf, until it is dropped. */
export interface Holder {
  heldBytes(): number;
  drop(): void;
}

/**
 * Keeps what all connections hold together within a limit, by ending those that hold the most.
 * Holding commands back would not do, as a peer that stalls would then stall every other. It
 * counts from time to time, so that the data path keeps no books.
 */
export class BufferAudit {
  readonly #clock: Clock;
  readonly #log: Log;
  readonly #limitBytes: number;
  readonly #holders = new Set<Holder>();
  #bytesUntilCount: number;
  /** For what commands take long after they came, such as the reads of a slow store. */
  #ticker: Timer | undefined;

  constructor(clock: Clock, log: Log, limitBytes: number) {
    this.#clock = clock;
    this.#log = log;
    this.#limitBytes = limitBytes;
    this.#bytesUntilCount = limitBytes / COUNTS_PER_LIMIT;
  }

  /** Returns what to call once the holder has gone. */
  add(holder: Holder): () => void {
    if (this.#holders.size === 0) this.#ticker = every(this.#clock, NS_PER_S, () => this.#count());
    this.#holders.add(holder);
    return () => this.#remove(holder);
  }

  /** A command has come that may lead to so many bytes being held. */
  expect(bytes: number): void {
    if ((this.#bytesUntilCount -= bytes) > 0) return;
    this.#bytesUntilCount = Infinity;
    this.#clock.defer(() => this.#count());
  }

  #count(): void {
    this.#bytesUntilCount = this.#limitBytes / COUNTS_PER_LIMIT;
    let excess = -this.#limitBytes;
    for (const holder of this.#holders) excess += holder.heldBytes();
    if (excess <= 0) return;
    const ranked = [...this.#holders].map((holder) => ({ holder, bytes: holder.heldBytes() }));
    for (const { holder, bytes } of ranked.sort((a, b) => b.bytes - a.bytes)) {
      if (excess <= 0) return;
      excess -= bytes;
      // It may have gone with another: a controller's queues go with its admin queue.
      if (!this.#holders.has(holder)) continue;
      const limit = `the target buffers at most ${this.#limitBytes} (limits.maxBufferedSize)`;
      this.#log.warn({}, `ended a connection that held ${bytes} bytes: ${limit}`);
      this.#remove(holder);
      holder.drop();
    }
  }

  #remove(holder: Holder): void {
    this.#holders.delete(holder);
    if (this.#holders.size === 0) this.#ticker?.cancel();
  }
}
