import { PAGE_BYTES } from "@nvmeof/nvme";
import { crc32c, type Payload } from "@nvmeof/wire";

const ARENA_SHIFT = 12;
const ARENA_PAGES = 1 << ARENA_SHIFT;
const MAX_RECENT_LOANS = 256;
/** Fewer free pages than this are kept, since a trim is often followed by a write. */
const MIN_PAGES_GIVEN_BACK = 1024;

/** The page number that stands for "never written". */
export const NO_PAGE = 0;

interface Arena {
  readonly bytes: Uint8Array;
  /** Those of `bytes`, whose own getters are slow. */
  readonly buffer: ArrayBufferLike;
  readonly byteOffset: number;
  readonly references: Uint32Array;
  /** Each page's CRC-32C, or 0 if it is not known. There are none until a host reads with digests. */
  crcs: Uint32Array | undefined;
}

export interface PoolOptions {
  /** Called the first time that the cap refuses a write. */
  readonly onFull?: () => void;
  /** Where memory comes from, once the pool has outgrown its first arena. */
  readonly allocateLarge?: (bytes: number) => Uint8Array;
  /** Lets the system have the memory under `bytes`, which stay usable. False if it cannot. */
  readonly discard?: (bytes: Uint8Array) => boolean;
}

class Loan implements Payload {
  readonly chunks: readonly Uint8Array[];
  readonly pages: readonly number[];
  state: "uncounted" | "counted" | "returned" = "uncounted";
  readonly #pool: PagePool;

  constructor(pool: PagePool, pages: readonly number[], chunks: readonly Uint8Array[]) {
    this.#pool = pool;
    this.pages = pages;
    this.chunks = chunks;
  }

  crc(): number | undefined {
    const page = this.pages[0]!;
    const bytes = this.chunks[0]!;
    const isWholePage = this.pages.length === 1 && page !== NO_PAGE && bytes.length === PAGE_BYTES;
    return isWholePage ? this.#pool.crcOf(page, bytes) : undefined;
  }

  release(): void {
    this.#pool.takeBack(this);
  }
}

/** Reference-counted pages, and the memory cap that the stores which share them stay under. */
export class PagePool {
  /** Those who hold spare pages. Each gives some up when told, and leaves once it has none. */
  readonly spareHolders = new Set<{ dropOldest(): unknown }>();
  readonly #capPages: number;
  readonly #allocateLarge: PoolOptions["allocateLarge"];
  readonly #discard: PoolOptions["discard"];
  readonly #arenas: Arena[] = [];
  /** Free pages that still take memory, and those that have been given back to the system. */
  readonly #free: number[] = [];
  readonly #givenBack: number[] = [];
  #nextUnused = NO_PAGE + 1;
  #reserved = 0;
  #onFull: (() => void) | undefined;
  /** Most loans come back soon, so the latest are counted only when something depends on them. */
  #recentLoans: Loan[] = [];
  #uncountedLoans = 0;
  #countedLoans = 0;

  constructor(capBytes: number, { onFull, allocateLarge, discard }: PoolOptions = {}) {
    this.#discard = discard;
    this.#allocateLarge = allocateLarge;
    this.#capPages = Math.floor(capBytes / PAGE_BYTES);
    this.#onFull = onFull;
  }

  get capPages(): number {
    return this.#capPages;
  }

  /** Counts `pages` against the cap, if they fit. Copies kept for reads in flight are extra. */
  reserve(pages: number): boolean {
    while (!this.reserveSpare(pages)) {
      const [holder] = this.spareHolders;
      if (!holder) {
        this.#onFull?.();
        this.#onFull = undefined;
        return false;
      }
      holder.dropOldest();
    }
    return true;
  }

