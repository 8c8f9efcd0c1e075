import type { Socket } from "node:net";
import { isLoopback } from "@nvmeof/config";
import { lazily, loadCLibrary } from "./c-library.js";
import { descriptorOf } from "./socket-handle.js";

const IPPROTO_TCP = 6;
const TCP_MAXSEG = 2;
/** What is left of IPv6's smallest MTU, 1,280, after its header and TCP's with timestamps. */
const SAFE_SEGMENT_BYTES = 1208;

const loadGetsockopt = lazily(() =>
  loadCLibrary()?.func("int getsockopt(int, int, int, void *, void *)"),
);

/** A connected socket's maximum segment size. Where the kernel cannot be asked, one that is safe. */
export function segmentBytesOf(socket: Socket): number {
  const value = new Int32Array(1);
  const getsockopt = loadGetsockopt();
  const status = getsockopt?.(
    descriptorOf(socket),
    IPPROTO_TCP,
    TCP_MAXSEG,
    value,
    Int32Array.of(4),
  );
  if (status === 0) return value[0]!;
  return isLoopback(socket.remoteAddress ?? "") ? Infinity : SAFE_SEGMENT_BYTES;
}
