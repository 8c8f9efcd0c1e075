import {
  AnaState,
  AsyncEvents,
  DISCOVERY_NQN,
  type FabricsPort,
  type MemoryController,
  type PortDescription,
  type RingKeeper,
  SelfTestResult,
} from "@nvmeof/nvme";
import { assert, NS_PER_S } from "@nvmeof/wire";
import { Controller } from "./controller.js";
import { Directory } from "./directory.js";
import { FabricsQueue } from "./fabrics-queue.js";
import { FaultSet } from "./faults/fault-set.js";
import { FaultyEntrance } from "./faults/faulty-entrance.js";
import type { NamespaceProvider } from "./namespace-provider.js";
import type { Pacer } from "./pacer.js";
import { Port } from "./port.js";
import type { ControllerLimits, TargetSettings } from "./settings.js";
import { Subsystem, type SubsystemIdentity } from "./subsystem.js";
import type { CommandWatcher, HostWatcher } from "./watch/watcher.js";

/** A set of subsystems, and the ports through which hosts reach them. */
export class NvmeTarget {
  readonly settings: TargetSettings;
  readonly faults = new FaultSet(this);
  /** While this is set, a host that connects is told to try again. */
  isStarting = false;
  isClosed = false;
  pacer: Pacer | undefined;
  namespaceProvider: NamespaceProvider | undefined;
  commandWatcher: CommandWatcher | undefined;
  hostWatcher: HostWatcher | undefined;
  readonly directory = new Directory(this);
  readonly #discovery = new Subsystem(DISCOVERY_NQN);
  readonly #subsystems = new Map<string, Subsystem>();
  readonly #ports = new Map<PortDescription, Port>();
  readonly #startedNs: number;
  #generation = 0;

  constructor(settings: TargetSettings) {
    this.settings = settings;
    this.#startedNs = settings.clock.nowNs();
  }

  get powerOnHours(): bigint {
    return BigInt(Math.floor((this.settings.clock.nowNs() - this.#startedNs) / (3600 * NS_PER_S)));
  }

  /** The discovery log's Generation Counter, which rises with each change to what the log lists. */
  get generation(): number {
    return this.#generation;
  }

  /** All but the discovery subsystem. */
  get subsystems(): Subsystem[] {
    return [...this.#subsystems.values()];
  }

  /** Those of every subsystem, discovery's too. */
  get controllers(): Controller[] {
    const subsystems = [this.#discovery, ...this.subsystems];
    return subsystems.flatMap(({ controllers }) => [...controllers.values()]);
  }

  get ports(): ReadonlyMap<PortDescription, Port> {
    return this.#ports;
  }

  findSubsystem(nqn: string): Subsystem | undefined {
    return nqn === DISCOVERY_NQN ? this.#discovery : this.#subsystems.get(nqn);
  }

  addSubsystem(nqn: string, identity?: SubsystemIdentity): Subsystem {
    assert(!this.findSubsystem(nqn), "an NQN is used once");
    const subsystem = new Subsystem(nqn, identity, this.settings.keyholders);
    this.#subsystems.set(nqn, subsystem);
    this.discoveryChanged();
    return subsystem;
  }

  /** Ends its controllers. Its namespaces stay for their owner to remove. */
  removeSubsystem(subsystem: Subsystem): void {
    this.#subsystems.delete(subsystem.nqn);
    for (const each of subsystem.controllers.values()) each.destroy("its subsystem was removed");
    subsystem.selfTest.end(SelfTestResult.abortedByReset);
    this.discoveryChanged();
  }

  /** The lowest Port ID that no port has, and that is not among `reserved`. */
  freePortId(reserved: readonly number[] = []): number {
    const taken = new Set([...this.#ports.values()].map(({ id }) => id).concat(reserved));
    let id = 1;
    while (taken.has(id)) id++;
    return id;
  }

  addPort(description: PortDescription, id = this.freePortId()): FabricsPort {
    this.#ports.set(description, new Port(id, description));
    this.discoveryChanged();
    return {
      accept: (link, reached) => {
        const queue = new FabricsQueue(this, description, link, reached);
        return this.faults.isArmed ? new FaultyEntrance(this, description, link, queue) : queue;
      },
    };
  }

  /** Ends the controllers that came through it. Its listener must now close. */
  removePort(port: PortDescription): void {
    this.#ports.delete(port);
    for (const controller of this.controllers) {
      if (controller.path.port === port) controller.destroy("its listener was removed");
    }
    for (const { ports } of this.subsystems) ports?.delete(port);
    this.faults.portRemoved(port);
    this.discoveryChanged();
  }

  /** For `only` that subsystem, or else for all, even those that had a state of their own. */
  setAnaState(port: Port, group: number, state: number, only?: Subsystem): void {
    const shared = port.anaStates[group] ?? AnaState.optimized;
    if (!only) port.anaStates[group] = state;
    for (const subsystem of only ? [only] : this.subsystems) {
      const own = port.ownAnaStatesOf(subsystem);
      const before = own[group] ?? shared;
      if (own[group] !== undefined || only) {
        own[group] = only && state !== shared ? state : undefined;
      }
      if (before === state || !subsystem.anaGroups.has(group)) continue;
      for (const each of subsystem.controllers.values()) {
        const seesGroup = (): boolean => each.namespaces.all.some((one) => one.anaGroup === group);
        if (each.port === port && seesGroup()) each.anaChanged(group);
      }
    }
  }

  /** The limits that a new controller of `subsystem` has. */
  limitsOf({ maxIoQueues }: Subsystem): ControllerLimits {
    const { limits } = this.settings;
    return maxIoQueues === undefined ? limits : { ...limits, maxIoQueues };
  }

  /** A host is given its queues only at bring-up, so as on Linux, each is made to connect again. */
  setQueueLimit(subsystem: Subsystem, maxIoQueues: number): void {
    subsystem.maxIoQueues = maxIoQueues;
    for (const controller of subsystem.controllers.values()) {
      if (controller.port && controller.limits.maxIoQueues !== maxIoQueues) {
        controller.destroy("its subsystem's limit of queues has changed");
      }
    }
  }

  /** Gives `subsystem` a controller on a bus. */
  addMemoryController(subsystem: Subsystem, rings: RingKeeper): MemoryController {
    const controller = subsystem.addController(
      (cntlid) => new Controller(this, subsystem, cntlid, { model: "memory", rings }),
    );
    assert(controller, "a bus has fewer controllers than there are IDs");
    return {
      readRegister: (offset) => controller.registers.read(offset) ?? 0,
      writeRegister: (offset, value) => controller.registers.write(offset, value),
      batch: (fetch) => controller.arbiter.batch(fetch),
      fail: (reason) => controller.fail(reason),
    };
  }

  /** To be called when an allow-list, a secret or a subsystem's ports have changed. */
  accessChanged(): void {
    for (const { queues } of this.controllers) {
      for (const queue of queues.values()) queue.reviewAccess?.();
    }
    this.discoveryChanged();
  }

  discoveryChanged(): void {
    this.#generation++;
    for (const { events } of this.#discovery.controllers.values()) {
      events.raise(AsyncEvents.discoveryChanged);
    }
  }

  /** Ends every controller. The stores stay their owner's to flush and close. */
  close(): void {
    this.isClosed = true;
    for (const controller of this.controllers) controller.destroy("target stopped");
    for (const { selfTest } of this.subsystems) selfTest.end(SelfTestResult.abortedByReset);
    this.faults.clear(this.faults.all);
  }
}
