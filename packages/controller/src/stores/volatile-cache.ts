import { type ReadCallback, Status, type StatusCallback, type Store } from "@nvmeof/nvme";
import type { Payload, Random, Task } from "@nvmeof/wire";
import { StoreGate } from "../store-gate.js";
import type { PagePool } from "./page-pool.js";
import { type Losses, rollBack } from "./roll-back.js";
import { type UndoEntry, UndoLog } from "./undo-log.js";
import { isAllZeroes } from "./zeroes.js";

/** No write is longer. A deallocation may span terabytes, and then goes straight to the medium. */
const LARGEST_CACHED_CHANGE_BYTES = 16 * 1024 * 1024;

export interface CacheSettings {
  readonly sizeBytes: number;
  readonly blockBytes: number;
  /** Whose cap the cache's memory counts against. */
  readonly pool: PagePool;
}

/**
 * A store whose unflushed changes a loss of power can take back. Each change goes to the store
 * beneath at once, and the cache keeps what it replaced. So reads need no merging, a full disk fails
 * the write that meets it, and nothing is lost unless the power is cut.
 */
export class VolatileCache implements Store {
  readonly settings: CacheSettings;
  /** The least that a loss of power keeps or loses. A format changes it. */
  blockBytes: number;
  readonly #store: Store;
  readonly #log: UndoLog;
  /** Changes go one at a time, so that each finds just what the one before it left. */
  readonly #turn = new StoreGate();
  /** The losses of power that it has yet to recover from. */
  #outages = 0;

  constructor(store: Store, settings: CacheSettings) {
    this.settings = settings;
    this.blockBytes = settings.blockBytes;
    this.#store = store;
    this.#log = new UndoLog(settings.sizeBytes, settings.pool);
  }

  get sizeBytes(): number {
    return this.#store.sizeBytes;
  }

  /** The store beneath. Whoever changes it must first have the cache `forgetOldData`. */
  get medium(): Store {
    return this.#store;
  }

  read(offset: number, length: number, done: ReadCallback): void {
    this.#store.read(offset, length, done);
  }

  write(offset: number, data: Uint8Array, done: StatusCallback): void {
    const kept = Buffer.from(data);
    this.#change(offset, kept.length, (made) => this.#store.write(offset, kept, made), done);
  }

  writeZeroes(offset: number, length: number, done: StatusCallback): void {
    this.#change(offset, length, (made) => this.#store.writeZeroes(offset, length, made), done);
  }

  deallocate(offset: number, length: number, done: StatusCallback): void {
    this.#change(offset, length, (made) => this.#store.deallocate(offset, length, made), done);
  }

  /** It covers the changes that have completed by now, and only once it has itself completed. */
  flush(done: StatusCallback): void {
    const { serial } = this.#log;
    this.#store.flush((status) => {
      if (status === Status.success && this.#outages === 0) this.#log.dropThrough(serial);
      done(status);
    });
  }

  measureUse(done: (usedBytes: number | undefined) => void): void {
    this.#store.measureUse(done);
  }

  /** Flushes these bytes and no others, which is all that Force Unit Access promises. */
  flushRange(offset: number, length: number, done: StatusCallback): void {
    if (this.#outages === 0) this.#log.makeDurable({ start: offset, end: offset + length });
    this.#store.flush(done);
  }

  /** To be called as a change completes, if a loss of power must not tear it. */
  keepLastChangeWhole(): void {
    this.#log.makeNewestAtomic();
  }

  /** The store has a new size, and nothing may be put back beyond it. */
  resized(): void {
    this.#log.makeDurable({ start: this.sizeBytes, end: Infinity });
  }

  /** Gives its memory back. Every change is in the store already, and now stays there. */
  forgetOldData(): void {
    this.#log.dropThrough();
  }

  /** From now until it has recovered, no flush that is under way takes effect. */
  cutPower(): void {
    this.#outages++;
  }

  /** Follows each `cutPower`, while no command is at the store. It adds what is lost to `losses`. */
  *recover(random: Random, losses: Losses): Task<void> {
    const medium = { store: this.#store, blockBytes: this.blockBytes };
    yield* rollBack(medium, this.#log.dropThrough(), random, losses);
    this.#outages--;
  }

  #change(
    start: number,
    length: number,
    make: (made: StatusCallback) => void,
    done: StatusCallback,
  ): void {
    const makeOver = (before: UndoEntry["before"]): void =>
      make((status) => {
        if (status === Status.success) this.#log.add({ start, end: start + length }, before);
        done(status);
        this.#turn.leave();
      });
    this.#turn.enterAlone(() => {
      if (length > Math.min(this.settings.sizeBytes, LARGEST_CACHED_CHANGE_BYTES)) {
        makeOver(undefined);
      } else {
        this.#store.read(start, length, (_, payload) => makeOver(payload && copyOf(payload)));
      }
    });
  }
}

function copyOf(payload: Payload): Uint8Array | "zeroes" {
  const copy = payload.chunks.every(isAllZeroes) ? "zeroes" : Buffer.concat(payload.chunks);
  payload.release();
  return copy;
}
