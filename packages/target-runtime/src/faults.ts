import type { CheckedFault, FaultOptions } from "@nvmeof/config";
import type { Fault, NvmeTarget } from "@nvmeof/controller";
import { UsageError } from "@nvmeof/wire";
import type { Listeners } from "./listeners.js";
import type { FaultStatus } from "./status.js";

/** A running target's faults, with the options that each was armed with. */
export class Faults {
  readonly #target: NvmeTarget;
  readonly #listeners: Listeners;
  readonly #seed: number;
  readonly #options = new Map<Fault, FaultOptions>();

  constructor(target: NvmeTarget, listeners: Listeners, seed: number) {
    this.#target = target;
    this.#listeners = listeners;
    this.#seed = seed;
  }

  add({ options, rule }: CheckedFault): FaultStatus {
    const { listener, subsystem } = options;
    if (subsystem !== undefined && !this.#target.findSubsystem(subsystem)) {
      throw new UsageError(`there is no subsystem ${subsystem}`, "not-found");
    }
    const port = listener === undefined ? undefined : this.#listeners.find(listener).port;
    const fault = this.#target.faults.add({ ...rule, port: port?.description }, this.#seed);
    const given = Object.entries(options).filter(([, value]) => value !== undefined);
    this.#options.set(fault, Object.fromEntries(given));
    return this.#describe(fault);
  }

  list(): FaultStatus[] {
    return this.#target.faults.all.map((fault) => this.#describe(fault));
  }

  clear(id: number | string | undefined): FaultStatus[] {
    const { faults } = this.#target;
    const chosen = faults.all.filter((fault) => id === undefined || fault.id === Number(id));
    if (id !== undefined && chosen.length === 0)
      throw new UsageError(`there is no fault ${id}`, "not-found");
    faults.clear(chosen);
    const cleared = chosen.map((fault) => this.#describe(fault));
    for (const fault of chosen) this.#options.delete(fault);
    return cleared;
  }

  #describe(fault: Fault): FaultStatus {
    const { id, rule, hits, isActive: active } = fault;
    return { id, kind: rule.kind, ...this.#options.get(fault), hits, active };
  }
}
