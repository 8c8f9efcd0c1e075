/** The flags of `nvme discover` and `nvme connect` that are about Linux's host, and not about ours. */

import { UsageError } from "@nvmeof/wire";
import { type Command, Option } from "commander";
import { type HostFlags, toNumber } from "./options.js";

export interface PastedFlags extends HostFlags {
  readonly verbose?: number;
  readonly quiet?: boolean;
  readonly tls?: boolean;
  readonly fast_io_fail_tmo?: number;
}

const OF_THE_KERNEL = "it tunes the kernel's host";
const OF_FILES = "nvme-cli's files are not read";
const GIVE_KEY = "the kernel's keyring is not read; give the key itself with --tls-key";

/** Each of these gets a note. Those without a reason ask for what happens anyway. */
const IGNORED: readonly (readonly [Option, reason?: string])[] = [
  [new Option("-W, --nr-write-queues <count>"), OF_THE_KERNEL],
  [new Option("-P, --nr-poll-queues <count>"), OF_THE_KERNEL],
  [new Option("-T, --tos <type>"), OF_THE_KERNEL],
  [new Option("--disable-sqflow"), OF_THE_KERNEL],
  [new Option("-d, --device <name>"), "this host makes a controller of its own"],
  [new Option("-J, --config <file>"), OF_FILES],
  [new Option("-O, --dump-config"), OF_FILES],
  [new Option("--context <name>"), OF_FILES],
  [new Option("--nbft-path <folder>"), OF_FILES],
  [new Option("-D, --duplicate-connect")],
  [new Option("--no-nbft")],
];

/** These ask for TLS. To pass over one would be to send in the clear. */
const NEEDING_KEY = [
  "--tls",
  "--keyring <name>",
  "--tls-key-identity <identity>",
  "--tls_key <serial>",
  "--concat",
].map((flags) => new Option(flags));

/** In the lines that udev and systemd make, these say "none" when they are not given. */
const MAY_BE_NONE = ["trsvcid", "hostTraddr", "hostIface", "device", "config"];

export function addPastedFlags(command: Command): Command {
  for (const option of [...IGNORED.map(([each]) => each), ...NEEDING_KEY]) {
    command.addOption(option.hideHelp());
  }
  return command
    .addOption(new Option("--fast_io_fail_tmo <seconds>").argParser(toNumber).hideHelp())
    .option(
      "-v, --verbose",
      "log more: once for info, and twice for debug",
      (_, count: number | undefined) => (count ?? 0) + 1,
    )
    .option("--quiet", "log nothing");
}

/** Gives the flags that those stand for. */
export function takePastedFlags<Flags extends PastedFlags>(
  pasted: Flags,
  note: (note: string) => void,
): Flags {
  const unset = Object.entries(pasted).filter(
    ([name, value]) => value === "none" && MAY_BE_NONE.includes(name),
  );
  const flags: Flags = {
    ...pasted,
    ...Object.fromEntries(unset.map(([name]) => [name, undefined])),
  };
  const isGiven = (option: Option): boolean =>
    flags[option.attributeName() as keyof Flags] !== undefined;
  const needy = NEEDING_KEY.find(isGiven);
  if (needy && flags.tlsKey === undefined)
    throw new UsageError(`${needy.long!} asks for TLS, and ${GIVE_KEY}`);
  for (const [option, reason] of IGNORED) {
    if (reason && isGiven(option)) note(`${option.long!} is ignored: ${reason}`);
  }
  const { verbose, quiet, fast_io_fail_tmo: fastIoFailTmo } = flags;
  return {
    ...flags,
    ...(verbose && { logLevel: verbose > 1 ? "debug" : "info" }),
    ...(quiet && { logLevel: "silent" }),
    ...(fastIoFailTmo !== undefined && { fastIoFailTmo }),
  };
}
