import type { Slot } from "../engine/slot.js";
import type { Clone } from "../plan.js";
import type { EntryResults, JobError } from "../results/recorder.js";

/** What a rule may know of its clone, and do to it. */
export interface Runner {
  readonly clone: Clone;
  /** When the I/Os begin to count: after the ramp. */
  readonly measureFromNs: number;
  /** Measures from now on, for a clone that began with a search or a `ramp_size`, and ends by `untilNs`. */
  beginMeasuring(nowNs: number, untilNs: number): void;
  /** How much of its time so far has gone on reading back. */
  timesUntil(nowNs: number): { readonly readBackNs: number };
  /** Keeps the job's rate from making up for this much time. */
  postpone(delayNs: number): void;
  /** Ends the work as if its runtime had run out, once the clone is next woken. */
  expire(nowNs: number): void;
  fail(error: JobError, problem: string, nowNs: number): void;
  /** Not at once, as the clone may be in the midst of reaping an I/O. */
  wakeSoon(): void;
}

/**
 * One option's hold on a clone, or its eye on it. A plain job has none, and so pays for none.
 */
export interface Rule {
  /** The earliest time for the next I/O. `Infinity` waits for an I/O to end, or for `wakeSoon`. */
  dueNs?(inFlight: number, nowNs: number): number;
  /** An I/O is about to go, which `inFlight` includes. Reads that only verify are left out. */
  issued?(inFlight: number, nowNs: number): void;
  /** For each read, write or trim that has worked. */
  reaped?(slot: Slot, nowNs: number): void;
  ended?(nowNs: number): void;
  /** Adds what it has found to the results of the clone's entry. */
  report?(results: EntryResults): void;
}
