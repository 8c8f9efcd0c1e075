import type { Command } from "commander";
import type { Context } from "../options.js";

/** The verbs are loaded only if `args` ask for them. Returns the arguments to parse. */
export async function addNvme(
  program: Command,
  context: Context,
  args: readonly string[],
): Promise<readonly string[]> {
  const nvme = program
    .command("nvme")
    .description("send a target one command, with nvme-cli's verbs, flags and output");
  // A whole line of nvme-cli's may have been pasted, and these two are commands of our own.
  if (args[0] === "nvme" && ["discover", "connect"].includes(args[1]!)) return args.slice(1);
  if (args[args[0] === "help" ? 1 : 0] !== "nvme") return args;
  return (await import("../nvme/index.js")).addVerbs(nvme, args, context);
}
