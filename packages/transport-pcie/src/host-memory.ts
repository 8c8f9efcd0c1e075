import { PAGE_BYTES } from "@nvmeof/nvme";
import { NvmeofError, viewOf } from "@nvmeof/wire";

/** The memory on a bus, in the three ways in which it is read and written. */
export class BusMemory {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  /** For the phase tags, which two threads meet at. */
  readonly dwords: Int32Array;
  /** Those of `bytes`, whose own getters are slow. */
  protected readonly buffer: ArrayBufferLike;
  protected readonly byteOffset: number;
  readonly #asBuffer: Buffer;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
    this.buffer = bytes.buffer;
    this.byteOffset = bytes.byteOffset;
    this.#asBuffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    this.view = viewOf(bytes);
    this.dwords = new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
  }

  contains(address: number, length: number): boolean {
    return address + length <= this.bytes.length;
  }

  read(address: number, length: number): Uint8Array {
    return new Uint8Array(this.buffer, this.byteOffset + address, length);
  }

  /** Into shared memory, `set` copies a word at a time; `fill` has the C library do it. */
  write(address: number, data: Uint8Array): void {
    this.#asBuffer.fill(data, address, address + data.length);
  }
}

const SMALLEST_BYTES = 64;

/**
 * A ring must start a page, and 65,535 pairs of small rings would touch 512 MiB that way. So, as
 * an IOMMU might, the bus has a window in which each page leads to the next 64 bytes of memory.
 */
const RING_WINDOW = 2 ** 40;
const RING_WINDOW_SCALE = PAGE_BYTES / SMALLEST_BYTES;

/** The page-aligned address to give a device for the ring at `offset` in memory. */
export function ringAddressOf(offset: number): number {
  return offset % PAGE_BYTES === 0 ? offset : RING_WINDOW + offset * RING_WINDOW_SCALE;
}

export function ringOffsetOf(address: number): number {
  return address < RING_WINDOW ? address : (address - RING_WINDOW) / RING_WINDOW_SCALE;
}

function powerOfTwoFor(bytes: number): number {
  return 1 << (32 - Math.clz32(Math.max(bytes, SMALLEST_BYTES) - 1));
}

/** Below a page, a power of two; from there on, whole pages. */
function sizeClassOf(bytes: number): number {
  return bytes > PAGE_BYTES ? Math.ceil(bytes / PAGE_BYTES) * PAGE_BYTES : powerOfTwoFor(bytes);
}

/** Hands out the host's memory. A block is aligned to its size, or to a page if it is larger. */
export class HostMemory extends BusMemory {
  readonly #freeBySize = new Map<number, number[]>();
  /** Address 0 stays unused, so that a pointer that was never set does not look valid. */
  #top = PAGE_BYTES;

  /** Memory that has never been used, and so is zero and costs nothing until it is touched. */
  allocateFresh(bytes: number): number {
    const size = sizeClassOf(bytes);
    const alignment = Math.min(size, PAGE_BYTES);
    const address = Math.ceil(this.#top / alignment) * alignment;
    if (!this.contains(address, size)) {
      const mebibytes = this.bytes.length / 2 ** 20;
      const limit = mebibytes % 1024 === 0 ? `${mebibytes / 1024} GiB` : `${mebibytes} MiB`;
      throw new NvmeofError(
        "out-of-memory",
        `queues and buffers need more than the bus's ${limit}; lower iodepth, numjobs or bs`,
      );
    }
    this.#top = address + size;
    return address;
  }

  /** A freed block serves only its own size again, so these come in few sizes. */
  allocate(bytes: number): number {
    const size = powerOfTwoFor(bytes);
    return this.#freeBySize.get(size)?.pop() ?? this.allocateFresh(size);
  }

  free(address: number, bytes: number): void {
    const size = powerOfTwoFor(bytes);
    const free = this.#freeBySize.get(size);
    if (free) free.push(address);
    else this.#freeBySize.set(size, [address]);
  }

  /** Where `data` lies on the bus, if a device can reach it there. */
  addressOf(data: Uint8Array): number | undefined {
    const address = data.byteOffset - this.byteOffset;
    return data.buffer === this.buffer && address % 4 === 0 ? address : undefined;
  }
}
