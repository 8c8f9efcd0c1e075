const MAX_IDLE_BYTES = 32 * 1024 * 1024;
const SMALLEST_BYTES = 4096;
/**
 * The C library starts a large block 16 bytes into a page. Some processors copy to there from the
 * start of another page five times slower, and that is just what a read from a file does.
 */
const PADDING_BYTES = 112;

const powerFor = (length: number): number => 32 - Math.clz32(Math.max(length, SMALLEST_BYTES) - 1);

/** Buffers for commands' data, kept by powers of two: making one costs more than filling it. */
export class DataPool {
  readonly #idle = Array.from({ length: 31 }, (): Uint8Array<ArrayBuffer>[] => []);
  #idleBytes = 0;

  /** It may hold another host's data, so it must be filled before it is read. */
  take(length: number): Uint8Array<ArrayBuffer> {
    const power = powerFor(length);
    const idle = this.#idle[power]!.pop();
    if (!idle) {
      return new Uint8Array(new ArrayBuffer(PADDING_BYTES + (1 << power)), PADDING_BYTES, length);
    }
    this.#idleBytes -= 1 << power;
    return idle.length === length ? idle : new Uint8Array(idle.buffer, PADDING_BYTES, length);
  }

  /** `bytes` must be what `take` returned. */
  giveBack(bytes: Uint8Array<ArrayBuffer>): void {
    const power = powerFor(bytes.length);
    if (this.#idleBytes + (1 << power) > MAX_IDLE_BYTES) return;
    this.#idleBytes += 1 << power;
    this.#idle[power]!.push(bytes);
  }
}
