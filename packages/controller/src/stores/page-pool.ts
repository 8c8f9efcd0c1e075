import { PAGE_BYTES } from "@nvmeof/nvme";
import type { Payload } from "@nvmeof/wire";

const ARENA_SHIFT = 12;
const ARENA_PAGES = 1 << ARENA_SHIFT;

/** The page number that stands for "never written". */
export const NO_PAGE = 0;

interface Arena {
  readonly buffer: ArrayBuffer;
  readonly bytes: Uint8Array;
  readonly references: Uint32Array;
}

class Loan implements Payload {
  readonly chunks: readonly Uint8Array[];
  readonly pages: readonly number[];
  readonly #pool: PagePool;

  constructor(pool: PagePool, pages: readonly number[], chunks: readonly Uint8Array[]) {
    this.#pool = pool;
    this.pages = pages;
    this.chunks = chunks;
  }

  release(): void {
    this.#pool.takeBack(this);
  }
}

/** Reference-counted pages, and the memory cap that the stores which share them stay under. */
export class PagePool {
  readonly #capPages: number;
  readonly #arenas: Arena[] = [];
  readonly #free: number[] = [];
  #nextUnused = NO_PAGE + 1;
  #reserved = 0;
  #onFull: (() => void) | undefined;
  /** Most loans come back at once, so the latest is counted only when something depends on it. */
  #uncounted: Loan | undefined;
  #countedLoans = 0;

  /** `onFull` is called the first time that the cap refuses a write. */
  constructor(capBytes: number, onFull?: () => void) {
    this.#capPages = Math.floor(capBytes / PAGE_BYTES);
    this.#onFull = onFull;
  }

  /** Counts `pages` against the cap, if they fit. Copies kept for reads in flight are extra. */
  reserve(pages: number): boolean {
    if (this.#reserved + pages > this.#capPages) {
      this.#onFull?.();
      this.#onFull = undefined;
      return false;
    }
    this.#reserved += pages;
    return true;
  }

  unreserve(pages: number): void {
    this.#reserved -= pages;
  }

  /** A page that holds whatever it last held. */
  allocate(): number {
    const page = this.#free.pop() ?? this.#nextUnused++;
    if (page >>> ARENA_SHIFT === this.#arenas.length) {
      const buffer = new ArrayBuffer(ARENA_PAGES * PAGE_BYTES);
      const references = new Uint32Array(ARENA_PAGES);
      this.#arenas.push({ buffer, bytes: new Uint8Array(buffer), references });
    }
    this.#count(page, 1);
    return page;
  }

  /** The page is reused once no loan has it. */
  free(page: number): void {
    this.#countLatestLoan();
    this.#count(page, -1);
  }

  /** `chunks` lie in `pages`, which keep their contents until the payload is released. */
  lend(pages: readonly number[], chunks: readonly Uint8Array[]): Payload {
    this.#countLatestLoan();
    return (this.#uncounted = new Loan(this, pages, chunks));
  }

  takeBack(loan: Loan): void {
    if (loan === this.#uncounted) this.#uncounted = undefined;
    else this.#countLoan(loan, -1);
  }

  isOnLoan(page: number): boolean {
    this.#countLatestLoan();
    return this.#countedLoans > 0 && this.#arenaOf(page).references[page % ARENA_PAGES]! > 1;
  }

  /** Whether `next` lies straight after `page` in memory. */
  adjoins(page: number, next: number): boolean {
    return next === page + 1 && next % ARENA_PAGES !== 0;
  }

  /** `length` bytes from `within` bytes into `page`, running on into the pages that adjoin it. */
  view(page: number, within: number, length: number): Uint8Array {
    return new Uint8Array(
      this.#arenaOf(page).buffer,
      (page % ARENA_PAGES) * PAGE_BYTES + within,
      length,
    );
  }

  /** The same place as `view`. */
  store(page: number, within: number, data: Uint8Array): void {
    this.#arenaOf(page).bytes.set(data, (page % ARENA_PAGES) * PAGE_BYTES + within);
  }

  #countLatestLoan(): void {
    if (!this.#uncounted) return;
    this.#countLoan(this.#uncounted, 1);
    this.#uncounted = undefined;
  }

  #countLoan({ pages }: Loan, change: 1 | -1): void {
    this.#countedLoans += change;
    for (const page of pages) if (page !== NO_PAGE) this.#count(page, change);
  }

  #count(page: number, change: 1 | -1): void {
    if ((this.#arenaOf(page).references[page % ARENA_PAGES]! += change) === 0)
      this.#free.push(page);
  }

  #arenaOf(page: number): Arena {
    return this.#arenas[page >>> ARENA_SHIFT]!;
  }
}