  /** The same for memory that one of `spareHolders` can do without. It displaces nothing. */
  reserveSpare(pages: number): boolean {
    if (this.#reserved + pages > this.#capPages) return false;
    this.#reserved += pages;
    return true;
  }

  unreserve(pages: number): void {
    this.#reserved -= pages;
  }

  /** A page that holds whatever it last held. */
  allocate(): number {
    const page = this.#free.pop() ?? this.#givenBack.pop() ?? this.#nextUnused++;
    if (page >>> ARENA_SHIFT === this.#arenas.length) this.#makeArena(this.#arenas.length);
    this.#count(page, 1);
    return page;
  }

  /** The page is reused once no loan has it. */
  free(page: number): void {
    this.#countRecentLoans();
    this.#count(page, -1);
  }

  /** Gives the memory of free pages back to the system, once there are enough of them. */
  giveBack(): void {
    if (this.#free.length < MIN_PAGES_GIVEN_BACK) return;
    const pages = Uint32Array.from(this.#free.splice(0)).sort();
    const stillHeld = new Set<number>();
    for (let first = 0, end = 1; first < pages.length; first = end++) {
      while (end < pages.length && this.adjoins(pages[end - 1]!, pages[end]!)) end++;
      const run = this.view(pages[first]!, 0, (end - first) * PAGE_BYTES);
      if (!this.#discard?.(run)) stillHeld.add(pages[first]! >>> ARENA_SHIFT);
    }
    // An empty arena can be left to the garbage collector. The new one costs nothing until used.
    for (const index of stillHeld) {
      if (this.#arenas[index]!.references.every((count) => count === 0)) this.#makeArena(index);
    }
    // They are taken from the end, and a sequential write should get them in order.
    for (const page of pages.reverse()) this.#givenBack.push(page);
  }

  /** `chunks` lie in `pages`, which keep their contents until the payload is released. */
  lend(pages: readonly number[], chunks: readonly Uint8Array[]): Payload {
    if (this.#recentLoans.length === MAX_RECENT_LOANS) this.#countRecentLoans();
    const loan = new Loan(this, pages, chunks);
    this.#recentLoans.push(loan);
    this.#uncountedLoans++;
    return loan;
  }

  takeBack(loan: Loan): void {
    if (loan.state === "counted") this.#countLoan(loan, -1);
    else if (--this.#uncountedLoans === 0) this.#recentLoans = [];
    loan.state = "returned";
  }

  isOnLoan(page: number): boolean {
    this.#countRecentLoans();
    return this.#countedLoans > 0 && this.#arenaOf(page).references[page % ARENA_PAGES]! > 1;
  }

  /** Whether `next` lies straight after `page` in memory. */
  adjoins(page: number, next: number): boolean {
    return next === page + 1 && next % ARENA_PAGES !== 0;
  }

  /** To read `length` bytes from `within` bytes into `page`, and on into the pages that adjoin it. */
  view(page: number, within: number, length: number): Uint8Array {
    const { buffer, byteOffset } = this.#arenaOf(page);
    return new Uint8Array(buffer, byteOffset + (page % ARENA_PAGES) * PAGE_BYTES + within, length);
  }

  /** The same place as `view`. Every change to a page comes through here. */
  store(page: number, within: number, data: Uint8Array): void {
    const { bytes, crcs } = this.#arenaOf(page);
    const first = page % ARENA_PAGES;
    bytes.set(data, first * PAGE_BYTES + within);
    crcs?.fill(0, first, first + Math.ceil((within + data.length) / PAGE_BYTES));
  }

  /** `bytes` are all of `page`. Their CRC takes longer than their copy, so it is kept. */
  crcOf(page: number, bytes: Uint8Array): number {
    const crcs = (this.#arenaOf(page).crcs ??= new Uint32Array(ARENA_PAGES));
    return (crcs[page % ARENA_PAGES] ||= crc32c(bytes));
  }

  #makeArena(index: number): void {
    const size = ARENA_PAGES * PAGE_BYTES;
    const isLarge = this.#allocateLarge && index > 0;
    const bytes = isLarge ? this.#allocateLarge(size) : new Uint8Array(size);
    const { buffer, byteOffset } = bytes;
    const references = new Uint32Array(ARENA_PAGES);
    this.#arenas[index] = { bytes, buffer, byteOffset, references, crcs: undefined };
  }

  #countRecentLoans(): void {
    if (this.#uncountedLoans === 0) return;
    for (const loan of this.#recentLoans) {
      if (loan.state === "returned") continue;
      this.#countLoan(loan, 1);
      loan.state = "counted";
    }
    this.#recentLoans = [];
    this.#uncountedLoans = 0;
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
