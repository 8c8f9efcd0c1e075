import { HOST_OPTION_NAMES, type HostOptions } from "@nvmeof/config";
import type { JobInput, OptionText } from "@nvmeof/workload";

export const MAX_THREADS = 64;
export const PROGRESS_MS = 500;

/** fio options by name, such as `{ rw: "randread", iodepth: 32, time_based: true }`. */
export type FioOptions = Readonly<Record<string, string | number | boolean>>;

export interface JobOptions {
  /** Paths of fio job files. */
  readonly files?: readonly string[];
  /** Jobs given here and not in a file. */
  readonly jobs?: readonly FioOptions[];
  /** For every job that does not say otherwise, like fio's flags. */
  readonly defaults?: FioOptions;
  /** For every job, whatever it says. */
  readonly overrides?: FioOptions;
  /** Runs only the jobs with these names. */
  readonly sections?: readonly string[];
}

/** A run so far. Counts are for the jobs that are running now. */
export interface RunProgress {
  readonly jobs: readonly string[];
  readonly seconds: number;
  readonly ios: number;
  readonly bytes: number;
  /** Until these jobs end, at their pace so far. Absent while that cannot be told. */
  readonly secondsLeft?: number;
  /** For a modelled comparison, which counts these and not I/Os. */
  readonly simulations?: {
    readonly done: number;
    readonly total: number;
    /** The one that has run longest: its I/Os, and the share of its budget that it has used. */
    readonly oldest?: { readonly ios: number; readonly budgetShare: number };
  };
}

export interface WorkloadOptions extends HostOptions {
  /** The namespace for every job that `map` does not place. */
  readonly nsid?: number;
  /** NSIDs by a job's `filename`. */
  readonly map?: Readonly<Record<string, number>>;
  /** Lets jobs write and trim on a namespace that is not scratch. */
  readonly allowWrites?: boolean;
  /** Spreads live jobs over this many threads, each with its own controller; or simulations. */
  readonly threads?: number;
  /** Files that the caller will write. The work is refused if one is a job file or a log of its own. */
  readonly outputs?: readonly string[];
  /** Ends the run early, with the results so far, which are marked `interrupted`. */
  readonly signal?: AbortSignal;
  /** Called as each job starts, and then about twice a second. */
  readonly onProgress?: (progress: RunProgress) => void;
}

/** What reading jobs and making their logs must know. */
export type FileSettings = Pick<WorkloadOptions, "onNote" | "outputs">;

export interface RunSettings extends WorkloadOptions {
  /** `pcie://`, the emulated local drive, unless given. Several are paths to one subsystem. */
  readonly target?: string | readonly string[];
  /** Takes the target and NSIDs from filenames in SPDK's form, `trtype=TCP traddr=… ns=1`. */
  readonly targetFromJob?: boolean;
  /** Lists the latency histograms, as fio's json+ does. */
  readonly histograms?: boolean;
}

export const WORKLOAD_OPTION_NAMES: readonly (keyof (JobOptions & WorkloadOptions))[] = [
  ...HOST_OPTION_NAMES,
  ...(["files", "jobs", "defaults", "overrides", "sections"] as const),
  ...(["nsid", "map", "allowWrites", "threads", "outputs", "signal", "onProgress"] as const),
];

export function optionTextsOf(options: FioOptions = {}): OptionText[] {
  return Object.entries(options).map(([name, value]) => ({
    name,
    value: String(typeof value === "boolean" ? Number(value) : value),
  }));
}

export function jobInputOf({
  files,
  jobs = [],
  defaults,
  overrides,
  sections,
}: JobOptions): JobInput {
  const jobTexts = jobs.flatMap(({ name, ...rest }, index) =>
    optionTextsOf({ name: name ?? `job${index + 1}`, ...rest }),
  );
  const options = [...optionTextsOf(defaults), ...jobTexts];
  return { files, options, overrides: optionTextsOf(overrides), sections };
}
