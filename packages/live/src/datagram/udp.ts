import { createSocket, type Socket } from "node:dgram";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { isIP, isIPv6 } from "node:net";
import { constants } from "node:os";
import type { SocketAddress } from "@nvmeof/wire";
import { UdpDescriptor } from "./udp-descriptor.js";

/** The system may grant less. */
const BUFFER_BYTES = 8 * 2 ** 20;

/** The kernel holds the port, so no list of programs shows who has it. */
export const ROCE_PORT_HOLDERS =
  "rdma_rxe keeps that port for itself, and so does a ConnectX card unless its RoCE is off " +
  "(devlink's enable_roce)";

export const isAddressInUse = (error: unknown): boolean =>
  (error as NodeJS.ErrnoException).errno === -constants.errno.EADDRINUSE;

/** An IPv6 socket names an IPv4 peer in IPv6's form. */
export const unmapped = (host: string): string => host.replace(/^::ffff:(?=.*\.)/, "");

/** A datagram cannot try each address of a name in turn, so both ends prefer the same one. */
export async function resolveHost(name: string, family = 4): Promise<string> {
  if (isIP(name)) return unmapped(name);
  const found = await lookup(name, { all: true });
  return (found.find((each) => each.family === family) ?? found[0]!).address;
}

function newSocket(host: string): Socket {
  return createSocket({
    type: isIPv6(host) ? "udp6" : "udp4",
    // Every address is a literal, and Node's own lookup would put off each send.
    lookup: (address, _, found) => found(null, address, isIP(address)),
  });
}

/** Closes the socket if `start` does not lead to `event`. */
async function reach(socket: Socket, event: string, start: () => void): Promise<void> {
  try {
    await Promise.all([once(socket, event), Promise.resolve().then(start)]);
  } catch (error) {
    socket.close();
    throw error;
  }
}

export interface BoundSocket {
  readonly socket: Socket;
  readonly descriptor: UdpDescriptor | undefined;
  /** It may meet another RoCEv2 stack. */
  readonly isStandard: boolean;
}

export async function bindUdp(address: SocketAddress, isStandard = false): Promise<BoundSocket> {
  const descriptor = UdpDescriptor.bind(address);
  const where = descriptor ? { fd: descriptor.fd } : { ...address, address: address.host };
  const socket = newSocket(address.host);
  await reach(socket, "listening", () => socket.bind({ ...where, exclusive: true }));
  descriptor?.keepExclusive();
  if (isStandard) descriptor?.prepareForOtherStacks();
  // Linux cuts a size that is too large, where other systems refuse it.
  for (let bytes = BUFFER_BYTES; bytes > socket.getRecvBufferSize(); bytes /= 2) {
    try {
      socket.setRecvBufferSize(bytes);
      socket.setSendBufferSize(bytes);
      break;
    } catch {
      continue;
    }
  }
  return { socket, descriptor, isStandard };
}

export function connectUdp(socket: Socket, peer: SocketAddress): Promise<void> {
  return reach(socket, "connect", () => socket.connect(peer.port, peer.host));
}

/** The addresses that a datagram to `peer` would carry. Nothing is sent. */
export async function routeTo(peer: SocketAddress): Promise<{ local: string; remote: string }> {
  const probe = newSocket(peer.host);
  await connectUdp(probe, peer);
  const route = { local: probe.address().address, remote: probe.remoteAddress().address };
  probe.close();
  return route;
}
