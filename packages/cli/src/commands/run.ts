import { dryRun, runJobInput } from "@nvmeof/live";
import { formatDryRun, formatRun } from "@nvmeof/report";
import type { OptionText } from "@nvmeof/workload";
import type { Command } from "commander";
import { ExitStatus } from "../exit-status.js";
import { collect, type Context, outputFormat } from "../options.js";
import {
  addWorkloadOptions,
  jobInputOf,
  type WorkloadFlags,
  workloadOptionsOf,
} from "../workload-options.js";

interface RunFlags extends WorkloadFlags {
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
    .option("--dry-run", "print what would be done to which namespace")
    .addOption(outputFormat("--output-format <format>", ["normal", "json", "json+"]));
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
    const result = await runJobInput(input, {
      ...settings,
      histograms: flags.outputFormat === "json+",
    });
    terminal.result(result, formatRun);
    const { failures = [] } = result.nvmeof;
    for (const failure of failures) terminal.complain(failure);
    if (result.nvmeof.interrupted) process.exitCode = ExitStatus.interrupted;
    else if (failures.length > 0) process.exitCode = ExitStatus.failed;
  });
}
