import type { CompareOptions } from "@nvmeof/api";
import { compareJobInput } from "@nvmeof/api/internal";
import { formatComparison } from "@nvmeof/report";
import type { OptionText } from "@nvmeof/workload";
import { type Command, InvalidArgumentError } from "commander";
import { ExitStatus } from "../exit-status.js";
import { collect, type Context, outputFormat, toNumber } from "../options.js";
import {
  addWorkloadOptions,
  jobInputOf,
  type WorkloadFlags,
  workloadOptionsOf,
} from "../workload-options.js";

type Candidates = NonNullable<CompareOptions["candidates"]>;

interface CompareFlags
  extends
    WorkloadFlags,
    Pick<CompareOptions, "live" | "transports" | "scenario" | "set" | "seed" | "ios"> {
  readonly candidate?: Candidates;
}

const toList = (text: string): string[] => text.split(",").map((item) => item.trim());

function collectSetting(
  text: string,
  earlier: Record<string, string> = {},
): Record<string, string> {
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (key === undefined || value === undefined) throw new InvalidArgumentError("Write KEY=VALUE.");
  return { ...earlier, [key.trim()]: value };
}

function collectCandidate(text: string, earlier: Candidates = []): Candidates {
  // A value may hold commas of its own, as in bs=4k,8k.
  const [head = "", ...settings] = text.split(/,(?=[^,=]+=)/);
  const [, label, transport] = /^([^=]+)=([^=,]+)$/.exec(head) ?? [];
  if (label === undefined || transport === undefined) {
    throw new InvalidArgumentError("Write LABEL=TRANSPORT[,KEY=VALUE]...");
  }
  const set = settings.reduce<Record<string, string>>((all, each) => collectSetting(each, all), {});
  return [...earlier, { label, transport, set }];
}

export function addCompare(
  program: Command,
  context: Context,
  fio: readonly OptionText[],
): Command {
  const command = program
    .command("compare")
    .description("run the same jobs over each transport on modelled hardware, beside a local drive")
    .option("--transports <list>", "among pcie, tcp and scsi (default: pcie,tcp)", toList)
    .option(
      "--candidate <label=transport,key=value...>",
      "a transport with settings of its own",
      collectCandidate,
    )
    .option("--scenario <file>", "the hardware, in YAML or JSON")
    .option(
      "--set <key=value>",
      "a scenario key or a fio option, which beats the files",
      collectSetting,
    )
    .option("--seed <number>", "the same seed gives the same figures (default: 1)", toNumber)
    .option("--ios <count>", "measure this many I/Os, steady or not", toNumber)
    .option("--live", "time real I/O on this machine, in place of the model")
    .option(
      "--target <url>",
      "with --live: measure this running target, not one of our own",
      collect,
    )
    .addOption(outputFormat("--output-format <format>", ["normal", "json"]));

  return addWorkloadOptions(command).action(async (files: string[], flags: CompareFlags) => {
    const {
      live,
      transports,
      target: targets,
      candidate: candidates,
      scenario,
      set,
      seed,
      ios,
    } = flags;
    const own = { live, transports, targets, candidates, scenario, set, seed, ios };
    const settings = { ...(await workloadOptionsOf(flags, context)), ...own };
    const comparison = await compareJobInput(jobInputOf(files, flags, fio), settings);
    context.terminal.result(comparison, formatComparison);
    // An I/O that fails in the model is a finding, not a failure of ours.
    const hasFailed = live && comparison.results.some(({ errors }) => errors > 0);
    if (settings.signal?.aborted) process.exitCode = ExitStatus.interrupted;
    else if (hasFailed) process.exitCode = ExitStatus.failed;
  });
}
