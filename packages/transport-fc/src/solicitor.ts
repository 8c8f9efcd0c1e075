import { ChurningSet } from "@nvmeof/wire";

/** Write data that one host may have been asked for and not yet had answered, by default. */
export const MAX_SOLICITED_BYTES = 64 * 1024 * 1024;

export interface Solicitation {
  /** Sends XFER_RDY, unless the command has ended. Returns the bytes that it asked for. */
  solicit(): number;
}

/** Decides when each of a host's writes is asked for its data, and lends the room for that. */
export class Solicitor {
  readonly #maxBytes: number;
  readonly #waiting = new ChurningSet<Solicitation>();
  #solicitedBytes = 0;
  /** A host sends one command's data at a time, so one buffer serves again and again. */
  #spare: Uint8Array | undefined;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  get spareBytes(): number {
    return this.#spare?.length ?? 0;
  }

  enqueue(solicitation: Solicitation): void {
    this.#waiting.add(solicitation);
    this.#proceed();
  }

  withdraw(solicitation: Solicitation): void {
    this.#waiting.delete(solicitation);
  }

  release(bytes: number): void {
    this.#solicitedBytes -= bytes;
    this.#proceed();
  }

  takeBuffer(bytes: number): Uint8Array {
    const spare = this.#spare;
    this.#spare = undefined;
    return spare && spare.length >= bytes ? spare : new Uint8Array(bytes);
  }

  returnBuffer(buffer: Uint8Array): void {
    this.#spare = buffer;
  }

  #proceed(): void {
    while (this.#waiting.size > 0 && this.#solicitedBytes < this.#maxBytes) {
      const next = this.#waiting.oldest()!;
      this.#waiting.delete(next);
      this.#solicitedBytes += next.solicit();
    }
  }
}
