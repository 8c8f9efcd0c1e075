/** Where the runtimes' tasks meet Node's promises. */

import { runTask, type Task, until } from "@nvmeof/wire";

/** Starts a task at once. */
export function promised<T>(task: Task<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    runTask(task, (outcome) =>
      "error" in outcome ? reject(outcome.error) : resolve(outcome.value),
    );
  });
}

/** A task's `await`. */
export function awaited<T>(promise: Promise<T>): Task<T> {
  return until((settle) => {
    promise.then(
      (value) => settle({ value }),
      (error: unknown) => settle({ error: error as Error }),
    );
  });
}
