import type { MessageTransport } from "@nvmeof/nvme";
import type { SocketAddress } from "@nvmeof/wire";
import type { Core } from "../hardware/cpu.js";
import type { Adapter } from "../network/adapter.js";
import type { Network } from "../network/network.js";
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

/** All hosts' I/O queues, host after host, are dealt out to the target's cores and ports. */
export function queueEnds(
  { scenario, queuesPerHost }: Site,
  { hosts, targets }: Network,
  host: number,
  qid: number,
): QueueEnds {
  const place = host * queuesPerHost + Math.max(qid - 1, 0);
  const near = hosts[host]!;
  const far = targets[scenario.path.switches === 0 ? host : place % targets.length]!;
  return {
    near: { adapter: near, core: coreOfQueue(near.machine, qid) },
    far: { adapter: far, core: far.machine.core(place) },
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
