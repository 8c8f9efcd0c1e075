/** InfiniBand's reliable connection on its own links, and on Ethernet as RoCE. */

import { DEFAULT_INFINIBAND, type Framing, FRAMING_OVERHEAD_BYTES, PATH_MTUS } from "@nvmeof/rdma";
import { NS_PER_MS } from "@nvmeof/wire";
import { Machine } from "../hardware/cpu.js";
import { Holdups } from "../measure/gauges.js";
import { creditMedium } from "../network/credits.js";
import { checkUnrouted, Ethernet } from "../network/ethernet.js";
import { checkCabling, linkDelayNs, Network } from "../network/network.js";
import { ETHERNET_OVERHEAD_BYTES } from "../network/switch.js";
import { INFINIBAND, RDMA_ENGINE } from "../profiles.js";
import { PacketFrame, type PacketNetwork, PacketPort } from "../rdma/packet-port.js";
import { adapterMemory, rdmaTestbed } from "./rdma.js";
import { type ModelledTransport, type Site, tapHosts, type Testbed } from "./testbed.js";

const ETHERNET_HEADER_BYTES = 14;
/** A BTH and a RETH. */
const LONGEST_HEADER_BYTES = 28;
/** The symbols that start and end a packet on an InfiniBand link. */
const DELIMITER_BYTES = 2;
const CREDIT_BYTES = 64;
const LARGEST_MTU = PATH_MTUS.at(-1)!;
/** A quarter of the PSNs: in effect, no window. */
const WINDOW_PACKETS = 2 ** 22;

interface Link extends Pick<PacketNetwork, "framing" | "overheadBytes" | "usesEcn"> {
  readonly pathMtu: number;
  /** The time that a full switch takes to empty. */
  readonly queueNs: number;
}

function testbedOn(site: Site, network: Network, { pathMtu, queueNs, ...link }: Link): Testbed {
  const { world, scenario } = site;
  const { switches } = scenario.path;
  // Whoever runs a long or slow path raises the timeout well above its worst round trip.
  const worstNs = 2 * linkDelayNs(scenario) * (switches + 1) + queueNs * switches;
  const ackTimeoutNs = Math.max(scenario.rdma.ackTimeoutMs * NS_PER_MS, 3 * worstNs);
  const shared: PacketNetwork = {
    ...link,
    world,
    settings: {
      ...DEFAULT_INFINIBAND,
      pathMtu,
      windowPackets: WINDOW_PACKETS,
      ackTimeoutNs,
      maxAckTimeoutNs: Math.max(RDMA_ENGINE.maxAckTimeoutMs * NS_PER_MS, ackTimeoutNs),
      maxConnections: Infinity,
    },
    byLoss: world.gauges.add("loss", new Holdups(world, site.hosts.length * site.queuesPerHost)),
    ports: new Map(),
  };
  const ports = [...network.hosts, ...network.targets].map((each) => new PacketPort(shared, each));
  tapHosts(site, network, (frame) => (frame instanceof PacketFrame ? frame.encode() : undefined));
  return rdmaTestbed(site, {
    scheme: link.framing === "infiniband" ? "ib" : "roce",
    provider: link.framing,
    network,
    listen(port, acceptorAt) {
      const stops = network.targets.map((adapter) =>
        ports[adapter.address]!.provider.listen(port, acceptorAt(adapter)),
      );
      return () => stops.forEach((stop) => stop());
    },
    connector: ({ near, far }, port) =>
      ports[near.adapter.address]!.provider.connector(ports[far.adapter.address]!.address, port),
  });
}

function onEthernet(site: Site, framing: Framing): Testbed {
  const { world, scenario } = site;
  const target = new Machine(world, "target", scenario.target);
  const network = new Ethernet(world, scenario, site.hosts, target);
  const wrappingBytes = FRAMING_OVERHEAD_BYTES[framing] - ETHERNET_HEADER_BYTES;
  const { gbps, targetGbps, bufferMiB, ecn, mtu: frameMtu } = scenario.ethernet;
  const roomBytes = frameMtu - wrappingBytes - LONGEST_HEADER_BYTES;
  return {
    ...testbedOn(site, network, {
      framing,
      overheadBytes: ETHERNET_OVERHEAD_BYTES + wrappingBytes,
      // The ECN bits are in the IP header.
      usesEcn: ecn && framing === "roce-v2",
      pathMtu: PATH_MTUS.findLast((mtu) => mtu <= roomBytes)!,
      queueNs: (bufferMiB * 2 ** 20 * 8) / Math.min(gbps, targetGbps),
    }),
    onConnected: () => network.startBackground(),
    findings: () => adapterMemory(site, RDMA_ENGINE.contextBytes),
  };
}

function native(site: Site): Testbed {
  const { world, scenario } = site;
  const { gbps, bufferKiB } = scenario.infiniband;
  const creditsFor = (bytes: number): number => Math.ceil(bytes / CREDIT_BYTES);
  const medium = creditMedium(world, {
    gbps,
    credits: creditsFor(bufferKiB * 1024),
    costOf: ({ wireBytes }) => creditsFor(wireBytes),
    forwardingNs: INFINIBAND.forwardingNs,
  });
  const target = new Machine(world, "target", scenario.target);
  const network = new Network(scenario, medium, site.hosts, target);
  const overheadBytes = FRAMING_OVERHEAD_BYTES.infiniband + DELIMITER_BYTES;
  const link = {
    framing: "infiniband",
    overheadBytes,
    usesEcn: false,
    pathMtu: LARGEST_MTU,
    queueNs: (site.hosts.length * bufferKiB * 1024 * 8) / gbps,
  } as const;
  return {
    ...testbedOn(site, network, link),
    findings: () => ({
      ...adapterMemory(site, RDMA_ENGINE.contextBytes),
      creditsToFillLink:
        network.framesToFillLink(LARGEST_MTU + overheadBytes) *
        creditsFor(LARGEST_MTU + overheadBytes + LONGEST_HEADER_BYTES),
    }),
  };
}

export const roce: ModelledTransport = {
  check: checkCabling,
  build: (site) => onEthernet(site, "roce-v2"),
};

export const roceV1: ModelledTransport = {
  check(scenario) {
    checkCabling(scenario);
    checkUnrouted("RoCEv1", scenario);
  },
  build: (site) => onEthernet(site, "roce-v1"),
};

export const ib: ModelledTransport = {
  check: checkCabling,
  build: native,
};
