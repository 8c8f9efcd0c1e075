import { DIRECTION_NAMES, directionsOf, type Job, RW_MODES } from "@nvmeof/workload";
import { type BaselineRun, runDepthOf, sumOf } from "./run.js";

/** A size or a depth within this factor of one that was measured is covered. */
const LEEWAY = 1.5;

const kib = (bytes: number): string => `${Number((bytes / 1024).toPrecision(4))} KiB`;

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
export function gapsIn(
  runs: readonly BaselineRun[],
  jobs: readonly Job[],
  hostsPerDrive: number,
): string[] {
  const depth = Math.ceil(sumOf(jobs, (job) => job.numjobs * job.iodepth) * hostsPerDrive);
  const gaps = jobs.flatMap((job) =>
    directionsOf(job).flatMap((direction) => {
      const name = DIRECTION_NAMES[direction];
      if (name === "trim" || !runs.some((run) => run[name])) return `no ${name}s were measured`;
      const isRandom = RW_MODES[job.rw].random;
      const kind = `${isRandom ? "random" : "sequential"} ${name}s`;
      const alike = runs.filter(({ streams }) =>
        streams.some((stream) => stream[name] && stream.isRandom === isRandom),
      );
      if (alike.length === 0) return `no ${kind} were measured`;
      const { minBytes, maxBytes } = job.sizes[direction];
      const sizes = alike.map((run) => run[name]!.ioBytes);
      const size = beyond(minBytes, maxBytes, sizes);
      const load = beyond(depth, depth, alike.map(runDepthOf));
      return [
        size &&
          `${kind} of ${kib(size.wanted)} (those measured are ${size.side} ${kib(size.limit)})`,
        load &&
          `${kind} at a depth of ${load.wanted} a drive (measured: ${load.side} ${load.limit})`,
      ].filter((gap) => gap !== undefined);
    }),
  );
  const directions = new Set(jobs.flatMap(directionsOf).map((each) => DIRECTION_NAMES[each]));
  const isMixUnknown =
    runs.some(({ write }) => write) && !runs.some(({ read, write }) => read && write);
  if (directions.has("read") && directions.has("write") && isMixUnknown)
    gaps.push("reads and writes were never measured together");
  return [...new Set(gaps)];
}
