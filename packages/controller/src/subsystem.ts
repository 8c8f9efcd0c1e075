import {
  DISCOVERY_NQN,
  EMULATOR_MODEL,
  MAX_CONTROLLER_ID,
  type PortDescription,
  SelfTestResult,
} from "@nvmeof/nvme";
import { assert, crc32c } from "@nvmeof/wire";
import type { Controller } from "./controller.js";
import { FormatHistory } from "./format-knowledge.js";
import { HostList, type Keyholders } from "./host-list.js";
import type { HostKey } from "./namespace-hosts.js";
import { ServedNamespace, MAX_NAMESPACES, type Namespace } from "./namespace.js";
import { USUAL_ANA_GROUPS } from "./port.js";
import { SanitizeHistory } from "./sanitize/history.js";
import { SelfTest } from "./self-test.js";
import { Usage } from "./usage.js";

export interface SubsystemIdentity {
  /** Unless given it follows from the NQN, as a host that reconnects expects the one it knew. */
  readonly serial?: string;
  readonly model?: string;
  /** The controller IDs that it gives out. Targets that share a subsystem each need their own. */
  readonly cntlidMin?: number;
  readonly cntlidMax?: number;
}

type Counted = Pick<ServedNamespace, "hosts" | "usage">;

export class Subsystem {
  readonly nqn: string;
  readonly serial: string;
  readonly model: string;
  readonly cntlidMin: number;
  readonly cntlidMax: number;
  readonly selfTest = new SelfTest();
  /** What belongs to none of its namespaces. */
  readonly otherUsage = new Usage();
  powerLosses = 0;
  /** The only ports that serve it. Undefined for all. */
  ports: Set<PortDescription> | undefined;
  readonly hosts: HostList;
  readonly sanitizeHistory = new SanitizeHistory();
  /** I/O queues for each of its controllers, in place of the target's limit. */
  maxIoQueues: number | undefined;
  readonly formats = new FormatHistory();
  /**
   * The most namespaces (MNAN) and ANA groups (NANAGRPID) that Identify promises. Hosts size their
   * ANA logs by them, so they grow only before any host connects.
   */
  maxNamespaces = MAX_NAMESPACES;
  maxAnaGroups = USUAL_ANA_GROUPS;
  readonly #anaGroups = new Map<number, number>();
  readonly #namespaces = new Map<number, ServedNamespace>();
  readonly #controllers = new Map<number, Controller>();
  /** The I/O of the namespaces that have gone: one sum for each set of hosts that could see some. */
  readonly #formerUsage = new Map<string, Counted>();
  #nextControllerId: number;

  constructor(nqn: string, identity: SubsystemIdentity = {}, keyholders?: Keyholders) {
    const { serial, model = EMULATOR_MODEL } = identity;
    this.cntlidMin = this.#nextControllerId = identity.cntlidMin ?? 1;
    this.cntlidMax = identity.cntlidMax ?? MAX_CONTROLLER_ID;
    this.nqn = nqn;
    this.model = model;
    this.hosts = new HostList(keyholders);
    this.serial =
      serial ?? `NVMEOF${crc32c(Buffer.from(nqn)).toString(16).toUpperCase().padStart(8, "0")}`;
  }

  get isDiscovery(): boolean {
    return this.nqn === DISCOVERY_NQN;
  }

  /** All that it has. A command must look in `controller.namespaces`, which is its host's view. */
  get namespaces(): ReadonlyMap<number, ServedNamespace> {
    return this.#namespaces;
  }

  get controllers(): ReadonlyMap<number, Controller> {
    return this.#controllers;
  }

  get totalUsage(): Readonly<Usage> {
    return this.#usageOf(() => true);
  }

  /** The total, without the namespaces that the operator keeps or kept from this host. */
  usageSeenBy(host: HostKey): Readonly<Usage> {
    return this.#usageOf(({ hosts }) => hosts.allows(host));
  }

  /** Each group that has namespaces, and how many. */
  get anaGroups(): ReadonlyMap<number, number> {
    return this.#anaGroups;
  }

  /** Through any other port, it does not exist. */
  isServedBy(port: PortDescription): boolean {
    return this.ports?.has(port) ?? true;
  }

