/** The bytes from `start` up to, and not including, `end`. */
export interface Extent {
  readonly start: number;
  readonly end: number;
}

/** How much of some span of bytes is in the set. Where it is a part, each half says more. */
type Cover = "none" | "all" | [lower: Cover, upper: Cover];

/** No store is larger. */
const WHOLE_SPAN = 2 ** 53;

/** A set of bytes. It is a tree of halves, so a search is as short in a large set as in a small one. */
export class Extents {
  #cover: Cover = "none";

  add({ start, end }: Extent): void {
    const covered = (cover: Cover, from: number, span: number): Cover => {
      if (cover === "all" || end <= from || start >= from + span) return cover;
      if (start <= from && end >= from + span) return "all";
      const halves: Cover = cover === "none" ? ["none", "none"] : cover;
      halves[0] = covered(halves[0], from, span / 2);
      halves[1] = covered(halves[1], from + span / 2, span / 2);
      return halves;
    };
    this.#cover = covered(this.#cover, 0, WHOLE_SPAN);
  }

  /** The parts of an extent that are not in the set, in order, and each as long as it can be. */
  gapsIn({ start, end }: Extent): Extent[] {
    const gaps: Extent[] = [];
    const search = (cover: Cover, from: number, span: number): void => {
      if (cover === "all" || end <= from || start >= from + span) return;
      if (cover === "none") {
        const adjoining = gaps.at(-1)?.end === from ? gaps.pop() : undefined;
        gaps.push({
          start: adjoining?.start ?? Math.max(start, from),
          end: Math.min(end, from + span),
        });
      } else {
        search(cover[0], from, span / 2);
        search(cover[1], from + span / 2, span / 2);
      }
    };
    search(this.#cover, 0, WHOLE_SPAN);
    return gaps;
  }
}
