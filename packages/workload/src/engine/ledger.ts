const PAGE_GRAINS = 64;

/** About 120 MB, which covers 64 GiB of adjacent 4 KiB writes. */
const MAX_PAGES = 2 ** 18;

/** A number for each grain of a region, such as its last write's. Only those that are set cost memory. */
export class Ledger {
  readonly #pages = new Map<number, Uint32Array | Float64Array>();
  readonly #Page: Uint32ArrayConstructor | Float64ArrayConstructor;

  constructor(Page: Uint32ArrayConstructor | Float64ArrayConstructor = Uint32Array) {
    this.#Page = Page;
  }

  hasRoomFor(grain: number): boolean {
    return !this.isFull || this.#pages.has(Math.floor(grain / PAGE_GRAINS));
  }

  get isFull(): boolean {
    return this.#pages.size >= MAX_PAGES;
  }

  /** 0 where none was set. */
  get(grain: number): number {
    return this.#pages.get(Math.floor(grain / PAGE_GRAINS))?.[grain % PAGE_GRAINS] ?? 0;
  }

  set(grain: number, write: number): void {
    const key = Math.floor(grain / PAGE_GRAINS);
    let page = this.#pages.get(key);
    if (!page) {
      page = new this.#Page(PAGE_GRAINS);
      this.#pages.set(key, page);
    }
    page[grain % PAGE_GRAINS] = write;
  }

  clear(): void {
    this.#pages.clear();
  }

  /** What remains of each write, as its first grain and count of grains, from the lowest up. */
  *extents(): Generator<[first: number, count: number], void> {
    let end = 0;
    for (const key of Float64Array.from(this.#pages.keys()).sort()) {
      for (
        let first = Math.max(end, key * PAGE_GRAINS);
        first < (key + 1) * PAGE_GRAINS;
        first = end
      ) {
        const write = this.get(first);
        end = first + 1;
        if (write === 0) continue;
        while (this.get(end) === write) end++;
        yield [first, end - first];
      }
    }
  }
}
