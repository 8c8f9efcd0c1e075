import {
  describeRun,
  type DryRun,
  executeRun,
  type RunResult,
  runResultOf,
  type RunSettings,
} from "@nvmeof/host-runtime";
import { finished } from "@nvmeof/wire";
import type { JobInput } from "@nvmeof/workload";
import { promised } from "../promises.js";
import { loadJobs } from "./load-jobs.js";
import { liveRunPlatform, withRun } from "./with-run.js";

/** Runs jobs that are given in the order of a command line. It rejects only if they could not start. */
export async function runJobInput(input: JobInput, settings: RunSettings): Promise<RunResult> {
  return promised(
    withRun(loadJobs(input, settings), settings, function* (run) {
      const executed = yield* executeRun(liveRunPlatform(settings), run, settings);
      const now = new Date();
      const date = { timestampMs: now.getTime(), time: ctime(now) };
      return runResultOf(run, executed, settings.histograms ?? false, date);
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
