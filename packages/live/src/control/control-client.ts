import { connect, type Socket } from "node:net";
import { NvmeofError, UsageError } from "@nvmeof/wire";
import {
  createJSONRPCNotification,
  createJSONRPCRequest,
  JSONRPCErrorCode,
  type JSONRPCResponse,
} from "json-rpc-2.0";
import { errorCode, plainCause } from "../system-error.js";
import { lineOf, linesFrom } from "./lines.js";
import { socketPathOf } from "./socket-path.js";

/** A status lists every queue of every controller. */
const MAX_RESPONSE_BYTES = 256 * 1024 * 1024;
const USAGE_CODES: readonly number[] = [
  JSONRPCErrorCode.InvalidRequest,
  JSONRPCErrorCode.InvalidParams,
];

export interface ControlCall {
  readonly path: string;
  readonly method: string;
  readonly params: unknown;
  /** 0 to wait for ever. */
  readonly timeoutMs: number;
}

/** Makes one call, on a connection of its own. */
export async function callControl(call: ControlCall): Promise<unknown> {
  const connection = new ControlConnection(call.path, call.timeoutMs);
  try {
    return await connection.call(call.method, call.params);
  } finally {
    connection.close();
  }
}

/** A client's end of a control socket. */
export class ControlConnection {
  readonly #path: string;
  readonly #socket: Socket;
  readonly #lines: AsyncGenerator<string>;

  constructor(path: string, timeoutMs: number) {
    const socket = connect({ path: socketPathOf(path), timeout: timeoutMs });
    socket.on("timeout", () =>
      socket.destroy(new Error(`it did not answer in ${timeoutMs / 1000} s`)),
    );
    socket.on("error", () => undefined);
    this.#path = path;
    this.#socket = socket;
    this.#lines = linesFrom(socket, MAX_RESPONSE_BYTES);
  }

  /** An error of the target's is thrown as the kind that it was there. */
  async call(method: string, params: unknown): Promise<unknown> {
    this.#socket.write(lineOf(createJSONRPCRequest(1, method, params)));
    let response;
    try {
      response = await this.#response();
    } catch (error) {
      const isAbsent = errorCode(error) === "ENOENT" || errorCode(error) === "ECONNREFUSED";
      const hint = isAbsent ? "; start one with `control`" : "";
      const message = `cannot reach a target at ${this.#path}: ${plainCause(error)}${hint}`;
      throw new NvmeofError("unreachable", message);
    }
    if (!response.error) return response.result;
    const { code, message } = response.error;
    const name = (response.error.data as { code?: string } | undefined)?.code;
    if (USAGE_CODES.includes(code)) throw new UsageError(message, name);
    throw new NvmeofError(name ?? "internal", message);
  }

  notify(method: string): void {
    this.#socket.write(lineOf(createJSONRPCNotification(method)));
  }

  /** What the target sends unasked, however seldom, until the connection ends in any way. */
  async *notifications<Notification>(): AsyncGenerator<Notification> {
    this.#socket.setTimeout(0);
    try {
      for await (const line of this.#lines) yield JSON.parse(line) as Notification;
    } catch (error) {
      // A target that is killed may leave half a line, or reset the connection.
      if (!(error instanceof SyntaxError) && errorCode(error) === undefined) throw error;
    }
  }

  close(): void {
    this.#socket.destroy();
  }

  async #response(): Promise<JSONRPCResponse> {
    const line = await this.#lines.next();
    if (line.done) throw new Error("it closed the connection");
    if (/^\{.*"jsonrpc"/.test(line.value)) return JSON.parse(line.value) as JSONRPCResponse;
    throw new Error("what listens there does not speak JSON-RPC");
  }
}
