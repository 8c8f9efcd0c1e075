import { NS_PER_S } from "@nvmeof/wire";
import type { Controller } from "../controller.js";
import type { SubmissionQueue } from "../submission-queue.js";

const PATIENCE_NS = 5 * NS_PER_S;

/**
 * A read that ended before a sanitize began may still wait in a link that its host does not drain,
 * with pages on loan to it. The operation is not complete until that data has gone, one way or another.
 */
export class StalledQueues {
  /** Each I/O queue, and how many of its commands had ended when the operation began. */
  readonly #ended: (readonly [SubmissionQueue, number])[];

  constructor(controllers: readonly Controller[]) {
    const queues = controllers.flatMap((each) => [...each.queues.values()]);
    this.#ended = queues.filter(({ qid }) => qid !== 0).map((each) => [each, endedOn(each)]);
  }

  areAwaited(elapsedNs: number): boolean {
    return elapsedNs < PATIENCE_NS && this.#stalled.length > 0;
  }

  abort(): void {
    for (const queue of this.#stalled) queue.abort();
  }

  get #stalled(): SubmissionQueue[] {
    return this.#ended
      .filter(([queue, ended]) => queue.isOpen && queue.isCongested && endedOn(queue) === ended)
      .map(([queue]) => queue);
  }
}

function endedOn({ commands, outstanding }: SubmissionQueue): number {
  return commands - outstanding;
}
