import { Fifo } from "@nvmeof/wire";
import type { WorkCompletion } from "./work.js";

/** Hands completions to their consumer in order, and never one from inside another. */
export class CompletionQueue {
  readonly #waiting = new Fifo<WorkCompletion>();
  readonly #consume: (completion: WorkCompletion) => void;
  #isDraining = false;

  constructor(consume: (completion: WorkCompletion) => void) {
    this.#consume = consume;
  }

  push(completion: WorkCompletion): void {
    if (this.#isDraining) {
      this.#waiting.push(completion);
      return;
    }
    this.#isDraining = true;
    this.#consume(completion);
    for (let next = this.#waiting.shift(); next; next = this.#waiting.shift()) this.#consume(next);
    this.#isDraining = false;
  }
}
