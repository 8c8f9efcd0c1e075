import { PAGE_BYTES, Status } from "@nvmeof/nvme";
import { MemoryStore } from "./memory-store.js";
import type { PagePool } from "./page-pool.js";
import { isAllZeroes } from "./zeroes.js";

/** More than any namespace has blocks. */
const ALL_BLOCKS = 2 ** 52;
const MARK = 1;

/**
 * The blocks that Write Uncorrectable has made unreadable, until they are next changed. The marks
 * are a sparse disk with a byte for each block, so they count against the memory cap as data does.
 */
export class UncorrectableBlocks {
  /** While this holds, which is nearly always, a read or a write need ask nothing more. */
  isEmpty = true;
  /** It calls back before it returns. */
  readonly #marks: MemoryStore;

  constructor(pool: PagePool) {
    this.#marks = new MemoryStore(ALL_BLOCKS, pool);
  }

  /** Returns a status. If the marks would pass the cap, it makes none. */
  mark(slba: number, blocks: number): number {
    let result: number = Status.success;
    this.#marks.write(slba, new Uint8Array(blocks).fill(MARK), (status) => (result = status));
    this.#update();
    return result;
  }

  /** The first of these blocks that is marked, if any is. */
  firstIn(slba: number, blocks: number): number | undefined {
    const index = this.#read(slba, blocks).indexOf(MARK);
    return index < 0 ? undefined : slba + index;
  }

  /** With no number of blocks, it clears all from `slba` on. */
  clear(slba: number, blocks = ALL_BLOCKS - slba): void {
    if (this.isEmpty) return;
    this.#marks.deallocate(slba, blocks, () => undefined);
    // A page that the range covers only in part is kept, though it may have lost its last mark.
    for (const lba of [slba, slba + blocks - 1]) {
      const first = lba - (lba % PAGE_BYTES);
      if (isAllZeroes(this.#read(first, PAGE_BYTES)))
        this.#marks.deallocate(first, PAGE_BYTES, () => undefined);
    }
    this.#update();
  }

  #read(slba: number, blocks: number): Buffer {
    let marks = Buffer.alloc(0);
    this.#marks.read(slba, blocks, (_, payload) => {
      marks = Buffer.concat(payload!.chunks);
      payload!.release();
    });
    return marks;
  }

  #update(): void {
    this.#marks.measureUse((usedBytes) => (this.isEmpty = usedBytes === 0));
  }
}
