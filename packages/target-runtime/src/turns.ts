import { afterBatch, type Clock, Fifo, type Settle, type Task, until } from "@nvmeof/wire";

/** Runs tasks one at a time, in the order in which they come. */
export class Turns {
  /** Those behind the one that has the turn. */
  readonly #waiting = new Fifo<Settle<void>>();
  readonly #clock: Clock;
  #isTaken = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  *take<Result>(work: () => Task<Result>): Task<Result> {
    if (this.#isTaken) yield* until((settle) => this.#waiting.push(settle));
    this.#isTaken = true;
    try {
      // The caller may be a log or a hook that the controller is in the middle of calling.
      yield* afterBatch(this.#clock);
      return yield* work();
    } finally {
      const next = this.#waiting.shift();
      if (next) next({ value: undefined });
      else this.#isTaken = false;
    }
  }
}
