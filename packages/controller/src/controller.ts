import {
  AnaState,
  AsyncEvents,
  type PortDescription,
  type QueueLink,
  QueuePriority,
  type Ring,
  type RingKeeper,
  type TransportAddress,
} from "@nvmeof/nvme";
import { type Log, toHex } from "@nvmeof/wire";
import { Arbiter } from "./arbiter.js";
import { AsyncEventQueue } from "./async-events.js";
import type { ControllerKind } from "./controller-kind.js";
import { ErrorLog } from "./error-log.js";
import type { Path } from "./faults/fault.js";
import { FeatureValues } from "./feature-values.js";
import type { FormatKnowledge } from "./format-knowledge.js";
import { KeepAliveTimer } from "./keep-alive-timer.js";
import { NamespaceView } from "./namespace-view.js";
import type { ServedNamespace } from "./namespace.js";
import type { Port } from "./port.js";
import { RegisterFile } from "./register-file.js";
import { ReservationLog } from "./reservation-log.js";
import type { HostIdentity } from "./reservation.js";
import type { ControllerLimits } from "./settings.js";
import { type QueueSettings, SubmissionQueue } from "./submission-queue.js";
import type { Subsystem } from "./subsystem.js";
import type { NvmeTarget } from "./target.js";

export interface FabricsAttachment {
  readonly model: "message";
  readonly port: PortDescription;
  readonly reached: TransportAddress;
  readonly hostnqn: string;
  readonly hostid: Uint8Array;
}

export interface MemoryAttachment {
  readonly model: "memory";
  readonly rings: RingKeeper;
}

/** How a controller's host reaches it. */
export type Attachment = FabricsAttachment | MemoryAttachment;

/** One host's view of a subsystem: its queues, and the state that a reset clears. */
export class Controller {
  readonly target: NvmeTarget;
  readonly subsystem: Subsystem;
  readonly namespaces: NamespaceView;
  readonly cntlid: number;
  readonly attachment: Attachment;
  readonly kind: ControllerKind;
  /** On a fabric. */
  readonly port: Port | undefined;
  readonly path: Path;
  readonly limits: ControllerLimits;
  readonly registers: RegisterFile;
  readonly arbiter: Arbiter;
  readonly keepAlive: KeepAliveTimer;
  readonly errors = new ErrorLog();
  readonly events = new AsyncEventQueue(() => this.features.enabledEvents);
  readonly queues = new Map<number, SubmissionQueue>();
  /** On a bus, each completion queue with the submission queues that post to it. */
  readonly completionQueues = new Map<number, Set<number>>();
  readonly changedNamespaces = new Set<number>();
  /** By NSID, each namespace that has left its view since the host last identified that NSID. */
  readonly formerDisks = new Map<number, Pick<ServedNamespace, "uuid" | "isScratch">>();
  readonly formats: FormatKnowledge;
  /** By group, how often its part of the ANA log has changed. */
  readonly anaChanges = new Map<number, number>();
  reservationLog = new ReservationLog();
  features: FeatureValues;
  /** On a bus, its identifier is empty until the host sets it. */
  host: HostIdentity;
  readonly #log: Log;
  readonly #ownAnaStates: readonly (number | undefined)[];
  #destroyed = false;

  constructor(target: NvmeTarget, subsystem: Subsystem, cntlid: number, attachment: Attachment) {
    const { clock, log } = target.settings;
    const limits = target.limitsOf(subsystem);
    this.target = target;
    this.subsystem = subsystem;
    this.cntlid = cntlid;
    this.attachment = attachment;
    this.kind = subsystem.isDiscovery ? "discovery" : attachment.model;
    const fabric = attachment.model === "message" ? attachment : undefined;
    this.port = fabric && target.ports.get(fabric.port);
    this.#ownAnaStates = this.port?.ownAnaStatesOf(subsystem) ?? [];
    this.path = { port: fabric?.port, hostnqn: fabric?.hostnqn, subnqn: subsystem.nqn };
    this.namespaces = new NamespaceView(subsystem, fabric?.hostnqn ?? cntlid);
    // Hosts with no identifier are not all one host.
    const name = fabric ? `NQN ${fabric.hostnqn}` : `controller ${cntlid}`;
    this.host = { name, hostid: fabric?.hostid ?? new Uint8Array() };
    if (fabric?.hostid.some(Boolean)) this.identifyHost(fabric.hostid);
    this.formats = subsystem.formats.knowledgeOf(fabric?.hostnqn);
    this.limits = limits;
    this.#log = log;
    this.features = new FeatureValues(limits);
    this.registers = new RegisterFile(this);
    this.arbiter = new Arbiter(limits.maxActiveCommands);
    this.keepAlive = new KeepAliveTimer(
      clock,
      () => this.#hasNewIo(),
      () => this.fail("the keep-alive timer ran out"),
    );
  }

  get hasIoQueues(): boolean {
    return this.queues.size > 1 || this.completionQueues.size > 1;
  }

  identifyHost(hostid: Uint8Array): void {
    this.host = { name: toHex(hostid), hostid };
  }

  /** Whether the host still takes this NSID for another disk, whose writes must not land here. */
  mistakes({ nsid, uuid, isScratch }: ServedNamespace): boolean {
    if (this.formerDisks.size === 0) return false;
    const former = this.formerDisks.get(nsid);
    return !!former && (former.uuid !== uuid || former.isScratch !== isScratch);
  }

