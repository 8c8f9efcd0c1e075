import {
  checkStatusInterval,
  describeRun,
  type DryRun,
  type ExecutedRun,
  executeRun,
  type RunResult,
  runResultOf,
  type RunSettings,
  type StatusOptions,
} from "@nvmeof/host-runtime";
import { finished } from "@nvmeof/wire";
import type { JobInput } from "@nvmeof/workload";
import { promised } from "../promises.js";
import { loadJobs } from "./load-jobs.js";
import { liveRunPlatform, withRun } from "./with-run.js";

/** Runs jobs that are given in the order of a command line. It rejects only if they could not start. */
export async function runJobInput(
  input: JobInput,
  settings: RunSettings & StatusOptions,
): Promise<RunResult> {
  const { statusInterval: seconds = 1, onStatus, histograms = false } = settings;
  checkStatusInterval(seconds);
  return promised(
    withRun(loadJobs(input, settings), settings, function* (run) {
      const resultOf = (executed: ExecutedRun): RunResult => {
        const now = new Date();
        return runResultOf(run, executed, histograms, {
          timestampMs: now.getTime(),
          time: ctime(now),
        });
      };
      const watcher = onStatus && {
        seconds,
        show: (soFar: ExecutedRun) => onStatus(resultOf(soFar)),
      };
      return resultOf(yield* executeRun(liveRunPlatform(settings), run, settings, watcher));
    }),
  );
}

/** Connects, and says what the jobs would do to which namespace. It does no I/O. */
export async function dryRun(input: JobInput, settings: RunSettings): Promise<DryRun> {
  const jobSet = loadJobs(input, settings);
  return promised(withRun(jobSet, settings, (run) => finished(describeRun(run))));
}

/** Such as "Fri Dec  4 11:46:34 2026". */
function ctime(date: Date): string {
  const [weekday, month, day = "", year, time] = date.toString().split(" ");
  return [weekday, month, day.replace(/^0/, " "), time, year].join(" ");
}
