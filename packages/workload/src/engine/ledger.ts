const PAGE_GRAINS = 64;

/** About 120 MB, which covers 64 GiB of adjacent 4 KiB writes. */
const MAX_PAGES = 2 ** 18;

/** Which write last covered each grain of a region. Costs memory only where there were writes. */
export class Ledger {
  readonly #pages = new Map<number, Uint32Array>();

  get isFull(): boolean {
    return this.#pages.size >= MAX_PAGES;
  }

  /** The number of the write, or 0 for none. */
  get(grain: number): number {
    return this.#pages.get(Math.floor(grain / PAGE_GRAINS))?.[grain % PAGE_GRAINS] ?? 0;
  }

  set(grain: number, write: number): void {
    const key = Math.floor(grain / PAGE_GRAINS);
    let page = this.#pages.get(key);
    if (!page) {
      page = new Uint32Array(PAGE_GRAINS);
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
