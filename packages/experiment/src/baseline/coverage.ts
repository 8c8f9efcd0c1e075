/** What a comparison asks of the drive that the baseline's runs did not. */

import { depthOf, type Simulation, topologyFor } from "@nvmeof/simulator";
import { DIRECTION_NAMES, directionsOf, type Job, RW_MODES } from "@nvmeof/workload";
import { type Case, isFabric } from "../compare/cases.js";
import { groupsIn } from "../compare/workload.js";
import { type BaselineRun, kib, partsOf, runDepthOf, sumOf } from "./run.js";

/** A size or a depth within this factor of one that was measured is covered. */
const LEEWAY = 1.5;

/** How `low` to `high` goes beyond the values that were `seen`, if it does. */
function beyond(
  low: number,
  high: number,
  seen: readonly number[],
): { wanted: number; limit: number; side: string } | undefined {
  const [least, most] = [Math.min(...seen), Math.max(...seen)];
  if (high > most * LEEWAY) return { wanted: high, limit: most, side: "at most" };
  if (low < least / LEEWAY) return { wanted: low, limit: least, side: "at least" };
  return undefined;
}

/**
 * What `jobs`, which run together, ask of a drive that the runs did not, a phrase each.
 * `hostsPerDrive` scales their depth to what one drive sees.
 */
function gapsIn(
  runs: readonly BaselineRun[],
  jobs: readonly Job[],
  hostsPerDrive: number,
): string[] {
  const depth = Math.ceil(sumOf(jobs, (job) => job.numjobs * job.iodepth) * hostsPerDrive);
  const parts = runs.flatMap((run) => partsOf(run).map((part) => ({ ...part, run })));
  const gaps = jobs.flatMap((job) =>
    directionsOf(job).flatMap((direction) => {
      const name = DIRECTION_NAMES[direction];
      const measured = parts.filter((part) => part.direction === name);
      if (measured.length === 0) return `no ${name}s were measured`;
      const isRandom = RW_MODES[job.rw].random;
      const kind = `${isRandom ? "random" : "sequential"} ${name}s`;
      const alike = measured.filter(({ stream }) => stream.isRandom === isRandom);
      if (alike.length === 0) return `no ${kind} were measured`;
      const { minBytes, maxBytes } = job.sizes[direction];
      const size = beyond(
        minBytes,
        maxBytes,
        alike.map(({ ioBytes }) => ioBytes),
      );
      const load = beyond(
        depth,
        depth,
        alike.map(({ run }) => Math.ceil(runDepthOf(run) / run.drives)),
      );
      return [
        size &&
          `${kind} of ${kib(size.wanted)} (those measured are ${size.side} ${kib(size.limit)})`,
        load &&
          `${kind} at a depth of ${load.wanted} a drive (measured: ${load.side} ${load.limit})`,
      ].filter((gap) => gap !== undefined);
    }),
  );
  const directions = new Set(jobs.flatMap(directionsOf).map((each) => DIRECTION_NAMES[each]));
  const kindsIn = (some: readonly { direction: string }[]): number =>
    new Set(some.map(({ direction }) => direction)).size;
  const isMixUnknown = kindsIn(parts) === 2 && runs.every((run) => kindsIn(partsOf(run)) === 1);
  if (directions.has("read") && directions.has("write") && isMixUnknown)
    gaps.push("reads and writes were never measured together");
  return [...new Set(gaps)];
}

/** How many copies of a phase's load there are for each drive, by the I/Os that can be in flight. */
function copiesPerDrive(simulation: Simulation, { clones }: Simulation["phases"][number]): number {
  const { ssd, target } = simulation.scenario;
  if (!isFabric(simulation.transport)) return 1 / ssd.count;
  const running = topologyFor(simulation).hosts.flatMap(({ jobs }) =>
    clones.filter(({ job }) => jobs.has(job.name)),
  );
  return depthOf(running) / depthOf(clones) / (ssd.count * target.count);
}

/** A phrase for each gap, after the name of the job that has it. */
export function outsideOf(runs: readonly BaselineRun[], cases: readonly Case[]): string[] {
  const gaps = cases.flatMap(({ simulation }) =>
    simulation.phases.flatMap((phase) => {
      const groups = groupsIn(phase);
      const name = groups.map(([first]) => first!.name).join(" + ");
      return gapsIn(runs, groups.flat(), copiesPerDrive(simulation, phase)).map(
        (gap) => `${name}: ${gap}`,
      );
    }),
  );
  return [...new Set(gaps)];
}
