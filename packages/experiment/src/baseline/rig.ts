/** The simulation that stands for one of the user's runs. */

import { type FioOptions, jobInputOf } from "@nvmeof/host-runtime";
import {
  checkSimulation,
  type GroupOutcome,
  scenarioOf,
  type ScenarioSetting,
  type Simulation,
} from "@nvmeof/simulator";
import { NS_PER_US } from "@nvmeof/wire";
import { Direction } from "@nvmeof/workload";
import { loadForComparing } from "../compare/jobs.js";
import { throughputOf } from "../compare/results.js";
import { scenarioPart } from "../compare/settings.js";
import { workloadOf } from "../compare/workload.js";
import {
  type BaselineRun,
  iopsOf,
  isLocal,
  type Observation,
  type Observed,
  type Stream,
  sumOf,
} from "./run.js";

/** What concerns the comparison's other hosts, or its failures, is no part of a run. */
const OF_OTHERS = /^(groups|events)\.|^links\.(?!isl\.)/;
const OF_ONE_HOST = /^(host|ssd)\./;

export const isStated = (settings: readonly ScenarioSetting[], key: string): boolean =>
  settings.some((setting) => setting.key === key);

function jobOf(stream: Stream, hosts: number): FioOptions {
  const { isRandom, numjobs, iodepth, restraint, isPoisson, read, write } = stream;
  const rateOf = (observed?: Observed): number =>
    observed ? Math.ceil((observed.iops * observed.ioBytes) / numjobs / hosts) : 0;
  return {
    rw: `${isRandom ? "rand" : ""}${read && write ? "rw" : read ? "read" : "write"}`,
    rwmixread: Math.min(Math.max(Math.round((100 * (read?.iops ?? 0)) / iopsOf(stream)), 1), 99),
    bs: `${(read ?? write)!.ioBytes},${(write ?? read)!.ioBytes}`,
    ...{ numjobs, iodepth, size: "16g", offset_increment: "16g", time_based: true, runtime: "1h" },
    new_group: true,
    ...(restraint && { rate: `${rateOf(read)},${rateOf(write)}` }),
    ...(restraint && isPoisson && { rate_process: "poisson" }),
  };
}

/** The run's own hardware, on the scenario that `settings` make. */
export function rigOf(run: BaselineRun, settings: readonly ScenarioSetting[]): ScenarioSetting[] {
  return [
    ...settings.filter(({ key }) => (isLocal(run) ? OF_ONE_HOST.test(key) : !OF_OTHERS.test(key))),
    ...scenarioPart({
      "host.count": run.hosts,
      "host.stack": run.stack,
      "host.cores": run.allowedCores,
      "target.count": 1,
      "ssd.count": run.drives,
    }),
  ];
}

/** Each stream is a reporting group. */
export function simulationOf(
  { transport, streams, hosts }: BaselineRun,
  rig: readonly ScenarioSetting[],
  ios?: number,
): Simulation {
  const jobs = streams.map((stream, index) => ({ name: `job${index}`, ...jobOf(stream, hosts) }));
  const workload = workloadOf(loadForComparing(jobInputOf({ jobs }), []));
  const simulation: Simulation = {
    transport,
    scenario: scenarioOf(rig),
    seed: 1,
    ios,
    ...workload,
  };
  checkSimulation(simulation);
  return simulation;
}

/** A run, as the model gives it. */
export interface Modelled extends Observation {
  readonly utilisation: GroupOutcome["utilisation"];
}

export function modelledOf(groups: readonly GroupOutcome[]): Modelled {
  const streams = groups.map(({ directions }) => {
    const [read, write] = [Direction.read, Direction.write].map((direction) => {
      const { iops, bytesPerSecond, latencyUs } = throughputOf([directions[direction]]);
      const [meanNs, p99Ns] = [latencyUs.mean * NS_PER_US, latencyUs.p99 * NS_PER_US];
      return { iops, ioBytes: bytesPerSecond / iops, meanNs, p99Ns };
    });
    return { read, write };
  });
  const { phaseIos, utilisation } = groups[0]!;
  return { streams, cpuNs: sumOf(groups, ({ cpuNs }) => cpuNs.host) / phaseIos, utilisation };
}
