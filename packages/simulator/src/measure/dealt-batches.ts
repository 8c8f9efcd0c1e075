import { BATCHES, type Scatters, scatterOf } from "./batches.js";

/** Enough I/Os in a row for one pause of a drive to fall within them. */
const LEAST_RUN_IOS = 16;

/**
 * Batches for a replay. Each seed plays the same log, so its busy and quiet stretches are no noise.
 * Short runs of I/Os are dealt out in turn, which gives each batch a like share of every stretch.
 */
export class DealtBatches {
  readonly #runIos: number;
  readonly #ios: number[] = [];
  readonly #latenciesNs: number[] = [];
  #count = 0;

  /** The I/Os that are in flight together share their luck, so a run has at least `depth`. */
  constructor(depth: number) {
    this.#runIos = Math.max(depth, LEAST_RUN_IOS);
  }

  add(latencyNs: number): void {
    const batch = Math.floor(this.#count++ / this.#runIos) % BATCHES;
    this.#ios[batch] = (this.#ios[batch] ?? 0) + 1;
    this.#latenciesNs[batch] = (this.#latenciesNs[batch] ?? 0) + latencyNs;
  }

  /** A replay's length varies no more than its latency does. */
  scatters(): Scatters {
    const latency = scatterOf(this.#latenciesNs, this.#ios);
    return { gap: latency, latency };
  }
}
