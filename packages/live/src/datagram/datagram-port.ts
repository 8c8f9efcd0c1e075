import { randomInt } from "node:crypto";
import { DatagramPort, type DatagramPortOptions } from "@nvmeof/rdma";
import { Random } from "@nvmeof/wire";
import { wallClock } from "../wall-clock.js";
import { UdpSocket } from "./udp-socket.js";
import type { BoundSocket } from "./udp.js";

export type UdpPortOptions = Pick<DatagramPortOptions, "framing" | "capture" | "log">;

/** Puts an adapter on a bound socket. */
export function portOn(
  bound: BoundSocket,
  { framing, capture, log }: UdpPortOptions,
  { isConnected = false, pathMtu }: { isConnected?: boolean; pathMtu?: number } = {},
): DatagramPort {
  const random = new Random(randomInt(2 ** 47));
  const options = { clock: wallClock, random, framing, capture, log, pathMtu };
  return new DatagramPort(new UdpSocket(bound, isConnected), options);
}

export function closePort(port: DatagramPort): Promise<void> {
  return new Promise((resolve) => port.close(resolve));
}
