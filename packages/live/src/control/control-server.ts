import { createServer, type Socket } from "node:net";
import { type Log, NvmeofError, UsageError } from "@nvmeof/wire";
import {
  createJSONRPCErrorResponse,
  JSONRPCErrorCode,
  type JSONRPCErrorResponse,
  type JSONRPCID,
  type JSONRPCRequest,
  JSONRPCServer,
} from "json-rpc-2.0";
import { plainCause } from "../system-error.js";
import type { ClientTraces } from "./client-traces.js";
import { lineOf, linesFrom, LineTooLong } from "./lines.js";
import { listenPrivately } from "./private-socket.js";

const MAX_REQUEST_BYTES = 64 * 1024;
const MAX_BATCH = 64;
const MAX_CONNECTIONS = 64;
/** How long a client that is turned away has to read why, or to read the end of its trace. */
const PARTING_MS = 1000;
/** The first of the codes that JSON-RPC leaves to a server. */
const WORK_FAILED = -32000;

export type ControlMethod = (params: unknown, client: Socket) => unknown;

export interface ControlServer {
  /** Drops its clients, and removes the socket. */
  close(): Promise<void>;
}

/** JSON-RPC 2.0 on a Unix socket: a request to a line, each answered before the next is read. */
export async function serveControl(
  path: string,
  methods: ReadonlyMap<string, ControlMethod>,
  traces: ClientTraces,
  log: Log,
): Promise<ControlServer> {
  const rpc = new JSONRPCServer<Socket>({ errorListener: () => undefined });
  rpc.mapErrorToJSONRPCErrorResponse = failureOf;
  for (const [name, method] of methods) rpc.addMethod(name, method);

  const clients = new Set<Socket>();
  /** The oldest client that has yet to send a byte gives way. */
  const makeRoom = (): boolean => {
    const silent = [...clients].find(({ bytesRead }) => bytesRead === 0);
    if (!silent) return false;
    log.warn({}, `dropped a silent client: the control socket takes ${MAX_CONNECTIONS}`);
    return clients.delete(silent.destroy());
  };
  const turnAway = (socket: Socket): void => {
    const message = `the control socket has its ${MAX_CONNECTIONS} clients; close one`;
    log.warn({}, `refused a client: ${message}`);
    const refusal = lineOf(failureOf(null, new NvmeofError("unreachable", message)));
    // Its request is read and dropped, or it would fail to write before it had read this.
    socket.resume().end(refusal);
    setTimeout(() => socket.destroy(), PARTING_MS);
  };
  // A client such as nc ends its half as soon as it has written.
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    socket.on("close", () => clients.delete(socket)).on("error", () => undefined);
    if (clients.size === MAX_CONNECTIONS && !makeRoom()) {
      turnAway(socket);
      return;
    }
    clients.add(socket);
    converse(socket, rpc, traces).then(
      () => socket.destroySoon(),
      () => socket.destroy(),
    );
  });
  await listenPrivately(server, path);
  server.on("error", (error) => log.warn({}, `the control socket failed: ${plainCause(error)}`));
  return {
    close: () =>
      new Promise((resolve) => {
        const parting = setTimeout(() => clients.forEach((each) => each.destroy()), PARTING_MS);
        server.close(() => {
          clearTimeout(parting);
          resolve();
        });
        for (const socket of clients) {
          if (traces.stop(socket, "closed")) socket.destroySoon();
          else socket.destroy();
        }
      }),
  };
}

async function converse(
  socket: Socket,
  rpc: JSONRPCServer<Socket>,
  traces: ClientTraces,
): Promise<void> {
  const send = (response: unknown): Promise<unknown> =>
    new Promise((resolve) => socket.write(lineOf(response), resolve));
  try {
    for await (const line of linesFrom(socket, MAX_REQUEST_BYTES)) {
      const response = line.trim() === "" ? null : await answer(line, socket, rpc);
      if (response !== null) await send(response);
    }
    await traces.outlast(socket);
  } catch (error) {
    if (!(error instanceof LineTooLong)) throw error;
    await send(invalid(error.message));
  }
}

/** Null where nothing is owed, as for a notification. */
async function answer(line: string, client: Socket, rpc: JSONRPCServer<Socket>): Promise<unknown> {
  let message: unknown;
  try {
    message = JSON.parse(line);
  } catch {
    const problem = "Parse error: write each request as JSON on one line";
    return createJSONRPCErrorResponse(null, JSONRPCErrorCode.ParseError, problem);
  }
  const answerOne = (request: unknown): PromiseLike<unknown> =>
    request instanceof Object && !Array.isArray(request)
      ? rpc.receive(request as JSONRPCRequest, client)
      : Promise.resolve(invalid("a request is an object"));
  if (!Array.isArray(message)) return answerOne(message);
  if (message.length === 0 || message.length > MAX_BATCH) {
    return invalid(`a batch has 1 to ${MAX_BATCH} requests`);
  }
  const responses = [];
  for (const request of message) responses.push(await answerOne(request));
  const owed = responses.filter((response) => response !== null);
  return owed.length > 0 ? owed : null;
}

function invalid(problem: string): JSONRPCErrorResponse {
  const message = `Invalid Request: ${problem}`;
  return createJSONRPCErrorResponse(null, JSONRPCErrorCode.InvalidRequest, message);
}

function failureOf(id: JSONRPCID, error: Error): JSONRPCErrorResponse {
  if (!(error instanceof NvmeofError)) {
    return createJSONRPCErrorResponse(id, JSONRPCErrorCode.InternalError, error.message);
  }
  const code = error instanceof UsageError ? JSONRPCErrorCode.InvalidParams : WORK_FAILED;
  return createJSONRPCErrorResponse(id, code, error.message, { code: error.code });
}
