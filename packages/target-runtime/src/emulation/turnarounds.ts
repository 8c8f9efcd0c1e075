import { NS_PER_US } from "@nvmeof/wire";

/** Loopback takes no longer than this. A longer turnaround on it is a wait for a core. */
export const LONGEST_LOOPBACK_NS = 250 * NS_PER_US;
/** Turnarounds are judged in batches, of which the latest few count. */
const BATCH = 64;
const BATCHES = 9;
const LONGEST_BY_QUICK = 4;
/** Linux has a command's tag in the low 12 bits of its identifier, and counts the tag's uses above them. */
const LINUX_TAGS = 4096;

interface Queue {
  readonly entries: number;
}

const tagOf = ({ entries }: Queue, cid: number): number =>
  entries <= LINUX_TAGS ? cid % LINUX_TAGS : cid;

/** An arrival's time is a guess, which may fall just before the completion that led to it. */
const meanOf = (timesNs: Float64Array): number =>
  Math.max(timesNs.reduce((sum, each) => sum + each) / timesNs.length, 0);

/**
 * Times hosts from a completion until they use its Command Identifier again, which they can do only
 * once they have had it. That is their live path, at any depth, and any work of their own.
 */
export class Turnarounds {
  /** The live path is no longer than this. */
  meanNs: number | undefined;
  /** The mean without bad spells, waits for a core, and identifiers that lay unused. */
  usualNs: number | undefined;
  /** When each queue's tags were last completed. */
  readonly #completedNs = new WeakMap<Queue, (number | undefined)[]>();
  readonly #batchNs = new Float64Array(BATCH);
  #count = 0;
  readonly #batches: { readonly meanNs: number; readonly usualNs: number }[] = [];

  onCompletion(queue: Queue, cid: number, nowNs: number): void {
    let completedNs = this.#completedNs.get(queue);
    if (!completedNs) this.#completedNs.set(queue, (completedNs = []));
    completedNs[tagOf(queue, cid)] = nowNs;
  }

  onArrival(queue: Queue, cid: number, nowNs: number): void {
    const completedNs = this.#completedNs.get(queue)?.[tagOf(queue, cid)];
    if (completedNs === undefined) return;
    this.#batchNs[this.#count++] = nowNs - completedNs;
    if (this.#count === BATCH) this.#endBatch();
  }

  #endBatch(): void {
    const [batchNs, batches] = [this.#batchNs.sort(), this.#batches];
    const longestNs = Math.max(LONGEST_BY_QUICK * batchNs[BATCH >> 3]!, LONGEST_LOOPBACK_NS);
    const usualNs = meanOf(batchNs.filter((each) => each <= longestNs));
    if (batches.push({ meanNs: meanOf(batchNs), usualNs }) > BATCHES) batches.shift();
    this.meanNs = batches.reduce((sum, batch) => sum + batch.meanNs, 0) / batches.length;
    this.usualNs = Float64Array.from(batches, (batch) => batch.usualNs).sort()[batches.length >> 1];
    this.#count = 0;
  }
}