  addNamespace(namespace: Namespace): ServedNamespace {
    assert(!this.#namespaces.has(namespace.nsid), "an NSID is used once");
    const attached = new ServedNamespace(namespace);
    this.#namespaces.set(attached.nsid, attached);
    this.#anaGroups.set(attached.anaGroup, (this.#anaGroups.get(attached.anaGroup) ?? 0) + 1);
    this.maxNamespaces = Math.max(this.maxNamespaces, this.#namespaces.size);
    this.maxAnaGroups = Math.max(this.maxAnaGroups, this.#anaGroups.size);
    for (const controller of this.controllersOf(attached)) viewChanged(controller, attached);
    return attached;
  }

  /** The controllers for which it is active. No other may hear of it. */
  controllersOf({ nsid }: Namespace): Controller[] {
    return [...this.#controllers.values()].filter(({ namespaces }) => namespaces.has(nsid));
  }

  /** Tells the hosts that see it that Identify now says something else of it, such as its size. */
  namespaceChanged(namespace: Namespace): void {
    for (const each of this.controllersOf(namespace)) each.namespacesChanged([namespace.nsid]);
  }

  /** Runs `change`, which changes who sees the namespace, and tells those who gain or lose it. */
  changeHosts(namespace: ServedNamespace, change: () => void): void {
    const before = new Set(this.controllersOf(namespace));
    change();
    for (const controller of this.#controllers.values()) {
      const isSeen = controller.namespaces.has(namespace.nsid);
      if (isSeen !== before.has(controller)) viewChanged(controller, namespace);
    }
  }

  /** Calls back once no command is at its store, which no other will reach. */
  removeNamespace(namespace: ServedNamespace, done: () => void): void {
    const controllers = this.controllersOf(namespace);
    this.#namespaces.delete(namespace.nsid);
    namespace.isRemoved = true;
    this.#keepUsageOf(namespace);
    this.selfTest.endFor(namespace.nsid, SelfTestResult.abortedByNamespaceRemoval);
    const { anaGroup } = namespace;
    const others = this.#anaGroups.get(anaGroup)! - 1;
    if (others > 0) this.#anaGroups.set(anaGroup, others);
    else this.#anaGroups.delete(anaGroup);
    for (const controller of controllers) viewChanged(controller, namespace);
    namespace.gate.enterAlone(() => {
      namespace.uncorrectable.clear(0);
      namespace.gate.leave();
      done();
    });
  }

  /**
   * Makes a controller with a free ID, if there is one. IDs go round, so that a late Connect
   * meant for a dead controller does not reach its successor.
   */
  addController(create: (cntlid: number) => Controller): Controller | undefined {
    const { cntlidMin, cntlidMax } = this;
    if (this.#controllers.size > cntlidMax - cntlidMin) return undefined;
    let cntlid: number;
    do {
      cntlid = this.#nextControllerId;
      this.#nextControllerId = cntlid === cntlidMax ? cntlidMin : cntlid + 1;
    } while (this.#controllers.has(cntlid));
    const controller = create(cntlid);
    this.#controllers.set(controller.cntlid, controller);
    return controller;
  }

  removeController(controller: Controller): void {
    this.#controllers.delete(controller.cntlid);
  }

  #usageOf(counts: (each: Counted) => boolean): Usage {
    const all = [...this.#namespaces.values(), ...this.#formerUsage.values()].filter(counts);
    return all.reduce((total, { usage }) => total.add(usage), new Usage().add(this.otherUsage));
  }

  #keepUsageOf({ hosts, usage }: ServedNamespace): void {
    const { allowedHosts, deniedHosts } = hosts.settings;
    const key = JSON.stringify([allowedHosts, deniedHosts]);
    const sum = this.#formerUsage.get(key)?.usage ?? new Usage();
    this.#formerUsage.set(key, { hosts, usage: sum.add(usage) });
  }
}

/** Tells a controller's host that a namespace has come into its view, or has left it. */
function viewChanged(controller: Controller, namespace: ServedNamespace): void {
  const { namespaces, formerDisks } = controller;
  const { nsid, uuid, isScratch, anaGroup } = namespace;
  if (!namespaces.has(nsid) && !formerDisks.has(nsid)) formerDisks.set(nsid, { uuid, isScratch });
  controller.namespacesChanged([nsid]);
  // A host takes up a new namespace only once it has found it in the ANA log as well.
  controller.anaChanged(anaGroup);
}
