import { dryRun, runJobInput } from "@nvmeof/live";
import { formatDryRun } from "@nvmeof/report";
import type { RunResult } from "@nvmeof/api";
import type { OptionText } from "@nvmeof/workload";
import type { Command } from "commander";
import { ExitStatus } from "../exit-status.js";
import { collect, type Context } from "../options.js";
import { addRunOutputOptions, formatsOf, type RunOutputFlags, runParts } from "../run-output.js";
import {
  addWorkloadOptions,
  jobInputOf,
  type WorkloadFlags,
  workloadOptionsOf,
} from "../workload-options.js";

interface RunFlags extends WorkloadFlags, RunOutputFlags {
  readonly dryRun?: boolean;
  readonly targetFromJob?: boolean;
}

export function addRun(program: Command, context: Context, fio: readonly OptionText[]): Command {
  const { terminal } = context;
  const command = program
    .command("run")
    .description("run fio jobs on a target, or on the emulated local drive")
    .option("--target <url>", "SCHEME://HOST[:PORT][/SUBNQN] (default: pcie://)", collect)
    .option("--target-from-job", "take the target from a filename in SPDK's trtype=… traddr=… form")
    .option("--dry-run", "print what would be done to which namespace");
  addRunOutputOptions(command);
  addWorkloadOptions(command, "spread the jobs over threads, each with its own controller");

  return command.action(async (files: string[], flags: RunFlags) => {
    const input = jobInputOf(files, flags, fio);
    const { target, targetFromJob } = flags;
    const settings = { ...(await workloadOptionsOf(flags, context)), target, targetFromJob };
    if (flags.dryRun) {
      const { refusal, ...plan } = await dryRun(input, settings);
      terminal.result({ ...plan, refusal: refusal && terminal.reword(refusal) }, formatDryRun);
      return;
    }
    const { statusInterval } = flags;
    const formats = formatsOf(flags);
    const show = (result: RunResult): void =>
      terminal.resultInParts(() => runParts(result, flags), !result.nvmeof.running);
    // Each report has the whole run so far, so a reader that misses one loses nothing.
    const onStatus = (soFar: RunResult): void => {
      if (!terminal.isBackedUp) show(soFar);
    };
    const result = await runJobInput(input, {
      ...settings,
      histograms: formats.includes("json+"),
      ...(statusInterval !== undefined && { statusInterval, onStatus }),
    });
    show(result);
    if (result.nvmeof.interrupted && formats.includes("terse"))
      terminal.complain(
        "interrupted, so these are the figures so far; the terse lines have error 4",
      );
    const { failures = [] } = result.nvmeof;
    for (const failure of failures) terminal.complain(failure);
    if (result.nvmeof.interrupted) process.exitCode = ExitStatus.interrupted;
    else if (failures.length > 0) process.exitCode = ExitStatus.failed;
  });
}
