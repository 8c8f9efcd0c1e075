import type { Writable } from "node:stream";
import { type Content, tag } from "@nvmeof/report/page";
import type { PartId, Update } from "./update.js";

/** Drawing takes a core from the simulations, so it is done no more often than this. */
const PAUSE_MS = 120;

/** Each part is drawn only when it is sent, so one that is overtaken costs nothing. */
export type Parts = Partial<Record<PartId, () => Content>>;

export class UpdateStream {
  readonly #response: Writable;
  #waiting: Parts = {};
  #timer: NodeJS.Timeout | undefined;
  #nextMs = 0;

  constructor(response: Writable) {
    this.#response = response;
    response.once("close", () => clearTimeout(this.#timer));
  }

  show(parts: Parts): void {
    Object.assign(this.#waiting, parts);
    if (this.#response.closed) return;
    this.#timer ??= setTimeout(
      () => {
        try {
          this.#send();
        } catch {
          // Thrown from a timer, it would end the server. The parts still wait, so `end` throws it.
        }
      },
      Math.max(this.#nextMs - performance.now(), 0),
    );
  }

  /** Ends with only `status`, after a failure that may lie in drawing the other parts. */
  abandon(status: Content): void {
    this.#waiting = {};
    this.end("stopped", { status: () => status });
  }

  end(outcome: Update["outcome"], parts: Parts): void {
    Object.assign(this.#waiting, parts);
    this.#send(outcome);
    this.#response.end();
  }

  #send(outcome?: Update["outcome"]): void {
    clearTimeout(this.#timer);
    const drawn = Object.entries(this.#waiting).map(([id, draw]): [string, string] => [
      id,
      tag("div", {}, draw()).source,
    ]);
    const update: Update = { parts: Object.fromEntries(drawn), outcome };
    this.#response.write(`${JSON.stringify(update)}\n`);
    this.#waiting = {};
    this.#timer = undefined;
    this.#nextMs = performance.now() + PAUSE_MS;
  }
}
