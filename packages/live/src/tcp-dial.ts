import { connect, type Socket } from "node:net";
import { type Dial, formatAddress, NvmeofError, type SocketAddress } from "@nvmeof/wire";
import { DESCRIPTOR_HINT, isOutOfDescriptors } from "./descriptors.js";
import { ReadAhead } from "./read-ahead.js";
import { SocketBuffers } from "./socket-buffers.js";
import { SocketStream } from "./socket-stream.js";
import { errorCode, plainCause } from "./system-error.js";

export function tcpDial(
  peer: SocketAddress,
  localAddress: string | undefined,
  poll: boolean,
): Dial {
  const buffers = new SocketBuffers(new ReadAhead(poll ? "all" : "deep"));
  return (settle) => {
    const stream = new SocketStream(buffers, (onread) =>
      connect({ ...peer, localAddress, onread, allowHalfOpen: true }),
    );
    const { socket } = stream;
    whenConnected(socket, peer, localAddress, (error) =>
      settle(error ? { error } : { value: stream }),
    );
    return () => socket.destroy();
  };
}

/** Calls back once `socket` has reached `peer`, or with the reason why it cannot. */
export function whenConnected(
  socket: Socket,
  peer: SocketAddress,
  localAddress: string | undefined,
  done: (error?: Error) => void,
): void {
  const onError = (error: Error): void => {
    const from = localAddress === undefined ? "" : ` from ${localAddress}`;
    const message = `cannot reach ${formatAddress(peer)}${from}: ${plainCause(error)}${hintFor(error)}`;
    done(new NvmeofError("unreachable", message));
  };
  socket.once("error", onError);
  socket.once("connect", () => {
    socket.off("error", onError);
    done();
  });
}

function hintFor(error: Error): string {
  if (isOutOfDescriptors(error)) return `; ${DESCRIPTOR_HINT}`;
  return errorCode(error) === "ECONNREFUSED" ? "; is a target listening there?" : "";
}
