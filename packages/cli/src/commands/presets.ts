import { PRESET_NAMES, presetOf } from "@nvmeof/experiment";
import type { Command } from "commander";
import type { Context } from "../options.js";

export function addPresets(program: Command, { terminal }: Context): void {
  program
    .command("presets")
    .description("list the scenarios that compare --scenario knows by name, or print one to copy")
    .argument("[name]", "the preset to print")
    .option("--json", "print JSON, even on failure")
    .action((wanted?: string) => {
      if (wanted !== undefined) {
        terminal.result(presetOf(wanted), ({ text }) => text);
        return;
      }
      terminal.result({ presets: PRESET_NAMES.map(presetOf) }, ({ presets }) =>
        presets.map(({ name, summary }) => `${name.padEnd(8)}${summary}\n`).join(""),
      );
    });
}
