import { NS_PER_MS, NS_PER_US } from "@nvmeof/wire";
import type { LivePathTimes } from "./hardware-model.js";

/** A core that has been idle for this long has halted, and takes its full time to wake. */
export const LONG_SLEEP_NS = 250 * NS_PER_US;
/** The weight of the latest interval between commands, if it is a long sleep. */
const INTERVAL_GAIN = 1 / 32;
/** A turnaround is the mean of so many in a row, none of which counts for more than a few quick ones. */
const SAMPLES = 64;
const LONGEST_BY_QUICK = 4;
/** A host that comes back later than this was idle: no way to a target takes so long. */
const LONGEST_PATH_NS = 5 * NS_PER_MS;

export const fixedLivePath = (ns: number): LivePathTimes => ({
  busyNs: ns,
  sleepyNs: ns,
});

/**
 * What a command takes from a host's application to the target, and back. The target cannot see
 * that time, so it is told. But a host that sends one command at a time shows an upper bound: its
 * turnaround, from one completion to its next command. No more than that is ever allowed for.
 */
export class LivePath {
  /** The latest that was seen. */
  turnaroundNs: number | undefined;
  readonly #given: LivePathTimes;
  /** From 0 to 1: how long the hosts usually sleep, as a share of a long sleep. */
  #sleepiness = 1;
  #arrivedNs = 0;
  readonly #gapsNs = new Float64Array(SAMPLES);
  #count = 0;
  /** The queue of the last completion, if that left nothing in flight. */
  #idleQueue: object | undefined;
  #idleSinceNs = 0;

  constructor(given: LivePathTimes) {
    this.#given = given;
  }

  get ns(): number {
    const { busyNs, sleepyNs } = this.#given;
    return Math.min(busyNs + this.#sleepiness * (sleepyNs - busyNs), this.turnaroundNs ?? Infinity);
  }

  /** The part of the turnaround that is not allowed for: a slower path, or the host's own work. */
  get excessNs(): number {
    const { turnaroundNs = Infinity } = this;
    return turnaroundNs <= LONGEST_PATH_NS ? turnaroundNs - this.ns : 0;
  }

  onIdle(queue: object, nowNs: number): void {
    this.#idleQueue = queue;
    this.#idleSinceNs = nowNs;
  }

  onArrival(queue: object, nowNs: number): void {
    const share = Math.min((nowNs - this.#arrivedNs) / LONG_SLEEP_NS, 1);
    // Weighted by its length, as all the commands of a burst have waited for the one wake-up.
    this.#sleepiness += INTERVAL_GAIN * share * (share - this.#sleepiness);
    this.#arrivedNs = nowNs;
    if (queue === this.#idleQueue) this.#gapsNs[this.#count++] = nowNs - this.#idleSinceNs;
    else this.#count = 0;
    this.#idleQueue = undefined;
    if (this.#count < SAMPLES) return;
    const gapsNs = this.#gapsNs.sort();
    // On a crowded machine most of them are waits for a core, which are no part of the path.
    const longestNs = LONGEST_BY_QUICK * gapsNs[SAMPLES >> 3]!;
    const sumNs = gapsNs.reduce((sum, gapNs) => sum + Math.min(gapNs, longestNs), 0);
    // An arrival's time is a guess, which may fall just before the completion that led to it.
    this.turnaroundNs = Math.max(sumNs / SAMPLES, 0);
    this.#count = 0;
  }

  /** Another host may be slower than the last. */
  forget(): void {
    this.turnaroundNs = undefined;
  }
}
