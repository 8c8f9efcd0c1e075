import { compareJobInput } from "@nvmeof/api/internal";
import { formatComparison } from "@nvmeof/report";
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

interface CompareFlags extends WorkloadFlags {
  readonly live?: boolean;
  readonly transports?: string[];
}

const toList = (text: string): string[] => text.split(",").map((item) => item.trim());

export function addCompare(
  program: Command,
  context: Context,
  fio: readonly OptionText[],
): Command {
  const command = program
    .command("compare")
    .description("run the same jobs over each transport, beside the local baseline")
    .option("--live", "time real I/O on this machine")
    .option("--transports <list>", "which to compare (default: pcie,tcp)", toList)
    .option("--target <url>", "measure this running target, and not one of our own", collect)
    .addOption(outputFormat("--output-format <format>", ["normal", "json"]));

  return addWorkloadOptions(command).action(async (files: string[], flags: CompareFlags) => {
    const { live, transports, target: targets } = flags;
    const settings = { ...(await workloadOptionsOf(flags, context)), live, transports, targets };
    const comparison = await compareJobInput(jobInputOf(files, flags, fio), settings);
    context.terminal.result(comparison, formatComparison);
    if (settings.signal?.aborted) process.exitCode = ExitStatus.interrupted;
    else if (comparison.results.some(({ errors }) => errors > 0))
      process.exitCode = ExitStatus.failed;
  });
}
