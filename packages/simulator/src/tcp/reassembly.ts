import type { Acknowledgment, Range, Segment } from "./segment.js";

const MAX_SACK_BLOCKS = 3;
const NO_BLOCKS: readonly Range[] = [];

/** What has arrived of one direction, and so what to acknowledge. */
export class Reassembly {
  /** The first sequence number that is missing. */
  next = 0;
  /** The ranges beyond it that have arrived, the latest first. None touches another. */
  #islands = NO_BLOCKS;
  #echo = 0;
  #marks = 0;

  /** Returns false if the segment came out of order, again, or into a gap: news for the sender. */
  add(segment: Segment): boolean {
    this.#echo = segment.serial;
    if (segment.isMarked) this.#marks++;
    if (segment.start === this.next && this.#islands.length === 0) {
      this.next = segment.end;
      return segment.end > segment.start;
    }
    let { start, end } = segment;
    const apart = this.#islands.filter((island) => {
      if (island.end < segment.start || island.start > segment.end) return true;
      start = Math.min(start, island.start);
      end = Math.max(end, island.end);
      return false;
    });
    if (start <= this.next) this.next = Math.max(this.next, end);
    else if (end > start) apart.unshift({ start, end });
    this.#islands = apart;
    return false;
  }

  acknowledgment(limit: number): Acknowledgment {
    const islands = this.#islands;
    const blocks = islands.length > MAX_SACK_BLOCKS ? islands.slice(0, MAX_SACK_BLOCKS) : islands;
    return { next: this.next, blocks, echo: this.#echo, marks: this.#marks, limit };
  }
}
