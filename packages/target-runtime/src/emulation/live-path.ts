import { NS_PER_US } from "@nvmeof/wire";
import type { LivePathTimes } from "./hardware-model.js";
import { LONGEST_PATH_NS } from "./queue-turnarounds.js";
import { Turnarounds } from "./turnarounds.js";

/** A core that has been idle for this long has halted, and takes its full time to wake. */
export const LONG_SLEEP_NS = 250 * NS_PER_US;
/** The weight of the latest interval between commands, if it is a long sleep. */
const INTERVAL_GAIN = 1 / 32;

export const fixedLivePath = (ns: number): LivePathTimes => ({
  busyNs: ns,
  sleepyNs: ns,
});

/**
 * What a command takes from a host's application to the target, and back. The target cannot see
 * that time, so it is told. But it never allows for more than the hosts' turnaround.
 */
export class LivePath {
  readonly turnarounds = new Turnarounds();
  readonly #given: LivePathTimes;
  /** From 0 to 1: how long the hosts usually sleep, as a share of a long sleep. */
  #sleepiness = 1;
  #arrivedNs = 0;

  constructor(given: LivePathTimes) {
    this.#given = given;
  }

  get ns(): number {
    const { busyNs, sleepyNs } = this.#given;
    const givenNs = busyNs + this.#sleepiness * (sleepyNs - busyNs);
    return Math.min(givenNs, this.turnarounds.meanNs ?? Infinity);
  }

  /** The part of the turnaround that is not allowed for: a slower path, or the host's own work. */
  get excessNs(): number {
    const { ns = Infinity } = this.turnarounds;
    return ns <= LONGEST_PATH_NS ? Math.max(ns - this.ns, 0) : 0;
  }

  onArrival(nowNs: number): void {
    const share = Math.min((nowNs - this.#arrivedNs) / LONG_SLEEP_NS, 1);
    // Weighted by its length, as all the commands of a burst have waited for the one wake-up.
    this.#sleepiness += INTERVAL_GAIN * share * (share - this.#sleepiness);
    this.#arrivedNs = nowNs;
  }
}
