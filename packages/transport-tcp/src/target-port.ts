import {
  AddressFamily,
  type FabricsPort,
  type PortDescription,
  Sgls,
  type TransportAddress,
  TransportType,
} from "@nvmeof/nvme";
import type { ByteStream, SocketAddress } from "@nvmeof/wire";
import { TargetConnection, type TcpTargetSettings } from "./target-connection.js";

export const DEFAULT_TCP_TARGET = {
  inCapsuleBytes: 16 * 1024,
  maxH2cDataBytes: 1024 * 1024,
  cpda: 0,
} as const;

function transportAddressOf(host: string): TransportAddress {
  return { adrfam: host.includes(":") ? AddressFamily.ipv6 : AddressFamily.ipv4, traddr: host };
}

/** Makes a listener on `bound` a port of the target. Returns what serves each of its streams. */
export function serveTcp(
  bound: SocketAddress,
  settings: TcpTargetSettings,
  addPort: (description: PortDescription) => FabricsPort,
): (stream: ByteStream) => void {
  const port = addPort({
    trtype: TransportType.tcp,
    trsvcid: String(bound.port),
    inCapsuleBytes: settings.inCapsuleBytes,
    sgls: Sgls.supported | Sgls.addressIsOffset | Sgls.transportBlock,
    // No host can connect to a wildcard, but it can to the address that it has just used.
    addressFor(reached) {
      if (bound.host === "::") return reached;
      if (bound.host !== "0.0.0.0") return transportAddressOf(bound.host);
      return reached.adrfam === AddressFamily.ipv4 ? reached : undefined;
    },
  });
  return (stream) => {
    const reached = transportAddressOf(stream.local.host);
    new TargetConnection(stream, settings, (link) => port.accept(link, reached)).start();
  };
}
