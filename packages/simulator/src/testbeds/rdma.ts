import type { Scheme } from "@nvmeof/config";
import { type Acceptor, type Connector, KeyTable, type Provider } from "@nvmeof/rdma";
import { DEFAULT_RDMA_TARGET, rdmaHostTransport, serveRdma } from "@nvmeof/transport-rdma";
import { silentLog } from "@nvmeof/wire";
import type { Core } from "../hardware/cpu.js";
import { OffloadEngine } from "../hardware/offload-engine.js";
import type { Adapter } from "../network/adapter.js";
import type { Network } from "../network/network.js";
import { RDMA_ENGINE } from "../profiles.js";
import { TimedDomain, TimedQueuePair } from "../rdma/timed-verbs.js";
import { type ControllerPart, isOptimized, type Portal } from "../topology/parts.js";
import {
  ipAddressOf,
  portNumberOf,
  queueDealer,
  type QueueEnds,
  transportByQueue,
} from "./queue-ends.js";
import { targetTimings } from "./target-timing.js";
import { type Crossing, type Findings, plainDriver, type Site, type Testbed } from "./testbed.js";

/** A provider of verbs on a modelled network. */
export interface VerbsFabric {
  readonly scheme: Scheme;
  readonly provider: Provider;
  readonly network: Network;
  /**
   * Told what answers the requests that come through each of a portal's adapters. Returns a function
   * that stops listening.
   */
  listen(portal: Portal, acceptorAt: (adapter: Adapter) => Acceptor): () => void;
  connector(ends: QueueEnds, port: number): Connector;
}

/**
 * A controller deals queue pairs out to its cores as they come. Those of the optimized paths have a
 * count of their own, so that the load is even while the others are idle.
 */
function coreDealer({ topology }: Site, network: Network): (portal: Portal, from: string) => Core {
  const standby = new Set(
    topology.paths.flatMap((path) =>
      isOptimized(path)
        ? []
        : `${path.portal.index} ${ipAddressOf(network.adapterOf(path.port), 0).host}`,
    ),
  );
  const counts = new Map<ControllerPart, number[]>();
  return ({ index, controller }, from) => {
    if (!counts.has(controller)) counts.set(controller, [0, 0]);
    const turn = counts.get(controller)![+standby.has(`${index} ${from}`)]!++;
    return network.controllers.get(controller)!.core(turn);
  };
}

/** NVMe/RDMA's own code at both ends, with the time that verbs take. */
export function rdmaTestbed(site: Site, fabric: VerbsFabric): Testbed {
  const { world, scenario } = site;
  const { network, provider, scheme } = fabric;
  const { inCapsuleBytes, cachedQueuePairs } = scenario.rdma;
  // The hosts' queue depths bound what the target holds.
  const limits = { ...DEFAULT_RDMA_TARGET, inCapsuleBytes, budgetBytes: Infinity };
  const settings = { ...limits, clock: world, log: silentLog };
  const timings = targetTimings(site, network, (stack) => stack.offloadTargetCommandNs);
  const profile = { ...RDMA_ENGINE, cachedContexts: cachedQueuePairs };
  const engines = network.adapters.map(({ place }) => new OffloadEngine(world, profile, place));
  const keyTables = site.hosts.map(() => new KeyTable());
  const endsOf = queueDealer(site, network);
  const nextCore = coreDealer(site, network);

  const listen: Crossing["listen"] = (portal, addPort) => {
    const bound = { host: "0.0.0.0", port: portNumberOf(portal) };
    const serve = serveRdma({ provider, bound, settings }, addPort);
    return fabric.listen(portal, ({ address }) => (request) => {
      const place = { core: nextCore(portal, request.remote.host), engine: engines[address]! };
      serve({
        ...request,
        accept: (parameters, setup) =>
          new TimedQueuePair(place, setup, (timed) => request.accept(parameters, timed)),
      });
    });
  };
  const dial: Crossing["dial"] = (path) =>
    transportByQueue((qid) => {
      const ends = endsOf(path, qid);
      const place = { core: ends.near.core, engine: engines[path.port.address]! };
      const connect = fabric.connector(ends, portNumberOf(path.portal));
      return rdmaHostTransport({
        name: path.portal.controller.name,
        connect: (parameters, setup) =>
          new TimedQueuePair(place, setup, (timed) => connect(parameters, timed)),
        newDomain: () => new TimedDomain(keyTables[path.host.index]!, place),
      });
    });
  return {
    hosts: site.hosts.map(({ stack }) => ({
      driver: plainDriver(stack.offloadHostSubmitNs, stack.offloadHostCompleteNs),
    })),
    crossing: { scheme, network, timings, listen, dial },
  };
}

/** On each path, a host that has jobs has its I/O queues and an admin queue. */
export function adapterMemory(
  { topology, queueCounts }: Site,
  bytesPerConnection: number,
): Findings {
  const connections = topology.targets.map(() => 0);
  for (const { host, portal } of topology.paths) {
    const queues = queueCounts[host.index]!;
    if (queues > 0) connections[portal.controller.target.index]! += queues + 1;
  }
  return {
    adapterBytesPerConnection: bytesPerConnection,
    targetAdapterBytes: bytesPerConnection * Math.max(...connections),
  };
}
