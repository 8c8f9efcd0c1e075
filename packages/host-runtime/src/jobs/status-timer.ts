import { type Clock, NS_PER_S, type Timer, UsageError } from "@nvmeof/wire";

/** fio's own least interval, and a bound that a timer can hold. */
const LEAST_SECONDS = 0.001;
const MOST_SECONDS = 86_400;

export function checkStatusInterval(seconds: number): void {
  if (!(typeof seconds === "number" && seconds >= LEAST_SECONDS && seconds <= MOST_SECONDS))
    throw new UsageError("`statusInterval` must be from 1 ms to a day");
}

/** Says when a status report is due. It keeps its beat from one phase to the next. */
export class StatusTimer {
  readonly #clock: Clock;
  readonly #intervalNs: number;
  #dueNs: number;

  constructor(clock: Clock, seconds: number) {
    this.#clock = clock;
    this.#intervalNs = Math.round(seconds * NS_PER_S);
    this.#dueNs = clock.nowNs() + this.#intervalNs;
  }

  /** Calls `report` on each beat until it is cancelled. Beats that pass before `done` are left out. */
  start(report: (done: () => void) => void): Timer {
    let timer: Timer;
    let isCancelled = false;
    const wait = (): void => {
      timer = this.#clock.after(Math.max(0, this.#dueNs - this.#clock.nowNs()), () =>
        report(() => {
          const missed = Math.floor((this.#clock.nowNs() - this.#dueNs) / this.#intervalNs);
          this.#dueNs += (Math.max(0, missed) + 1) * this.#intervalNs;
          if (!isCancelled) wait();
        }),
      );
    };
    wait();
    return {
      cancel() {
        isCancelled = true;
        timer.cancel();
      },
    };
  }
}
