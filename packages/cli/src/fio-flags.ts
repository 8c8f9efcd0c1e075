import { firstFew, nearest, NS_PER_S, UsageError } from "@nvmeof/wire";
import { durationNsOf, findOption, optionNames, type OptionText } from "@nvmeof/workload";
import { type Command, InvalidArgumentError } from "commander";

/** fio's flags that are no job options. These tune what does not exist here, and take a value. */
const IDLE_FLAGS = ["alloc-size", "aux-path", "max-jobs"];

/** Ours as well as fio's, so they may be abbreviated. None lifts a guard, as `--allow-writes` does. */
const SHARED_FLAGS = [
  ...["output", "output-format", "minimal", "append-terse", "terse-version", "status-interval"],
  ...["eta", "eta-interval", "eta-newline", "section", "help"],
];

/** fio's flags that have no place here, each with what to do in its stead. */
const FOREIGN_FLAGS = new Map(
  Object.entries({
    "use nvmeof run --dry-run": "parse-only showcmd",
    "use --write_bw_log": "bandwidth-log",
    "use --write_lat_log": "latency-log",
    "use --log-level=debug": "debug",
    "use nvmeof --version": "version",
    "docs/workloads.md lists the options": "cmdhelp enghelp",
    "jobs run on this machine, and reach another with --target":
      "client server daemonize remote-config",
    "a job never runs programs": "trigger trigger-file trigger-remote trigger-timeout",
    "leave it out":
      "warnings-fatal idle-prof inflate-log merge-blktrace-only cpuclock-test crctest memcpytest",
  }).flatMap(([advice, names]) => names.split(" ").map((name) => [name, advice] as const)),
);

const MAX_LISTED = 12;

export interface SplitArguments {
  /** For commander. */
  readonly own: string[];
  readonly fio: OptionText[];
}

/** A flag's time, as fio writes times: 2, 500ms or 1m. */
export function toSeconds(text: string): number {
  const seconds = durationNsOf(text) / NS_PER_S;
  if (seconds > 0) return seconds;
  throw new InvalidArgumentError("Write a time above 0, such as 2, 500ms or 1m.");
}

/**
 * The flag that `written` stands for, if any. As in fio, it may be the start of just one name, and
 * the options of engines come into it only where no other does. Our own flags are never abbreviated,
 * but they do make an abbreviation ambiguous, so that `--over` is not taken for `--overwrite`.
 */
function fullName(written: string, ownNames: readonly string[]): string | undefined {
  const flags = [
    ...new Set([...ownNames, ...SHARED_FLAGS, ...IDLE_FLAGS, ...FOREIGN_FLAGS.keys()]),
  ];
  const option = findOption(written);
  if (flags.includes(written) || (option && !option.isOfEngine)) return written;
  // One letter is more likely nvme-cli's short flag, such as -k.
  if (written.length === 1) return undefined;
  const starting = (names: readonly string[]): string[] =>
    names.filter((name) => name.startsWith(written.toLowerCase()));
  const options = starting(optionNames());
  const general = [...starting(flags), ...options.filter((name) => !findOption(name)!.isOfEngine)];
  const isOnlyOurs = (name: string): boolean =>
    ownNames.includes(name) && !SHARED_FLAGS.includes(name);
  const hasGeneral = !general.every(isOnlyOurs);
  if (option && !hasGeneral) return written;
  const candidates = [...new Set(hasGeneral ? general : [...general, ...options])].sort();
  const [first] = candidates;
  if (new Set(candidates.map((name) => findOption(name)?.name ?? name)).size > 1) {
    const listed = firstFew(
      candidates.map((name) => `--${name}`),
      MAX_LISTED,
    );
    throw new UsageError(`--${written} is ambiguous; it could be ${listed}`);
  }
  if (first !== undefined && isOnlyOurs(first))
    throw new UsageError(`unknown option --${written}; did you mean --${first}? Write it in full`);
  return first;
}

/** Takes fio's options, in their order, out of a command's arguments. One dash will do, as in fio. */
export function splitFioFlags(command: Command, args: readonly string[]): SplitArguments {
  const ownOptions = new Map(command.options.map((option) => [option.name(), option]));
  const own: string[] = [];
  const fio: OptionText[] = [];
  for (let i = 0; i < args.length; i++) {
    const arg = args[i]!;
    if (arg === "--") return { own: own.concat(args.slice(i)), fio };
    const [, written, value] = /^--?([^=-][^=]*)(?:=(.*))?$/s.exec(arg) ?? [];
    if (written === undefined || written === "h") {
      own.push(arg);
      continue;
    }
    const name = fullName(written, [...ownOptions.keys()]);
    if (name === undefined) {
      const match = nearest(written, [...ownOptions.keys(), ...optionNames()]);
      const hint = match ? `did you mean --${match}?` : `see "nvmeof ${command.name()} --help"`;
      throw new UsageError(`unknown option ${arg.split("=")[0]!}; ${hint}`);
    }
    if (IDLE_FLAGS.includes(name)) {
      if (value === undefined) i++;
      continue;
    }
    const ownOption = ownOptions.get(name);
    const fioOption = findOption(name);
    if (name === "help") {
      own.push("--help");
      continue;
    }
    if (!ownOption && !fioOption) {
      const advice = FOREIGN_FLAGS.get(name);
      if (advice) throw new UsageError(`fio's --${name} is not supported; ${advice}`);
      throw new UsageError(
        `--${name} is for nvmeof run; a comparison has tables, CSV and JSON of its own`,
      );
    }
    const takesNext =
      value === undefined && (ownOption ? ownOption.required : !fioOption?.valueOptional);
    const given = takesNext ? args[++i] : value;
    if (ownOption) own.push(given === undefined ? `--${name}` : `--${name}=${given}`);
    else fio.push({ name, value: given });
  }
  return { own, fio };
}
