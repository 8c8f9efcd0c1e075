import { iwarpConnector, serveIwarp } from "@nvmeof/rdma";
import { silentLog } from "@nvmeof/wire";
import { Machine } from "../hardware/cpu.js";
import { Ethernet } from "../network/ethernet.js";
import { checkCabling } from "../network/network.js";
import { RDMA_ENGINE } from "../profiles.js";
import { onAdapter } from "../tcp/processor.js";
import { HEADER_BYTES } from "../tcp/segment.js";
import { adapterMemory, rdmaTestbed } from "./rdma.js";
import { TcpConnections } from "./tcp-connections.js";
import type { ModelledTransport, Site, Testbed } from "./testbed.js";

/** The real iWARP provider over the model's TCP, both on the adapter. */
function build(site: Site): Testbed {
  const { world, scenario } = site;
  const target = new Machine(world, "target", scenario.target);
  const network = new Ethernet(world, scenario, site.hosts, target);
  const connections = new TcpConnections(site, network, () => onAdapter(world));
  // A CRC would cost the adapter no time, and its field is sent either way.
  const settings = { clock: world, crc: false, segmentBytes: scenario.ethernet.mtu - HEADER_BYTES };
  const { contextBytes, tcpContextBytes } = RDMA_ENGINE;
  return {
    ...rdmaTestbed(site, {
      scheme: "iwarp",
      provider: "iwarp",
      network,
      listen: (port, acceptorAt) =>
        connections.listen(port, (stream, adapter) =>
          serveIwarp({ ...settings, log: silentLog }, acceptorAt(adapter))(stream),
        ),
      connector: (ends, port) => iwarpConnector(connections.dial(ends, port), settings),
    }),
    onConnected: () => network.startBackground(),
    findings: () =>
      adapterMemory(site, contextBytes + tcpContextBytes + connections.mostUnacknowledgedBytes),
  };
}

export const iwarp: ModelledTransport = {
  check: checkCabling,
  build,
};
