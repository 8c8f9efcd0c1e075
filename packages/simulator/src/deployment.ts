import { DEFAULT_LIMITS } from "@nvmeof/controller";
import { type Assignment, cloneCountOf, commandDepthOf } from "@nvmeof/host-runtime";
import { COMMAND_BYTES, COMPLETION_BYTES } from "@nvmeof/nvme";
import { bytesToUuid, inParallel, type Log, silentLog, type Task } from "@nvmeof/wire";
import type { Clone, LogSink, ReadIolog } from "@nvmeof/workload";
import { Machine } from "./hardware/cpu.js";
import { Census } from "./measure/census.js";
import { ModelledHost } from "./modelled-host.js";
import { ModelledTargets } from "./modelled-targets.js";
import type { SharedModel } from "./shared-model.js";
import {
  depthOf,
  phasesByHost,
  queueCountsOf,
  type Simulation,
  topologyFor,
  verifies,
  type Workload,
} from "./simulation.js";
import type { Findings, VirtualCapture } from "./testbeds/testbed.js";
import { MODELLED_TRANSPORTS } from "./testbeds/transports.js";
import type { World } from "./world.js";

const MAX_BUS_BYTES = 2 ** 32;
/** The admin queue, and the Identify pages and logs that a host asks for at once. */
const ADMIN_MEMORY_BYTES = 128 * 1024;
/**
 * So many hosts connect at once, as their state then stays in the processor's cache. A crowd takes no
 * more than so many rounds, as those that wait cost Keep Alives.
 */
const CONNECTING = { hosts: 4, rounds: 64 };

/** Where a simulation's by-products go, and where its logs come from. */
export interface Outlets {
  readonly capture?: VirtualCapture;
  /** For fio's logs. */
  readonly logSink?: LogSink;
  /** For the logs that jobs replay. */
  readonly readIolog?: ReadIolog;
  /** For what the hosts and the target have to say. */
  readonly log?: Log;
  readonly onProgress?: SharedModel["onProgress"];
}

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

/** The targets and the hosts of one simulation: the code that runs live, on modelled hardware. */
export class Deployment {
  readonly model: SharedModel;
  readonly targets: ModelledTargets;
  /** Those that have jobs to run. */
  readonly hosts: ModelledHost[] = [];
  readonly #machines: Machine[];
  readonly #phasesByHost: readonly Assignment[][];

  constructor(
    world: World,
    simulation: Simulation,
    { capture, logSink, readIolog, log = silentLog, onProgress }: Outlets,
  ) {
    const { scenario } = simulation;
    const topology = topologyFor(simulation);
    const random = world.newRandom();
    this.#machines = topology.hosts.map(
      ({ name, hardware }) => new Machine(world, "host", hardware, { name, owner: name }),
    );
    const phases = (this.#phasesByHost = phasesByHost(simulation, topology));
    const ignoresData = !verifies(simulation) && !capture;
    const testbed = MODELLED_TRANSPORTS[simulation.transport].build({
      ...{ world, scenario, topology, capture },
      hosts: this.#machines,
      queueCounts: queueCountsOf(phases, topology),
      depth: Math.max(
        ...simulation.phases.map((_, at) => depthOf(phases.flatMap((own) => own[at]!.clones))),
      ),
      ignoresData,
      hostMemoryBytes: hostMemoryFor(simulation),
    });
    const newUuid = (): string => bytesToUuid(random.fill(new Uint8Array(16)));
    const census = new Census(world);
    this.model = {
      world,
      simulation,
      topology,
      testbed,
      census,
      log,
      logSink,
      readIolog,
      onProgress,
      newUuid,
      ignoresData,
      buffersBySize: new Map(),
    };
    this.targets = new ModelledTargets(this.model);
  }

  *connectHosts(): Task<void> {
    const { topology, testbed } = this.model;
    this.#phasesByHost.forEach((phases, index) => {
      if (cloneCountOf(phases) === 0) return;
      this.hosts.push(
        new ModelledHost(this.model, topology.hosts[index]!, this.#machines[index]!, phases),
      );
    });
    const { hosts } = this;
    const width = Math.max(CONNECTING.hosts, Math.ceil(hosts.length / CONNECTING.rounds));
    // All admin queues come first, so that a target deals the I/O queues evenly to its cores.
    yield* inParallel(hosts.length, width, (index) => hosts[index]!.identify());
    yield* inParallel(hosts.length, width, (index) => hosts[index]!.openQueues());
    testbed.onConnected?.();
    testbed.crossing?.network.start();
  }

  findings(): Findings {
    return this.model.testbed.findings?.() ?? {};
  }
}
