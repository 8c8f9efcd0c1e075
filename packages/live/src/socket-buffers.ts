const READ_BYTES = 256 * 1024;
export const SLAB_BYTES = 128 * 1024;
const MAX_FREE_SLABS = 64;

/** The buffers that a group of sockets on one thread share, so an idle socket holds none. */
export class SocketBuffers {
  /** Every socket reads into this, as what it reads is used up before the next read. */
  readonly input = new Uint8Array(READ_BYTES);
  readonly #freeSlabs: Uint8Array[] = [];

  takeSlab(): Uint8Array {
    return this.#freeSlabs.pop() ?? new Uint8Array(SLAB_BYTES);
  }

  returnSlab(slab: Uint8Array): void {
    if (this.#freeSlabs.length < MAX_FREE_SLABS) this.#freeSlabs.push(slab);
  }
}
