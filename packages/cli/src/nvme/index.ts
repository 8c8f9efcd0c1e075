/** `nvmeof nvme VERB URL`: nvme-cli's verbs, each on a controller of its own. */

import { createHash } from "node:crypto";
import { hostname } from "node:os";
import type { HostOptions } from "@nvmeof/api";
import { hostidIn, SECRET_OPTIONS } from "@nvmeof/config";
import { statusTitle } from "@nvmeof/host-runtime/inspection";
import { CommandError } from "@nvmeof/initiator";
import { promised, wallClock } from "@nvmeof/live";
import { inspectLive } from "@nvmeof/live/inspect";
import { printableLine } from "@nvmeof/report";
import { exactJson, hex, hexDump } from "@nvmeof/report/nvme";
import { bytesToUuid, CleanUp, NvmeofError } from "@nvmeof/wire";
import type { Command } from "commander";
import { urlOf } from "../address-flags.js";
import {
  addHostOptions,
  type Context,
  type HostFlags,
  hostOptionsOf,
  outputFormat,
} from "../options.js";
import type { Terminal } from "../terminal.js";
import { BLOCK_VERBS } from "./block-verbs.js";
import { FEATURE_VERBS } from "./feature-verbs.js";
import { completed, optional, optionOf } from "./flags.js";
import { FORMAT_VERB } from "./format-verb.js";
import { IDENTIFY_VERBS } from "./identify-verbs.js";
import { LOG_VERBS } from "./log-verbs.js";
import { PASSTHRU_VERBS } from "./passthru-verbs.js";
import { RESERVATION_VERBS } from "./reservation-verbs.js";
import type { Shown, Verb } from "./verb.js";

const VERBS: Readonly<Record<string, Verb>> = {
  ...IDENTIFY_VERBS,
  ...LOG_VERBS,
  ...FEATURE_VERBS,
  ...BLOCK_VERBS,
  ...RESERVATION_VERBS,
  format: FORMAT_VERB,
  ...PASSTHRU_VERBS,
};

interface VerbFlags extends HostFlags {
  readonly outputFormat?: string;
  readonly rawBinary?: boolean;
  readonly verbose?: boolean;
  readonly timeout?: number;
  readonly nqn?: string;
  readonly allowWrites?: boolean;
}

/** Adds every verb to `nvme`, and returns the arguments with the abbreviated flags written out. */
export function addVerbs(nvme: Command, args: readonly string[], { terminal }: Context): string[] {
  let written = [...args];
  for (const [name, verb] of Object.entries(VERBS)) {
    const command = nvme
      .command(name)
      .description(verb.summary)
      .argument("<url>", "SCHEME://HOST[:PORT][/SUBNQN]")
      .action((url: string, flags: VerbFlags) => runVerb(verb, url, flags, terminal));
    for (const [name, flag] of Object.entries(verb.flags)) command.addOption(optionOf(name, flag));
    const letter = command.options.some(({ short }) => short === "-t") ? "" : "t";
    command
      .addOption(outputFormat("-o, --output-format <format>", ["normal", "json", "binary"]))
      .option("-v, --verbose", "say more, as -H does")
      .addOption(
        optionOf("timeout", optional(letter, 32, "the milliseconds to wait for a command")),
      );
    if (args[1] === name) written = args.map((arg) => completed(arg, command.options));
    // The letters are nvme-cli's, so the host's flags have only their long forms.
    command
      .optionsGroup("The connection:")
      .option("--allow-writes", "let it change a namespace that is not scratch, or another target")
      .option("--nqn <nqn>", "the subsystem, if the URL names none");
    addHostOptions(command, false);
  }
  return written;
}

/**
 * A reservation is held by a Host Identifier, so each command must come with the same one. It is
 * never the kernel's, whose reservations a command could otherwise release.
 */
function withLastingIdentity(options: HostOptions): HostOptions {
  const { hostid, hostnqn } = options;
  const needsName = hostnqn === undefined && SECRET_OPTIONS.some((name) => options[name]);
  if (needsName || (hostid ?? hostidIn(hostnqn)) !== undefined) return options;
  const seed = hostnqn ?? `${process.getuid?.() ?? ""}@${hostname()}`;
  const bytes = createHash("sha256").update(`nvmeof ${seed}`).digest().subarray(0, 16);
  return { ...options, hostid: bytesToUuid(bytes) };
}

async function runVerb(
  verb: Verb,
  url: string,
  flags: VerbFlags,
  terminal: Terminal,
): Promise<void> {
  const own = Object.entries(verb.flags).map(
    ([name, { usual }]) => [name, flags[name as keyof VerbFlags] ?? usual] as const,
  );
  const options = {
    ...withLastingIdentity(await hostOptionsOf(flags, terminal)),
    allowWrites: flags.allowWrites === true,
    timeout: flags.timeout ? flags.timeout / 1000 : verb.timeout,
  };
  const cleanUp = new CleanUp(wallClock);
  try {
    const inspector = await promised(inspectLive(urlOf(url, flags), options, cleanUp));
    const [device, isVerbose] = [printableLine(url), flags.verbose === true];
    const task = verb.run(Object.fromEntries(own), {
      inspector,
      device,
      isVerbose,
      note: terminal.note,
    });
    show(await promised(task).catch(inNvmeCliWords), flags, terminal);
  } finally {
    await promised(cleanUp.run());
  }
}

function inNvmeCliWords(error: unknown): never {
  if (!(error instanceof CommandError)) throw error;
  const message = `NVMe status: ${statusTitle(error.status)} (${hex(error.statusField)})`;
  throw new NvmeofError(error.code, message);
}

function show(
  { text, json, bytes, isBinary, aside }: Shown,
  flags: VerbFlags,
  terminal: Terminal,
): void {
  if (flags.json || flags.outputFormat === "json") {
    terminal.print(`${exactJson(json)}\n`);
    return;
  }
  if (aside !== undefined) process.stderr.write(aside);
  const wantsBytes = isBinary || flags.rawBinary || flags.outputFormat === "binary";
  if (bytes && wantsBytes) terminal.printBytes(bytes, () => hexDump(bytes));
  else terminal.print(text());
}
