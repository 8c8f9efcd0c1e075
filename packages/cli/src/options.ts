import type { HostOptions } from "@nvmeof/api";
import { dashed, HOST_FLAGS } from "@nvmeof/config";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { Interruption } from "./interruption.js";
import type { Terminal } from "./terminal.js";

/** What every command is given. */
export interface Context {
  readonly terminal: Terminal;
  readonly interruption: Interruption;
}

export interface CommonFlags {
  readonly json?: boolean;
  readonly logLevel: string;
  readonly pcap?: string;
  readonly poll?: boolean;
}

export type HostFlags = CommonFlags & Omit<HostOptions, "log" | "onNote">;

export function toNumber(text: string): number {
  if (text.trim() === "" || !Number.isFinite(Number(text))) {
    throw new InvalidArgumentError("It must be a number.");
  }
  return Number(text);
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function pairOf(text: string, form: string): [key: string, value: string] {
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (key === undefined || value === undefined) throw new InvalidArgumentError(`Write ${form}.`);
  return [key.trim(), value];
}

export function collectSetting(text: string, earlier: Record<string, string> = {}): typeof earlier {
  const [key, value] = pairOf(text, "KEY=VALUE");
  return { ...earlier, [key]: value };
}

export function outputFormat(flags: string, formats: string[]): Option {
  return new Option(flags, "how to print the result").choices(formats);
}

/** What the schema of a host's options does not say of a flag: its letter, and its value's name. */
const SPELLINGS: Partial<Record<keyof HostOptions, { short?: string; value?: string }>> = {
  hostnqn: { short: "q", value: "nqn" },
  hostid: { short: "I", value: "uuid" },
  hostTraddr: { short: "w", value: "address" },
  hostIface: { short: "f", value: "name" },
  nrIoQueues: { short: "i", value: "count" },
  queueSize: { short: "Q", value: "entries" },
  keepAliveTmo: { short: "k", value: "seconds" },
  reconnectDelay: { short: "c", value: "seconds" },
  ctrlLossTmo: { short: "l", value: "seconds" },
  fastIoFailTmo: { short: "F", value: "seconds" },
  ioTimeout: { value: "seconds" },
  iopolicy: { value: "policy" },
  dhchapSecret: { short: "S", value: "secret" },
  dhchapCtrlSecret: { short: "C", value: "secret" },
  tlsKey: { value: "key" },
  hdrDigest: { short: "g" },
  dataDigest: { short: "G" },
  pcap: { value: "file" },
};

function optionOf({ name, help, type }: (typeof HOST_FLAGS)[number], withShort: boolean): Option {
  const { short, value = "value" } = SPELLINGS[name] ?? {};
  const long = `--${dashed(name)}${type === "boolean" ? "" : ` <${value}>`}`;
  const option = new Option(withShort && short ? `-${short}, ${long}` : long, help);
  return type === "number" ? option.argParser(toNumber) : option;
}

/** A target takes these too. */
const isCommon = ({ name }: { name: string }): boolean => name === "pcap" || name === "poll";

export function addCommonOptions(command: Command, logLevel: string): Command {
  for (const flag of HOST_FLAGS.filter(isCommon)) command.addOption(optionOf(flag, false));
  return command
    .option("--json", "print JSON, even on failure")
    .addOption(
      new Option("--log-level <level>", "how much to log to stderr")
        .choices(["debug", "info", "warn", "silent"])
        .default(logLevel),
    );
}

/** Short flags are left off where fio's options are taken, as those may have a single dash. */
export function addHostOptions(command: Command, withShortFlags: boolean): Command {
  for (const flag of HOST_FLAGS) {
    if (!isCommon(flag)) command.addOption(optionOf(flag, withShortFlags));
  }
  command.option("--no-follow-referrals", "follow no referral");
  return addCommonOptions(command, "warn");
}

export async function hostOptionsOf(flags: HostFlags, terminal: Terminal): Promise<HostOptions> {
  const given = HOST_FLAGS.flatMap(({ name }) =>
    name in flags ? [[name, flags[name as keyof HostFlags]] as const] : [],
  );
  const log = await terminal.createLog(flags.logLevel);
  return { ...Object.fromEntries(given), log, onNote: terminal.note };
}
