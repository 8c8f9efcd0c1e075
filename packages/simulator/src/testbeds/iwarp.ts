import { iwarpConnector, serveIwarp } from "@nvmeof/rdma";
import { type ByteStream, silentLog } from "@nvmeof/wire";
import { Machine } from "../hardware/cpu.js";
import type { Adapter } from "../network/adapter.js";
import { Ethernet } from "../network/ethernet.js";
import { checkCabling } from "../network/network.js";
import { RDMA_ENGINE } from "../profiles.js";
import { onAdapter } from "../tcp/processor.js";
import { HEADER_BYTES } from "../tcp/segment.js";
import { adapterMemory, rdmaHosts } from "./rdma.js";
import { TcpConnections } from "./tcp-connections.js";
import type { ModelledTransport, Parts, Testbed } from "./testbed.js";

/** The real iWARP provider over the model's TCP, both on the adapter. */
function build(parts: Parts): Testbed {
  const { world, scenario } = parts;
  const target = new Machine(world, "target", scenario.target);
  const network = new Ethernet(world, scenario, parts.hosts, target);
  const connections = new TcpConnections(parts, network, () => onAdapter(world));
  // A CRC would cost the adapter no time, and its field is sent either way.
  const settings = { clock: world, crc: false, segmentBytes: scenario.ethernet.mtu - HEADER_BYTES };
  const servers = new Map<Adapter, (stream: ByteStream) => void>();
  const { contextBytes, tcpContextBytes } = RDMA_ENGINE;
  return {
    hosts: rdmaHosts(parts, {
      provider: "iwarp",
      network,
      listen: (adapter, acceptor) =>
        servers.set(adapter, serveIwarp({ ...settings, log: silentLog }, acceptor)),
      connector: (ends) =>
        iwarpConnector(connections.dial(ends, servers.get(ends.far.adapter)!), settings),
    }),
    onConnected: () => network.startBackground(),
    findings: () =>
      adapterMemory(parts, contextBytes + tcpContextBytes + connections.mostUnacknowledgedBytes),
  };
}

export const iwarp: ModelledTransport = {
  check: checkCabling,
  build,
};
