import { PAGE_BYTES } from "@nvmeof/nvme";

const ARENA_SHIFT = 12;
const ARENA_PAGES = 1 << ARENA_SHIFT;

/** The page number that stands for "never written". */
export const NO_PAGE = 0;

interface Arena {
  readonly bytes: Uint8Array;
  readonly references: Uint32Array;
}

/** Reference-counted pages, and the memory cap that the stores which share them stay under. */
export class PagePool {
  readonly #capPages: number;
  readonly #arenas: Arena[] = [];
  readonly #free: number[] = [];
  #nextUnused = NO_PAGE + 1;
  #reserved = 0;
  #onFull: (() => void) | undefined;

  /** `onFull` is called the first time that the cap refuses a write. */
  constructor(capBytes: number, onFull?: () => void) {
    this.#onFull = onFull;
    this.#capPages = Math.floor(capBytes / PAGE_BYTES);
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

  /** A page with one reference, and whatever it last held. */
  allocate(): number {
    const page = this.#free.pop() ?? this.#nextUnused++;
    this.#arenas[page >>> ARENA_SHIFT] ??= {
      bytes: new Uint8Array(ARENA_PAGES * PAGE_BYTES),
      references: new Uint32Array(ARENA_PAGES),
    };
    this.retain(page);
    return page;
  }

  retain(page: number): void {
    this.#arenaOf(page).references[page % ARENA_PAGES]!++;
  }

  release(page: number): void {
    if (--this.#arenaOf(page).references[page % ARENA_PAGES]! === 0) this.#free.push(page);
  }

  isShared(page: number): boolean {
    return this.#arenaOf(page).references[page % ARENA_PAGES]! > 1;
  }

  /** Whether `next` lies straight after `page` in memory. */
  adjoins(page: number, next: number): boolean {
    return next === page + 1 && next % ARENA_PAGES !== 0;
  }

  /** `length` bytes from `within` bytes into `page`, running on into the pages that adjoin it. */
  view(page: number, within: number, length: number): Uint8Array {
    const start = (page % ARENA_PAGES) * PAGE_BYTES + within;
    return this.#arenaOf(page).bytes.subarray(start, start + length);
  }

  #arenaOf(page: number): Arena {
    return this.#arenas[page >>> ARENA_SHIFT]!;
  }
}
