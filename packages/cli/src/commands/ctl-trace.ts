import { followTrace, type TraceNotification, type TraceRequest } from "@nvmeof/live";
import { formatCommand, formatRecording } from "@nvmeof/report";
import { NvmeofError, printableJson } from "@nvmeof/wire";
import type { Context } from "../options.js";

/** `ctl trace`: prints commands until the user, the reader, the filter or the target has had enough. */
export async function printTrace(
  request: Pick<TraceRequest, "socket" | "text" | "timeout">,
  { terminal, interruption }: Context,
): Promise<void> {
  const onStart = (): void => {
    interruption.allowWindingUp();
    terminal.note("tracing; Ctrl-C stops it");
  };
  let lost = 0;
  let ending: string | undefined = "the target has gone, and its last commands may be missing";
  for await (const each of followTrace({ ...request, signal: interruption.signal, onStart })) {
    if (each.method === "trace.lost") lost += each.params.lost;
    if (each.method === "trace.end") {
      ending = each.params.reason === "closed" ? "the target has stopped" : undefined;
    }
    if (!(await terminal.printInTurn(linesOf(each, terminal.json)))) return;
  }
  if (lost > 0) terminal.note(`${lost} commands were lost in all; filter them, or read faster`);
  if (ending) terminal.note(ending);
}

/** `ctl trace --iolog`: the target writes the log, and this says what came of it. */
export async function recordTrace(
  request: Pick<TraceRequest, "socket" | "text" | "timeout"> & { readonly iolog: string },
  { terminal, interruption }: Context,
): Promise<void> {
  const { iolog: file } = request;
  const onStart = (): void => {
    interruption.allowWindingUp();
    terminal.note("recording; Ctrl-C stops it");
  };
  for await (const each of followTrace({ ...request, signal: interruption.signal, onStart })) {
    if (each.method !== "trace.end") continue;
    const { recording, error } = each.params;
    if (!recording) throw new NvmeofError("bad-file", error!);
    terminal.print(
      terminal.json
        ? `${printableJson({ event: "recorded", file, ...recording })}\n`
        : formatRecording(file, recording),
    );
    return;
  }
  throw new NvmeofError(
    "unreachable",
    `the target has gone without finishing ${file}; a .part file beside it has the start`,
  );
}

function linesOf({ method, params }: TraceNotification, asJson: boolean): string {
  if (method === "trace.commands") {
    const lines = params.commands.map((command) =>
      asJson ? `${printableJson({ event: "command", ...command })}\n` : formatCommand(command),
    );
    return lines.join("");
  }
  if (method !== "trace.lost") return "";
  return asJson
    ? `${JSON.stringify({ event: "lost", ...params })}\n`
    : `lost ${params.lost} commands: the reader fell behind\n`;
}
