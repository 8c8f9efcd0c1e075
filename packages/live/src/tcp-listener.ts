import { once } from "node:events";
import { type AddressInfo, createServer, type OnReadOpts, Socket } from "node:net";
import {
  type ByteStream,
  formatAddress,
  type Log,
  NvmeofError,
  type SocketAddress,
} from "@nvmeof/wire";
import { SocketBuffers } from "./socket-buffers.js";
import { SocketStream } from "./socket-stream.js";
import { errorCode, plainCause } from "./system-error.js";

const BACKLOG = 4096;

export interface Listener {
  readonly address: SocketAddress;
  /** Stops listening, and drops every connection. */
  close(): Promise<void>;
}

/** `serve` is told the bound address, and returns what takes each accepted stream. */
export async function listenTcp(
  wanted: SocketAddress,
  log: Log,
  serve: (bound: SocketAddress) => (stream: ByteStream) => void,
): Promise<Listener> {
  const server = createServer({ pauseOnConnect: true, allowHalfOpen: true });
  try {
    await once(server.listen({ ...wanted, backlog: BACKLOG }), "listening");
  } catch (error) {
    const isBusy = errorCode(error) === "EADDRINUSE";
    const hint = isBusy ? "; stop what uses it, or take port 0 for a free one" : "";
    const message = `cannot listen on ${formatAddress(wanted)}: ${plainCause(error)}${hint}`;
    throw new NvmeofError(isBusy ? "address-in-use" : "cannot-listen", message);
  }
  const { address: host, port } = server.address() as AddressInfo;
  const accept = serve({ host, port });
  const buffers = new SocketBuffers();
  const sockets = new Set<Socket>();

  server.on("error", (error) => log.warn({}, `cannot accept a connection: ${plainCause(error)}`));
  server.on("connection", (accepted) => {
    const stream = new SocketStream(buffers, (onread) => withOnRead(accepted, onread));
    const { socket } = stream;
    sockets.add(socket);
    socket.once("close", () => sockets.delete(socket));
    // A peer that has already reset has no address.
    if (socket.remoteAddress === undefined) stream.abort();
    else accept(stream);
  });

  return {
    address: { host, port },
    async close() {
      for (const socket of sockets) socket.destroy();
      await once(server.close(), "close");
    },
  };
}

/**
 * Node has no public way to give an accepted socket a buffer to read into, which halves the cost
 * of large writes. So its handle moves to a new socket. Where it has none, "data" events serve.
 */
function withOnRead(accepted: Socket, onread: OnReadOpts): Socket {
  const inside = accepted as { _handle?: { useUserBuffer?: unknown } | null };
  const handle = inside._handle;
  if (typeof handle?.useUserBuffer !== "function") return accepted;
  inside._handle = null;
  accepted.destroy();
  const options = { handle, onread, allowHalfOpen: true, readable: true, writable: true };
  return new Socket(options);
}
