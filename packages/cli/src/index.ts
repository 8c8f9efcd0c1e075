import { VERSION } from "@nvmeof/live";
import { NvmeofError, UsageError } from "@nvmeof/wire";
import type { OptionText } from "@nvmeof/workload";
import { Command, CommanderError } from "commander";
import { addCheck } from "./commands/check.js";
import { addCompare } from "./commands/compare.js";
import { addCtl } from "./commands/ctl.js";
import { addExplore } from "./commands/explore.js";
import { addInspection } from "./commands/inspect.js";
import { addMerge } from "./commands/merge.js";
import { addNvme } from "./commands/nvme.js";
import { addPresets } from "./commands/presets.js";
import { addRun } from "./commands/run.js";
import { addTarget } from "./commands/target.js";
import { addValidate } from "./commands/validate.js";
import { ExitStatus } from "./exit-status.js";
import { splitFioFlags } from "./fio-flags.js";
import { inFlags } from "./flag-names.js";
import { Interruption } from "./interruption.js";
import { Terminal, wantsJson } from "./terminal.js";

/** Runs the `nvmeof` command, and leaves its exit status in `process.exitCode`. */
export async function main(args: readonly string[]): Promise<void> {
  const terminal = new Terminal(wantsJson(args), (message) => inFlags(program, message));
  const context = { terminal, interruption: new Interruption(terminal) };
  const program: Command = new Command("nvmeof")
    .description("An NVMe over Fabrics target and initiator that need no hardware and no root.")
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride()
    // Errors are reported below, all in one way.
    .configureOutput({ outputError: () => undefined });

  const fio: OptionText[] = [];
  addTarget(program, context);
  addCtl(program, context);
  addInspection(program, context);
  const written = await addNvme(program, context, args);
  addCheck(program, context);
  const takingFio = [addRun, addCompare, addExplore].map((add) => add(program, context, fio));
  addMerge(program, context);
  addPresets(program, context);
  addValidate(program, context);
  try {
    const command = takingFio.find((each) => each.name() === args[0]);
    const split = command ? splitFioFlags(command, args) : { own: written, fio: [] };
    fio.push(...split.fio);
    await program.parseAsync(split.own, { from: "user" });
  } catch (error) {
    process.exitCode = report(error, terminal);
  }
}

function report(error: unknown, terminal: Terminal): number {
  if (error instanceof CommanderError) {
    if (error.exitCode === 0) return ExitStatus.done;
    const message = error.message
      .replace(/^error: /, "")
      .replace(/\n\(D(id you mean .*)\)/, "; d$1")
      .replace("(outputHelp)", "name one of the commands above");
    terminal.fail("usage", message);
    return ExitStatus.usage;
  }
  if (error instanceof NvmeofError) {
    terminal.fail(error.code, error.message);
    return error instanceof UsageError ? ExitStatus.usage : ExitStatus.failed;
  }
  terminal.fail("internal", error instanceof Error ? error.message : String(error));
  return ExitStatus.failed;
}
