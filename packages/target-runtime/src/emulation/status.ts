import type { ModelFacts } from "./hardware-model.js";

/** What made completions late: this machine's CPU, the real store, or the way to the hosts and back. */
export type LateCause = "machine" | "store" | "live-path";

/** How some I/O commands fared. */
export interface Punctuality {
  readonly commands: number;
  /** Their mean latency in the model. */
  readonly modelledUs: number;
  /** Measured: how much longer than that they took, with the live path. */
  readonly lateUs: { readonly mean: number; readonly p99: number; readonly max: number };
  /** Only if they were late by more than 30 us and more than 5%, on average. */
  readonly lateBecause?: LateCause;
}

export interface SeatedHosts {
  /** One of the model's hosts, and the real ones that it stands for. */
  readonly name: string;
  readonly hostnqns: string[];
}

export interface EmulationStatus extends ModelFacts {
  /** What is allowed for the way from a host's application to the target, and back. */
  readonly livePathUs: number;
  /** Measured: from a completion to the command that a host sends in its place. */
  readonly turnaroundUs?: number;
  /**
   * How far that exceeds `livePathUs`, if it is by more than 30 us and more than 5% of the latency.
   * Unless the host spends this time on work of its own, it sees that much more latency.
   */
  readonly excessTurnaroundUs?: number;
  readonly hosts: SeatedHosts[];
  /** The parts of the modelled network that are out of order. */
  readonly failed: string[];
  /** The seconds in which commands completed, and those of them in which they were late. */
  readonly seconds: number;
  readonly lateSeconds: number;
  readonly total: Punctuality;
  /** The last of those seconds, which may not be over. */
  readonly latest: Punctuality;
}
