import { PRESET_NAMES, presetOf } from "@nvmeof/experiment";
import { UsageError } from "@nvmeof/wire";
import type { Command } from "commander";
import type { Context } from "../options.js";

export function addPresets(program: Command, { terminal }: Context): void {
  program
    .command("presets")
    .description("list the scenarios that compare --scenario knows by name, or print one to copy")
    .argument("[name]", "the preset to print")
    .option("--jobs", "print the preset's job file, and not its scenario")
    .option("--json", "print JSON, even on failure")
    .action((wanted: string | undefined, flags: { jobs?: boolean }) => {
      const preset = wanted === undefined ? undefined : presetOf(wanted);
      if (flags.jobs && preset?.jobs === undefined) {
        const names = PRESET_NAMES.filter((name) => presetOf(name).jobs !== undefined);
        throw new UsageError(`--jobs needs a preset that has jobs: ${names.join(", ")}`);
      }
      if (preset) {
        terminal.result(preset, ({ text, jobs }) => (flags.jobs ? jobs! : text));
        return;
      }
      const width = Math.max(...PRESET_NAMES.map(({ length }) => length)) + 2;
      terminal.result({ presets: PRESET_NAMES.map(presetOf) }, ({ presets }) =>
        presets.map(({ name, summary }) => `${name.padEnd(width)}${summary}\n`).join(""),
      );
    });
}
