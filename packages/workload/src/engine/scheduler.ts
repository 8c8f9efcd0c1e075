import { type Clock, Fifo, NS_PER_MS } from "@nvmeof/wire";

/** How long a device that completes at once may keep timers waiting, in time and in I/Os. */
const MAX_BURST_NS = 10 * NS_PER_MS;
const MAX_BURST_IOS = 32768;

export interface Task {
  /** Kept by the scheduler. */
  isQueued: boolean;
  /** Does a bounded amount of work. */
  pump(nowNs: number): void;
}

/**
 * Runs a task at once when it is woken, unless one is running already. That happens when a device
 * completes I/O inside a submit call, which would otherwise recurse without end.
 */
export class Scheduler {
  readonly #clock: Clock;
  readonly #queue = new Fifo<Task>();
  #isBusy = false;
  #burstIos = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  wake(task: Task, nowNs: number): void {
    if (this.#isBusy) {
      this.#burstIos++;
      this.#enqueue(task);
      return;
    }
    this.#isBusy = true;
    task.pump(nowNs);
    if (this.#queue.length > 0) this.#drain();
    else this.#isBusy = false;
  }

  wakeAll(tasks: readonly Task[]): void {
    for (const task of tasks) this.#enqueue(task);
    if (this.#isBusy) return;
    this.#isBusy = true;
    this.#drain();
  }

  #enqueue(task: Task): void {
    if (task.isQueued) return;
    task.isQueued = true;
    this.#queue.push(task);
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
      const task = this.#queue.shift()!;
      task.isQueued = false;
      task.pump(nowNs);
    }
    this.#isBusy = false;
  }
}
