// The two counters sit a cache line apart, as each is written by a different thread.
const TAIL = 0;
const ASLEEP = 32;
const HEADER_DWORDS = 64;

/** Enough for each slot to stand in the ring once. */
const ringSizeFor = (slots: number): number => 2 ** Math.ceil(Math.log2(slots + 1));

/**
 * Carries writes to numbered slots from one thread to another. A slot that is written again
 * before it is read is delivered once, with its last value, so the mailbox never fills, and the
 * reader never looks at slots that were not written.
 */
export class Mailbox {
  readonly #header: Int32Array;
  /** For each slot its value, then whether it stands in the ring. */
  readonly #slots: Int32Array;
  readonly #ring: Int32Array;
  #head = 0;
  #tail = 0;

  static allocate(slots: number): SharedArrayBuffer {
    return new SharedArrayBuffer((HEADER_DWORDS + slots * 2 + ringSizeFor(slots)) * 4);
  }

  constructor(buffer: SharedArrayBuffer, slots: number) {
    this.#header = new Int32Array(buffer, 0, HEADER_DWORDS);
    this.#slots = new Int32Array(buffer, HEADER_DWORDS * 4, slots * 2);
    this.#ring = new Int32Array(buffer, (HEADER_DWORDS + slots * 2) * 4);
  }

  post(slot: number, value: number): void {
    Atomics.store(this.#slots, slot * 2, value);
    if (Atomics.exchange(this.#slots, slot * 2 + 1, 1) === 1) return;
    this.#ring[this.#tail] = slot;
    this.#tail = (this.#tail + 1) & (this.#ring.length - 1);
    Atomics.store(this.#header, TAIL, this.#tail);
    if (Atomics.load(this.#header, ASLEEP) === 1) this.wake();
  }

  /** Delivers what has been posted so far, in order. Returns whether there was anything. */
  drain(deliver: (slot: number, value: number) => void): boolean {
    const tail = Atomics.load(this.#header, TAIL);
    if (tail === this.#head) return false;
    while (this.#head !== tail) {
      const slot = this.#ring[this.#head]!;
      this.#head = (this.#head + 1) & (this.#ring.length - 1);
      Atomics.store(this.#slots, slot * 2 + 1, 0);
      deliver(slot, Atomics.load(this.#slots, slot * 2) >>> 0);
    }
    return true;
  }

  /** Resolves when there may be something to drain. */
  async sleep(): Promise<void> {
    Atomics.store(this.#header, ASLEEP, 1);
    await Atomics.waitAsync(this.#header, TAIL, this.#head).value;
    Atomics.store(this.#header, ASLEEP, 0);
  }

  wake(): void {
    Atomics.notify(this.#header, TAIL);
  }
}
