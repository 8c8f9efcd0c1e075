import type { SubsystemSpec } from "@nvmeof/config";
import type { Controller, NvmeTarget, Subsystem } from "@nvmeof/controller";
import { Csts, Register } from "@nvmeof/nvme";
import { bytesToUuid, CleanUp, ignoringFailure, type Task, UsageError } from "@nvmeof/wire";
import type { Access } from "./access.js";
import { type Listeners, type OpenListener, referenceTo } from "./listeners.js";
import type { Namespaces } from "./namespaces.js";
import type { AttachmentStatus, ControllerStatus, HostDetails, SubsystemStatus } from "./status.js";

/** A running target's subsystems, and the listeners that serve each. */
export class Subsystems {
  readonly #target: NvmeTarget;
  readonly #listeners: Listeners;
  readonly #namespaces: Namespaces;
  readonly #access: Access;
  /** Kept as they were given, so that a listener that goes and comes back serves them again. */
  readonly #listenerReferences = new Map<Subsystem, readonly string[] | undefined>();

  constructor(target: NvmeTarget, listeners: Listeners, namespaces: Namespaces, access: Access) {
    this.#access = access;
    this.#target = target;
    this.#listeners = listeners;
    this.#namespaces = namespaces;
  }

  /** With no NQN, the only one. */
  find(nqn: string | undefined): Subsystem {
    const { subsystems } = this.#target;
    const [found, another] = subsystems.filter((each) => nqn === undefined || each.nqn === nqn);
    if (found && !another) return found;
    const known = `the target has ${subsystems.map((each) => each.nqn).join(", ") || "none"}`;
    const problem = another ? "say which with subsystem=NQN" : `there is no subsystem ${nqn ?? ""}`;
    throw new UsageError(`${problem.trim()}; ${known}`, another ? "usage" : "not-found");
  }

  /** No host reaches it until it is whole, and none ever does if it cannot be made whole. */
  *add(spec: SubsystemSpec): Task<Subsystem> {
    if (this.#target.findSubsystem(spec.nqn)) {
      throw new UsageError(
        `the NQN ${spec.nqn} is taken; give each subsystem its own`,
        "already-exists",
      );
    }
    const subsystem = this.#target.addSubsystem(spec.nqn, spec);
    subsystem.ports = new Set();
    subsystem.hosts.allowOnly(spec.allowedHosts);
    for (const hostnqn of spec.deniedHosts ?? []) subsystem.hosts.deny(hostnqn);
    subsystem.maxIoQueues = spec.maxIoQueues;
    try {
      for (const namespace of spec.namespaces) yield* this.#namespaces.open(subsystem, namespace);
    } catch (error) {
      yield* ignoringFailure(this.remove(subsystem));
      throw error;
    }
    this.#listenerReferences.set(subsystem, spec.listeners);
    this.#choosePorts(subsystem);
    this.#target.discoveryChanged();
    return subsystem;
  }

