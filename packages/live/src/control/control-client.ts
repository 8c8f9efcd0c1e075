import { connect, type Socket } from "node:net";
import { NvmeofError, UsageError } from "@nvmeof/wire";
import { createJSONRPCRequest, JSONRPCErrorCode, type JSONRPCResponse } from "json-rpc-2.0";
import { errorCode, plainCause } from "../system-error.js";
import { linesFrom } from "./lines.js";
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

/** Makes one call. An error of the target's is thrown as the kind that it was there. */
export async function callControl({
  path,
  method,
  params,
  timeoutMs,
}: ControlCall): Promise<unknown> {
  const socket = connect({ path: socketPathOf(path), timeout: timeoutMs });
  socket.on("timeout", () =>
    socket.destroy(new Error(`it did not answer in ${timeoutMs / 1000} s`)),
  );
  socket.on("error", () => undefined);
  socket.write(`${JSON.stringify(createJSONRPCRequest(1, method, params))}\n`);
  let response;
  try {
    response = await responseFrom(socket);
  } catch (error) {
    const isAbsent = errorCode(error) === "ENOENT" || errorCode(error) === "ECONNREFUSED";
    const hint = isAbsent ? "; start one with `control`" : "";
    const message = `cannot reach a target at ${path}: ${plainCause(error)}${hint}`;
    throw new NvmeofError("unreachable", message);
  } finally {
    socket.destroy();
  }
  if (!response.error) return response.result;
  const { code, message } = response.error;
  const name = (response.error.data as { code?: string } | undefined)?.code;
  if (USAGE_CODES.includes(code)) throw new UsageError(message, name);
  throw new NvmeofError(name ?? "internal", message);
}

async function responseFrom(socket: Socket): Promise<JSONRPCResponse> {
  for await (const line of linesFrom(socket, MAX_RESPONSE_BYTES)) {
    if (/^\{.*"jsonrpc"/.test(line)) return JSON.parse(line) as JSONRPCResponse;
    throw new Error("what listens there does not speak JSON-RPC");
  }
  throw new Error("it closed the connection");
}
