import {
  PAGE_BYTES,
  type ReadCallback,
  Status,
  type StatusCallback,
  type Store,
} from "@nvmeof/nvme";
import type { Payload } from "@nvmeof/wire";
import { Backdrop } from "./backdrop.js";
import { Leaf, LEAF_PAGES, LEAF_SHIFT } from "./leaf.js";
import { NO_PAGE, type PagePool } from "./page-pool.js";
import { appendZeroes, zeroesOf } from "./zeroes.js";

const pageIndexAt = (offset: number): number => Math.floor(offset / PAGE_BYTES);
const leafIndexOf = (index: number): number => Math.floor(index / LEAF_PAGES);
/** `&` is right even beyond 2^32: it keeps the low bits. */
const slotOf = (index: number): number => index & (LEAF_PAGES - 1);
const withinPage = (offset: number): number => offset & (PAGE_BYTES - 1);

/** The most data that a store can hold under the pool's cap, which its page table counts against too. */
export function storableBytesIn({ capPages }: PagePool): number {
  const pages = Math.min(capPages, 2 ** 53 / PAGE_BYTES);
  return (pages - Math.ceil(pages / (LEAF_PAGES + 1))) * PAGE_BYTES;
}

/**
 * A sparse disk in memory: only written pages exist. A read lends the pages themselves, so a
 * write to a page that is on loan goes to a copy.
 */
export class MemoryStore implements Store {
  sizeBytes: number;
  readonly #pool: PagePool;
  /** The page table. */
  readonly #leaves = new Map<number, Leaf>();
  #usedPages = 0;
  /** After `fill`, what it reads as where it has no page. */
  #backdrop: Backdrop | undefined;

  constructor(sizeBytes: number, pool: PagePool) {
    this.sizeBytes = sizeBytes;
    this.#pool = pool;
  }

  read(offset: number, length: number, done: ReadCallback): void {
    const page = this.#pageAt(pageIndexAt(offset));
    const within = withinPage(offset);
    // The commonest read by far gets a path with nothing to gather.
    const isSimple = page !== NO_PAGE && within + length <= PAGE_BYTES;
    const pool = this.#pool;
    done(
      Status.success,
      isSimple
        ? pool.lend([page], [pool.view(page, within, length)])
        : this.#gather(offset, length),
    );
  }

