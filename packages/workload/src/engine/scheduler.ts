import { type Clock, Fifo, NS_PER_MS } from "@nvmeof/wire";

/** How long a device that completes at once may keep timers waiting, in time and in I/Os. */
const MAX_BURST_NS = 10 * NS_PER_MS;
const MAX_BURST_IOS = 32768;

/** Something that the scheduler gives turns to, such as a clone of a job. */
export interface Runnable {
  /** Whether it is waiting for a turn. Only the scheduler changes this. */
  isQueued: boolean;
  /** Does a bounded amount of work. */
  pump(nowNs: number): void;
}

/**
 * Runs a runnable at once when it is woken, unless one is running already. That happens when a device
 * completes I/O inside a submit call, which would otherwise recurse without end.
 */
export class Scheduler {
  readonly #clock: Clock;
  readonly #queue = new Fifo<Runnable>();
  #isBusy = false;
  #burstIos = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  wake(runnable: Runnable, nowNs: number): void {
    if (this.#isBusy) {
      this.#burstIos++;
      this.#enqueue(runnable);
      return;
    }
    this.#isBusy = true;
    runnable.pump(nowNs);
    if (this.#queue.length > 0) this.#drain();
    else this.#isBusy = false;
  }

  wakeAll(runnables: readonly Runnable[]): void {
    for (const runnable of runnables) this.#enqueue(runnable);
    if (this.#isBusy) return;
    this.#isBusy = true;
    this.#drain();
  }

  #enqueue(runnable: Runnable): void {
    if (runnable.isQueued) return;
    runnable.isQueued = true;
    this.#queue.push(runnable);
  }

  #drain(): void {
    const startNs = this.#clock.nowNs();
    this.#burstIos = 0;
    for (let nowNs = startNs; this.#queue.length > 0; nowNs = this.#clock.nowNs()) {
      if (this.#burstIos > (nowNs - startNs > MAX_BURST_NS ? 0 : MAX_BURST_IOS)) {
        // Work takes no time on a virtual clock, so only a real pause lets a runtime run out.
        this.#clock.after(nowNs === startNs ? NS_PER_MS : 0, () => this.#drain());
        return;
      }
      const runnable = this.#queue.shift()!;
      runnable.isQueued = false;
      runnable.pump(nowNs);
    }
    this.#isBusy = false;
  }
}
