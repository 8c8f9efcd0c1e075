import { crc32c, type Payload } from "@nvmeof/wire";
import { type Slab, SLAB_BYTES, type SocketBuffers } from "./socket-buffers.js";

/** Up to this size, copying a chunk costs less than giving it its own place in a `writev`. */
const COPY_LIMIT_BYTES = 8192;
/**
 * Some processors copy twenty times slower to a place that is up to 31 bytes further into its
 * page than the source is. That is just where a block would land, behind the first header.
 */
const SLAB_START = 128;
const BLOCK_BYTES = 4096;
const CRC_BYTES = 4;
const CACHE_LINE_BYTES = 64;

/** A payload that has its place in the slab, and is yet to be copied there. */
interface Block {
  readonly payload: Payload;
  readonly bytes: Uint8Array;
  readonly at: number;
  readonly withCrc: boolean;
}

/**
 * Blocks are seldom in the cache, and a processor fetches several pages side by side faster than
 * one after another. So this reads a byte of each cache line of four blocks, in turns.
 */
function prefetch(a: Uint8Array, b: Uint8Array, c: Uint8Array, d: Uint8Array): number {
  let sum = 0;
  for (let at = 0; at < BLOCK_BYTES; at += CACHE_LINE_BYTES)
    sum ^= a[at]! ^ b[at]! ^ c[at]! ^ d[at]!;
  return sum;
}

/** What goes to a socket in one system call: small pieces copied into slabs, large ones lent. */
export class WriteBatch {
  bytes = 0;
  copiedBytes = 0;
  /** Kept only so that the compiler cannot drop the reads. */
  prefetched = 0;
  readonly #buffers: SocketBuffers;
  readonly #parts: Uint8Array[] = [];
  readonly #slabs: Slab[];
  readonly #leases: Payload[] = [];
  #slab: Slab;
  #blocks: Block[] = [];
  /** The stretch of the slab that is not yet among the parts. */
  #start = SLAB_START;
  #end = SLAB_START;

  constructor(buffers: SocketBuffers) {
    this.#buffers = buffers;
    this.#slab = buffers.takeSlab();
    this.#slabs = [this.#slab];
  }

  copy(bytes: Uint8Array): void {
    const at = this.#claim(bytes.length);
    this.#slab.bytes.set(bytes, at);
  }

  /** For a header, a loop costs less than the call to `set`. */
  copyDwords(from: DataView, length: number): void {
    const at = this.#claim(length);
    const { view } = this.#slab;
    for (let i = 0; i < length; i += 4) view.setInt32(at + i, from.getInt32(i, true), true);
  }

  add(payload: Payload, withCrc: boolean): void {
    const { chunks } = payload;
    const soleBytes = chunks.length === 1 ? chunks[0]!.length : 0;
    if (soleBytes >= BLOCK_BYTES && soleBytes <= COPY_LIMIT_BYTES) {
      const at = this.#claim(withCrc ? soleBytes + CRC_BYTES : soleBytes);
      this.#blocks.push({ payload, bytes: chunks[0]!, at, withCrc });
      return;
    }
    let isLent = false;
    for (const chunk of chunks) {
      if (chunk.length <= COPY_LIMIT_BYTES) {
        this.copy(chunk);
        continue;
      }
      this.#cut();
      this.#parts.push(chunk);
      this.bytes += chunk.length;
      isLent = true;
    }
    if (withCrc) {
      const crc = chunks.reduce((sum, chunk) => crc32c(chunk, sum), 0);
      const at = this.#claim(CRC_BYTES);
      this.#slab.view.setUint32(at, crc, true);
    }
    if (isLent) this.#leases.push(payload);
    else payload.release();
  }

  seal(): Uint8Array[] {
    this.#copyBlocks();
    this.#cut();
    return this.#parts;
  }

  release(): void {
    for (const slab of this.#slabs) this.#buffers.returnSlab(slab);
    for (const payload of this.#leases) payload.release();
    for (const { payload } of this.#blocks) payload.release();
  }

  /** Makes room, and returns where it is in the slab, which may be a new one. */
  #claim(length: number): number {
    if (this.#end + length > SLAB_BYTES) this.#nextSlab();
    this.bytes += length;
    this.copiedBytes += length;
    return (this.#end += length) - length;
  }

  #copyBlocks(): void {
    const blocks = this.#blocks;
    if (blocks.length === 0) return;
    this.#blocks = [];
    for (let i = 0; i < blocks.length; i++) {
      const { payload, bytes, at, withCrc } = blocks[i]!;
      if (i % 4 === 0 && i + 3 < blocks.length) {
        this.prefetched ^= prefetch(
          bytes,
          blocks[i + 1]!.bytes,
          blocks[i + 2]!.bytes,
          blocks[i + 3]!.bytes,
        );
      }
      this.#slab.bytes.set(bytes, at);
      if (withCrc)
        this.#slab.view.setUint32(at + bytes.length, payload.crc?.() ?? crc32c(bytes), true);
      payload.release();
    }
  }

  #nextSlab(): void {
    this.#copyBlocks();
    this.#cut();
    this.#slab = this.#buffers.takeSlab();
    this.#slabs.push(this.#slab);
    this.#start = this.#end = SLAB_START;
  }

  #cut(): void {
    const length = this.#end - this.#start;
    if (length > 0) this.#parts.push(new Uint8Array(this.#slab.buffer, this.#start, length));
    this.#start = this.#end;
  }
}
