import { buildFioReport, type FioReport } from "@nvmeof/workload";
import type { ExecutedRun, PreparedRun } from "./execute-run.js";
import type { JobOptions, RunSettings } from "./options.js";

export interface StatusOptions {
  /** The seconds between calls of `onStatus`; 1 unless given. */
  readonly statusInterval?: number;
  /** Called with the results since the start of the run, which are marked `running`. */
  readonly onStatus?: (soFar: RunResult) => void;
}

export interface RunOptions extends JobOptions, RunSettings, StatusOptions {}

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
    /** Only in a status report: the figures are those so far, and more will follow. */
    readonly running?: true;
    /** A line for each I/O error or verify mismatch, up to a limit. Absent if there was none. */
    readonly failures?: readonly string[];
  };
}

/** `bins` is whether to list the latency histograms, and `now` is the date for the report. */
export function runResultOf(
  { plan, transport }: PreparedRun,
  { phases, ioQueues, isInterrupted, isRunning }: ExecutedRun,
  bins: boolean,
  now: { readonly timestampMs: number; readonly time: string },
): RunResult {
  const failures = [
    ...new Set(phases.flatMap(({ results }) => results.flatMap((each) => each.failures))),
  ];
  const peaks = phases.map(({ results }) =>
    results.reduce((sum, each) => sum + each.maxInFlight, 0),
  );
  return {
    ...buildFioReport(plan, phases, { ...now, bins }),
    nvmeof: {
      mode: "measured",
      transport,
      ioQueues,
      maxInFlight: Math.max(0, ...peaks),
      ...(isInterrupted && { interrupted: true }),
      ...(isRunning && { running: true }),
      ...(failures.length > 0 && { failures }),
    },
  };
}
