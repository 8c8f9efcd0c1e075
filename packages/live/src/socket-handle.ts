/**
 * The only use of Node's private socket handle. It is used for speed alone: if a platform or a later
 * Node has another kind of handle, each function here falls back to the socket's public stream.
 */

import { type OnReadOpts, Socket } from "node:net";

interface WithHandle {
  _handle?: { readonly fd?: number; readonly useUserBuffer?: unknown } | null;
}

/** The socket's file descriptor, or -1 if it shows none, as on Windows or once it has closed. */
export function descriptorOf(socket: Socket): number {
  return (socket as WithHandle)._handle?.fd ?? -1;
}

/**
 * Node has no public way to give an accepted socket a buffer to read into, which halves the cost
 * of large writes. So its handle moves to a new socket, which is returned. If the handle cannot
 * take a buffer, the accepted socket is returned, and its input comes as "data" events.
 */
export function withOnRead(accepted: Socket, onread: OnReadOpts): Socket {
  const inside = accepted as WithHandle;
  const handle = inside._handle;
  if (typeof handle?.useUserBuffer !== "function") return accepted;
  inside._handle = null;
  accepted.destroy();
  const options = { handle, onread, allowHalfOpen: true, readable: true, writable: true };
  return new Socket(options);
}
