import { afterBatch, type Clock } from "./clock.js";
import {
  gather,
  ignoringFailure,
  type Outcome,
  runTask,
  type Settle,
  type Task,
  until,
} from "./task.js";

/** Does its work at once, or returns a task that does. */
// eslint-disable-next-line @typescript-eslint/no-invalid-void-type
type Step = () => Task<unknown> | void;

/** What must be undone, last first, whether the work ends well or not. */
export class CleanUp {
  readonly #clock: Clock;
  readonly #steps: Step[] = [];
  readonly #waiting: Settle<void>[] = [];
  #outcome: Outcome<void> | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  add(step: Step): void {
    this.#steps.unshift(step);
  }

  /** Runs every step once, however often it is called, and then throws the earliest failure. */
  run(): Task<void> {
    return until((settle) => {
      if (this.#outcome) settle(this.#outcome);
      else if (this.#waiting.push(settle) === 1) runTask(this.#runSteps(), this.#onEnd);
    });
  }

  /** Gives up on a start that failed. Its failure, not one of the clean-up's, is the news. */
  *after(error: unknown): Task<never> {
    yield* ignoringFailure(this.run());
    throw error;
  }

  readonly #onEnd = (outcome: Outcome<void>): void => {
    this.#outcome = outcome;
    for (const settle of this.#waiting) settle(outcome);
  };

  *#runSteps(): Task<void> {
    const failures: unknown[] = [];
    for (const step of this.#steps) {
      // What the step before has written must leave before this one closes what lies under it.
      yield* afterBatch(this.#clock);
      try {
        const rest = step();
        if (rest) yield* rest;
      } catch (error) {
        failures.push(error);
      }
    }
    if (failures.length > 0) throw failures[0];
  }
}

/** Runs them at the same time. Once all have ended, it throws the first failure. */
export function* runTogether(cleanUps: readonly CleanUp[]): Task<void> {
  yield* gather(cleanUps.map((each) => ignoringFailure(each.run())));
  for (const each of cleanUps) yield* each.run();
}
