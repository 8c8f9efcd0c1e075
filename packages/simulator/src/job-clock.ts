import type { Clock, Timer } from "@nvmeof/wire";

/**
 * Time as the jobs see it. It can be stopped while the world's goes on, so that seconds in which
 * only timers matter pass without their I/O.
 */
export class JobClock implements Clock {
  readonly #world: Clock;
  readonly #held: (() => void)[] = [];
  #stoppedAtNs: number | undefined;
  /** How far it has fallen behind the world's, before the present stop. */
  #lagNs = 0;

  constructor(world: Clock) {
    this.#world = world;
  }

  get isStopped(): boolean {
    return this.#stoppedAtNs !== undefined;
  }

  nowNs(): number {
    return (this.#stoppedAtNs ?? this.#world.nowNs()) - this.#lagNs;
  }

  after(delayNs: number, callback: () => void): Timer {
    const dueNs = this.nowNs() + delayNs;
    let timer: Timer | undefined;
    const wait = (leftNs: number): void => {
      const lagNs = this.#lagNs;
      const onTime = (): void => {
        if (!timer) return;
        if (lagNs === this.#lagNs) callback();
        else wait(dueNs - this.nowNs());
      };
      timer = this.#world.after(leftNs, () => this.whenRunning(onTime));
    };
    wait(delayNs);
    return {
      cancel() {
        timer?.cancel();
        timer = undefined;
      },
    };
  }

  defer(callback: () => void): void {
    this.#world.defer(callback);
  }

  /** Calls back at once, or else when the clock goes on. */
  whenRunning(callback: () => void): void {
    if (this.isStopped) this.#held.push(callback);
    else callback();
  }

  stop(): void {
    this.#stoppedAtNs = this.#world.nowNs();
  }

  /** If the jobs would have done nothing anyway, the time of the stop `counts` for them after all. */
  resume(counts: boolean): void {
    if (!counts) this.#lagNs += this.#world.nowNs() - this.#stoppedAtNs!;
    this.#stoppedAtNs = undefined;
    for (const callback of this.#held.splice(0)) callback();
  }
}
