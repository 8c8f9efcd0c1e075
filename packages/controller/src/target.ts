import {
  AsyncEvents,
  DISCOVERY_NQN,
  type FabricsPort,
  type MemoryController,
  type PortDescription,
  type RingKeeper,
} from "@nvmeof/nvme";
import { assert } from "@nvmeof/wire";
import { Controller } from "./controller.js";
import { FabricsQueue } from "./fabrics-queue.js";
import type { TargetSettings } from "./settings.js";
import { Subsystem } from "./subsystem.js";

/** A set of subsystems, and the ports through which hosts reach all of them. */
export class NvmeTarget {
  readonly settings: TargetSettings;
  readonly #discovery = new Subsystem(DISCOVERY_NQN);
  readonly #subsystems = new Map<string, Subsystem>();
  readonly #ports: PortDescription[] = [];
  #generation = 0;

  constructor(settings: TargetSettings) {
    this.settings = settings;
  }

  /** The discovery log's GENCTR. */
  get generation(): number {
    return this.#generation;
  }

  /** All but the discovery subsystem. */
  get subsystems(): Subsystem[] {
    return [...this.#subsystems.values()];
  }

  get ports(): readonly PortDescription[] {
    return this.#ports;
  }

  findSubsystem(nqn: string): Subsystem | undefined {
    return nqn === DISCOVERY_NQN ? this.#discovery : this.#subsystems.get(nqn);
  }

  addSubsystem(nqn: string): Subsystem {
    assert(!this.findSubsystem(nqn), "an NQN is used once");
    const subsystem = new Subsystem(nqn);
    this.#subsystems.set(nqn, subsystem);
    this.#discoveryChanged();
    return subsystem;
  }

  addPort(port: PortDescription): FabricsPort {
    this.#ports.push(port);
    this.#discoveryChanged();
    return { accept: (link, reached) => new FabricsQueue(this, port, link, reached) };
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

  /** Ends every controller. The stores stay their owner's to flush and close. */
  close(): void {
    for (const subsystem of [this.#discovery, ...this.subsystems]) {
      for (const controller of subsystem.controllers.values()) controller.destroy("target stopped");
    }
  }

  #discoveryChanged(): void {
    this.#generation++;
    for (const { events } of this.#discovery.controllers.values()) {
      events.raise(AsyncEvents.discoveryChanged);
    }
  }
}
