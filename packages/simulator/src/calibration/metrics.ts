import { NS_PER_S, NS_PER_US } from "@nvmeof/wire";
import { percentileOf } from "@nvmeof/workload";
import { Leg } from "../measure/journey.js";
import type { DirectionFigures } from "../measure/window.js";
import type { GroupOutcome } from "../simulate.js";
import type { Simulation } from "../simulation.js";

/**
 * The figures that studies publish. `addedUs` is the mean latency over that of the same job on a
 * local drive, `networkUs` is the part of it from one adapter's queue to the other's and back, and
 * `hostCpuPercent` is of all the host's cores.
 */
export type Metric =
  | "iops"
  | "gbps"
  | "meanUs"
  | "addedUs"
  | "networkUs"
  | "p99Us"
  | "p999Us"
  | "hostCpuPercent"
  | "targetCpuUs";

/** A study's job only reads, or only writes. */
const directionOf = ({ directions }: GroupOutcome): DirectionFigures =>
  directions.find(({ latNs }) => latNs.count > 0)!;

/** Takes what `simulationsOf` gave, and their outcomes. */
export function modelledFigure(
  metric: Metric,
  [simulation]: readonly Simulation[],
  [outcome, local]: readonly GroupOutcome[],
): number {
  const { ios, cpuNs } = outcome!;
  const { bytes, latNs, runtimeNs } = directionOf(outcome!);
  const percentileUs = (percent: number): number => percentileOf(latNs.bins, percent) / NS_PER_US;
  switch (metric) {
    case "iops":
      return (ios * NS_PER_S) / runtimeNs;
    case "gbps":
      return (bytes * 8) / runtimeNs;
    case "meanUs":
      return latNs.mean / NS_PER_US;
    case "addedUs":
      return (latNs.mean - directionOf(local!).latNs.mean) / NS_PER_US;
    case "networkUs":
      return outcome!.legsNs[Leg.network]! / NS_PER_US;
    case "p99Us":
      return percentileUs(99);
    case "p999Us":
      return percentileUs(99.9);
    case "hostCpuPercent":
      return (100 * cpuNs.host) / runtimeNs / simulation!.scenario.host.cores;
    case "targetCpuUs":
      return cpuNs.target / ios / NS_PER_US;
  }
}
