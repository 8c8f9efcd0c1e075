/** fio's flags for the form of a run's results. */

import type { RunResult } from "@nvmeof/api";
import {
  formatFioTerse,
  formatRun,
  jsonParts,
  TERSE_VERSIONS,
  type TerseVersion,
} from "@nvmeof/report";
import { type Command, InvalidArgumentError, Option } from "commander";
import { toSeconds } from "./fio-flags.js";

type Format = "terse" | "json" | "json+" | "normal";

const FORMATS: ReadonlyMap<string, Format> = new Map([
  ["normal", "normal"],
  ["json", "json"],
  ["json+", "json+"],
  ["terse", "terse"],
  ["minimal", "terse"],
  ["csv", "terse"],
]);

export interface RunOutputFlags {
  readonly json?: boolean;
  readonly outputFormat?: readonly Format[];
  readonly terseVersion?: string;
  readonly statusInterval?: number;
}

function toFormats(text: string): Format[] {
  return text.split(",").map((name) => {
    const format = FORMATS.get(name.trim());
    if (format) return format;
    throw new InvalidArgumentError("Write normal, terse, json or json+, or several with commas.");
  });
}

export function addRunOutputOptions(command: Command): Command {
  // As in fio, each of these acts on what the flags before it have chosen.
  const choose = (formats: readonly Format[]): void =>
    void command.setOptionValue("outputFormat", formats);
  const chosen = (): readonly Format[] => command.opts<RunOutputFlags>().outputFormat ?? ["normal"];
  return command
    .option(
      "--output-format <formats>",
      "normal, terse, json or json+, or several with commas",
      toFormats,
    )
    .option("--minimal", "the same as --output-format=terse")
    .option("--append-terse", "print the terse lines too")
    .addOption(
      new Option("--terse-version <version>", "which fields a terse line has (default: 3)").choices(
        TERSE_VERSIONS.map(String),
      ),
    )
    .option("--status-interval <time>", "print the results so far this often", toSeconds)
    .on("option:minimal", () => choose(["terse"]))
    .on("option:append-terse", () => choose([...chosen(), "terse"]));
}

/** `--json` promises a stdout that holds nothing else. */
export function formatsOf({ json, outputFormat = ["normal"] }: RunOutputFlags): readonly Format[] {
  return json ? [outputFormat.includes("json+") ? "json+" : "json"] : outputFormat;
}

/** The result in each format that is asked for, in fio's order whatever the order of asking. */
export function* runParts(result: RunResult, flags: RunOutputFlags): Generator<string> {
  const formats = formatsOf(flags);
  const version = Number(flags.terseVersion ?? 3) as TerseVersion;
  if (formats.includes("terse")) yield formatFioTerse(result, version, result.nvmeof.interrupted);
  if (formats.includes("json") || formats.includes("json+")) yield* jsonParts(result);
  if (formats.includes("normal")) yield formatRun(result) + (result.nvmeof.running ? "\n" : "");
}
