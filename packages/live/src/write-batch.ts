import type { Payload } from "@nvmeof/wire";
import { SLAB_BYTES, type SocketBuffers } from "./socket-buffers.js";

/** Up to this size, copying a chunk costs less than giving it its own place in a `writev`. */
const COPY_LIMIT_BYTES = 8192;

/** What goes to a socket in one system call: small pieces copied into slabs, large ones lent. */
export class WriteBatch {
  bytes = 0;
  readonly #buffers: SocketBuffers;
  readonly #parts: Uint8Array[] = [];
  readonly #slabs: Uint8Array[] = [];
  readonly #leases: Payload[] = [];
  #slab: Uint8Array;
  /** The stretch of the slab that is not yet among the parts. */
  #start = 0;
  #end = 0;

  constructor(buffers: SocketBuffers) {
    this.#buffers = buffers;
    this.#slab = buffers.takeSlab();
    this.#slabs.push(this.#slab);
  }

  copy(bytes: Uint8Array): void {
    if (this.#end + bytes.length > SLAB_BYTES) {
      this.#cut();
      this.#slab = this.#buffers.takeSlab();
      this.#slabs.push(this.#slab);
      this.#start = this.#end = 0;
    }
    this.#slab.set(bytes, this.#end);
    this.#end += bytes.length;
    this.bytes += bytes.length;
  }

  add(payload: Payload): void {
    let isLent = false;
    for (const chunk of payload.chunks) {
      if (chunk.length <= COPY_LIMIT_BYTES) {
        this.copy(chunk);
        continue;
      }
      this.#cut();
      this.#parts.push(chunk);
      this.bytes += chunk.length;
      isLent = true;
    }
    if (isLent) this.#leases.push(payload);
    else payload.release();
  }

  seal(): Uint8Array[] {
    this.#cut();
    return this.#parts;
  }

  release(): void {
    for (const slab of this.#slabs) this.#buffers.returnSlab(slab);
    for (const payload of this.#leases) payload.release();
  }

  #cut(): void {
    if (this.#end > this.#start) this.#parts.push(this.#slab.subarray(this.#start, this.#end));
    this.#start = this.#end;
  }
}
