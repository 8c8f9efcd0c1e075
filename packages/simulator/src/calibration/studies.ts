import type { TransportName } from "@nvmeof/config";
import { largestIoBytes } from "@nvmeof/workload";
import type { FittedFigures } from "../profiles.js";
import { depthOf, type Simulation } from "../simulation.js";
import { type Keys, singleJob } from "../single-job.js";
import type { Metric } from "./metrics.js";
import studies from "./studies.json" with { type: "json" };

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
  /** An earlier study of the same machines. A fit that leaves out one leaves out both. */
  readonly sameRigAs?: string;
  /** Whether so much of its rig had to be supposed that it weighs less in the fit. */
  readonly isRough?: boolean;
  readonly rig: Keys;
  /** What had to be supposed, where the source is silent or the model cannot follow it. */
  readonly assumed: string;
  readonly runs: readonly PublishedRun[];
  /** Which of its figures cannot be modelled. */
  readonly unused?: string;
}

/** A run's length is fixed, since stopping when it is steady would make the fit's slopes jump. */
const USUAL_IOS = 3000;
/** Large I/Os take longer to simulate and vary less, so they stop at this many bytes. */
const MOST_BYTES = 48 * 2 ** 20;
const IOS_FOR_EACH_IN_FLIGHT = 3;
/** With fewer, chance would decide a 99.9th percentile. */
const IOS_FOR_FAR_TAIL = 30_000;

export const STUDIES = studies as unknown as readonly Study[];

/** The id of the first study of this one's machines. */
export const rigNameOf = ({ id, sameRigAs = id }: Study): string => sameRigAs;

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
    const { clones } = simulation.phases[0]!;
    const ios = Math.max(
      Math.min(USUAL_IOS, Math.ceil(MOST_BYTES / largestIoBytes(clones[0]!.job))),
      IOS_FOR_EACH_IN_FLIGHT * depthOf(clones) * simulation.scenario.host.count,
      "p999Us" in run.published ? IOS_FOR_FAR_TAIL : 0,
    );
    return { ...simulation, figures, ios };
  });
}
