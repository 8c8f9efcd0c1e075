import {
  DEFAULT_LIMITS,
  MemoryStore,
  NullStore,
  NvmeTarget,
  PagePool,
  type Subsystem,
} from "@nvmeof/controller";
import { type Assignment, cloneCountOf, commandDepthOf, queueDepthsOf } from "@nvmeof/host-runtime";
import { DEFAULT_TIMERS, NamespaceChannel, type NamespaceInfo, Session } from "@nvmeof/initiator";
import { COMMAND_BYTES, COMPLETION_BYTES } from "@nvmeof/nvme";
import { bytesToUuid, inParallel, type Random, silentLog, type Task } from "@nvmeof/wire";
import type { Clone } from "@nvmeof/workload";
import { Machine } from "./hardware/cpu.js";
import type { Meter } from "./measure/meter.js";
import type { Scenario } from "./scenario.js";
import type { Findings, ModelledTransport, Testbed, VirtualCapture } from "./testbeds/testbed.js";
import { type StoreTiming, TimedStore } from "./testbeds/timed-store.js";
import { TimedDisk } from "./timed-disk.js";
import type { World } from "./world.js";

export const BLOCK_BYTES = 512;
/** What the jobs of one simulation may write, if they verify. */
const MEMORY_CAP_BYTES = 4 * 2 ** 30;
const MAX_BUS_BYTES = 2 ** 32;
/** The admin queue, and the few Identify pages that a host asks for at once. */
const ADMIN_MEMORY_BYTES = 128 * 1024;

/** What every host runs, and on what. */
export interface Workload {
  readonly phases: readonly Assignment[];
  readonly namespaces: readonly { readonly nsid: number; readonly sizeBytes: number }[];
}

export function verifies({ phases }: Workload): boolean {
  return phases.some(({ clones }) => clones.some(({ job }) => job.verify === "on"));
}

const { maxTransferBytes } = DEFAULT_LIMITS;

/** Generous, as blocks round up to powers of two. */
function hostMemoryFor({ phases }: Workload): number {
  const perCommand = COMMAND_BYTES + COMPLETION_BYTES;
  const bytesOf = ({ job, bufferBytes }: Clone): number =>
    bufferBytes + (commandDepthOf(job, maxTransferBytes) + 2) * perCommand;
  const bytes = phases
    .flatMap(({ clones }) => clones)
    .reduce((sum, clone) => sum + bytesOf(clone), 0);
  return Math.min(4 * bytes + ADMIN_MEMORY_BYTES, MAX_BUS_BYTES);
}

/** The real initiators and the real target of one simulation, on one transport's hardware. */
export class Rig {
  readonly #scenario: Scenario;
  readonly #workload: Workload;
  readonly #verifies: boolean;
  readonly #queuesPerHost: number;
  readonly #random: Random;
  readonly #target: NvmeTarget;
  readonly #pool = new PagePool(MEMORY_CAP_BYTES);
  readonly #machines: Machine[];
  readonly #testbed: Testbed;
  readonly #sessions: Session[];
  /** For each host, by NSID. */
  readonly #namespaces: Map<number, NamespaceInfo>[] = [];
  /** For each host, by size. Clones that do not verify all use the same. */
  readonly #buffers: Map<number, Uint8Array>[];

