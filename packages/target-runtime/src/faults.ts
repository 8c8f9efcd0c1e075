import type { CheckedFault, FaultOptions } from "@nvmeof/config";
import { type Fault, type FaultRule, namespacesUnder, type NvmeTarget } from "@nvmeof/controller";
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

  add({ options, rule }: CheckedFault): Fault {
    const { listener, subsystem } = options;
    if (subsystem !== undefined && !this.#target.findSubsystem(subsystem)) {
      throw new UsageError(`there is no subsystem ${subsystem}`, "not-found");
    }
    if (rule.kind === "power-loss") this.#checkCaches(rule);
    const port = listener === undefined ? undefined : this.#listeners.find(listener).port;
    const fault = this.#target.faults.add({ ...rule, port: port?.description }, this.#seed);
    const given = Object.entries(options).filter(([, value]) => value !== undefined);
    this.#options.set(fault, Object.fromEntries(given));
    return fault;
  }

  list(): FaultStatus[] {
    return this.#target.faults.all.map((fault) => this.describe(fault));
  }

  find(id: number | string): Fault {
    const fault = this.#target.faults.all.find((each) => each.id === Number(id));
    if (!fault) throw new UsageError(`there is no fault ${id}`, "not-found");
    return fault;
  }

  clear(id: number | string | undefined): FaultStatus[] {
    const { faults } = this.#target;
    const chosen = id === undefined ? [...faults.all] : [this.find(id)];
    faults.clear(chosen);
    const cleared = chosen.map((fault) => this.describe(fault));
    for (const fault of chosen) this.#options.delete(fault);
    return cleared;
  }

  optionsOf(fault: Fault): FaultOptions {
    return this.#options.get(fault)!;
  }

  describe(fault: Fault): FaultStatus {
    const { id, rule, hits, isActive: active } = fault;
    const losses = rule.kind === "power-loss" && fault.losses;
    return { id, kind: rule.kind, ...this.#options.get(fault), hits, active, ...losses };
  }

  #checkCaches(rule: FaultRule): void {
    const { subnqn = "the target", nsid } = rule;
    const namespaces = namespacesUnder(this.#target, rule);
    if (namespaces.some(({ cache }) => cache)) return;
    if (nsid !== undefined && namespaces.length === 0) {
      throw new UsageError(`${subnqn} has no namespace ${nsid}`, "not-found");
    }
    const lack = nsid === undefined ? `${subnqn} has none` : `namespace ${nsid} is not one`;
    throw new UsageError(
      `power-loss needs a namespace with a volatile cache, and ${lack}; add volatile-cache to its SPEC, as in size=1g,volatile-cache`,
    );
  }
}
