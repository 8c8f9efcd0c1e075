/**
 * Reads and writes on a socket's descriptor. They pass by Node's stream and event loop, which cost
 * as much as a small I/O does. So the socket must not be TLS, and nothing may be queued in its
 * stream. Where a socket shows no descriptor, as on Windows, they move nothing.
 */

import { readSync, readvSync, writeSync, writevSync } from "node:fs";
import type { Socket } from "node:net";
import { descriptorOf } from "./socket-handle.js";
import { errorCode } from "./system-error.js";

/** Gives the kernel as much of `parts` as it takes at once, and returns the rest. */
export function writeNow(socket: Socket, parts: Uint8Array[]): Uint8Array[] {
  const fd = descriptorOf(socket);
  if (fd < 0) return parts;
  try {
    return after(parts.length === 1 ? writeSync(fd, parts[0]!) : writevSync(fd, parts), parts);
  } catch (error) {
    if (errorCode(error) === "EAGAIN") return parts;
    socket.destroy(error as Error);
    return [];
  }
}

/** Takes what has arrived, and returns its length. The end of the stream is left for Node to find. */
export function readNow(socket: Socket, into: Uint8Array, then?: Uint8Array): number {
  const fd = descriptorOf(socket);
  if (fd < 0) return 0;
  try {
    return then ? readvSync(fd, [into, then]) : readSync(fd, into, 0, into.length, null);
  } catch (error) {
    if (errorCode(error) !== "EAGAIN") socket.destroy(error as Error);
    return 0;
  }
}

function after(skipped: number, parts: Uint8Array[]): Uint8Array[] {
  for (let i = 0; i < parts.length; i++) {
    const part = parts[i]!;
    if (skipped < part.length) return [part.subarray(skipped), ...parts.slice(i + 1)];
    skipped -= part.length;
  }
  return [];
}
