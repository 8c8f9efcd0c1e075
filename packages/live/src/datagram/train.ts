import type { SocketAddress } from "@nvmeof/wire";

/** What one UDP datagram can hold over IPv4, which a train must fit too. */
const MAX_BYTES = 65_507;
/** The most that every Linux takes. */
const MAX_DATAGRAMS = 64;

/**
 * The train that is being filled: datagrams to one peer, of which only the last may be shorter than
 * the rest. Linux carries a train through its stack for about the cost of one datagram.
 */
export class Train {
  to: SocketAddress | undefined;
  datagramBytes = 0;
  readonly #buffer = new ArrayBuffer(MAX_BYTES);
  #length = 0;
  #count = 0;

  hasRoomFor(length: number, to: SocketAddress): boolean {
    return (
      to === this.to &&
      length <= this.datagramBytes &&
      this.#length === this.#count * this.datagramBytes &&
      this.#length + length <= MAX_BYTES &&
      this.#count < MAX_DATAGRAMS
    );
  }

  /** Returns the new datagram's bytes. The train is empty, or has room for it. */
  add(length: number, to: SocketAddress): Uint8Array {
    const start = this.#length;
    if (this.#count++ === 0) this.datagramBytes = length;
    this.to = to;
    this.#length += length;
    return new Uint8Array(this.#buffer, start, length);
  }

  /** Empties it. The bytes last until the next `add`. */
  take(): Uint8Array {
    const bytes = new Uint8Array(this.#buffer, 0, this.#length);
    this.to = undefined;
    this.#length = this.#count = 0;
    return bytes;
  }
}
