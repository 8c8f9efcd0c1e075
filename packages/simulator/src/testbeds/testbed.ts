import type { NvmeTarget, Subsystem } from "@nvmeof/controller";
import type { HostTransport } from "@nvmeof/nvme";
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
export interface Parts {
  readonly world: World;
  readonly scenario: Scenario;
  readonly hosts: readonly Machine[];
  /** The I/O queues that each host will ask for. */
  readonly queuesPerHost: number;
  /** The real controller code, with no subsystem yet. */
  readonly target: NvmeTarget;
  /** What a host's queues and buffers can take of its memory. */
  readonly hostMemoryBytes: number;
  readonly capture: VirtualCapture | undefined;
  /** Gives a host a subsystem of its own, with the namespaces that the jobs need. */
  addSubsystem(host: number, timing: StoreTiming): Subsystem;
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

export interface HostEnd {
  readonly transport: HostTransport;
  readonly subnqn: string;
  readonly driver: Driver;
  readonly maxIoQueues?: number;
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
  /** The hosts have connected, and the jobs are about to start. */
  onConnected?(): void;
  findings?(): Findings;
}

export interface ModelledTransport {
  /** Throws if it cannot run on this scenario. */
  check?(scenario: Scenario): void;
  build(parts: Parts): Testbed;
}

/** I/O queue N is served by the core that its clone runs on; the admin queue by the first. */
export function coreOfQueue(host: Machine, qid: number): Core {
  return host.core(Math.max(qid - 1, 0));
}

/** Records the frames at the hosts' ports, if there is a capture. */
export function tapHosts(
  { world, capture }: Parts,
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
