import { fork } from "node:child_process";
import { once } from "node:events";
import type { TargetCalls } from "./target-child.js";

/** A target in a process of its own, so that its memory and CPU time can be told from a host's. */
export class TargetProcess {
  readonly #child = fork(new URL("target-child.js", import.meta.url));
  #last: Promise<unknown> = Promise.resolve();

  constructor() {
    this.#child.on("exit", (status, signal) => {
      if (status !== 0) throw new Error(`the target died (${signal ?? status})`);
    });
  }

  call<Name extends keyof TargetCalls>(
    name: Name,
    ...given: Parameters<TargetCalls[Name]>
  ): Promise<Awaited<ReturnType<TargetCalls[Name]>>> {
    const answer = this.#last.then(async () => {
      this.#child.send([name, ...given]);
      const [{ result }] = (await once(this.#child, "message")) as [{ result: never }];
      return result;
    });
    return (this.#last = answer);
  }

  async stop(): Promise<void> {
    this.#child.disconnect();
    await once(this.#child, "exit");
  }
}
