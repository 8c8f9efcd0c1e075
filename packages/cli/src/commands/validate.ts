import type { Command } from "commander";
import type { Context } from "../options.js";

export function addValidate(program: Command, { terminal }: Context): void {
  program
    .command("validate")
    .description("rerun published measurements in the model, and print its errors")
    .argument("[studies...]", "only these")
    .option("--json", "print JSON, even on failure")
    .action(async (studies: string[]) => {
      // Loaded only now, so that the other commands start without the simulator.
      const { validate } = await import("@nvmeof/experiment/validate");
      const { formatValidation } = await import("@nvmeof/report/comparison");
      const onProgress = terminal.showProgress.bind(terminal);
      terminal.result(await validate({ studies, onProgress }), formatValidation);
    });
}
