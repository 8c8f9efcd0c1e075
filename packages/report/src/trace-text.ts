import type { CommandEvent, RecordingSummary } from "@nvmeof/live";
import { counted } from "./counted.js";
import { asOneWord, printable } from "./printable.js";

/** The time of day where the reader is, to the microsecond. */
function timeOf(timeUs: number): string {
  const day = new Date(timeUs / 1000).toTimeString().slice(0, 8);
  return `${day}.${String(timeUs % 1e6).padStart(6, "0")}`;
}

/** One line of `ctl trace`. The NQNs come last, as they are long and seldom differ. */
export function formatCommand(command: CommandEvent): string {
  const { cntlid, nsid, lba, bytes, ranges = [], status, statusCode } = command;
  const words = [
    timeOf(command.timeUs),
    command.opcode,
    command.zoneAction,
    nsid !== null && `nsid=${nsid}`,
    lba !== null && `lba=${lba}`,
    ranges.length > 1 && `ranges=${ranges.length}`,
    bytes > 0 && `bytes=${bytes}`,
    command.fua && "fua",
    status === "unknown-status" ? `0x${statusCode!.toString(16)}` : status,
    `${command.latencyUs.toFixed(1)}us`,
    `queue=${command.queue}`,
    cntlid !== null && `cntlid=${cntlid}`,
    `host=${asOneWord(command.host)} subsystem=${asOneWord(command.subsystem)}`,
  ];
  return `${words.filter(Boolean).join(" ")}\n`;
}

/** What a recording holds, and what it lacks. */
export function formatRecording(file: string, summary: RecordingSummary): string {
  const { ios, devices, leftOut, fuaWrites } = summary;
  const lines = [
    `${file} has ${counted(ios, "I/O")}`,
    ...Object.entries(devices).map(
      ([name, { subsystem, nsid }]) => `  ${name} is namespace ${nsid} of ${subsystem}`,
    ),
    ...Object.entries(leftOut).map(
      ([opcode, count]) =>
        `  it lacks ${counted(count, `${opcode} command`)}, which a log cannot hold`,
    ),
    ...(fuaWrites > 0
      ? [`  it lacks the Force Unit Access of ${counted(fuaWrites, "write")}`]
      : []),
  ];
  return lines.map((line) => `${printable(line)}\n`).join("");
}
