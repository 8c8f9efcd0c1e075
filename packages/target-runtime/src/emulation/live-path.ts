/** A turnaround is the middle one of so many in a row. */
const SAMPLES = 63;

/**
 * What a command takes from a host's application to the target, and back. The target cannot see
 * that time, so it is told. But a host that sends one command at a time shows an upper bound: its
 * turnaround, from one completion to its next command. No more than that is ever allowed for.
 */
export class LivePath {
  /** The latest that was seen. */
  turnaroundNs: number | undefined;
  readonly #givenNs: number;
  readonly #gapsNs = new Float64Array(SAMPLES);
  #count = 0;
  /** The queue of the last completion, if that left nothing in flight. */
  #idleQueue: object | undefined;
  #idleSinceNs = 0;

  constructor(givenNs: number) {
    this.#givenNs = givenNs;
  }

  get ns(): number {
    return Math.min(this.#givenNs, this.turnaroundNs ?? Infinity);
  }

  onIdle(queue: object, nowNs: number): void {
    this.#idleQueue = queue;
    this.#idleSinceNs = nowNs;
  }

  onArrival(queue: object, nowNs: number): void {
    if (queue === this.#idleQueue) this.#gapsNs[this.#count++] = nowNs - this.#idleSinceNs;
    else this.#count = 0;
    this.#idleQueue = undefined;
    if (this.#count < SAMPLES) return;
    const gapsNs = this.#gapsNs.sort();
    // On a crowded machine most of them are waits for a core, which are no part of the path.
    const usualNs = Math.min(gapsNs[SAMPLES >> 1]!, 2 * gapsNs[SAMPLES >> 3]!);
    // An arrival's time is a guess, which may fall just before the completion that led to it.
    this.turnaroundNs = Math.max(usualNs, 0);
    this.#count = 0;
  }

  /** Another host may be slower than the last. */
  forget(): void {
    this.turnaroundNs = undefined;
  }
}
