import { followTrace, type TraceNotification, type TraceRequest } from "@nvmeof/live";
import { formatCommand } from "@nvmeof/report";
import { printableJson } from "@nvmeof/wire";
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
