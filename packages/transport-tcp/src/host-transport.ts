import type { MessageTransport } from "@nvmeof/nvme";
import { HostConnection, type TcpHostSettings } from "./host-connection.js";

export interface TcpHostTransport extends MessageTransport {
  /** What it was made from, for a conformance check that must reach the stream beneath. */
  readonly tcp: TcpHostSettings;
}

export function tcpHostTransport(settings: TcpHostSettings): TcpHostTransport {
  return {
    model: "message",
    tcp: settings,
    name: settings.name,
    openQueue: (queue, events) => new HostConnection(settings, queue, events),
    allocate: (bytes) => new Uint8Array(bytes),
  };
}
