/** What a check is. */

import type { Task } from "@nvmeof/wire";
import type { Probe } from "./probe.js";

/** What is said of a check before it runs. */
export interface CheckDescription {
  /** Its family's name, a dot, and its own, such as `connect.unknown-subsystem`. */
  readonly id: string;
  /** What a good target does, in a few words. */
  readonly title: string;
  /** The rule in a sentence, and then in brackets the part of the standard that states it. */
  readonly rule: string;
  /** `fail` if the standard says shall. `warn` if it says should, or a common host would trip. */
  readonly severity: "fail" | "warn";
  /** It changes the target, or could disturb other hosts, so it needs `allowWrites`. */
  readonly writes?: boolean;
}

export interface Check extends CheckDescription {
  /** States at least one expectation to the probe, or skips. The probe closes what it opens. */
  run(probe: Probe): Task<void>;
}

export interface Family {
  /** The start of its checks' IDs. */
  readonly name: string;
  readonly title: string;
  readonly checks: readonly Check[];
}
