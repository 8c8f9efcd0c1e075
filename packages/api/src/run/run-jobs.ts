import { buildFioReport, type FioReport, type JobInput } from "@nvmeof/workload";
import { checkKeys } from "../checks.js";
import { executeRun, type ExecutedRun } from "./execute-run.js";
import {
  jobInputOf,
  type JobOptions,
  loadJobs,
  type RunSettings,
  WORKLOAD_OPTION_NAMES,
} from "./options.js";
import type { PreparedRun } from "./prepare-run.js";
import { withRun } from "./with-run.js";

export interface RunOptions extends JobOptions, RunSettings {}

/** fio's JSON, and one key more. A job that failed has a non-zero `error`, as in fio. */
export interface RunResult extends FioReport {
  readonly nvmeof: {
    readonly mode: "measured";
    readonly transport: string;
    readonly ioQueues: number;
    /** The most I/Os submitted and not yet reaped. With several threads, the sum of their peaks. */
    readonly maxInFlight: number;
    /** Only if the run was cut short: the figures are those so far, and writes may be unverified. */
    readonly interrupted?: true;
    /** A line for each I/O error or verify mismatch, up to a limit. Absent if there was none. */
    readonly failures?: readonly string[];
  };
}

/** Runs fio jobs on a target. It rejects only if they could not start. */
export async function runJobs(options: RunOptions): Promise<RunResult> {
  checkKeys("option", options, [...WORKLOAD_OPTION_NAMES, "target", "targetFromJob", "histograms"]);
  return runJobInput(jobInputOf(options), options);
}

/** The same, for options in the order of a command line. */
export async function runJobInput(input: JobInput, settings: RunSettings): Promise<RunResult> {
  const jobSet = loadJobs(input, settings);
  return withRun(jobSet, settings, async (run) =>
    resultOf(run, await executeRun(run, settings), settings.histograms ?? false),
  );
}

function resultOf(
  { plan, transport }: PreparedRun,
  { phases, ioQueues, isInterrupted }: ExecutedRun,
  bins: boolean,
): RunResult {
  const now = new Date();
  const failures = [
    ...new Set(phases.flatMap(({ results }) => results.flatMap((each) => each.failures))),
  ];
  const peaks = phases.map(({ results }) =>
    results.reduce((sum, each) => sum + each.maxInFlight, 0),
  );
  return {
    ...buildFioReport(plan, phases, { timestampMs: now.getTime(), time: ctime(now), bins }),
    nvmeof: {
      mode: "measured",
      transport,
      ioQueues,
      maxInFlight: Math.max(0, ...peaks),
      ...(isInterrupted && { interrupted: true }),
      ...(failures.length > 0 && { failures }),
    },
  };
}

/** Such as "Fri Dec  4 11:46:34 2026". */
function ctime(date: Date): string {
  const [weekday, month, day = "", year, time] = date.toString().split(" ");
  return [weekday, month, day.replace(/^0/, " "), time, year].join(" ");
}
