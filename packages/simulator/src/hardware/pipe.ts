import type { Gauge } from "../measure/gauges.js";

/** Something that serves one user at a time, in order of arrival. It needs no steps. */
export class Pipe implements Gauge {
  busyNs = 0;
  #freeAtNs = 0;

  /** Books it for `durationNs`, at `nowNs` or as soon as it is free. Returns when that ends. */
  book(nowNs: number, durationNs: number): number {
    this.busyNs += durationNs;
    return (this.#freeAtNs = Math.max(this.#freeAtNs, nowNs) + durationNs);
  }
}
