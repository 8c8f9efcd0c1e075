import { Fifo, NS_PER_MS } from "@nvmeof/wire";

/** A host that comes back later than this was idle: no way to a target takes so long. */
export const LONGEST_PATH_NS = 5 * NS_PER_MS;
/** A host that has not filled its depth in so many commands now has a smaller one. */
const PATIENCE = 4096;

/**
 * Times the turnarounds on one queue. A host keeps up to some number of commands in flight, its
 * depth, so each new command has waited for the oldest completion that has not yet been answered.
 */
export class QueueWatch {
  readonly #onTurnaround: (ns: number) => void;
  /** The times of those completions. With the commands in flight, they make up the depth. */
  readonly #unansweredNs = new Fifo<number>();
  #inFlight = 0;
  #lastCompletionNs = 0;
  /** They count once the host fills its depth again, which shows that it has not changed. */
  readonly #unprovenNs: number[] = [];
  /** Since then, the fewest completions that were left unanswered. */
  #spare = Infinity;

  constructor(onTurnaround: (ns: number) => void) {
    this.#onTurnaround = onTurnaround;
  }

  onCompletion(nowNs: number): void {
    this.#inFlight--;
    this.#unansweredNs.push((this.#lastCompletionNs = nowNs));
  }

  onArrival(nowNs: number): void {
    const unanswered = this.#unansweredNs;
    // After a rest, the host may be another application.
    if (this.#inFlight++ === 0 && nowNs - this.#lastCompletionNs > LONGEST_PATH_NS)
      this.#lowerDepth(unanswered.length - 1);
    const completedNs = unanswered.shift();
    if (completedNs === undefined) {
      // The depth is more than it seemed.
      this.#lowerDepth(0);
      return;
    }
    this.#unprovenNs.push(nowNs - completedNs);
    this.#spare = Math.min(this.#spare, unanswered.length);
    if (this.#spare === 0) this.#unprovenNs.forEach(this.#onTurnaround);
    if (this.#spare === 0 || this.#unprovenNs.length === PATIENCE) this.#lowerDepth(this.#spare);
  }

  /** And begins anew, as the turnarounds so far were reckoned by the old depth. */
  #lowerDepth(by: number): void {
    for (let count = 0; count < by; count++) this.#unansweredNs.shift();
    this.#unprovenNs.length = 0;
    this.#spare = Infinity;
  }
}
