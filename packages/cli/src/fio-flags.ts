import { nearest, UsageError } from "@nvmeof/wire";
import { findOption, optionNames, type OptionText } from "@nvmeof/workload";
import type { Command } from "commander";

export interface SplitArguments {
  /** For commander. */
  readonly own: string[];
  readonly fio: OptionText[];
}

/** Takes fio's options, in their order, out of a command's arguments. One dash will do, as in fio. */
export function splitFioFlags(command: Command, args: readonly string[]): SplitArguments {
  const ownOptions = new Map(command.options.map((option) => [option.name(), option]));
  const own: string[] = [];
  const fio: OptionText[] = [];
  for (let i = 0; i < args.length; i++) {
    const arg = args[i]!;
    if (arg === "--") return { own: own.concat(args.slice(i)), fio };
    const [, name, value] = /^--?([^=-][^=]*)(?:=(.*))?$/s.exec(arg) ?? [];
    if (name === undefined || name === "h" || name === "help") {
      own.push(arg);
      continue;
    }
    const ownOption = ownOptions.get(name);
    const fioOption = findOption(name);
    if (!ownOption && !fioOption) {
      const match = nearest(name, [...ownOptions.keys(), ...optionNames()]);
      const hint = match ? `did you mean --${match}?` : `see "nvmeof ${command.name()} --help"`;
      throw new UsageError(`unknown option ${arg.split("=")[0]!}; ${hint}`);
    }
    const takesNext =
      value === undefined && (ownOption ? ownOption.required : !fioOption?.valueOptional);
    const given = takesNext ? args[++i] : value;
    if (ownOption) own.push(given === undefined ? `--${name}` : `--${name}=${given}`);
    else fio.push({ name, value: given });
  }
  return { own, fio };
}
