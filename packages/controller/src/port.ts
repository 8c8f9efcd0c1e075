import { AnaState, type PortDescription } from "@nvmeof/nvme";
import type { Subsystem } from "./subsystem.js";

/** The highest ANA Group ID (ANAGRPMAX). SPDK gives each namespace the group of its NSID. */
export const MAX_ANA_GROUP = 65_535;
/**
 * How many ANA groups may be in use (NANAGRPID), unless a subsystem starts with more. A host sizes its
 * ANA log by it, and with 1,024 namespaces that log still fits the smallest limit on a transfer.
 */
export const USUAL_ANA_GROUPS = 127;

/** One listener on a fabric, as the controllers see it. */
export class Port {
  /** The Port ID, by which the discovery log names this listener. */
  readonly id: number;
  readonly description: PortDescription;
  /** By group, with gaps: one that was never given a state is optimized. */
  readonly anaStates: number[] = [AnaState.optimized, AnaState.optimized];
  readonly #ownAnaStates = new WeakMap<Subsystem, (number | undefined)[]>();

  constructor(id: number, description: PortDescription) {
    this.id = id;
    this.description = description;
  }

  /** By group, with gaps: the states that `subsystem` has here in place of `anaStates`. */
  ownAnaStatesOf(subsystem: Subsystem): (number | undefined)[] {
    const states = this.#ownAnaStates.get(subsystem) ?? [];
    this.#ownAnaStates.set(subsystem, states);
    return states;
  }
}
