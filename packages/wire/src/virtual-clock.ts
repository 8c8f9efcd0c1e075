import type { Clock, Timer } from "./clock.js";
import { DueHeap } from "./due-heap.js";

/** One function for many events, each with its own subject: much cheaper than a closure each. */
export type Action<T> = (subject: T) => void;

/** A clock that moves only when told to, jumping from one event to the next. */
export class VirtualClock implements Clock {
  readonly #heap = new DueHeap();
  /** Both by slot. */
  readonly #actions: (Action<never> | undefined)[] = [];
  readonly #subjects: unknown[] = [];
  #nowNs = 0;

  nowNs(): number {
    return this.#nowNs;
  }

  after(delayNs: number, callback: () => void): Timer {
    const slot = this.#add(delayNs, callback, undefined);
    const order = this.#heap.orderOf(slot);
    return {
      cancel: () => {
        if (this.#heap.orderOf(slot) === order) this.#actions[slot] = undefined;
      },
    };
  }

  /** An event that cannot be cancelled, and so needs no memory of its own. */
  schedule<T = void>(delayNs: number, action: Action<T>, subject?: T): void {
    this.#add(delayNs, action, subject);
  }

  defer(callback: () => void): void {
    this.schedule(0, callback);
  }

  /** When the next event is due, or Infinity if there is none. */
  nextDueNs(): number {
    const heap = this.#heap;
    while (heap.size > 0 && !this.#actions[heap.firstSlot()]) heap.takeFirst();
    return heap.size > 0 ? heap.firstDueNs() : Infinity;
  }

  /** Runs all that falls due within `durationNs`, and leaves the clock at the end of it. */
  advance(durationNs: number): void {
    const endNs = this.#nowNs + durationNs;
    while (this.#heap.size > 0 && this.#heap.firstDueNs() <= endNs) this.runNext();
    this.#nowNs = endNs;
  }

  /** Runs events until `condition` holds. Returns false if they run out first. */
  runUntil(condition: () => boolean): boolean {
    while (!condition()) if (!this.runNext()) return false;
    return true;
  }

  /** Returns false if there is no event to run. */
  runNext(): boolean {
    if (this.#heap.size === 0) return false;
    const dueNs = this.#heap.firstDueNs();
    const slot = this.#heap.takeFirst();
    const action = this.#actions[slot];
    const subject = this.#subjects[slot];
    this.#actions[slot] = this.#subjects[slot] = undefined;
    if (action) {
      this.#nowNs = dueNs;
      action(subject as never);
    }
    return true;
  }

  #add(delayNs: number, action: Action<never>, subject: unknown): number {
    const slot = this.#heap.add(this.#nowNs + (delayNs > 0 ? delayNs : 0));
    this.#actions[slot] = action;
    this.#subjects[slot] = subject;
    return slot;
  }
}
