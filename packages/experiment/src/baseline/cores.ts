/** Keeps a fit from explaining a run by a full core, where fio saw that core with time to spare. */

import { scenarioOf, type ScenarioSetting } from "@nvmeof/simulator";
import { NS_PER_S } from "@nvmeof/wire";
import type { Costs } from "./probes.js";
import { rigOf } from "./rig.js";
import { type BaselineRun, clonesOf, isLocal, partsOf, sumOf } from "./run.js";

/** A core may be this many times as busy as fio says, as fio can miss the time of interrupts. */
const UNCOUNTED = 1.25;
/** A core that is no busier than this sets no run's pace, whatever fio says of it. */
const HARMLESS_LOAD = 0.7;

/** The most that `host.cpuFactor` can be, by this run. `costs` are its parts'. */
export function maxCpuFactorOf(
  run: BaselineRun,
  costs: readonly Costs[],
  settings: readonly ScenarioSetting[],
): number {
  // Over a fabric, the kernel's threads can fill a core unseen by fio.
  if (!isLocal(run) || run.isCpuBound || run.cpuNs === undefined) return Infinity;
  const cores = Math.min(clonesOf(run), scenarioOf(rigOf(run, settings)).host.cores);
  const parts = partsOf(run);
  const loadOf = (nsOf: (part: number) => number): number =>
    sumOf([...parts.keys()], (i) => parts[i]!.iops * nsOf(i)) / NS_PER_S / cores;
  const most = Math.max(UNCOUNTED * loadOf(() => run.cpuNs!), HARMLESS_LOAD);
  return most < 1 ? most / loadOf((i) => costs[i]!.held.host) : Infinity;
}
