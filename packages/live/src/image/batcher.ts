import { Fifo } from "@nvmeof/wire";
import { wallClock } from "../wall-clock.js";
import { type AioContext, type FileTransfer, MAX_BATCH, type Operation } from "./aio-context.js";
import { ContextPool } from "./context-pool.js";

/** For all the images of a thread. */
const contexts = new ContextPool();

interface Waiting extends FileTransfer {
  readonly settle: (movedBytes: number) => void;
}

/**
 * Takes a file's transfers of one kind to the thread pool in batches, as a trip there costs several
 * times what a small transfer does.
 */
export class Batcher {
  readonly #fd: number;
  readonly #operation: Operation;
  readonly #maxTrips: number;
  readonly #waiting = new Fifo<Waiting>();
  readonly #trips = new Set<Promise<void>>();
  /** False once it is closed, or has found that the file cannot do this. */
  #isUsable = true;

  constructor(fd: number, operation: Operation, maxTrips: number) {
    this.#fd = fd;
    this.#operation = operation;
    this.#maxTrips = maxTrips;
  }

  /** Resolves to the bytes that it moved. With 0, the caller must try in the ordinary way. */
  add(bytes: Uint8Array, offset: number): Promise<number> {
    return new Promise((settle) => {
      if (this.#waiting.length === 0) wallClock.defer(this.#send);
      this.#waiting.push({ bytes, offset, settle });
    });
  }

  /** Resolves once nothing uses the descriptor. */
  async close(): Promise<void> {
    this.#isUsable = false;
    await Promise.all(this.#trips);
    await contexts.leave(this);
  }

  readonly #send = (): void => {
    const waiting = this.#waiting;
    // One alone gains nothing, and would pay for a context.
    const isLone = waiting.length === 1 && this.#trips.size === 0;
    while (this.#isUsable && !isLone && waiting.length > 0) {
      const freeTrips = this.#maxTrips - this.#trips.size;
      const context = freeTrips > 0 ? contexts.take(this) : undefined;
      // The end of a trip frees one.
      if (!context && this.#trips.size > 0) return;
      if (!context) break;
      const length = Math.min(Math.ceil(waiting.length / freeTrips), MAX_BATCH);
      const batch = Array.from({ length }, () => waiting.shift()!);
      this.#startTrip(context, batch);
    }
    for (const { settle } of waiting.takeAll()) settle(0);
  };

  #startTrip(context: AioContext, batch: readonly Waiting[]): void {
    const trip = context.run(this.#fd, this.#operation, batch).then((moved) => {
      if (moved.length === 0) this.#isUsable = false;
      batch.forEach(({ settle }, index) => settle(moved[index] ?? 0));
      contexts.giveBack(context);
      this.#trips.delete(trip);
      this.#send();
    });
    this.#trips.add(trip);
  }
}
