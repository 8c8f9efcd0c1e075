import { type Clone, directionsOf, type Job, loggedIopsOf } from "@nvmeof/workload";
import type { DirectionFigures } from "./window.js";

/**
 * The IOPS that clones ask for between them. Undefined if any of their directions has no rate. A
 * rate in bytes is divided by the mean size of the I/Os that were `measured`. A replay asks for the mean rate of its log.
 */
export function offeredIopsOf(
  clones: readonly Clone[],
  measured: readonly DirectionFigures[],
): number | undefined {
  const iopsOf = (job: Job): number =>
    directionsOf(job).reduce<number>((sum, direction) => {
      const { bytes, latNs } = measured[direction]!;
      const ioBytes = bytes / latNs.count || job.sizes[direction].minBytes;
      const byBytes = job.bytesPerSecond[direction] / ioBytes || Infinity;
      return sum + Math.min(job.iosPerSecond[direction] || Infinity, byBytes);
    }, 0);
  const iops = clones.reduce(
    (sum, { job, survey }) => sum + (survey ? loggedIopsOf(job, survey) : iopsOf(job)),
    0,
  );
  return iops < Infinity ? iops : undefined;
}
