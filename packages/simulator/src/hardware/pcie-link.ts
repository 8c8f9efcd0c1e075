import type { Gauges, Place, Resource } from "../measure/gauges.js";
import { PCIE } from "../profiles.js";
import { Pipe } from "./pipe.js";

/** By generation: gigatransfers a second on a lane, times the share that the encoding leaves. */
const LANE_GBPS = [
  2.5 * 0.8,
  5 * 0.8,
  8 * (128 / 130),
  16 * (128 / 130),
  32 * (128 / 130),
  64 * (242 / 256),
];

/** A doorbell, the device's request for the bytes, and then the bytes. */
export const FETCH_NS = 3 * PCIE.crossingNs;

/** A device's link to its machine's memory. Each call returns when its data has arrived. */
export class PcieLink {
  readonly #bytesPerNs: number;
  readonly #down: Pipe;
  readonly #up: Pipe;

  constructor(
    slot: { pcieGen: number; pcieLanes: number },
    gauges: Gauges,
    resource: Resource,
    place: Place,
  ) {
    this.#bytesPerNs = (LANE_GBPS[slot.pcieGen - 1]! * slot.pcieLanes) / 8;
    this.#down = gauges.add(resource, new Pipe(), place);
    this.#up = gauges.add(resource, new Pipe(), place);
  }

  /** The device is told to read from memory. */
  fetch(nowNs: number, bytes: number): number {
    return this.#down.book(nowNs, this.#durationNs(bytes)) + FETCH_NS;
  }

  /** The device writes to memory. */
  deliver(nowNs: number, bytes: number): number {
    return this.#up.book(nowNs, this.#durationNs(bytes)) + PCIE.crossingNs;
  }

  #durationNs(bytes: number): number {
    return (bytes + Math.ceil(bytes / PCIE.payloadBytes) * PCIE.overheadBytes) / this.#bytesPerNs;
  }
}
