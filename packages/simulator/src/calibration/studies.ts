import type { TransportName } from "@nvmeof/config";
import { NS_PER_S, NS_PER_US } from "@nvmeof/wire";
import { Direction, percentileOf } from "@nvmeof/workload";
import type { FittedFigures } from "../profiles.js";
import type { GroupOutcome } from "../simulate.js";
import type { Simulation } from "../simulation.js";
import { type Keys, singleJob } from "../single-job.js";
import studies from "./studies.json" with { type: "json" };

/** `addedUs` is the mean latency over that of the same job on a local drive. */
export type Metric = "iops" | "meanUs" | "addedUs" | "p99Us" | "p999Us" | "targetCpuUs";

/** One job on one rig: 4 KiB random reads at depth 1, but for what its keys and its rig's say. */
export interface PublishedRun {
  readonly transport: TransportName;
  readonly name: string;
  readonly keys: Keys;
  readonly published: Readonly<Partial<Record<Metric, number>>>;
  /** The one of its figures that the profiles are fitted to, if any. */
  readonly fit?: Metric;
}

/** Measurements of real hardware, by other people. */
export interface Study {
  readonly id: string;
  readonly title: string;
  readonly url: string;
  /** Where the figures were read, if not in the original. */
  readonly quotedBy?: string;
  readonly rig: Keys;
  /** What had to be supposed, where the source is silent or the model cannot follow it. */
  readonly assumed: string;
  readonly runs: readonly PublishedRun[];
  /** Which of its figures cannot be modelled. */
  readonly unused?: string;
}

/** A run's length is fixed, since stopping when it is steady would make the fit's slopes jump. */
const LEAST_IOS = 3000;
const IOS_FOR_EACH_IN_FLIGHT = 3;

export const STUDIES = studies as unknown as readonly Study[];

export const keysOf = (study: Study, run: PublishedRun): Keys => ({
  rw: "randread",
  ...study.rig,
  ...run.keys,
});

/** The job of a run, and then the same job on a local drive if one of its figures needs that. */
export function simulationsOf(
  study: Study,
  run: PublishedRun,
  figures?: FittedFigures,
): Simulation[] {
  const keys = keysOf(study, run);
  const transports: TransportName[] =
    "addedUs" in run.published ? [run.transport, "pcie"] : [run.transport];
  return transports.map((transport) => {
    const simulation = singleJob(transport, keys);
    const depth = simulation.phases[0]!.clones.reduce((sum, { job }) => sum + job.iodepth, 0);
    const ios = Math.max(
      LEAST_IOS,
      IOS_FOR_EACH_IN_FLIGHT * depth * simulation.scenario.host.count,
    );
    return { ...simulation, figures, ios };
  });
}

/** Takes the outcomes of `simulationsOf`. */
export function modelledFigure(metric: Metric, [outcome, local]: readonly GroupOutcome[]): number {
  const { ios, cpuNs, directions } = outcome!;
  const { latNs, runtimeNs } = directions[Direction.read]!;
  const percentileUs = (percent: number): number => percentileOf(latNs.bins, percent) / NS_PER_US;
  switch (metric) {
    case "iops":
      return (ios * NS_PER_S) / runtimeNs;
    case "meanUs":
      return latNs.mean / NS_PER_US;
    case "addedUs":
      return (latNs.mean - local!.directions[Direction.read]!.latNs.mean) / NS_PER_US;
    case "p99Us":
      return percentileUs(99);
    case "p999Us":
      return percentileUs(99.9);
    case "targetCpuUs":
      return cpuNs.target / ios / NS_PER_US;
  }
}
