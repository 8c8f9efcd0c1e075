import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import type { Parties } from "@nvmeof/authentication";
import { type ByteStream, formatAddress, type Log, type SocketAddress } from "@nvmeof/wire";
import { DESCRIPTOR_HINT, hasSpareDescriptors } from "./descriptors.js";
import { ReadAhead, type Spinning } from "./read-ahead.js";
import { acceptTls, type TlsKeyOf } from "./security/tls-accept.js";
import { SocketBuffers } from "./socket-buffers.js";
import { withOnRead } from "./socket-handle.js";
import { SocketStream } from "./socket-stream.js";
import { cannotListen, plainCause } from "./system-error.js";

const BACKLOG = 4096;
const OUT_OF_DESCRIPTORS = `the process is out of file descriptors; ${DESCRIPTOR_HINT}`;

export interface Listener {
  readonly address: SocketAddress;
  /** Stops listening, and drops every connection. */
  close(): Promise<void>;
}

export interface Arrival {
  /** Whom the stream's TLS key was for, if it has one. */
  readonly proven: Parties | undefined;
  /** Until this is called, the stream counts as half-open. */
  readonly endHandshake: () => void;
}

export type StreamServer = (stream: ByteStream, arrival: Arrival) => void;

/** The target's limits, as far as sockets count towards them. */
export interface SocketLimits {
  readonly handshakes: {
    begin(drop: () => void): () => void;
    dropOldest(reason: string): boolean;
  };
  readonly buffers: { add(holder: { heldBytes(): number; drop(): void }): () => void };
}

export interface TcpListenerOptions {
  readonly log: Log;
  readonly capacity: SocketLimits;
  readonly spinning?: Spinning;
  /** With it, a peer may begin with TLS. */
  readonly tlsKeyOf?: TlsKeyOf;
}

/** `serve` is told the bound address, and returns what takes each accepted stream. */
export async function listenTcp(
  wanted: SocketAddress,
  { log, capacity, spinning, tlsKeyOf }: TcpListenerOptions,
  serve: (bound: SocketAddress) => StreamServer,
): Promise<Listener> {
  const server = createServer({ pauseOnConnect: true, allowHalfOpen: true });
  try {
    await once(server.listen({ ...wanted, backlog: BACKLOG }), "listening");
  } catch (error) {
    throw cannotListen(formatAddress(wanted), error);
  }
  const { address: host, port } = server.address() as AddressInfo;
  const accept = serve({ host, port });
  const buffers = new SocketBuffers(new ReadAhead(spinning));
  const sockets = new Set<Socket>();

  server.on("error", (error) => log.warn({}, `cannot accept a connection: ${plainCause(error)}`));
  /** Returns what ends its handshake. */
  const track = (socket: Socket): (() => void) => {
    const endHandshake = capacity.handshakes.begin(() => socket.destroy());
    sockets.add(socket);
    socket.once("close", () => {
      sockets.delete(socket);
      endHandshake();
    });
    return endHandshake;
  };
  const start = (stream: SocketStream, arrival: Arrival): void => {
    const { socket } = stream;
    const holder = { heldBytes: () => stream.unsentBytes, drop: () => socket.destroy() };
    socket.once("close", capacity.buffers.add(holder));
    // A peer that has already reset has no address.
    if (socket.remoteAddress === undefined) stream.abort();
    else accept(stream, arrival);
  };
  server.on("connection", (accepted) => {
    if (!findDescriptors(capacity)) {
      log.warn({}, `refused a connection: ${OUT_OF_DESCRIPTORS}`);
      accepted.destroy();
    } else if (tlsKeyOf) {
      const endHandshake = track(accepted);
      acceptTls(accepted, tlsKeyOf, log, (socket, proven) =>
        start(new SocketStream(buffers, () => socket, accepted), { proven, endHandshake }),
      );
    } else {
      const stream = new SocketStream(buffers, (onread) => withOnRead(accepted, onread));
      start(stream, { proven: undefined, endHandshake: track(stream.socket) });
    }
  });

  return {
    address: { host, port },
    async close() {
      for (const socket of sockets) socket.destroy();
      await once(server.close(), "close");
    },
  };
}

/** Returns whether the process can afford the connection that it has just accepted. */
function findDescriptors({ handshakes }: SocketLimits): boolean {
  while (!hasSpareDescriptors()) if (!handshakes.dropOldest(OUT_OF_DESCRIPTORS)) return false;
  return true;
}
