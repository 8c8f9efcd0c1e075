import { DEFAULT_PORT } from "@nvmeof/config";
import type { MessageTransport } from "@nvmeof/nvme";
import type { SocketAddress } from "@nvmeof/wire";
import type { Core } from "../hardware/cpu.js";
import type { Adapter } from "../network/adapter.js";
import type { Network } from "../network/network.js";
import { isOptimized, optimizedFirst, type PathPart, type Portal } from "../topology/parts.js";
import { coreOfQueue, type Site } from "./testbed.js";

/** Where one end of a queue's connection lives. */
export interface QueueEnd {
  readonly adapter: Adapter;
  /** Its interrupts are steered to the core that does its other work. */
  readonly core: Core;
}

export interface QueueEnds {
  readonly near: QueueEnd;
  readonly far: QueueEnd;
}

/** Each portal has a port number of its own. */
export const portNumberOf = ({ index }: Portal): number => DEFAULT_PORT + index;

/** How many I/O queues can be at work at once, while nothing has failed. */
export function busyQueuesOf({ topology, queueCounts, depth }: Site): number {
  const used = topology.paths.filter(isOptimized);
  return Math.min(
    used.reduce((sum, { host }) => sum + queueCounts[host.index]!, 0),
    depth,
  );
}

/**
 * Deals the I/O queues out to each controller's cores and to each portal's ports, path after path.
 * The optimized paths come first, so that the load is even while the others are idle.
 */
export function queueDealer(
  site: Site,
  network: Network,
): (path: PathPart, qid: number) => QueueEnds {
  const dealt = new Map<object, number>();
  const take = (from: object, count: number): number => {
    const first = dealt.get(from) ?? 0;
    dealt.set(from, first + count);
    return first;
  };
  const firsts = new Map(
    optimizedFirst(site.topology.paths).map((path) => {
      const count = site.queueCounts[path.host.index]!;
      return [path, { core: take(path.portal.controller, count), port: take(path.portal, count) }];
    }),
  );
  return (path, qid) => {
    const first = firsts.get(path)!;
    const place = Math.max(qid - 1, 0);
    const near = network.adapterOf(path.port);
    const far = network.farEndOf(path, first.port + place);
    return {
      near: { adapter: near, core: coreOfQueue(near.machine, qid) },
      far: { adapter: far, core: far.machine.core(first.core + place) },
    };
  };
}

/** A transport whose queues each have hardware of their own. */
export function transportByQueue(forQueue: (qid: number) => MessageTransport): MessageTransport {
  return {
    ...forQueue(0),
    openQueue: (queue, events) => forQueue(queue.qid).openQueue(queue, events),
  };
}

/** From the range that is set aside for benchmarks. */
export function ipAddressOf({ address }: Adapter, port: number): SocketAddress {
  return { host: `198.18.${(address + 1) >> 8}.${(address + 1) & 0xff}`, port };
}
