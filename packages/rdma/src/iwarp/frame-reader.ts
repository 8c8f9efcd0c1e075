import { Fifo } from "@nvmeof/wire";

/** One kind of frame, and what is done with each. */
export interface FrameHandler {
  /** How much of a frame tells its length. */
  readonly prefixBytes: number;
  /** Undefined for what is no such frame, at which reading stops. */
  measure(bytes: Uint8Array, at: number): number | undefined;
  /** The bytes are valid only during the call. Returns false to be given them again on `resume`. */
  onFrame(bytes: Uint8Array, at: number): boolean;
}

/** Cuts a byte stream into frames. A frame that arrives whole is never copied. */
export class FrameReader {
  /** It may change between frames. With none, all is dropped. */
  handler: FrameHandler | undefined;
  /** For a frame that arrives in pieces. It grows to the largest of them. */
  #scratch = new Uint8Array(0);
  #gathered = 0;
  #frameBytes = 0;
  /** Not empty from a handler's refusal until `resume`. */
  readonly #heldBack = new Fifo<Uint8Array>();

  get isHoldingBack(): boolean {
    return this.#heldBack.length > 0;
  }

  push(bytes: Uint8Array): void {
    const used = this.#read(bytes);
    if (used < bytes.length) this.#heldBack.push(new Uint8Array(bytes.subarray(used)));
  }

  /** Not to be called from a handler. */
  resume(): void {
    for (const bytes of this.#heldBack.takeAll()) {
      const used = this.#read(bytes);
      if (used < bytes.length) this.#heldBack.push(bytes.subarray(used));
    }
  }

  /** Returns how many bytes it used. */
  #read(bytes: Uint8Array): number {
    let at = 0;
    while (at < bytes.length && !this.isHoldingBack) {
      const { handler } = this;
      if (!handler) return bytes.length;
      const available = bytes.length - at;
      if (this.#gathered === 0 && available >= handler.prefixBytes) {
        const length = this.#measure(handler, bytes, at);
        if (length === 0) return bytes.length;
        if (length <= available) {
          if (!handler.onFrame(bytes, at)) break;
          at += length;
          continue;
        }
        this.#frameBytes = length;
      }
      at += this.#gather(handler, bytes, at);
    }
    return at;
  }

  #measure(handler: FrameHandler, bytes: Uint8Array, at: number): number {
    const length = handler.measure(bytes, at);
    if (length === undefined) this.handler = undefined;
    return length ?? 0;
  }

  #gather(handler: FrameHandler, bytes: Uint8Array, at: number): number {
    const goal = this.#frameBytes || handler.prefixBytes;
    if (goal > this.#scratch.length) {
      const larger = new Uint8Array(goal);
      larger.set(this.#scratch);
      this.#scratch = larger;
    }
    const taken = Math.min(goal - this.#gathered, bytes.length - at);
    this.#scratch.set(
      taken === bytes.length ? bytes : bytes.subarray(at, at + taken),
      this.#gathered,
    );
    this.#gathered += taken;
    if (this.#gathered < goal) return taken;
    this.#frameBytes ||= this.#measure(handler, this.#scratch, 0);
    if (this.#gathered !== this.#frameBytes) return taken;
    const length = this.#frameBytes;
    this.#gathered = this.#frameBytes = 0;
    if (!handler.onFrame(this.#scratch, 0)) {
      this.#heldBack.push(this.#scratch.slice(0, length));
    }
    return taken;
  }
}
