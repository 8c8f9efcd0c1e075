/** When the progress line is shown, by fio's flags for its own. */

import { PROGRESS_MS, type RunProgress } from "@nvmeof/host-runtime";
import { formatProgress, printableLine } from "@nvmeof/report";
import { type Command, Option } from "commander";
import { toSeconds } from "./fio-flags.js";

/** Before this, there is no rate worth showing. */
const FIRST_SECONDS = 0.25;
const SECONDS_IN_A_PIPE = 1;
/** A report that comes a little early is nearer to the time than the next will be. */
const SLACK_SECONDS = PROGRESS_MS / 2000;

export interface EtaFlags {
  readonly eta?: string;
  readonly etaInterval?: number;
  readonly etaNewline?: number;
}

export function addEtaOptions(command: Command): Command {
  const help = "when to show progress on stderr (default: on a terminal)";
  return command
    .addOption(new Option("--eta <when>", help).choices(["auto", "always", "never"]))
    .option("--eta-interval <time>", "how often to show progress", toSeconds)
    .option("--eta-newline <time>", "how often to keep a line of progress", toNewlineSeconds);
}

/** To fio, 0 is the same as leaving the flag out. */
const toNewlineSeconds = (text: string): number => (text === "0" ? 0 : toSeconds(text));

export class ProgressLine {
  #last: RunProgress | undefined;
  #shownAt: number | undefined;
  #keptAt: number | undefined;

  /** The line to show, if one is due, and whether it stays. In a pipe, none can be written over. */
  next(progress: RunProgress, flags: EtaFlags): { text: string; isKept: boolean } | undefined {
    const { isTTY } = process.stderr;
    const { eta, etaInterval = isTTY ? 0 : SECONDS_IN_A_PIPE, etaNewline } = flags;
    if (eta === "never" || (eta !== "always" && !isTTY)) return undefined;
    const now = performance.now() / 1000;
    const hasPassed = (seconds: number, since: number): boolean =>
      now - since + SLACK_SECONDS >= seconds;
    this.#shownAt ??= now - progress.seconds;
    this.#keptAt ??= this.#shownAt;
    const isKept = hasPassed(etaNewline || (isTTY ? Infinity : 0), this.#keptAt);
    const isDue = progress.seconds >= FIRST_SECONDS && hasPassed(etaInterval, this.#shownAt);
    if (!isDue || !(isKept || isTTY)) return undefined;
    const text = printableLine(formatProgress(progress, this.#last));
    this.#last = progress;
    this.#shownAt = now;
    if (isKept) this.#keptAt = now;
    return { text, isKept };
  }
}
