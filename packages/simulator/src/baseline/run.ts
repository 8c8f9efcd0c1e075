import type { Scenario } from "../scenario.js";

/** One direction of a run. */
export interface Observed {
  readonly iops: number;
  readonly ioBytes: number;
  /** fio's `lat`. */
  readonly meanNs?: number;
  readonly p99Ns?: number;
}

/** A job's clones, as the drive saw them. */
export interface Stream {
  readonly isRandom: boolean;
  readonly numjobs: number;
  readonly iodepth: number;
  /** Whether a rate, and not its depth, set its pace. */
  readonly isPaced: boolean;
  readonly read: Observed | undefined;
  readonly write: Observed | undefined;
}

/** What was seen of a run, on a real drive or in the model. */
export interface Observation {
  readonly read: Observed | undefined;
  readonly write: Observed | undefined;
  /** For each I/O. */
  readonly cpuNs?: number;
}

/** Jobs that ran together on a real drive. */
export interface BaselineRun extends Observation {
  readonly name: string;
  readonly stack: Scenario["host"]["stack"];
  readonly streams: readonly Stream[];
}

export const DIRECTIONS = ["read", "write"] as const;

export const sumOf = <T>(items: readonly T[], of: (item: T) => number): number =>
  items.reduce((sum, item) => sum + of(item), 0);

export const runDepthOf = ({ streams }: BaselineRun): number =>
  sumOf(streams, ({ numjobs, iodepth }) => numjobs * iodepth);

export const iopsOf = ({ read, write }: Pick<Observation, "read" | "write">): number =>
  (read?.iops ?? 0) + (write?.iops ?? 0);

/** Several observations of one direction as one. A percentile survives only as a weighted mean. */
export function totalOf(given: readonly (Observed | undefined)[]): Observed | undefined {
  const parts = given.filter((part) => part !== undefined);
  const iops = sumOf(parts, (part) => part.iops);
  const meanOf = (key: keyof Observed): number | undefined =>
    parts.every((part) => part[key] !== undefined)
      ? sumOf(parts, (part) => part[key]! * part.iops) / iops
      : undefined;
  if (iops === 0) return undefined;
  return { iops, ioBytes: meanOf("ioBytes")!, meanNs: meanOf("meanNs"), p99Ns: meanOf("p99Ns") };
}
