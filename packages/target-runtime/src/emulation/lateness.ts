import { NS_PER_US } from "@nvmeof/wire";
import { Histogram, percentileOf } from "@nvmeof/workload/histogram";
import type { LateCause, Punctuality } from "./status.js";

/** A mean that is within either of these is as good as the model's. */
const TOLERANCE = { ns: 30 * NS_PER_US, share: 0.05 };

export const microsecondsOf = (ns: number): number => Math.round(ns / 100) / 10;

export function isTooLate(lateNs: number, modelledNs: number): boolean {
  return lateNs > Math.max(TOLERANCE.ns, TOLERANCE.share * modelledNs);
}

/** Adds up how much later than the model's the real completions were, and why. */
export class Lateness {
  commands = 0;
  #modelledNs = 0;
  #maxNs = 0;
  readonly #histogram = new Histogram();
  readonly #nsBy: Record<LateCause, number> = { machine: 0, store: 0, "live-path": 0 };

  /** `lateNs` includes the parts that the live path and the store are to blame for. */
  add(modelledNs: number, lateNs: number, byPathNs: number, byStoreNs: number): void {
    this.commands++;
    this.#modelledNs += modelledNs;
    this.#maxNs = Math.max(this.#maxNs, lateNs);
    this.#histogram.add(Math.max(lateNs, 0));
    this.#nsBy["live-path"] += byPathNs;
    this.#nsBy.store += byStoreNs;
    this.#nsBy.machine += lateNs - byPathNs - byStoreNs;
  }

  describe(): Punctuality {
    const { commands } = this;
    const causes = Object.entries(this.#nsBy).sort(([, a], [, b]) => b - a);
    const meanNs = causes.reduce((sum, [, ns]) => sum + ns, 0) / (commands || 1);
    const modelledNs = this.#modelledNs / (commands || 1);
    const p99Ns = Math.min(percentileOf(this.#histogram.bins(), 99), this.#maxNs);
    return {
      commands,
      modelledUs: microsecondsOf(modelledNs),
      lateUs: {
        mean: microsecondsOf(meanNs),
        p99: microsecondsOf(p99Ns),
        max: microsecondsOf(this.#maxNs),
      },
      ...(isTooLate(meanNs, modelledNs) && { lateBecause: causes[0]![0] as LateCause }),
    };
  }
}
