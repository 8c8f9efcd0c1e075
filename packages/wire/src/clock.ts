import { type Task, untilCalled } from "./task.js";

export const NS_PER_US = 1e3;
export const NS_PER_MS = 1e6;
export const NS_PER_S = 1e9;

export interface Timer {
  cancel(): void;
}

/** Time as one world keeps it. */
export interface Clock {
  /** Nanoseconds since an arbitrary start. Never goes back. */
  nowNs(): number;
  /** Calls back once, no sooner than `delayNs` from now, and never before returning. */
  after(delayNs: number, callback: () => void): Timer;
  /** Calls back when the work in hand is done, before any waiting: the end of a batch. */
  defer(callback: () => void): void;
}

/** Calls back every `periodNs` until cancelled, which the callback itself may do. */
export function every(clock: Clock, periodNs: number, callback: () => void): Timer {
  const tick = (): void => {
    timer = clock.after(periodNs, tick);
    callback();
  };
  let timer = clock.after(periodNs, tick);
  return { cancel: () => timer.cancel() };
}

export function sleep(clock: Clock, delayNs: number): Task<void> {
  return untilCalled((done) => clock.after(delayNs, done));
}

/** Waits until the work in hand is done, so that what follows runs inside nobody else's callback. */
export function afterBatch(clock: Clock): Task<void> {
  return untilCalled((done) => clock.defer(done));
}
