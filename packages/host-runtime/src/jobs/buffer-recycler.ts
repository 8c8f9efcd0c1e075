/** Lets a phase reuse the buffers of the phases before it, since a transport takes none back. */
export class BufferRecycler {
  readonly #allocate: (bytes: number) => Uint8Array;
  readonly #freeBySize = new Map<number, Uint8Array[]>();
  #inUse: Uint8Array[] = [];

  constructor(allocate: (bytes: number) => Uint8Array) {
    this.#allocate = allocate;
  }

  /** Zeroed, like a new one. */
  take(bytes: number): Uint8Array {
    const buffer = this.#freeBySize.get(bytes)?.pop()?.fill(0) ?? this.#allocate(bytes);
    this.#inUse.push(buffer);
    return buffer;
  }

  /** Everything that was taken is free again. */
  reclaim(): void {
    for (const buffer of this.#inUse) {
      const free = this.#freeBySize.get(buffer.length);
      if (free) free.push(buffer);
      else this.#freeBySize.set(buffer.length, [buffer]);
    }
    this.#inUse = [];
  }
}
