import { DEFAULT_PORT, type Scheme } from "@nvmeof/config";
import type { HostTransport } from "@nvmeof/nvme";
import type { ListenRequest } from "@nvmeof/target-runtime";
import type { DeviceBus, HostBus } from "@nvmeof/transport-pcie";
import type { Action } from "@nvmeof/wire";
import type { Core, Machine } from "../hardware/cpu.js";
import type { Network } from "../network/network.js";
import type { Frame } from "../network/port.js";
import type { Scenario } from "../scenario.js";
import type { World } from "../world.js";
import type { StoreTiming } from "./timed-store.js";

/** Takes frames in virtual time, until it has had enough. */
export interface VirtualCapture {
  readonly isFull: boolean;
  record(frame: Uint8Array, timeNs: number): void;
}

/** What a transport is given to build its hardware from. */
export interface Site {
  readonly world: World;
  readonly scenario: Scenario;
  readonly hosts: readonly Machine[];
  /** The I/O queues that each host will ask for. */
  readonly queuesPerHost: number;
  /** How many paths each host has to the target. */
  readonly paths: number;
  /** What a host's queues and buffers can take of its memory. */
  readonly hostMemoryBytes: number;
  readonly capture: VirtualCapture | undefined;
}

/** A transport's part of a host's CPU work on each I/O. `costNs` is the rest of that work. */
export interface Driver {
  submit<T>(core: Core, costNs: number, commands: number, done: Action<T>, io: T): void;
  complete<T>(core: Core, costNs: number, commands: number, done: Action<T>, io: T): void;
}

export function plainDriver(submitNs: number, completeNs: number): Driver {
  return {
    submit: (core, costNs, commands, done, io) =>
      core.application.run(costNs + commands * submitNs, done, io),
    complete: (core, costNs, commands, done, io) =>
      core.application.run(costNs + commands * completeNs, done, io),
  };
}

/** The hardware that one host has, or has the use of. */
export interface HostEnd {
  readonly driver: Driver;
  readonly maxIoQueues?: number;
  /** What an access to one of its namespaces takes. */
  readonly timing: StoreTiming;
  /** The two ends of the bus to its own drives, if it has any. */
  readonly bus?: { readonly host: HostBus; readonly device: DeviceBus };
}

export type AddPort = ListenRequest["addPort"];

/** The way from the hosts to the target. Each of the target's listeners has a port number. */
export interface Crossing {
  readonly scheme: Scheme;
  /** The listeners that a host has a path to. */
  portsOf(host: number): readonly number[];
  /** Returns a function that stops the listener. */
  listen(port: number, addPort: AddPort): () => void;
  dial(host: number, port: number): HostTransport;
}

/** Where every host can reach every listener, there is one for each path. */
export function portsForPaths({ paths }: Site): () => number[] {
  return () => Array.from({ length: paths }, (_, path) => DEFAULT_PORT + path);
}

/** Figures that only some transports have. */
export interface Findings {
  /** The credits that each link would need to run at its full rate. */
  readonly creditsToFillLink?: number;
  /** What an adapter must keep for each connection, and the target's adapters for all of theirs. */
  readonly adapterBytesPerConnection?: number;
  readonly targetAdapterBytes?: number;
}

export interface Testbed {
  /** One for each host. */
  readonly hosts: readonly HostEnd[];
  /** Left out where each host has drives of its own. */
  readonly crossing?: Crossing;
  /** The hosts have connected, and the jobs are about to start. */
  onConnected?(): void;
  findings?(): Findings;
}

export interface ModelledTransport {
  /** Throws if it cannot run on this scenario. */
  check?(scenario: Scenario): void;
  build(site: Site): Testbed;
}

/** I/O queue N is served by the core that its clone runs on; the admin queue by the first. */
export function coreOfQueue(host: Machine, qid: number): Core {
  return host.core(Math.max(qid - 1, 0));
}

/** Records the frames at the hosts' ports, if there is a capture. */
export function tapHosts(
  { world, capture }: Site,
  { hosts }: Network,
  encode: (frame: Frame) => Uint8Array | undefined,
): void {
  if (!capture) return;
  for (const adapter of hosts) {
    adapter.tap = (frame) => {
      const bytes = capture.isFull ? undefined : encode(frame);
      if (bytes) capture.record(bytes, world.nowNs());
    };
  }
}
