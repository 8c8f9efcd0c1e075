/** The bytes from `start` up to, and not including, `end`. */
export interface Extent {
  readonly start: number;
  readonly end: number;
}

/** A set of bytes, kept as extents that are in order and do not touch. */
export class Extents {
  readonly #extents: Extent[] = [];

  add(added: Extent): void {
    const [index, touching] = this.#touching(added);
    const start = Math.min(added.start, touching[0]?.start ?? Infinity);
    const end = Math.max(added.end, touching.at(-1)?.end ?? 0);
    this.#extents.splice(index, touching.length, { start, end });
  }

  /** The parts of `extent` that are not in the set. */
  gapsIn(extent: Extent): Extent[] {
    const [, touching] = this.#touching(extent);
    const starts = [extent.start, ...touching.map(({ end }) => end)];
    return starts
      .map((start, index) => ({ start, end: touching[index]?.start ?? extent.end }))
      .filter(({ start, end }) => start < end);
  }

  /** The extents that overlap or adjoin this one, and the index at which they begin. */
  #touching({ start, end }: Extent): [number, Extent[]] {
    const extents = this.#extents;
    let first = 0;
    for (let limit = extents.length; first < limit;) {
      const middle = (first + limit) >>> 1;
      if (extents[middle]!.end < start) first = middle + 1;
      else limit = middle;
    }
    let last = first;
    while (last < extents.length && extents[last]!.start <= end) last++;
    return [first, extents.slice(first, last)];
  }
}
