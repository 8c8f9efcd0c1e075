import type { Clock, Timer } from "./clock.js";

interface Event {
  readonly dueNs: number;
  /** Breaks ties, so that events due together run in the order in which they were set. */
  readonly order: number;
  callback: (() => void) | undefined;
}

const precedes = (a: Event, b: Event): boolean =>
  a.dueNs < b.dueNs || (a.dueNs === b.dueNs && a.order < b.order);

/** A clock that moves only when told to, jumping from one event to the next. */
export class VirtualClock implements Clock {
  readonly #heap: Event[] = [];
  #nowNs = 0;
  #order = 0;

  nowNs(): number {
    return this.#nowNs;
  }

  after(delayNs: number, callback: () => void): Timer {
    const event: Event = {
      dueNs: this.#nowNs + Math.max(0, delayNs),
      order: this.#order++,
      callback,
    };
    this.#push(event);
    return { cancel: () => (event.callback = undefined) };
  }

  defer(callback: () => void): void {
    this.after(0, callback);
  }

  /** Runs all that falls due within `durationNs`, and leaves the clock at the end of it. */
  advance(durationNs: number): void {
    const endNs = this.#nowNs + durationNs;
    while (this.#heap.length > 0 && this.#heap[0]!.dueNs <= endNs) this.#runNext();
    this.#nowNs = endNs;
  }

  /** Runs events until `condition` holds. Returns false if they run out first. */
  runUntil(condition: () => boolean): boolean {
    while (!condition()) {
      if (this.#heap.length === 0) return false;
      this.#runNext();
    }
    return true;
  }

  #runNext(): void {
    const { dueNs, callback } = this.#pop();
    if (!callback) return;
    this.#nowNs = dueNs;
    callback();
  }

  #push(event: Event): void {
    const heap = this.#heap;
    let at = heap.length;
    while (at > 0) {
      const parent = (at - 1) >> 1;
      if (!precedes(event, heap[parent]!)) break;
      heap[at] = heap[parent]!;
      at = parent;
    }
    heap[at] = event;
  }

  #pop(): Event {
    const heap = this.#heap;
    const first = heap[0]!;
    const last = heap.pop()!;
    if (heap.length === 0) return first;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1]!, heap[child]!)) child++;
      if (!precedes(heap[child]!, last)) break;
      heap[at] = heap[child]!;
      at = child;
    }
    heap[at] = last;
    return first;
  }
}
