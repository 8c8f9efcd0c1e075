import { NS_PER_US } from "@nvmeof/wire";
import { QueueTurnarounds } from "./queue-turnarounds.js";

/** Loopback takes no longer than this. A longer turnaround on it is a wait for a core. */
export const LONGEST_LOOPBACK_NS = 250 * NS_PER_US;
/** Turnarounds are averaged in batches. The median of the latest stands, as one may be a bad spell. */
const BATCH = 64;
const BATCHES = 9;
/** A turnaround that is longer than loopback's and so many times a quick one is taken for such a wait. */
const LONGEST_BY_QUICK = 4;
/** A host that takes longer than loopback and so many times its own best is working or resting. */
const LONGEST_BY_BEST = 2;

interface Batch {
  readonly usualNs: number;
  readonly meanNs: number;
}

/** An arrival's time is a guess, which may fall just before the completion that led to it. */
const meanOf = (timesNs: Float64Array): number =>
  Math.max(timesNs.reduce((sum, each) => sum + each) / timesNs.length, 0);

/** From a completion to the command that follows on it: the live path, and any work of the host's. */
export class Turnarounds {
  /** What is usual of late, over all queues. */
  ns: number | undefined;
  /** The plain mean, with the waits for a core, which a host sees as latency too. */
  meanNs: number | undefined;
  readonly #byQueue = new WeakMap<object, QueueTurnarounds>();
  readonly #batchNs = new Float64Array(BATCH);
  #count = 0;
  #bestNs = Infinity;
  #batches: Batch[] = [];

  on(queue: object): QueueTurnarounds {
    let own = this.#byQueue.get(queue);
    if (!own) this.#byQueue.set(queue, (own = new QueueTurnarounds(this.#add)));
    return own;
  }

  /** Another host may be slower than the last. */
  forget(): void {
    this.ns = this.meanNs = undefined;
    this.#count = 0;
    this.#bestNs = Infinity;
    this.#batches = [];
  }

  readonly #add = (turnaroundNs: number): void => {
    this.#batchNs[this.#count++] = turnaroundNs;
    if (this.#count < BATCH) return;
    this.#count = 0;
    const batchNs = this.#batchNs.sort();
    const longestNs = Math.max(LONGEST_BY_QUICK * batchNs[BATCH >> 3]!, LONGEST_LOOPBACK_NS);
    const usualNs = meanOf(batchNs.filter((each) => each <= longestNs));
    const batches = [...this.#batches, { usualNs, meanNs: meanOf(batchNs) }].slice(-BATCHES);
    this.#batches = batches;
    const ns = Float64Array.from(batches, (each) => each.usualNs).sort()[batches.length >> 1]!;
    if (batches.length === BATCHES) this.#bestNs = Math.min(this.#bestNs, ns);
    if (ns <= Math.max(LONGEST_BY_BEST * this.#bestNs, LONGEST_LOOPBACK_NS)) this.ns = ns;
    this.meanNs = meanOf(Float64Array.from(batches, (each) => each.meanNs));
  };
}