  write(offset: number, data: Uint8Array, done: StatusCallback): void {
    const page = this.#pageAt(pageIndexAt(offset));
    const within = withinPage(offset);
    if (page !== NO_PAGE && within + data.length <= PAGE_BYTES && !this.#pool.isOnLoan(page)) {
      this.#pool.store(page, within, data);
      done(Status.success);
    } else {
      done(this.#scatter(offset, data) ? Status.success : Status.capacityExceeded);
    }
  }

  writeZeroes(offset: number, length: number, done: StatusCallback): void {
    if (this.#backdrop?.tryToHide(offset, length) === false) {
      done(Status.capacityExceeded);
      return;
    }
    if (this.#backdrop?.shownBytes === 0) this.#backdrop = undefined;
    const end = offset + length;
    const wholeStart = Math.min(Math.ceil(offset / PAGE_BYTES) * PAGE_BYTES, end);
    const wholeEnd = Math.max(pageIndexAt(end) * PAGE_BYTES, wholeStart);
    this.#zeroWithinPage(offset, wholeStart - offset);
    this.#zeroWithinPage(wholeEnd, end - wholeEnd);
    if (wholeEnd > wholeStart) this.#dropPages(pageIndexAt(wholeStart), pageIndexAt(wholeEnd));
    done(Status.success);
  }

  deallocate(offset: number, length: number, done: StatusCallback): void {
    this.writeZeroes(offset, length, done);
  }

  flush(done: StatusCallback): void {
    done(Status.success);
  }

  measureUse(done: (usedBytes: number) => void): void {
    done(this.#usedPages * PAGE_BYTES + (this.#backdrop?.shownBytes ?? 0));
  }

  /** Makes all of it read as copies of `tile`, end to end, and takes no pages for them. */
  fill(tile: Uint8Array, done: StatusCallback): void {
    this.deallocate(0, this.sizeBytes, (status) => {
      this.#backdrop = new Backdrop(tile, this.sizeBytes, this.#pool);
      done(status);
    });
  }

  #pageAt(index: number): number {
    // A map finds a key sooner that is known to be a small integer.
    const leaf =
      index < 2 ** 31
        ? this.#leaves.get(index >> LEAF_SHIFT)
        : this.#leaves.get(leafIndexOf(index));
    return leaf?.get(slotOf(index)) ?? NO_PAGE;
  }

  #gather(offset: number, length: number): Payload {
    const pages: number[] = [];
    for (let index = pageIndexAt(offset); index * PAGE_BYTES < offset + length; index++) {
      pages.push(this.#pageAt(index));
    }
    const chunks: Uint8Array[] = [];
    this.#forEachRun(pages, offset, length, (page, within, at, bytes) => {
      if (page !== NO_PAGE) chunks.push(this.#pool.view(page, within, bytes));
      else if (this.#backdrop) this.#backdrop.append(chunks, offset + at, bytes);
      else appendZeroes(chunks, bytes);
    });
    return this.#pool.lend(pages, chunks);
  }

  /** Returns false, having changed nothing, if the pages that it needs would pass the cap. */
  #scatter(offset: number, data: Uint8Array): boolean {
    const end = offset + data.length;
    const first = pageIndexAt(offset);
    let missing = 0;
    for (let index = first; index * PAGE_BYTES < end; index++) {
      if (this.#pageAt(index) !== NO_PAGE) continue;
      const entersLeaf = index === first || slotOf(index) === 0;
      missing += entersLeaf && !this.#leaves.has(leafIndexOf(index)) ? 2 : 1;
    }
    if (!this.#pool.reserve(missing)) return false;
    const pages: number[] = [];
    for (let index = first; index * PAGE_BYTES < end; index++) {
      const isCovered = index * PAGE_BYTES >= offset && (index + 1) * PAGE_BYTES <= end;
      pages.push(this.#writablePage(index, isCovered));
    }
    this.#forEachRun(pages, offset, data.length, (page, within, at, bytes) => {
      this.#pool.store(page, within, data.subarray(at, at + bytes));
    });
    return true;
  }

  /** Cuts a transfer into runs that are one piece of memory, or one hole. */
  #forEachRun(
    pages: number[],
    offset: number,
    length: number,
    visit: (page: number, within: number, at: number, bytes: number) => void,
  ): void {
    let within = withinPage(offset);
    for (let first = 0, at = 0; at < length; within = 0) {
      let next = first + 1;
      while (next < pages.length && this.#continues(pages[next - 1]!, pages[next]!)) next++;
      const bytes = Math.min((next - first) * PAGE_BYTES - within, length - at);
      visit(pages[first]!, within, at, bytes);
      at += bytes;
      first = next;
    }
  }

  #continues(page: number, next: number): boolean {
    return page === NO_PAGE ? next === NO_PAGE : this.#pool.adjoins(page, next);
  }

  /** A page that no read has on loan. It keeps its contents unless the write covers all of it. */
  #writablePage(index: number, isCovered: boolean): number {
    const pool = this.#pool;
    let leaf = this.#leaves.get(leafIndexOf(index));
    if (!leaf) this.#leaves.set(leafIndexOf(index), (leaf = new Leaf()));
    const old = leaf.get(slotOf(index));
    if (old !== NO_PAGE && !pool.isOnLoan(old)) return old;

    const page = pool.allocate();
    if (!isCovered) {
      const shown = this.#backdrop?.append([], index * PAGE_BYTES, PAGE_BYTES);
      if (old !== NO_PAGE) pool.store(page, 0, pool.view(old, 0, PAGE_BYTES));
      else pool.store(page, 0, shown ? Buffer.concat(shown) : zeroesOf(PAGE_BYTES));
    }
    this.#backdrop?.hide(index * PAGE_BYTES, PAGE_BYTES);
    if (old === NO_PAGE) this.#usedPages++;
    else pool.free(old);
    leaf.set(slotOf(index), page);
    return page;
  }

  #zeroWithinPage(offset: number, length: number): void {
    const index = pageIndexAt(offset);
    if (length === 0 || this.#pageAt(index) === NO_PAGE) return;
    this.#pool.store(this.#writablePage(index, false), withinPage(offset), zeroesOf(length));
  }

  /** Walks the range or the table, whichever is shorter: a discard may span terabytes. */
  #dropPages(first: number, end: number): void {
    const firstLeaf = leafIndexOf(first);
    const span = leafIndexOf(end - 1) - firstLeaf + 1;
    const leafIndexes =
      span < this.#leaves.size
        ? Array.from({ length: span }, (_, i) => firstLeaf + i)
        : this.#leaves.keys();
    for (const leafIndex of leafIndexes) {
      const leaf = this.#leaves.get(leafIndex);
      const from = Math.max(first - leafIndex * LEAF_PAGES, 0);
      const to = Math.min(end - leafIndex * LEAF_PAGES, LEAF_PAGES);
      if (!leaf || from >= to) continue;
      for (let slot = from; slot < to; slot++) {
        if (leaf.get(slot) === NO_PAGE) continue;
        this.#pool.free(leaf.get(slot));
        this.#pool.unreserve(1);
        this.#usedPages--;
        leaf.set(slot, NO_PAGE);
      }
      if (!leaf.isEmpty) continue;
      this.#leaves.delete(leafIndex);
      this.#pool.unreserve(1);
    }
    this.#pool.giveBack();
  }
}
