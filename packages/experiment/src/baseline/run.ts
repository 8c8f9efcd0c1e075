import type { TransportName } from "@nvmeof/config";
import type { Scenario } from "@nvmeof/simulator";
import { NS_PER_S } from "@nvmeof/wire";

/** One direction of a job. */
export interface Observed {
  readonly iops: number;
  readonly ioBytes: number;
  /** fio's `lat`. */
  readonly meanNs?: number;
  readonly p99Ns?: number;
}

export interface Directions {
  readonly read: Observed | undefined;
  readonly write: Observed | undefined;
}

/** What kept a job's queue from filling. `pauses` stands for any cause that its options do not show. */
export type Restraint = "rate" | "flow" | "thinktime" | "flushes" | "pauses";

/** The clones of one job, or of several that are alike. The figures total all clones on all hosts. */
export interface Stream extends Directions {
  readonly name: string;
  readonly isRandom: boolean;
  /** On each host. */
  readonly numjobs: number;
  readonly iodepth: number;
  /** With one, the job shows only its latency at its pace, and is simulated at that pace. */
  readonly restraint?: Restraint;
  readonly isPoisson: boolean;
}

/** What was seen of a run, on real hardware or in the model. */
export interface Observation {
  readonly streams: readonly Directions[];
  /** The host's, for each I/O. */
  readonly cpuNs?: number;
}

/** Jobs that ran together on real hardware. */
export interface BaselineRun extends Observation {
  readonly path: string;
  readonly transport: TransportName;
  readonly stack: Scenario["host"]["stack"];
  readonly hosts: number;
  /** How many it spans, and the names of those that fio shows. */
  readonly drives: number;
  readonly driveNames: readonly string[];
  /** How many cores fio was confined to, if it was. */
  readonly allowedCores?: number;
  /** Whether each clone kept its core busy, with no polling to explain that. */
  readonly isCpuBound: boolean;
  readonly streams: readonly Stream[];
}

export const DIRECTIONS = ["read", "write"] as const;
export type DirectionName = (typeof DIRECTIONS)[number];

/** One direction of one stream. */
export interface Part extends Observed {
  readonly stream: Stream;
  readonly direction: DirectionName;
}

export const isRead = ({ direction }: Part): boolean => direction === "read";

export const partsOf = ({ streams }: BaselineRun): Part[] =>
  streams.flatMap((stream) =>
    DIRECTIONS.flatMap((direction) => {
      const observed = stream[direction];
      return observed ? { ...observed, stream, direction } : [];
    }),
  );

export const sumOf = <T>(items: readonly T[], of: (item: T) => number): number =>
  items.reduce((sum, item) => sum + of(item), 0);

export const iopsOf = ({ read, write }: Directions): number =>
  (read?.iops ?? 0) + (write?.iops ?? 0);

export const clonesOf = ({ streams }: BaselineRun): number =>
  sumOf(streams, ({ numjobs }) => numjobs);

export const isLocal = ({ transport }: Pick<BaselineRun, "transport">): boolean =>
  transport === "pcie";

/** Several observations as one. A percentile survives only as a weighted mean. */
export function totalOf(given: readonly (Observed | undefined)[]): Observed | undefined {
  const parts = given.filter((part) => part !== undefined);
  const iops = sumOf(parts, (part) => part.iops);
  const meanOf = (key: keyof Observed): number | undefined =>
    parts.every((part) => part[key] !== undefined)
      ? sumOf(parts, (part) => part[key]! * (part.iops / iops))
      : undefined;
  if (iops === 0) return undefined;
  const ioBytes = Math.round(meanOf("ioBytes")! / 512) * 512;
  return { iops, ioBytes, meanNs: meanOf("meanNs"), p99Ns: meanOf("p99Ns") };
}

/** The mean number of I/Os in flight, by Little's law, if the latencies are known. */
function inFlightOf({ read, write }: Directions): number | undefined {
  const both = totalOf([read, write]);
  return both?.meanNs && (both.iops * both.meanNs) / NS_PER_S;
}

/** The I/Os that a run really kept in flight, over all its hosts; at least 1. */
export function runDepthOf({ streams, hosts }: BaselineRun): number {
  const depthOf = (stream: Stream): number =>
    stream.restraint ? (inFlightOf(stream) ?? 1) : hosts * stream.numjobs * stream.iodepth;
  return Math.max(Math.round(sumOf(streams, depthOf)), 1);
}

export const kib = (bytes: number): string => `${Number((bytes / 1024).toPrecision(4))} KiB`;
