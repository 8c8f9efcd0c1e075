import { monitorEventLoopDelay } from "node:perf_hooks";

/** Tells a failure of ours from a busy machine's, which can hold a host up past its keep-alive. */
export class Pauses {
  readonly #delays = monitorEventLoopDelay({ resolution: 100 });

  constructor() {
    this.#delays.enable();
  }

  describe(): string {
    return `the hosts' longest pause was ${(this.#delays.max / 1e9).toFixed(1)} s`;
  }

  stop(): void {
    this.#delays.disable();
  }
}
