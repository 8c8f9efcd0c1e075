import { once } from "node:events";
import { startTarget } from "@nvmeof/api";
import { formatTarget } from "@nvmeof/report";
import type { Command } from "commander";
import { addCommonOptions, collect, type CommonFlags, type Context } from "../options.js";

interface TargetFlags extends CommonFlags {
  readonly listen?: string[];
  readonly namespace?: string[];
  readonly nqn?: string;
  readonly memoryCap?: string;
}

export function addTarget(program: Command, { terminal, interruption }: Context): void {
  const command = program
    .command("target")
    .description("serve namespaces to NVMe over Fabrics hosts")
    .option(
      "--listen <url>",
      "where to listen; port 0 for any (default: tcp://127.0.0.1:4420)",
      collect,
    )
    .option(
      "--namespace <spec>",
      "size=1g, null,size=1t or file=disk.img,size=10g; also block-size, nsid and uuid",
      collect,
    )
    .option("--nqn <nqn>", "the subsystem's name")
    .option("--memory-cap <size>", "what memory namespaces may hold (default: half of the memory)");

  addCommonOptions(command, "info").action(async (flags: TargetFlags) => {
    const { listen, namespace: namespaces, nqn, memoryCap, pcap, poll } = flags;
    const log = await terminal.createLog(flags.logLevel);
    // Flushing the images may take any time.
    interruption.allowWindingUp(Infinity);
    const { signal } = interruption;
    const target = await startTarget({ listen, namespaces, nqn, memoryCap, pcap, poll, log });
    const ready = { event: "ready", listeners: target.urls, subsystems: target.subsystems };
    terminal.print(terminal.json ? `${JSON.stringify(ready)}\n` : formatTarget(target));
    if (!signal.aborted) await once(signal, "abort");
    await target.close();
  });
}
