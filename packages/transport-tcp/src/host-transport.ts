import type { MessageTransport } from "@nvmeof/nvme";
import { HostConnection, type TcpHostSettings } from "./host-connection.js";

export function tcpHostTransport(settings: TcpHostSettings): MessageTransport {
  return {
    model: "message",
    name: settings.name,
    openQueue: (queue, events) => new HostConnection(settings, queue, events),
    allocate: (bytes) => new Uint8Array(bytes),
  };
}
