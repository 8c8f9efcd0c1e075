import { once } from "node:events";
import { UsageError } from "@nvmeof/wire";
import type { OptionText } from "@nvmeof/workload";
import type { Command } from "commander";
import {
  addComparisonOptions,
  type CompareFlags,
  comparisonOptionsOf,
} from "../comparison-options.js";
import { type Context, toNumber } from "../options.js";
import { jobInputOf } from "../workload-options.js";

/** The page shows the model as it works, and has buttons of its own for saving. */
const ONLY_FOR_COMPARE = [
  ...["live", "target", "shard", "dry-run", "pcap"],
  ...["html", "output", "output-format", "details"],
];

export function addExplore(
  program: Command,
  context: Context,
  fio: readonly OptionText[],
): Command {
  const command = program
    .command("explore")
    .description("serve a page on which a modelled comparison follows its sliders")
    .option("--port <port>", "the port on loopback (default: a free one)", toNumber);
  addComparisonOptions(command);
  const refused = command.options.filter((option) => ONLY_FOR_COMPARE.includes(option.name()));
  for (const option of refused) option.hideHelp();

  return command.action(async (files: string[], flags: CompareFlags & { port?: number }) => {
    const misplaced = refused.find((option) => option.attributeName() in flags);
    if (misplaced) throw new UsageError(`${misplaced.long!} is for nvmeof compare; leave it out`);
    const { terminal, interruption } = context;
    const settings = await comparisonOptionsOf(flags, context);
    const { startExplorer } = await import("@nvmeof/explorer");
    const explorer = await startExplorer(
      { input: jobInputOf(files, flags, fio), settings },
      flags.port,
    );
    interruption.allowWindingUp();
    const { url } = explorer;
    terminal.print(
      flags.json
        ? `${JSON.stringify({ event: "ready", url })}\n`
        : `Open this in a browser, and press Ctrl-C here to stop:\n${url}\n`,
    );
    if (!interruption.signal.aborted) await once(interruption.signal, "abort");
    await explorer.close();
  });
}
