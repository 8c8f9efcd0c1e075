import {
  connect,
  discover,
  type DiscoveryChange,
  type DiscoveryResult,
  type HostOptions,
} from "@nvmeof/api";
import { formatConnection, formatDiscovery, formatDiscoveryChange } from "@nvmeof/report";
import { printableJson, UsageError } from "@nvmeof/wire";
import type { Command } from "commander";
import { addAddressedCommand, type AddressFlags, urlOf } from "../address-flags.js";
import { type Context, hostOptionsOf } from "../options.js";
import { DataFile } from "../output-file.js";
import { addPastedFlags, type PastedFlags, takePastedFlags } from "../pasted-flags.js";
import type { Terminal } from "../terminal.js";

interface DiscoverFlags extends AddressFlags, PastedFlags {
  readonly outputFormat?: string;
  readonly raw?: string;
  readonly persistent?: boolean;
  readonly force?: boolean;
}

async function targetOf(
  url: string | undefined,
  given: AddressFlags & PastedFlags,
  { terminal }: Context,
): Promise<[url: string, options: HostOptions]> {
  const flags = takePastedFlags(given, terminal.note);
  return [urlOf(url, flags), await hostOptionsOf(flags, terminal)];
}

function noteReferrals({ referrals = [] }: DiscoveryResult, terminal: Terminal): void {
  for (const each of referrals) if ("error" in each) terminal.note(each.error.message);
}

function showLog(
  { bytes, ...log }: DiscoveryResult,
  flags: DiscoverFlags,
  { terminal }: Context,
): void {
  noteReferrals(log, terminal);
  const { raw: path, force = false, outputFormat } = flags;
  if (path !== undefined) new DataFile(path, bytes!.length, force).save(bytes!);
  // Whoever asks for JSON gets it, wherever the bytes go.
  const wantsBytes = path !== undefined || outputFormat === "binary";
  if (terminal.json || !wantsBytes) terminal.result(log, formatDiscovery);
  else if (path === undefined) terminal.printBytes(bytes!, () => formatDiscovery(log));
}

/** Prints the log and then each change, until the user or the reader has had enough. */
async function watchLog(
  url: string,
  options: HostOptions,
  { terminal, interruption }: Context,
): Promise<void> {
  const reader = new AbortController();
  let isFirst = true;
  const onChange = (change: DiscoveryChange): void => {
    const format = isFirst ? formatDiscovery : formatDiscoveryChange;
    const line = (): string =>
      `${printableJson({ event: isFirst ? "log" : "change", ...change })}\n`;
    void terminal.printInTurn(terminal.json ? line() : format(change)).then((isRead) => {
      if (!isRead) reader.abort();
    });
    if (!isFirst) return;
    isFirst = false;
    noteReferrals(change, terminal);
    interruption.allowWindingUp();
    terminal.note("watching for changes; Ctrl-C stops it");
  };
  await discover(url, {
    ...options,
    onChange,
    signal: AbortSignal.any([interruption.signal, reader.signal]),
  });
}

/** `discover` and `connect`, which take a line that was written for nvme-cli. */
export function addInspection(program: Command, context: Context): void {
  addPastedFlags(
    addAddressedCommand(program, "discover", "print a target's discovery log", ["binary"]),
  )
    .option("-p, --persistent", "stay connected, and print each change as it comes")
    .option("-r, --raw <file>", "save the log's bytes in a file")
    .option("--force", "let --raw replace a file of another size")
    .action(async (url: string | undefined, flags: DiscoverFlags) => {
      const raw = flags.raw !== undefined || flags.outputFormat === "binary";
      if (raw && flags.persistent) throw new UsageError("--persistent prints only text or JSON");
      const [target, options] = await targetOf(url, flags, context);
      if (flags.persistent) await watchLog(target, options, context);
      else showLog(await discover(target, { ...options, raw }), flags, context);
    });

  addPastedFlags(
    addAddressedCommand(
      program,
      "connect",
      "bring a controller up, print what it is, and disconnect",
    ),
  ).action(async (url: string | undefined, flags: AddressFlags) => {
    const connection = await connect(...(await targetOf(url, flags, context)));
    await connection.close();
    const namespaces = connection.namespaces.map(({ identify }) => identify);
    context.terminal.result(connection, formatConnection, {
      controller: connection.controller,
      namespaces,
    });
  });
}
