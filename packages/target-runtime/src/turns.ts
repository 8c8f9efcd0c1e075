import { afterBatch, type Clock, Fifo, type Task, untilCalled } from "@nvmeof/wire";

/** Runs tasks one at a time, in the order in which they come. */
export class Turns {
  /** Those behind the one that has the turn. */
  readonly #waiting = new Fifo<() => void>();
  readonly #clock: Clock;
  #isTaken = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  *take<Result>(work: () => Task<Result>): Task<Result> {
    if (this.#isTaken) yield* untilCalled((done) => this.#waiting.push(done));
    this.#isTaken = true;
    try {
      // The caller may be a log or a hook that the controller is in the middle of calling.
      yield* afterBatch(this.#clock);
      return yield* work();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#isTaken = false;
    }
  }
}
