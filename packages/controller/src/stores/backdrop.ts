import { PAGE_BYTES } from "@nvmeof/nvme";
import type { Extent } from "./extents.js";
import type { PagePool } from "./page-pool.js";
import { appendZeroes } from "./zeroes.js";

/** A read gets the pattern in chunks of this size. */
const CHUNK_BYTES = 32 * 1024;
/** What the cap is charged for keeping one extent. */
const EXTENT_COST_BYTES = 64;

/**
 * A pattern that a memory store shows where it has no page, so that to fill terabytes with it costs
 * nothing. It gives way to each page that is written and each range that is deallocated.
 */
export class Backdrop {
  /** How many bytes still show it. */
  shownBytes: number;
  /** Where they are, in order. No two touch. */
  readonly #shown: Extent[];
  readonly #tileBytes: number;
  /** Enough tiles for a chunk to start anywhere in the first. Reads borrow it, so it never changes. */
  readonly #tiles: Uint8Array;
  readonly #pool: PagePool;
  #reservedPages = 0;

  /** Copies of `tile` lie end to end, from the start of the store to `sizeBytes`. */
  constructor(tile: Uint8Array, sizeBytes: number, pool: PagePool) {
    this.shownBytes = sizeBytes;
    this.#shown = [{ start: 0, end: sizeBytes }];
    this.#tileBytes = tile.length;
    this.#tiles = Buffer.alloc(CHUNK_BYTES + tile.length, tile);
    this.#pool = pool;
  }

  /** Appends what these bytes read as: the pattern where it shows, and zeroes elsewhere. */
  append(chunks: Uint8Array[], offset: number, length: number): Uint8Array[] {
    let at = offset;
    for (const { start, end } of this.#shown.slice(...this.#touching(offset, length))) {
      appendZeroes(chunks, start - at);
      const last = Math.min(end, offset + length);
      for (at = Math.max(at, start); at < last; at = Math.min(at + CHUNK_BYTES, last)) {
        const phase = at % this.#tileBytes;
        chunks.push(this.#tiles.subarray(phase, phase + Math.min(CHUNK_BYTES, last - at)));
      }
    }
    return appendZeroes(chunks, offset + length - at);
  }

  /** These bytes no longer show it. */
  hide(offset: number, length: number): void {
    const [first, after] = this.#touching(offset, length);
    if (first === after || length === 0) return;
    const rest = [
      { start: this.#shown[first]!.start, end: offset },
      { start: offset + length, end: this.#shown[after - 1]!.end },
    ].filter(({ start, end }) => start < end);
    const replaced = this.#shown.splice(first, after - first, ...rest);
    this.shownBytes += bytesIn(rest) - bytesIn(replaced);
    if (this.shownBytes === 0) this.#pool.unreserve(this.#reservedPages);
  }

  /**
   * The same for a range that is deallocated. No page pays for the gap that this leaves, so the cap
   * must. It returns false, having changed nothing, if the cap cannot.
   */
  tryToHide(offset: number, length: number): boolean {
    const around = this.#shown[this.#touching(offset, length)[0]];
    const splits = around && around.start < offset && around.end > offset + length;
    const missing =
      Math.floor((this.#shown.length * EXTENT_COST_BYTES) / PAGE_BYTES) - this.#reservedPages;
    if (splits && missing > 0) {
      if (!this.#pool.reserve(missing)) return false;
      this.#reservedPages += missing;
    }
    this.hide(offset, length);
    return true;
  }

  /** The places of the first extent that overlaps these bytes, and of the one after the last. */
  #touching(offset: number, length: number): [number, number] {
    const shown = this.#shown;
    let first = 0;
    for (let high = shown.length; first < high;) {
      const middle = (first + high) >>> 1;
      if (shown[middle]!.end <= offset) first = middle + 1;
      else high = middle;
    }
    let after = first;
    while (after < shown.length && shown[after]!.start < offset + length) after++;
    return [first, after];
  }
}

function bytesIn(extents: readonly Extent[]): number {
  return extents.reduce((sum, { start, end }) => sum + (end - start), 0);
}
