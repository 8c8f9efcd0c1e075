import type { Scheme } from "@nvmeof/config";
import { type Acceptor, type Connector, KeyTable, type Provider } from "@nvmeof/rdma";
import { DEFAULT_RDMA_TARGET, rdmaHostTransport, serveRdma } from "@nvmeof/transport-rdma";
import { silentLog } from "@nvmeof/wire";
import { OffloadEngine } from "../hardware/offload-engine.js";
import type { Adapter } from "../network/adapter.js";
import type { Network } from "../network/network.js";
import { RDMA_ENGINE } from "../profiles.js";
import { TimedDomain, TimedQueuePair } from "../rdma/timed-verbs.js";
import { queueEnds, type QueueEnds, transportByQueue } from "./queue-ends.js";
import { targetTiming } from "./target-timing.js";
import {
  type Crossing,
  type Findings,
  plainDriver,
  portsForPaths,
  type Site,
  type Testbed,
} from "./testbed.js";

/** A provider of verbs on a modelled network. */
export interface VerbsFabric {
  readonly scheme: Scheme;
  readonly provider: Provider;
  readonly network: Network;
  /**
   * Told what answers the requests that reach `port` through each of the target's adapters. Returns
   * a function that stops listening.
   */
  listen(port: number, acceptorAt: (adapter: Adapter) => Acceptor): () => void;
  connector(ends: QueueEnds, port: number): Connector;
}

/** NVMe/RDMA's own code at both ends, with the time that verbs take. */
export function rdmaTestbed(site: Site, fabric: VerbsFabric): Testbed {
  const { world, scenario } = site;
  const { network, provider } = fabric;
  const { inCapsuleBytes, cachedQueuePairs } = scenario.rdma;
  const newEngine = (): OffloadEngine =>
    new OffloadEngine(world, { ...RDMA_ENGINE, cachedContexts: cachedQueuePairs });
  // The hosts' queue depths bound what the target holds.
  const limits = { ...DEFAULT_RDMA_TARGET, inCapsuleBytes, budgetBytes: Infinity };
  const settings = { ...limits, clock: world, log: silentLog };

  const target = network.targets[0]!.machine;
  const targetEngines = new Map(network.targets.map((adapter) => [adapter, newEngine()]));
  const timing = targetTiming(target, scenario.ssd, target.stack.offloadTargetCommandNs);
  const hostAdapters = site.hosts.map(() => ({ engine: newEngine(), keys: new KeyTable() }));
  let accepted = 0;

  const listen: Crossing["listen"] = (port, addPort) => {
    const serve = serveRdma({ provider, bound: { host: "0.0.0.0", port }, settings }, addPort);
    return fabric.listen(port, (adapter) => (request) => {
      const place = { core: target.core(accepted++), engine: targetEngines.get(adapter)! };
      serve({
        ...request,
        accept: (parameters, setup) =>
          new TimedQueuePair(place, setup, (timed) => request.accept(parameters, timed)),
      });
    });
  };
  const dial: Crossing["dial"] = (host, port) =>
    transportByQueue((qid) => {
      const { engine, keys } = hostAdapters[host]!;
      const ends = queueEnds(site, network, host, qid);
      const place = { core: ends.near.core, engine };
      const connect = fabric.connector(ends, port);
      return rdmaHostTransport({
        name: "the modelled target",
        connect: (parameters, setup) =>
          new TimedQueuePair(place, setup, (timed) => connect(parameters, timed)),
        newDomain: () => new TimedDomain(keys, place),
      });
    });
  return {
    hosts: site.hosts.map(({ stack }) => ({
      driver: plainDriver(stack.offloadHostSubmitNs, stack.offloadHostCompleteNs),
      timing,
    })),
    crossing: { scheme: fabric.scheme, portsOf: portsForPaths(site), listen, dial },
  };
}

/** On each path, each host has its I/O queues and an admin queue. */
export function adapterMemory(site: Site, bytesPerConnection: number): Findings {
  return {
    adapterBytesPerConnection: bytesPerConnection,
    targetAdapterBytes:
      bytesPerConnection * site.hosts.length * site.paths * (site.queuesPerHost + 1),
  };
}
