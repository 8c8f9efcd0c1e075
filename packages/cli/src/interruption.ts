import { ExitStatus } from "./exit-status.js";
import type { Terminal } from "./terminal.js";

/** Work that has been interrupted gets this long to hand in what it has. */
const PATIENCE_MS = 6000;
/** npm passes a Ctrl-C on to its child, which has had the terminal's as well. */
const ECHO_MS = 300;
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/** Turns SIGINT, SIGTERM and SIGHUP into an orderly stop, and a second one into an immediate one. */
export class Interruption {
  readonly #controller = new AbortController();
  /** While this is false, there is nothing to save, and a signal ends the process at once. */
  #isAwaited = false;
  #patienceMs = 0;
  #firstMs = 0;
  readonly #onSignal: (name: string) => void;

  constructor(terminal: Terminal) {
    const giveUp = (): void => {
      if (!terminal.hasPrinted) terminal.fail("interrupted", "interrupted");
      process.exit(ExitStatus.interrupted);
    };
    this.#onSignal = (name: string): void => {
      // A terminal that closes may hang up more than once, and nobody is there to be impatient.
      const isEcho = name === "SIGHUP" || Date.now() - this.#firstMs < ECHO_MS;
      if (this.#controller.signal.aborted && isEcho) return;
      if (!this.#isAwaited || this.#controller.signal.aborted) giveUp();
      this.#firstMs = Date.now();
      this.#controller.abort();
      if (this.#patienceMs < Infinity) setTimeout(giveUp, this.#patienceMs).unref();
    };
    for (const name of SIGNALS) process.on(name, this.#onSignal);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** From now on there is something to save, and the caller will wind up when `signal` aborts. */
  allowWindingUp(patienceMs = PATIENCE_MS): void {
    this.#isAwaited = true;
    this.#patienceMs = patienceMs;
  }

  /** For work that has nothing to save, and may keep this thread too busy to hear a signal. */
  async leaveToSystem<Result>(work: () => Promise<Result>): Promise<Result> {
    for (const name of SIGNALS) process.off(name, this.#onSignal);
    try {
      return await work();
    } finally {
      for (const name of SIGNALS) process.on(name, this.#onSignal);
    }
  }
}
