import { findOption } from "@nvmeof/workload";
import type { Command } from "commander";

/** Below the command line, a message names an option in backticks, as the library spells it. */
const NAMED_OPTION = /`(\w+)(=[^`]*)?`/g;

/** Rewrites each option that a message names as the flag of `program` which sets it. */
export function inFlags(program: Command, message: string): string {
  return message.replace(NAMED_OPTION, (whole, name: string, value: string = "") => {
    const flags = program.commands.flatMap(({ options }) => options);
    // A flag that may be repeated is singular, where the library's list is plural.
    const flag = [name, name.replace(/s$/, "")]
      .map((each) => flags.find((option) => option.attributeName() === each))
      .find(Boolean);
    if (flag && value === "") return flag.long!;
    return findOption(name) ? `--${name}${value}` : whole;
  });
}
