import { type Clock, NS_PER_MS, type Timer, VirtualClock } from "@nvmeof/wire";
import { wallClock } from "./wall-clock.js";

/** Node's timers count whole milliseconds, so on a machine that is not busy one can be this late. */
const TIMER_SLACK_NS = 1.5 * NS_PER_MS;
/** Input may have come at the very end of a long pause, so it is never taken to be older than this. */
const LONGEST_GUESS_NS = 0.1 * NS_PER_MS;

/**
 * The wall clock, with timers that are good to a few microseconds. It sleeps until one is all but
 * due, and polls from there, which takes CPU time. Sockets are served between any two polls.
 */
export class PunctualClock implements Clock {
  /** Moved up to the wall's time at each poll. */
  readonly #timers = new VirtualClock();
  #sleep: Timer | undefined;
  /** When the timer that it sleeps for is due. */
  #awaitedNs = Infinity;
  #isPolling = false;
  /** While it polls: when the sockets were last served, and the guess for what they have had since. */
  #servedNs: number | undefined;
  #inputNs: number | undefined;

  /** When the input that is being read most likely came. It may have waited through a long turn. */
  inputNs(): number {
    if (this.#servedNs === undefined) return this.nowNs();
    const nowNs = this.nowNs();
    return (this.#inputNs ??= nowNs - Math.min((nowNs - this.#servedNs) / 2, LONGEST_GUESS_NS));
  }

  nowNs(): number {
    return wallClock.nowNs();
  }

  defer(callback: () => void): void {
    wallClock.defer(callback);
  }

  after(delayNs: number, callback: () => void): Timer {
    const timers = this.#timers;
    const timer = timers.after(this.nowNs() + delayNs - timers.nowNs(), callback);
    this.#wait();
    return {
      cancel: () => {
        timer.cancel();
        this.#wait();
      },
    };
  }

  #wait(): void {
    if (this.#isPolling) return;
    const dueNs = this.#timers.nextDueNs();
    if (dueNs === this.#awaitedNs) return;
    this.#sleep?.cancel();
    this.#awaitedNs = dueNs;
    if (dueNs === Infinity) return;
    const sleepNs = dueNs - this.nowNs() - TIMER_SLACK_NS;
    this.#isPolling = sleepNs <= 0;
    if (this.#isPolling) setImmediate(this.#poll);
    else this.#sleep = wallClock.after(sleepNs, this.#poll);
  }

  readonly #poll = (): void => {
    this.#isPolling = true;
    this.#awaitedNs = Infinity;
    const nowNs = this.nowNs();
    this.#servedNs = undefined;
    this.#timers.advance(nowNs - this.#timers.nowNs());
    this.#isPolling = false;
    this.#wait();
    this.#inputNs = undefined;
    if (this.#isPolling as boolean) this.#servedNs = nowNs;
  };
}
