import { PAGE_BYTES } from "@nvmeof/nvme";
import { NO_PAGE } from "./page-pool.js";

/** A leaf is itself a page in size, and counts as one against the cap. */
export const LEAF_PAGES = PAGE_BYTES / 4;
export const LEAF_SHIFT = Math.log2(LEAF_PAGES);

/** Part of a page table: for a run of a disk's pages, their numbers in the pool. */
export class Leaf {
  readonly #pages = new Uint32Array(LEAF_PAGES);
  #used = 0;
  /**
   * So many slots from the start hold `#first` and the pages after it, as a sequential write
   * leaves them. To read those needs no look at the table, which is seldom in the cache.
   */
  #inOrder = 0;
  #first = NO_PAGE;

  get isEmpty(): boolean {
    return this.#used === 0;
  }

  get(slot: number): number {
    return slot < this.#inOrder ? this.#first + slot : this.#pages[slot]!;
  }

  set(slot: number, page: number): void {
    this.#used += Number(page !== NO_PAGE) - Number(this.#pages[slot] !== NO_PAGE);
    this.#pages[slot] = page;
    if (slot > this.#inOrder) return;
    if (slot === 0) this.#first = page;
    this.#inOrder = page !== NO_PAGE && page === this.#first + slot ? slot + 1 : slot;
  }
}
