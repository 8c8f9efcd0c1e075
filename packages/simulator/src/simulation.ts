import type { TransportName } from "@nvmeof/config";
import { type Assignment, cloneCountOf } from "@nvmeof/host-runtime";
import type { Verbs } from "@nvmeof/target-runtime";
import { UsageError } from "@nvmeof/wire";
import type { Clone } from "@nvmeof/workload";
import type { FittedFigures } from "./profiles.js";
import type { Scenario } from "./scenario.js";
import { MODELLED_TRANSPORTS } from "./testbeds/transports.js";

// Over all hosts.
const MAX_CLONES = 2 ** 17;
const MAX_IN_FLIGHT = 2 ** 19;
const MAX_BYTES_IN_FLIGHT = 2 ** 34;

export const BLOCK_BYTES = 512;

/** What every host runs, and on what. */
export interface Workload {
  readonly phases: readonly Assignment[];
  readonly namespaces: readonly { readonly nsid: number; readonly sizeBytes: number }[];
}

/** One of the target's verbs, such as `addFault`, at a time after the first job has started. */
export interface Change {
  readonly atNs: number;
  readonly verb: keyof Verbs;
  /** Its listeners are named `port-1`, `port-2` and so on. */
  readonly argument?: unknown;
}

/** Plain data, which can go to another thread. */
export interface Simulation extends Workload {
  readonly transport: TransportName;
  readonly scenario: Scenario;
  readonly seed: number;
  /** How many I/Os to measure in each phase, in place of waiting for a steady estimate. */
  readonly ios?: number;
  /** For calibration, in place of the figures that were fitted to all studies. */
  readonly figures?: FittedFigures;
  /** On a fabric, how many of the target's listeners each host has a path to. 1 unless given. */
  readonly paths?: number;
  readonly changes?: readonly Change[];
}

export function verifies({ phases }: Workload): boolean {
  return phases.some(({ clones }) => clones.some(({ job }) => job.verify === "on"));
}

export const depthOf = (clones: readonly Clone[]): number =>
  clones.reduce((sum, { job }) => sum + job.iodepth, 0);

/** Refuses at once what could not run, or could not fit. */
export function checkSimulation({ transport, scenario, phases }: Simulation): void {
  MODELLED_TRANSPORTS[transport].check?.(scenario);
  const limit = (perHost: number, max: number, what: string): void => {
    const total = perHost * scenario.host.count;
    if (total <= max) return;
    const fix = "lower host.count, numjobs, iodepth or bs";
    throw new UsageError(
      `${total} ${what} over all hosts is more than a simulation's ${max}; ${fix}`,
    );
  };
  limit(cloneCountOf(phases), MAX_CLONES, "job clones");
  for (const { clones } of phases) {
    limit(depthOf(clones), MAX_IN_FLIGHT, "I/Os in flight");
    limit(
      clones.reduce((sum, { bufferBytes }) => sum + bufferBytes, 0),
      MAX_BYTES_IN_FLIGHT,
      "bytes of buffers",
    );
  }
}
