import { resolve } from "node:path";
import { ControlConnection } from "./control-client.js";
import { type ControlRequest, timeoutMsOf } from "./control-request.js";
import type { TraceNotification } from "./trace-feed.js";

export interface TraceRequest extends Omit<ControlRequest<never>, "method"> {
  /** An I/O log for the target to write, in place of sending its commands. */
  readonly iolog?: string;
  /** Asks the target to stop. What it had noted until then still comes. */
  readonly signal: AbortSignal;
  readonly onStart: () => void;
}

/**
 * Follows the trace of the target at a control socket, no faster than the caller takes it. The last
 * notification is `trace.end`, unless the connection broke. `timeout` is only for the start.
 */
export async function* followTrace(request: TraceRequest): AsyncGenerator<TraceNotification> {
  const { socket: path, text, iolog, timeout, signal, onStart } = request;
  const connection = new ControlConnection(path, timeoutMsOf(timeout));
  const stop = (): void => connection.notify("trace.stop");
  try {
    if (iolog === undefined)
      await connection.call("trace", text === undefined ? undefined : [text]);
    else await connection.call("trace.record", { file: resolve(iolog), filter: text });
    onStart();
    signal.addEventListener("abort", stop);
    for await (const notification of connection.notifications<TraceNotification>()) {
      yield notification;
      if (notification.method === "trace.end") return;
    }
  } finally {
    signal.removeEventListener("abort", stop);
    connection.close();
  }
}
