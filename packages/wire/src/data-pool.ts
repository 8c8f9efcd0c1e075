const MAX_IDLE_BYTES = 32 * 1024 * 1024;
const SMALLEST_BYTES = 4096;

/** Buffers for commands' data, kept by powers of two: making one costs more than filling it. */
export class DataPool {
  readonly #idle = new Map<number, ArrayBuffer[]>();
  #idleBytes = 0;

  /** It may hold another host's data, so it must be filled before it is read. */
  take(length: number): Uint8Array<ArrayBuffer> {
    const size = Math.max(2 ** (32 - Math.clz32(length - 1)), SMALLEST_BYTES);
    const idle = this.#idle.get(size)?.pop();
    if (idle) this.#idleBytes -= size;
    return new Uint8Array(idle ?? new ArrayBuffer(size), 0, length);
  }

  giveBack({ buffer }: Uint8Array<ArrayBuffer>): void {
    const size = buffer.byteLength;
    if (this.#idleBytes + size > MAX_IDLE_BYTES) return;
    this.#idleBytes += size;
    const idle = this.#idle.get(size);
    if (idle) idle.push(buffer);
    else this.#idle.set(size, [buffer]);
  }
}
