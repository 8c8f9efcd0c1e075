export type Outcome<T> = { readonly value: T } | { readonly error: Error };
export type Settle<T> = (outcome: Outcome<T>) => void;

/**
 * A sequence of steps that reads like an async function (`yield*` for `await`) but runs on
 * callbacks, since a virtual clock cannot wait for a promise.
 */
export type Task<T> = Generator<(settle: Settle<unknown>) => void, T, unknown>;

/** One step: starts something, and waits until it settles. Only the first outcome counts. */
export function* until<T = void>(start: (settle: Settle<T>) => void): Task<T> {
  return (yield start) as T;
}

/** The same for a callback that cannot fail. The task's result is what the callback is given. */
export function untilCalled<T = void>(start: (done: (value: T) => void) => void): Task<T> {
  return until((settle) => start((value) => settle({ value })));
}

/** The same for a callback that is given an error, or else nothing. */
export function untilEnded(start: (done: (error?: Error) => void) => void): Task<void> {
  return until((settle) => start((error) => settle(error ? { error } : { value: undefined })));
}

/** A task with nothing to wait for. */
export function finished<T>(value: T): Task<T> {
  return until((settle) => settle({ value }));
}

export function runTask<T>(task: Task<T>, done: Settle<T>): void {
  const resume = (first: Outcome<unknown>): void => {
    // Steps that settle at once go round this loop, so that they do not deepen the stack.
    let ready: Outcome<unknown> | undefined = first;
    while (ready) {
      let step;
      try {
        step = "error" in ready ? task.throw(ready.error) : task.next(ready.value);
      } catch (error) {
        done({ error: error as Error });
        return;
      }
      if (step.done) {
        done({ value: step.value });
        return;
      }
      ready = startStep(step.value, resume);
    }
  };
  resume({ value: undefined });
}

/** Runs a task that nobody waits for. It can fail only by our own mistake, which is then thrown. */
export function runInBackground(task: Task<unknown>): void {
  runTask(task, (outcome) => {
    if ("error" in outcome) throw outcome.error;
  });
}

export function ignoringFailure(task: Task<unknown>): Task<void> {
  return untilCalled((done) => runTask(task, () => done()));
}

/** Returns the step's outcome if it settles at once; otherwise `later` gets it. */
function startStep(
  start: (settle: Settle<unknown>) => void,
  later: Settle<unknown>,
): Outcome<unknown> | undefined {
  let settled: Outcome<unknown> | undefined;
  let returned = false;
  try {
    start((outcome) => {
      if (settled) return;
      settled = outcome;
      if (returned) later(outcome);
    });
  } catch (error) {
    // A step that cannot even start fails its task, whose own clean-up then runs.
    settled = { error: error as Error };
  }
  returned = true;
  return settled;
}

/** Runs `count` tasks, `width` at a time. The first failure fails the whole and starts no more. */
export function* inParallel(
  count: number,
  width: number,
  taskFor: (index: number) => Task<unknown>,
): Task<void> {
  let next = 0;
  function* worker(): Task<void> {
    while (next < count) yield* taskFor(next++);
  }
  let running = Math.min(count, width);
  if (running === 0) return;
  yield* until((settle) => {
    for (let workers = running; workers > 0; workers--) {
      runTask(worker(), (outcome) => {
        if ("error" in outcome) next = count;
        if ("error" in outcome || --running === 0) settle(outcome);
      });
    }
  });
}

/** Runs the tasks side by side, and gives their results in order. The first failure fails the whole. */
export function* gather<T>(tasks: readonly Task<T>[]): Task<T[]> {
  const results: T[] = [];
  yield* inParallel(tasks.length, tasks.length, function* (index) {
    results[index] = yield* tasks[index]!;
  });
  return results;
}
