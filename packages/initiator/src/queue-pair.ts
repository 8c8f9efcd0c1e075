import {
  type Command,
  type Completion,
  type HostQueue,
  type HostQueueEvents,
  Status,
  STATUS_DO_NOT_RETRY,
} from "@nvmeof/nvme";
import { Fifo, type Task, until } from "@nvmeof/wire";
import { CommandError } from "./command-error.js";

/** There is a completion exactly when there is no error. */
export type CommandCallback = (error?: Error, completion?: Completion) => void;

/** A command on its way, through any retries and reconnects. */
export class Submission {
  readonly command: Command;
  readonly data: Uint8Array | undefined;
  readonly done: CommandCallback;
  retriesLeft: number;
  /** Undefined for the usual I/O timeout. */
  timeoutNs: number | undefined;
  /** The watchdog's count of how long the controller has had it. */
  waitedNs = 0;

  constructor(command: Command, data: Uint8Array | undefined, done: CommandCallback, retries = 0) {
    this.command = command;
    this.data = data;
    this.done = done;
    this.retriesLeft = retries;
  }
}

export interface QueueOwner {
  onQueueFailure(error: Error): void;
}

/** One queue of one association. It gives out CIDs, and holds what the queue has no room for. */
export class QueuePair<Queue extends HostQueue = HostQueue> implements HostQueueEvents {
  readonly qid: number;
  readonly entries: number;
  readonly queue: Queue;
  readonly #owner: QueueOwner;
  /** By CID. It grows only as far as the queue is used. */
  readonly #outstanding: (Submission | undefined)[] = [];
  readonly #freeCids: number[] = [];
  #excess: Fifo<Submission> | undefined;
  #onOpen: ((error?: Error) => void) | undefined;
  #closedBy: Error | undefined;

  constructor(
    owner: QueueOwner,
    qid: number,
    entries: number,
    open: (events: HostQueueEvents) => Queue,
  ) {
    this.#owner = owner;
    this.qid = qid;
    this.entries = entries;
    this.queue = open(this);
  }

  /** To be run straight after construction. */
  *opening(): Task<void> {
    yield* until((settle) => {
      this.#onOpen = (error) => settle(error ? { error } : { value: undefined });
    });
    this.#onOpen = undefined;
  }

  submit(submission: Submission): void {
    if (this.#closedBy) {
      submission.done(this.#closedBy);
      return;
    }
    const cid = this.#freeCids.pop() ?? this.#outstanding.length;
    // One entry of a queue always stays empty.
    if (cid === this.entries - 1) (this.#excess ??= new Fifo()).push(submission);
    else this.#send(submission, cid);
  }

  /** Sends one command, with no retry, and waits for it. */
  *execute(command: Command, data?: Uint8Array): Task<Completion> {
    return yield* until<Completion>((settle) => {
      const done: CommandCallback = (error, value) => settle(error ? { error } : { value: value! });
      this.submit(new Submission(command, data, done));
    });
  }

  /** Adds `elapsedNs` to each outstanding command's wait. Returns a timeout that has run out. */
  age(elapsedNs: number, usualTimeoutNs: number): number | undefined {
    for (const submission of this.#outstanding) {
      if (!submission) continue;
      const timeoutNs = submission.timeoutNs ?? usualTimeoutNs;
      if (submission.waitedNs >= timeoutNs) return timeoutNs;
      submission.waitedNs += elapsedNs;
    }
    return undefined;
  }

  /** Returns the unfinished commands. Those that had been sent have used up a try. */
  close(reason: Error): Submission[] {
    if (this.#closedBy) return [];
    this.#closedBy = reason;
    this.queue.close();
    const sent = this.#outstanding.splice(0).filter((submission) => submission !== undefined);
    for (const submission of sent) submission.retriesLeft--;
    this.#onOpen?.(reason);
    return this.#excess ? sent.concat(this.#excess.takeAll()) : sent;
  }

  onOpen(): void {
    this.#onOpen?.();
  }

  onCompletion(completion: Completion): void {
    const { cid, status } = completion;
    const submission = this.#outstanding[cid]!;
    this.#outstanding[cid] = undefined;
    const next = this.#excess?.shift();
    if (next) this.#send(next, cid);
    else this.#freeCids.push(cid);

    if (status === Status.success) submission.done(undefined, completion);
    else if (!(status & STATUS_DO_NOT_RETRY) && submission.retriesLeft-- > 0)
      this.submit(submission);
    else submission.done(new CommandError(submission.command, { ...completion, sqid: this.qid }));
  }

  onFailure(error: Error): void {
    this.#owner.onQueueFailure(error);
  }

  #send(submission: Submission, cid: number): void {
    this.#outstanding[cid] = submission;
    submission.command.cid = cid;
    submission.waitedNs = 0;
    this.queue.submit(submission.command, submission.data);
  }
}
