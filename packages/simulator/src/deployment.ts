import { checkTarget, hostProfileOf, LOCAL_DRIVE, type TargetSpec } from "@nvmeof/config";
import { DEFAULT_LIMITS } from "@nvmeof/controller";
import { cloneCountOf, commandDepthOf, type HostLink, JobHost } from "@nvmeof/host-runtime";
import { COMMAND_BYTES, COMPLETION_BYTES } from "@nvmeof/nvme";
import { type RunningTarget, startTargetOn } from "@nvmeof/target-runtime";
import { bytesToUuid, gather, type Log, silentLog, type Task } from "@nvmeof/wire";
import type { Clone, LogSink } from "@nvmeof/workload";
import { Machine } from "./hardware/cpu.js";
import type { Meter } from "./measure/meter.js";
import {
  type SharedModel,
  modelledHostPlatform,
  modelledTargetPlatform,
  readNoSecret,
} from "./platforms.js";
import { BLOCK_BYTES, type Simulation, verifies, type Workload } from "./simulation.js";
import type { Findings, VirtualCapture } from "./testbeds/testbed.js";
import { MODELLED_TRANSPORTS } from "./testbeds/transports.js";
import type { World } from "./world.js";

const MAX_BUS_BYTES = 2 ** 32;
/** The admin queue, and the Identify pages and logs that a host asks for at once. */
const ADMIN_MEMORY_BYTES = 128 * 1024;
/** Modelled disks start empty, so no run's data need be told from an earlier run's. */
const RUN_ID = 1;

/** Where a simulation's by-products go. */
export interface Outlets {
  readonly capture?: VirtualCapture;
  /** For fio's logs. */
  readonly logSink?: LogSink;
  /** For what the hosts and the target have to say. */
  readonly log?: Log;
}

/** Each host has a subsystem of its own, so that what one verifies no other changes. */
const subnqnOf = (host: number): string => `nqn.2026-12.local.nvmeof:disks-${host}`;
const hostnqnOf = (host: number): string => `nqn.2026-12.local.nvmeof:host-${host}`;

/** Generous, as blocks round up to powers of two. */
function hostMemoryFor({ phases }: Workload): number {
  const perCommand = COMMAND_BYTES + COMPLETION_BYTES;
  const bytesOf = ({ job, bufferBytes }: Clone): number =>
    bufferBytes + (commandDepthOf(job, DEFAULT_LIMITS.maxTransferBytes) + 2) * perCommand;
  const bytes = phases
    .flatMap(({ clones }) => clones)
    .reduce((sum, clone) => sum + bytesOf(clone), 0);
  return Math.min(4 * bytes + ADMIN_MEMORY_BYTES, MAX_BUS_BYTES);
}

/** The target and the hosts of one simulation: the code that runs live, on modelled hardware. */
export class Deployment {
  /** Counts the I/Os that end from now on. */
  meter!: Meter;
  target!: RunningTarget;
  readonly hosts: JobHost[] = [];
  readonly #simulation: Simulation;
  readonly #model: SharedModel;
  readonly #machines: Machine[];
  readonly #logSink: LogSink | undefined;

  constructor(world: World, simulation: Simulation, outlets: Outlets) {
    const { scenario, phases, paths = 1 } = simulation;
    const random = world.newRandom();
    this.#simulation = simulation;
    this.#logSink = outlets.logSink;
    this.#machines = Array.from(
      { length: scenario.host.count },
      () => new Machine(world, "host", scenario.host),
    );
    const testbed = MODELLED_TRANSPORTS[simulation.transport].build({
      ...{ world, scenario, paths, capture: outlets.capture },
      hosts: this.#machines,
      queuesPerHost: Math.min(cloneCountOf(phases), scenario.host.ioQueues),
      hostMemoryBytes: hostMemoryFor(simulation),
    });
    const newUuid = (): string => bytesToUuid(random.fill(new Uint8Array(16)));
    this.#model = { world, testbed, log: outlets.log ?? silentLog, newUuid };
  }

  *startTarget(): Task<void> {
    const { testbed } = this.#model;
    const hostsBySubnqn = new Map(testbed.hosts.map((_, host) => [subnqnOf(host), host]));
    const platform = modelledTargetPlatform(this.#model, (nqn) => hostsBySubnqn.get(nqn) ?? 0);
    this.target = yield* startTargetOn(platform, this.#targetSpec());
    testbed.hosts.forEach(({ bus }, host) => bus && this.target.plugIn(subnqnOf(host), bus.device));
  }

  *connectHosts(): Task<void> {
    const { phases } = this.#simulation;
    function* connect(host: JobHost): Task<void> {
      yield* host.identify();
      yield* host.prepare(phases, RUN_ID, true);
    }
    this.hosts.push(...this.#machines.map((machine, index) => this.#newHost(machine, index)));
    yield* gather(this.hosts.map(connect));
    this.#model.testbed.onConnected?.();
  }

  findings(): Findings {
    return this.#model.testbed.findings?.() ?? {};
  }

  #pathsOf(host: number): HostLink["paths"] {
    const { crossing } = this.#model.testbed;
    if (!crossing) return LOCAL_DRIVE;
    const { scheme } = crossing;
    const subnqn = subnqnOf(host);
    return crossing.portsOf(host).map((port) => ({ scheme, host: "target", port, subnqn }));
  }

  /** Data is kept only if some job will look at it. */
  #targetSpec(): TargetSpec {
    const { crossing, hosts } = this.#model.testbed;
    const { namespaces: wanted } = this.#simulation;
    const kind = { blockSize: BLOCK_BYTES, null: !verifies(this.#simulation) };
    const namespaces = wanted.map(({ nsid, sizeBytes }) => ({ nsid, size: sizeBytes, ...kind }));
    const ports = new Set(hosts.flatMap((_, host) => crossing?.portsOf(host) ?? []));
    const listen = [...ports].map((port, index) => ({
      url: `${crossing!.scheme}://target:${port}`,
      name: `port-${index + 1}`,
    }));
    const subsystems = hosts.map((_, host) => ({
      nqn: subnqnOf(host),
      allowedHosts: [hostnqnOf(host)],
      namespaces,
    }));
    const { seed } = this.#simulation;
    const spec = checkTarget({ listen: crossing && listen, subsystems, seed }, readNoSecret);
    return {
      ...spec,
      listeners: crossing ? spec.listeners : [],
      // The drives' own queues do the waiting.
      limits: {
        ...spec.limits,
        controller: { ...spec.limits.controller, maxActiveCommands: Infinity },
      },
    };
  }

  #newHost(machine: Machine, index: number): JobHost {
    const { ioQueues, queueSize } = this.#simulation.scenario.host;
    const profile = hostProfileOf(
      { hostnqn: hostnqnOf(index), nrIoQueues: ioQueues },
      { readSecret: readNoSecret, newUuid: this.#model.newUuid },
    );
    const platform = modelledHostPlatform(this.#model, {
      ...{ index, machine, maxQueueEntries: queueSize, logSink: this.#logSink },
      keepsData: verifies(this.#simulation),
      meterOf: () => this.meter,
    });
    return new JobHost(platform, { profile, paths: this.#pathsOf(index) });
  }
}