  *remove(subsystem: Subsystem): Task<void> {
    this.#listenerReferences.delete(subsystem);
    this.#target.removeSubsystem(subsystem);
    const cleanUp = new CleanUp(this.#target.settings.clock);
    for (const namespace of subsystem.namespaces.values()) {
      cleanUp.add(() => this.#namespaces.remove(subsystem, namespace));
    }
    yield* cleanUp.run();
  }

  listenerAdded(): void {
    for (const subsystem of this.#target.subsystems) this.#choosePorts(subsystem);
    this.#target.discoveryChanged();
  }

  attach(subsystem: Subsystem, listener: OpenListener): AttachmentStatus {
    if (!subsystem.isServedBy(listener.port.description)) {
      const references = this.#listenerReferences.get(subsystem)!;
      this.#serveOn(subsystem, [...references, referenceTo(listener)]);
    }
    return this.#describeAttachment(subsystem, listener);
  }

  /** One that every listener served is from now on served only by the others that are open. */
  detach(subsystem: Subsystem, listener: OpenListener): AttachmentStatus {
    if (!subsystem.isServedBy(listener.port.description)) {
      throw new UsageError(`${listener.url} does not serve ${subsystem.nqn}`, "not-found");
    }
    const listeners = this.#listeners;
    const references = this.#listenerReferences.get(subsystem) ?? listeners.all.map(referenceTo);
    // A URL with port 0 may stand for several listeners, of which the others stay.
    const kept = references.flatMap((reference) => {
      const meant = listeners.matching(reference);
      if (!meant.includes(listener)) return reference;
      return meant.filter((each) => each !== listener).map(referenceTo);
    });
    this.#serveOn(subsystem, kept);
    return this.#describeAttachment(subsystem, listener);
  }

  /** The listeners that serve it now. */
  serving(subsystem: Subsystem): OpenListener[] {
    return this.#listeners.all.filter(({ port }) => subsystem.isServedBy(port.description));
  }

  describe(subsystem: Subsystem): SubsystemStatus {
    const { nqn, serial, model, cntlidMin, cntlidMax, totalUsage } = subsystem;
    const { allowedHosts, deniedHosts } = this.#access.describe(subsystem);
    const namespaces = [...subsystem.namespaces.values()].sort((a, b) => a.nsid - b.nsid);
    const { readCommands, writeCommands, bytesRead, bytesWritten, mediaErrors } = totalUsage;
    return {
      nqn,
      serial,
      model,
      cntlidMin,
      cntlidMax,
      maxIoQueues: this.#target.limitsOf(subsystem).maxIoQueues,
      allowedHosts,
      deniedHosts,
      listeners: this.serving(subsystem).map(({ url }) => url),
      namespaces: namespaces.map((each) => this.#namespaces.describe(subsystem, each)),
      controllers: [...subsystem.controllers.values()].map((each) => this.#describeOne(each)),
      counters: { readCommands, writeCommands, bytesRead, bytesWritten, mediaErrors },
    };
  }

  describeController({ nqn, controllers }: Subsystem, cntlid: number): ControllerStatus {
    const controller = controllers.get(cntlid);
    if (!controller) throw new UsageError(`${nqn} has no controller ${cntlid}`, "not-found");
    return this.#describeOne(controller);
  }

  describeHost(hostnqn: string): HostDetails {
    const { subsystems } = this.#target;
    const secrets = this.#access.describeHost(hostnqn);
    const controllers = subsystems.flatMap(({ nqn, controllers }) =>
      [...controllers.values()]
        .filter(({ path }) => path.hostnqn === hostnqn)
        .map((each) => ({ subsystem: nqn, ...this.#describeOne(each) })),
    );
    const isListed = subsystems.some(({ hosts }) =>
      (hosts.allowed ?? hosts.denied).includes(hostnqn),
    );
    if (!isListed && !secrets.dhchap && !secrets.tls && controllers.length === 0) {
      throw new UsageError(`the target knows no host ${hostnqn}`, "not-found");
    }
    const admitting = subsystems.filter(({ hosts }) => hosts.allows(hostnqn));
    return { ...secrets, subsystems: admitting.map(({ nqn }) => nqn), controllers };
  }

  #describeOne(controller: Controller): ControllerStatus {
    const { cntlid, path, host, keepAlive, errors } = controller;
    const queues = [...controller.queues.values()].sort((a, b) => a.qid - b.qid);
    return {
      cntlid,
      hostnqn: path.hostnqn!,
      hostid: bytesToUuid(host.hostid),
      listener: this.#listeners.at(path.port)?.url ?? "",
      state: stateOf(controller.registers.read(Register.csts)!),
      keepAliveMs: keepAlive.timeoutMs,
      errors: Number(errors.count),
      queues: queues.map(({ qid, entries, outstanding, commands }) => ({
        qid,
        entries,
        outstanding,
        commands,
      })),
    };
  }

  #describeAttachment(subsystem: Subsystem, { url }: OpenListener): AttachmentStatus {
    const listeners = this.serving(subsystem).map((each) => each.url);
    return { subsystem: subsystem.nqn, listener: url, listeners };
  }

  #serveOn(subsystem: Subsystem, references: readonly string[]): void {
    this.#listenerReferences.set(subsystem, references);
    this.#choosePorts(subsystem);
    this.#target.accessChanged();
  }

  #choosePorts(subsystem: Subsystem): void {
    const references = this.#listenerReferences.get(subsystem);
    const listeners = references?.flatMap((each) => this.#listeners.matching(each));
    subsystem.ports = listeners && new Set(listeners.map(({ port }) => port.description));
  }
}

function stateOf(csts: number): ControllerStatus["state"] {
  if (csts & Csts.fatal) return "failed";
  if (csts & Csts.shutdownMask) return "shut-down";
  return csts & Csts.ready ? "ready" : "disabled";
}
