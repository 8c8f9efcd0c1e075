import type { Clone } from "@nvmeof/workload";
import type { Lag } from "../emulation/lag.js";

/** The parts of an I/O's journey, among which its latency is shared out. */
export const Leg = { host: 0, network: 1, target: 2, ssd: 3 } as const;
export type Leg = (typeof Leg)[keyof typeof Leg];

/** A clone on its host, as the source of I/Os. */
export interface Source {
  readonly clone: Clone;
  /** The indexes of its reporting group, and of its host. */
  readonly group: number;
  readonly host: number;
  /** How many of its I/Os have begun and ended, and when the latest ended. */
  begun: number;
  ended: number;
  lastEndNs: number;
  /** When the latest of its I/Os failed, if any has. */
  failedNs?: number;
  /** If its job flushes: the latest write, until a flush follows it. */
  unflushed?: Journey;
}

/** Where one I/O's time goes. It is always in one leg, so the legs add up to its latency. */
export class Journey {
  readonly source: Source;
  readonly isRead: boolean;
  readonly startNs: number = 0;
  /** By leg. */
  readonly spentNs = [0, 0, 0, 0];
  /** Once it has succeeded. */
  latencyNs: number | undefined;
  /** A write and the flush that follows it are one commit, and each is the other's partner. */
  partner: Journey | undefined;
  /** Only in an emulation. */
  lag: Lag | undefined;
  /** Where it stands in the list of those in flight. */
  slot = 0;
  #leg: Leg = Leg.host;
  #sinceNs = 0;

  constructor(source: Source, isRead: boolean, startNs: number) {
    this.isRead = isRead;
    this.source = source;
    this.startNs = this.#sinceNs = startNs;
  }

  /** `atNs` may lie in the past, back to the last change of leg. */
  enter(leg: Leg, atNs: number): void {
    if (atNs > this.#sinceNs) {
      this.spentNs[this.#leg]! += atNs - this.#sinceNs;
      this.#sinceNs = atNs;
    }
    this.#leg = leg;
    if (this.lag && leg === Leg.target) this.lag.hasArrived = true;
  }
}
