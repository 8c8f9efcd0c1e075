import { ReadAhead } from "./read-ahead.js";

/**
 * Three transfers of 128 KiB with their headers. Less cuts more of them in two, which costs a copy;
 * more falls out of the cache.
 */
const READ_BYTES = 400 * 1024;
/** What is read after a gap: room for the headers that come before the next one, and little data. */
const AFTER_GAP_BYTES = 2048;
export const SLAB_BYTES = 128 * 1024;
const MAX_FREE_SLABS = 64;

export interface Slab {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  /** That of `bytes`, whose own getter is slow. */
  readonly buffer: ArrayBuffer;
}

function newSlab(): Slab {
  const buffer = new ArrayBuffer(SLAB_BYTES);
  return { bytes: new Uint8Array(buffer), view: new DataView(buffer), buffer };
}

/** The buffers that a group of sockets on one thread share, so an idle socket holds none. */
export class SocketBuffers {
  /** Every socket reads into this, as what it reads is used up before the next read. */
  readonly input: Uint8Array;
  /** The start of the input. */
  readonly afterGap: Uint8Array;
  readonly readAhead: ReadAhead;
  readonly #inputBuffer: ArrayBuffer;
  readonly #freeSlabs: Slab[] = [];

  constructor(readAhead = new ReadAhead()) {
    this.readAhead = readAhead;
    this.#inputBuffer = new ArrayBuffer(READ_BYTES);
    this.input = new Uint8Array(this.#inputBuffer);
    this.afterGap = this.received(AFTER_GAP_BYTES);
  }

  /** The first `length` bytes of the input. */
  received(length: number): Uint8Array {
    return new Uint8Array(this.#inputBuffer, 0, length);
  }

  takeSlab(): Slab {
    return this.#freeSlabs.pop() ?? newSlab();
  }

  returnSlab(slab: Slab): void {
    if (this.#freeSlabs.length < MAX_FREE_SLABS) this.#freeSlabs.push(slab);
  }
}
