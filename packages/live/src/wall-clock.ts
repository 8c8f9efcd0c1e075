import { performance } from "node:perf_hooks";
import { type Clock, NS_PER_MS, type Timer } from "@nvmeof/wire";

const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;
const SETTLED = Promise.resolve();

export const wallClock: Clock = {
  nowNs: () => performance.now() * NS_PER_MS,

  after(delayNs: number, callback: () => void): Timer {
    const dueMs = performance.now() + delayNs / NS_PER_MS;
    const wait = (): NodeJS.Timeout =>
      setTimeout(
        () => {
          // Node's timers can fire a little early, and cannot be set further than 24 days ahead.
          if (performance.now() >= dueMs) callback();
          else timeout = wait();
        },
        Math.min(Math.max(dueMs - performance.now(), 1), LONGEST_TIMEOUT_MS),
      );
    let timeout = wait();
    return { cancel: () => clearTimeout(timeout) };
  },

  defer(callback: () => void): void {
    // Cheaper than queueMicrotask, which makes an async resource for each call.
    void SETTLED.then(callback);
  },
};

/** Keeps this thread's event loop from sleeping, which saves a wake-up on each message. */
export function startBusyPolling(): () => void {
  const spin = (): void => {
    immediate = setImmediate(spin);
  };
  let immediate = setImmediate(spin);
  return () => clearImmediate(immediate);
}
