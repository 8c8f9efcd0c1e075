import type { Direction } from "../jobs/job.js";

export const MAX_FAILURES = 20;

/** Running totals of completed I/O, the ramp included. */
export interface Progress {
  readIos: number;
  writeIos: number;
  trimIos: number;
  readBytes: number;
  writeBytes: number;
  trimBytes: number;
  /** Until the last clone ends, at the pace so far. `Infinity` while that cannot be told. */
  timeLeftNs: number;
}

/** What is counted over all the clones of a thread, whichever way they are reported. */
export class Totals {
  maxInFlight = 0;
  #inFlight = 0;
  readonly #ios = new Float64Array(3);
  readonly #bytes = new Float64Array(3);
  readonly #failures = new Map<string, string>();
  #unlistedFailures = 0;

  submitted(): void {
    if (++this.#inFlight > this.maxInFlight) this.maxInFlight = this.#inFlight;
  }

  reaped(): void {
    this.#inFlight--;
  }

  moved(direction: Direction, bytes: number): void {
    this.#ios[direction]!++;
    this.#bytes[direction]! += bytes;
  }

  /** Of failures with the same `cause`, only the first is listed. */
  fail(line: string, cause = line): void {
    if (this.#failures.has(cause)) return;
    if (this.#failures.size < MAX_FAILURES) this.#failures.set(cause, line);
    else this.#unlistedFailures++;
  }

  failures(): string[] {
    const lines = [...this.#failures.values()];
    return this.#unlistedFailures > 0 ? [...lines, `and ${this.#unlistedFailures} more`] : lines;
  }

  progress(): Omit<Progress, "timeLeftNs"> {
    const [readIos = 0, writeIos = 0, trimIos = 0] = this.#ios;
    const [readBytes = 0, writeBytes = 0, trimBytes = 0] = this.#bytes;
    return { readIos, writeIos, trimIos, readBytes, writeBytes, trimBytes };
  }
}
