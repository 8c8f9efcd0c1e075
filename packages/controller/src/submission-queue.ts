import {
  MAX_ADMIN_QUEUE_ENTRIES,
  type QueueLink,
  Status,
  type TargetQueue,
  type TargetRequest,
} from "@nvmeof/nvme";
import { Fifo } from "@nvmeof/wire";
import type { Contender } from "./arbiter.js";
import { execute } from "./commands/dispatch.js";
import type { Controller } from "./controller.js";
import { Request } from "./request.js";

export interface QueueSettings {
  readonly qid: number;
  readonly cqid: number;
  readonly entries: number;
  readonly priority: number;
  readonly reportsHead: boolean;
}

/** SQHD when the host has turned SQ flow control off. */
const NO_HEAD = 0xffff;

/** A queue's commands inside the controller. It costs memory only for those that are there. */
export class SubmissionQueue implements TargetQueue, Contender {
  readonly qid: number;
  readonly cqid: number;
  readonly priority: number;
  readonly reportsHead: boolean;
  isOpen = true;
  isScheduled = false;
  readonly #controller: Controller;
  readonly #link: QueueLink;
  readonly #entries: number;
  readonly #maxOutstanding: number;
  readonly #waiting = new Fifo<Request>();
  #head = 0;
  #outstanding = 0;
  #onDrained: (() => void) | undefined;

  constructor(controller: Controller, settings: QueueSettings, link: QueueLink) {
    this.qid = settings.qid;
    this.cqid = settings.cqid;
    this.priority = settings.priority;
    this.reportsHead = settings.reportsHead;
    this.#controller = controller;
    this.#link = link;
    this.#entries = settings.entries;
    this.#maxOutstanding =
      settings.qid === 0 ? MAX_ADMIN_QUEUE_ENTRIES : controller.limits.maxQueueEntries;
  }

  get sqhd(): number {
    return this.reportsHead ? this.#head : NO_HEAD;
  }

  get isReady(): boolean {
    return this.#waiting.length > 0 && !this.#link.congested;
  }

  get isDraining(): boolean {
    return this.#onDrained !== undefined;
  }

  submit(transport: TargetRequest): void {
    if (!this.isOpen) return;
    if (this.#outstanding === this.#maxOutstanding) {
      this.#controller.fail(`the host overran queue ${this.qid}`);
      return;
    }
    const request = this.admit(transport);
    const { arbiter } = this.#controller;
    if (this.isDraining) {
      request.fail(Status.abortedByQueueDeletion);
    } else if (this.qid === 0 || this.#mayStartAtOnce()) {
      execute(request);
    } else {
      this.#waiting.push(request);
      arbiter.schedule(this);
    }
  }

  /** Consumes a queue entry. */
  admit(transport: TargetRequest): Request {
    if (++this.#head === this.#entries) this.#head = 0;
    this.#outstanding++;
    return new Request(this.#controller, this, transport);
  }

  startNext(): void {
    execute(this.#waiting.shift()!);
  }

  /** Takes back a command that has not started, to be aborted. */
  withdraw(cid: number): Request | undefined {
    return this.#waiting.remove(({ command }) => command.cid === cid);
  }

  requestEnded(): void {
    if (--this.#outstanding === 0) this.#onDrained?.();
  }

  /** Aborts the commands that have not started, and calls back once the others have ended. */
  drain(done: () => void): void {
    for (const request of this.#waiting.takeAll()) request.fail(Status.abortedByQueueDeletion);
    if (this.#outstanding === 0) done();
    else this.#onDrained = done;
  }

  resume(): void {
    this.#controller.arbiter.schedule(this);
  }

  close(): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.#onDrained = undefined;
    this.#waiting.takeAll();
    this.#controller.queueClosed(this);
  }

  /** Closes the queue from our side. */
  disconnect(): void {
    this.close();
    this.#link.disconnect();
  }

  #mayStartAtOnce(): boolean {
    return this.#controller.arbiter.isClear && this.#waiting.length === 0 && !this.#link.congested;
  }
}
