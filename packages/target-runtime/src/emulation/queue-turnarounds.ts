import { Fifo, NS_PER_MS } from "@nvmeof/wire";

/** A host that comes back later than this was idle: no way to a target takes so long. */
export const LONGEST_PATH_NS = 5 * NS_PER_MS;
/** A host that has not filled its depth in so many commands now has a smaller one. */
const PATIENCE = 4096;

interface Sent {
  readonly sentNs: number;
  /** When its command ended in the model, by the model's clock. */
  readonly endNs: number;
}

/**
 * Times the turnarounds on one queue. A host keeps up to some number of commands in flight, its
 * depth, so each new command has waited for the oldest completion that has not yet been answered.
 */
export class QueueTurnarounds {
  readonly #onTurnaround: (ns: number) => void;
  /** The completions that no new command has followed. With those in flight, they make up the depth. */
  readonly #unanswered = new Fifo<Sent>();
  #inFlight = 0;
  #lastCompletionNs = 0;
  /** Turnarounds count only once the host fills its depth again, which shows that it has not changed. */
  readonly #unprovenNs: number[] = [];
  /** Since it last did, the fewest completions that were left unanswered. */
  #spare = Infinity;

  constructor(onTurnaround: (ns: number) => void) {
    this.#onTurnaround = onTurnaround;
  }

  onCompletion(nowNs: number, endNs: number): void {
    this.#inFlight--;
    this.#unanswered.push({ sentNs: (this.#lastCompletionNs = nowNs), endNs });
  }

  /** Returns the `endNs` of the command's forerunner, if it has one. */
  onArrival(nowNs: number): number | undefined {
    const unanswered = this.#unanswered;
    // After a rest, the host may be another application.
    if (this.#inFlight++ === 0 && nowNs - this.#lastCompletionNs > LONGEST_PATH_NS)
      this.#lowerDepth(unanswered.length - 1);
    const forerunner = unanswered.shift();
    if (!forerunner) {
      // The depth is more than it seemed.
      this.#lowerDepth(0);
      return undefined;
    }
    this.#unprovenNs.push(nowNs - forerunner.sentNs);
    this.#spare = Math.min(this.#spare, unanswered.length);
    if (this.#spare === 0) this.#unprovenNs.forEach(this.#onTurnaround);
    if (this.#spare === 0 || this.#unprovenNs.length === PATIENCE) this.#lowerDepth(this.#spare);
    return forerunner.endNs;
  }

  /** It also drops the turnarounds that have yet to count, as they were reckoned by the old depth. */
  #lowerDepth(by: number): void {
    for (let count = 0; count < by; count++) this.#unanswered.shift();
    this.#unprovenNs.length = 0;
    this.#spare = Infinity;
  }
}