  constructor(
    world: World,
    transport: ModelledTransport,
    scenario: Scenario,
    workload: Workload,
    capture?: VirtualCapture,
  ) {
    this.#scenario = scenario;
    this.#workload = workload;
    this.#verifies = verifies(workload);
    this.#queuesPerHost = Math.min(cloneCountOf(workload.phases), scenario.host.ioQueues);
    this.#random = world.newRandom();
    // The drives' own queues do the waiting.
    const limits = { ...DEFAULT_LIMITS, maxActiveCommands: Infinity };
    this.#target = new NvmeTarget({
      clock: world,
      log: silentLog,
      limits,
      firmwareRevision: "model",
    });
    this.#machines = Array.from(
      { length: scenario.host.count },
      () => new Machine(world, "host", scenario.host),
    );
    this.#buffers = this.#machines.map(() => new Map<number, Uint8Array>());
    this.#testbed = transport.build({
      world,
      scenario,
      hosts: this.#machines,
      queuesPerHost: this.#queuesPerHost,
      target: this.#target,
      hostMemoryBytes: hostMemoryFor(workload),
      capture,
      addSubsystem: (host, timing) => this.#addSubsystem(host, timing),
    });
    this.#sessions = this.#testbed.hosts.map(({ transport: end, subnqn }, index) => {
      const identity = {
        subnqn,
        hostnqn: `nqn.2026-12.local.nvmeof:host-${index}`,
        hostid: this.#newUuid(),
      };
      return new Session(end, {
        clock: world,
        log: silentLog,
        timers: DEFAULT_TIMERS,
        ...identity,
      });
    });
  }

  *connect(): Task<void> {
    const count = this.#sessions.length;
    yield* inParallel(count, count, (host) => this.#connectHost(host));
    this.#testbed.onConnected?.();
  }

  findings(): Findings {
    return this.#testbed.findings?.() ?? {};
  }

  /** A disk of the clone at `index` in `phase`, on `host`. `device` counts over the phase. */
  diskFor(host: number, phase: number, index: number, device: number, meter: Meter): TimedDisk {
    const { phases } = this.#workload;
    const { clones, nsids } = phases[phase]!;
    const session = this.#sessions[host]!;
    const place = cloneCountOf(phases.slice(0, phase)) + index;
    const namespace = this.#namespaces[host]!.get(nsids[device]!)!;
    return new TimedDisk({
      channel: new NamespaceChannel(session, (place % session.ioQueueCount) + 1, namespace),
      maxTransferBytes: session.maxTransferBytes,
      core: this.#machines[host]!.core(place),
      driver: this.#testbed.hosts[host]!.driver,
      meter,
      group: clones[index]!.entry.index,
      allocate: (bytes) => this.#allocate(host, bytes),
    });
  }

  *#connectHost(host: number): Task<void> {
    const session = this.#sessions[host]!;
    const { phases } = this.#workload;
    const { queueSize } = this.#scenario.host;
    const wanted = Math.min(
      this.#queuesPerHost,
      this.#testbed.hosts[host]!.maxIoQueues ?? Infinity,
    );
    yield* session.identify();
    this.#namespaces[host] = new Map(session.namespaces.map((each) => [each.nsid, each]));
    yield* session.openIoQueues(wanted, (granted) =>
      queueDepthsOf(phases, granted, maxTransferBytes).map((depth) =>
        Math.min(depth + 1, queueSize),
      ),
    );
  }

  #allocate(host: number, bytes: number): Uint8Array {
    const shared = this.#buffers[host]!;
    const buffer = shared.get(bytes) ?? this.#sessions[host]!.transport.allocate(bytes);
    if (!this.#verifies) shared.set(bytes, buffer);
    return buffer;
  }

  /** Data is kept only if some job will look at it. */
  #addSubsystem(host: number, timing: StoreTiming): Subsystem {
    const subsystem = this.#target.addSubsystem(`nqn.2026-12.local.nvmeof:disks-${host}`);
    const { namespaces } = this.#workload;
    namespaces.forEach(({ nsid, sizeBytes }, index) => {
      const data = this.#verifies
        ? new MemoryStore(sizeBytes, this.#pool)
        : new NullStore(sizeBytes);
      const store = new TimedStore(data, host * namespaces.length + index, timing);
      subsystem.addNamespace({ nsid, blockBytes: BLOCK_BYTES, uuid: this.#newUuid(), store });
    });
    return subsystem;
  }

  #newUuid(): string {
    return bytesToUuid(this.#random.fill(new Uint8Array(16)));
  }
}
