import { checkKeys } from "@nvmeof/config";
import {
  jobInputOf,
  type RunOptions,
  type RunResult,
  WORKLOAD_OPTION_NAMES,
} from "@nvmeof/host-runtime";
import { runJobInput } from "@nvmeof/live";

/** Runs fio jobs on a target. It rejects only if they could not start. */
export async function runJobs(options: RunOptions): Promise<RunResult> {
  checkKeys("option", options, [
    ...WORKLOAD_OPTION_NAMES,
    ...["target", "targetFromJob", "histograms", "statusInterval", "onStatus"],
  ]);
  return runJobInput(jobInputOf(options), options);
}