  anaStateOf({ anaGroup }: ServedNamespace): number {
    return this.#ownAnaStates[anaGroup] ?? this.port?.anaStates[anaGroup] ?? AnaState.optimized;
  }

  /** Every command that would change a namespace must ask this, and fail if it holds. */
  isWriteProtected(namespace: ServedNamespace): boolean {
    return namespace.isProtectedByHost || this.isReadOnly(namespace);
  }

  /** Write protection that no host can lift. */
  isReadOnly(namespace: ServedNamespace): boolean {
    return namespace.readOnly || this.target.faults.protects(this, namespace.nsid);
  }

  openQueue(settings: QueueSettings, link: QueueLink): SubmissionQueue {
    const queue = new SubmissionQueue(this, settings, link);
    this.queues.set(queue.qid, queue);
    return queue;
  }

  /** On a fabric, an I/O queue may come and go, but the admin queue takes the controller along. */
  queueClosed(queue: SubmissionQueue): void {
    this.queues.delete(queue.qid);
    if (queue.qid === 0 && this.attachment.model === "message") this.destroy("host disconnected");
  }

  openCompletionRing(rings: RingKeeper, ring: Ring, vector: number | undefined): void {
    this.completionQueues.set(ring.qid, new Set());
    rings.openCompletionRing(ring, vector);
  }

  closeCompletionRing(rings: RingKeeper, qid: number): void {
    this.completionQueues.delete(qid);
    rings.closeCompletionRing(qid);
  }

  openSubmissionRing(
    rings: RingKeeper,
    ring: Ring,
    cqid: number,
    priority: number = QueuePriority.urgent,
  ): void {
    this.completionQueues.get(cqid)?.add(ring.qid);
    const settings = { qid: ring.qid, entries: ring.entries, cqid, priority, reportsHead: true };
    rings.openSubmissionRing(ring, cqid, (link) => this.openQueue(settings, link));
  }

  namespacesChanged(nsids: readonly number[]): void {
    for (const nsid of nsids) this.changedNamespaces.add(nsid);
    if (nsids.length > 0) this.events.raise(AsyncEvents.namespacesChanged);
  }

  anaChanged(group: number): void {
    this.anaChanges.set(group, (this.anaChanges.get(group) ?? 0) + 1);
    this.events.raise(AsyncEvents.anaChanged);
  }

  /** `notice` is a `ReservationNotice`. */
  reservationChanged(notice: number, nsid: number): void {
    if (!this.namespaces.has(nsid)) return;
    if ((this.features.reservationMaskByNsid.get(nsid) ?? 0) & (1 << notice)) return;
    this.reservationLog.record(notice, nsid);
    this.events.raise(AsyncEvents.reservation);
  }

  /** CC.EN went to 0. A fabric's admin queue stays, because it carries the registers. */
  reset(): void {
    const { attachment } = this;
    for (const queue of this.queues.values()) {
      if (queue.qid !== 0 || attachment.model === "memory") queue.disconnect();
      else for (const request of queue.withdrawAll()) request.drop();
    }
    if (attachment.model === "memory") {
      for (const qid of this.completionQueues.keys()) {
        this.closeCompletionRing(attachment.rings, qid);
      }
    }
    this.subsystem.selfTest.controllerWasReset(this);
    this.events.reset();
    this.changedNamespaces.clear();
    this.anaChanges.clear();
    this.reservationLog = new ReservationLog();
    this.features = new FeatureValues(this.limits);
    this.arbiter.configure(this.features.arbitration);
  }

  /** A fatal error. It ends a fabric's association; on a bus, the host must reset. */
  fail(reason: string): void {
    this.warn(`controller failed: ${reason}`);
    this.registers.setFatal();
    if (this.attachment.model === "message") this.destroy(reason);
  }

  destroy(reason: string, how: "disconnect" | "abort" = "disconnect"): void {
    if (this.#destroyed) return;
    this.#destroyed = true;
    this.keepAlive.stop();
    this.subsystem.selfTest.controllerWasReset(this);
    for (const queue of this.queues.values()) queue[how]();
    this.subsystem.removeController(this);
    this.announce(`controller ended: ${reason}`);
    this.target.hostWatcher?.controllerEnded(this, reason);
  }

  /** Discovery controllers come and go with every connection, so they speak more quietly. */
  announce(message: string): void {
    this.#log[this.subsystem.isDiscovery ? "debug" : "info"](this.#logFields(), message);
  }

  warn(message: string): void {
    this.#log.warn(this.#logFields(), message);
  }

  /** Whether an I/O command has arrived since the last call. In a silence, none is heard. */
  #hasNewIo(): boolean {
    let hasNew = false;
    for (const queue of this.queues.values()) {
      hasNew ||= queue.qid !== 0 && queue.commands !== queue.commandsAtLastLook;
      queue.commandsAtLastLook = queue.commands;
    }
    return hasNew && !this.target.faults.silenceOn(this.path);
  }

  #logFields(): object {
    return { subnqn: this.subsystem.nqn, cntlid: this.cntlid, hostnqn: this.path.hostnqn };
  }
}
