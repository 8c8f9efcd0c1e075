import { PAGE_BYTES } from "@nvmeof/nvme";
import { Fifo } from "@nvmeof/wire";
import type { Extent } from "./extents.js";
import type { PagePool } from "./page-pool.js";

/** A change that is not yet durable, or the note that some bytes have become so. */
export interface UndoEntry extends Extent {
  /** What the change replaced. With none, these bytes are durable as they were at this point. */
  before: Uint8Array | "zeroes" | undefined;
  /** A loss of power keeps all of the change or none of it. */
  isAtomic: boolean;
  readonly serial: number;
}

/** An entry takes at least a page, which also pays for the keeping of it. */
const pagesOf = ({ start, end, before }: UndoEntry): number =>
  before ? Math.ceil((end - start) / PAGE_BYTES) : 1;

/** The changes that can still be lost, oldest first. One that leaves the log is durable. */
export class UndoLog {
  readonly #entries = new Fifo<UndoEntry>();
  readonly #maxPages: number;
  readonly #pool: PagePool;
  #pages = 0;
  #serial = 0;
  #newest: UndoEntry | undefined;

  /** Its memory counts against the cap of `pool`, which takes it back when data needs the room. */
  constructor(maxBytes: number, pool: PagePool) {
    this.#maxPages = Math.floor(maxBytes / PAGE_BYTES);
    this.#pool = pool;
  }

  /** The serial number of the latest entry. */
  get serial(): number {
    return this.#serial;
  }

  /** The oldest entries make room for it, as a real cache destages its oldest data. */
  add(extent: Extent, before: UndoEntry["before"]): void {
    const entry = { ...extent, before, isAtomic: false, serial: ++this.#serial };
    const pages = pagesOf(entry);
    // With no change ahead of it, a note has nothing to protect its bytes from.
    while (before ?? this.#entries.length > 0) {
      if (this.#pages + pages <= this.#maxPages && this.#pool.reserveSpare(pages)) {
        this.#pages += pages;
        this.#entries.push((this.#newest = entry));
        this.#pool.spareHolders.add(this);
        return;
      }
      if (this.#entries.length === 0) return;
      this.dropOldest();
    }
  }

  /** What these bytes hold now can no longer be lost. */
  makeDurable(extent: Extent): void {
    const newest = this.#newest;
    // After a FUA write, the write's own entry becomes the note.
    if (newest?.start === extent.start && newest.end === extent.end) {
      this.#release(pagesOf(newest) - 1);
      newest.before = undefined;
    } else {
      this.add(extent, undefined);
    }
    while (this.#entries.length > 0 && !this.#entries.peek()!.before) this.dropOldest();
  }

  makeNewestAtomic(): void {
    if (this.#newest) this.#newest.isAtomic = true;
  }

  dropOldest(): UndoEntry {
    const entry = this.#entries.shift()!;
    this.#release(pagesOf(entry));
    if (this.#entries.length === 0) {
      this.#newest = undefined;
      this.#pool.spareHolders.delete(this);
    }
    return entry;
  }

  /** Takes out the entries up to this serial number, or all of them. */
  dropThrough(serial = this.#serial): UndoEntry[] {
    const dropped: UndoEntry[] = [];
    while ((this.#entries.peek()?.serial ?? Infinity) <= serial) dropped.push(this.dropOldest());
    return dropped;
  }

  #release(pages: number): void {
    this.#pages -= pages;
    this.#pool.unreserve(pages);
  }
}
