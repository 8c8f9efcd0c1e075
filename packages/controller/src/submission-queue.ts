import {
  CommandFlags,
  type Completion,
  MAX_ADMIN_QUEUE_ENTRIES,
  type QueueLink,
  Status,
  type TargetQueue,
  type TargetRequest,
} from "@nvmeof/nvme";
import { Fifo, type Payload, type Timer } from "@nvmeof/wire";
import type { Contender } from "./arbiter.js";
import { execute } from "./commands/dispatch.js";
import type { Controller } from "./controller.js";
import type { Fault } from "./faults/fault.js";
import { Request } from "./request.js";
import { QueueWatch } from "./watch/watched-command.js";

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
  readonly entries: number;
  readonly priority: number;
  readonly reportsHead: boolean;
  isOpen = true;
  isScheduled = false;
  /** Commands that have arrived, and those of them that have not ended. */
  commands = 0;
  outstanding = 0;
  /** The keep-alive timer's own mark. */
  commandsAtLastLook = 0;
  /** On a fabric: ends or stops the queue if its host would no longer be let in as it came. */
  reviewAccess: (() => void) | undefined;
  readonly #controller: Controller;
  readonly #link: QueueLink;
  readonly #watch: QueueWatch;
  readonly #maxOutstanding: number;
  readonly #waiting = new Fifo<Request>();
  /** Commands that have been set aside, each with the wait that will bring it back. */
  #held: Map<Request, Timer | undefined> | undefined;
  /** The first command of a fused pair, until the next command comes. */
  #unpaired: Request | undefined;
  /** The wait for a silence to end, so that the host can be told that the queue has gone. */
  #silence: Timer | undefined;
  #head = 0;
  #onDrained: (() => void) | undefined;

  constructor(controller: Controller, settings: QueueSettings, link: QueueLink) {
    this.qid = settings.qid;
    this.cqid = settings.cqid;
    this.entries = settings.entries;
    this.priority = settings.priority;
    this.reportsHead = settings.reportsHead;
    this.#controller = controller;
    this.#link = link;
    this.#watch = new QueueWatch(controller.target, controller.path, this.qid, controller);
    this.#maxOutstanding =
      settings.qid === 0 ? MAX_ADMIN_QUEUE_ENTRIES : controller.limits.maxQueueEntries;
  }

  get sqhd(): number {
    return this.reportsHead ? this.#head : NO_HEAD;
  }

  get isReady(): boolean {
    return this.#waiting.length > 0 && !this.#link.congested;
  }

  get isCongested(): boolean {
    return this.#link.congested;
  }

  get isDraining(): boolean {
    return this.#onDrained !== undefined;
  }

  submit(transport: TargetRequest): void {
    if (!this.isOpen) return;
    if (this.outstanding === this.#maxOutstanding) {
      this.#controller.fail(`the host overran queue ${this.qid}`);
      return;
    }
    const request = this.admit(transport);
    const fuse = this.qid === 0 ? 0 : request.command.flags & CommandFlags.fuseMask;
    if (this.isDraining) request.fail(Status.abortedByQueueDeletion);
    else if (fuse || this.#unpaired) this.#pair(request, fuse);
    else this.start(request);
  }

  /** Consumes a queue entry. */
  admit(transport: TargetRequest): Request {
    return this.admitConnect(this.#watch.add(transport));
  }

  /** The same for the Connect that made the queue, which has been watched since before that. */
  admitConnect(transport: TargetRequest): Request {
    if (++this.#head === this.entries) this.#head = 0;
    this.commands++;
    this.outstanding++;
    return new Request(this.#controller, this, transport);
  }

  /** Executes a command, now or when arbitration picks it. */
  start(request: Request): void {
    if (this.qid === 0 || this.#mayStartAtOnce()) {
      execute(request);
    } else {
      this.#waiting.push(request);
      this.#controller.arbiter.schedule(this);
    }
  }

  startNext(): void {
    execute(this.#waiting.shift()!);
  }

  /** Sets a command aside until `wait` resumes it. Until then it can be withdrawn. */
  hold(request: Request, wait?: (resume: () => void) => Timer): void {
    const resume = (): void => this.start(this.#unhold(request));
    (this.#held ??= new Map()).set(request, wait?.(resume));
  }

  /** Takes back the commands that match and have not started, to be aborted. */
  withdrawAll(matches: (request: Request) => boolean = () => true): Request[] {
    const withdrawn = [...(this.#held?.keys() ?? [])].filter(matches);
    for (const request of withdrawn) this.#unhold(request);
    for (const request of this.#waiting.takeAll()) {
      if (matches(request)) withdrawn.push(request);
      else this.#waiting.push(request);
    }
    return withdrawn;
  }

  /** Sends a completion, and so ends its command. */
  complete(transport: TargetRequest, completion: Completion, payload: Payload | undefined): void {
    const silence = this.#silenceOverUs();
    if (!this.isOpen) {
      payload?.release();
    } else if (silence) {
      this.#completeAfter(silence, transport, completion, payload);
      return;
    } else {
      transport.respond(completion, payload);
    }
    this.requestEnded();
  }

  requestEnded(): void {
    if (--this.outstanding === 0) this.#onDrained?.();
  }

  /** Aborts the commands that have not started, and calls back once the others have ended. */
  drain(done: () => void): void {
    for (const request of this.withdrawAll()) request.fail(Status.abortedByQueueDeletion);
    if (this.outstanding === 0) done();
    else this.#onDrained = done;
  }

  resume(): void {
    this.#controller.arbiter.schedule(this);
  }

  close(): void {
    this.#silence?.cancel();
    if (!this.isOpen) return;
    this.isOpen = false;
    this.#onDrained = undefined;
    this.withdrawAll();
    this.#watch.endAll();
    this.#controller.queueClosed(this);
  }

  /** Closes the queue from our side. The host learns of it only once no silence is in the way. */
  disconnect(): void {
    this.close();
    const silence = this.#silenceOverUs();
    if (silence) this.#silence = silence.whenReleased(() => this.disconnect());
    else this.#link.disconnect();
  }

  /** Closes the queue from our side, at once and with no goodbye. */
  abort(): void {
    this.close();
    if (this.#link.abort) this.#link.abort();
    else this.#link.disconnect();
  }

  /** A fused pair is two commands in a row, which go on together as the first of them. */
  #pair(request: Request, fuse: number): void {
    const first = this.#unpaired && this.#unhold(this.#unpaired);
    if (first && fuse === CommandFlags.fuseSecond) {
      first.partner = request;
      request.partner = first;
      this.start(first);
      return;
    }
    first?.refuse(Status.abortedByMissingFused);
    if (fuse === CommandFlags.fuseFirst) this.hold((this.#unpaired = request));
    else if (fuse === CommandFlags.fuseSecond) request.refuse(Status.abortedByMissingFused);
    else this.start(request);
  }

  #completeAfter(
    silence: Fault,
    transport: TargetRequest,
    completion: Completion,
    payload: Payload | undefined,
  ): void {
    // SQHD must not go back, so it is read again.
    silence.whenReleased(() =>
      this.complete(transport, { ...completion, sqhd: this.sqhd }, payload),
    );
  }

  #unhold(request: Request): Request {
    this.#held?.get(request)?.cancel();
    this.#held?.delete(request);
    if (request === this.#unpaired) this.#unpaired = undefined;
    return request;
  }

  #silenceOverUs(): Fault | undefined {
    return this.#controller.target.faults.silenceOn(this.#controller.path);
  }

  #mayStartAtOnce(): boolean {
    return this.#controller.arbiter.isClear && this.#waiting.length === 0 && !this.#link.congested;
  }
}
