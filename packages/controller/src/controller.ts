import {
  AsyncEvents,
  type PortDescription,
  type QueueLink,
  QueuePriority,
  type Ring,
  type RingKeeper,
  type TransportAddress,
} from "@nvmeof/nvme";
import type { Log } from "@nvmeof/wire";
import { Arbiter } from "./arbiter.js";
import { AsyncEventQueue } from "./async-events.js";
import { ErrorLog } from "./error-log.js";
import { FeatureValues } from "./feature-values.js";
import { KeepAliveTimer } from "./keep-alive-timer.js";
import { RegisterFile } from "./register-file.js";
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
  readonly cntlid: number;
  readonly attachment: Attachment;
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
  features: FeatureValues;
  readonly #log: Log;
  #destroyed = false;

  constructor(target: NvmeTarget, subsystem: Subsystem, cntlid: number, attachment: Attachment) {
    const { clock, log, limits } = target.settings;
    this.target = target;
    this.subsystem = subsystem;
    this.cntlid = cntlid;
    this.attachment = attachment;
    this.limits = limits;
    this.#log = log;
    this.features = new FeatureValues(limits);
    this.registers = new RegisterFile(this);
    this.arbiter = new Arbiter(limits.maxActiveCommands);
    this.keepAlive = new KeepAliveTimer(clock, () => this.fail("the keep-alive timer ran out"));
  }

  get hasIoQueues(): boolean {
    return this.queues.size > 1 || this.completionQueues.size > 1;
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

  namespaceChanged(nsid: number): void {
    this.changedNamespaces.add(nsid);
    this.events.raise(AsyncEvents.namespacesChanged);
  }

  /** CC.EN went to 0. A fabric's admin queue stays, because it carries the registers. */
  reset(): void {
    const { attachment } = this;
    for (const queue of this.queues.values()) {
      if (queue.qid !== 0 || attachment.model === "memory") queue.disconnect();
    }
    if (attachment.model === "memory") {
      for (const qid of this.completionQueues.keys()) {
        this.closeCompletionRing(attachment.rings, qid);
      }
    }
    this.events.reset();
    this.changedNamespaces.clear();
    this.features = new FeatureValues(this.limits);
    this.arbiter.configure(this.features.arbitration);
  }

  /** A fatal error. It ends a fabric's association; on a bus, the host must reset. */
  fail(reason: string): void {
    this.#log.warn(this.#logFields(), `controller failed: ${reason}`);
    this.registers.setFatal();
    if (this.attachment.model === "message") this.destroy(reason);
  }

  destroy(reason: string): void {
    if (this.#destroyed) return;
    this.#destroyed = true;
    this.keepAlive.stop();
    for (const queue of this.queues.values()) queue.disconnect();
    this.subsystem.removeController(this);
    this.announce(`controller ended: ${reason}`);
  }

  /** Discovery controllers come and go with every connection, so they speak more quietly. */
  announce(message: string): void {
    this.#log[this.subsystem.isDiscovery ? "debug" : "info"](this.#logFields(), message);
  }

  #logFields(): object {
    const hostnqn = this.attachment.model === "message" ? this.attachment.hostnqn : undefined;
    return { subnqn: this.subsystem.nqn, cntlid: this.cntlid, hostnqn };
  }
}
