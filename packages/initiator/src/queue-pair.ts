import {
  type Command,
  type Completion,
  type HostQueue,
  type HostQueueEvents,
  Status,
} from "@nvmeof/nvme";
import { Fifo, NvmeofError, type Task, until } from "@nvmeof/wire";

/** There is a completion exactly when there is no error. */
export type CommandCallback = (error?: Error, completion?: Completion) => void;

/** Where commands go to be sent: a session, or the route that chooses among several. */
export interface CommandSink {
  readonly maxTransferBytes: number;
  submit(qid: number, submission: Submission): void;
}

export interface Router {
  /** Sends the command again, by another path than `failed` if there is one as good. */
  reroute(qid: number, submission: Submission, failed: CommandSink): void;
}

/** A command on its way, through any retries and reconnects. */
export class Submission {
  readonly command: Command;
  readonly data: Uint8Array | undefined;
  readonly done: CommandCallback;
  retriesLeft: number;
  /** Undefined for the usual I/O timeout. */
  timeoutNs: number | undefined;
  /** The watchdog's count of how long the controller has had it. */
  waitedTicks = 0;
  /** The timeout for which the host has asked to abort this try. */
  abortedFor: Error | undefined;
  /** What chose its path, if there was a choice. */
  router: Router | undefined;
  /** Path errors so far. They spend none of its retries. */
  failovers = 0;

  constructor(command: Command, data: Uint8Array | undefined, done: CommandCallback, retries = 0) {
    this.command = command;
    this.data = data;
    this.done = done;
    this.retriesLeft = retries;
  }
}

export interface QueueOwner {
  /** Its I/O queues count here the commands that they hold, whether sent or waiting for a place. */
  outstandingIos: number;
  onQueueFailure(qid: number, error: Error): void;
  onCommandFailure(qid: number, submission: Submission, completion: Completion): void;
}

/** What a closed queue had not finished. */
export interface Leftovers {
  readonly qid: number;
  /** The controller may have executed these, or may yet. */
  readonly sent: readonly Submission[];
  readonly unsent: readonly Submission[];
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
    if (this.qid !== 0) this.#owner.outstandingIos++;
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

  /** By CID, with gaps. */
  get outstanding(): readonly (Submission | undefined)[] {
    return this.#outstanding;
  }

  /** Whether a command for one of these namespaces may be outstanding, or waiting for a place. */
  mayHaveCommandFor(nsids: ReadonlySet<number>): boolean {
    if (this.#excess?.length) return true;
    return this.#outstanding.some((each) => each && nsids.has(each.command.nsid));
  }

  close(reason: Error): Leftovers {
    const { qid } = this;
    if (this.#closedBy) return { qid, sent: [], unsent: [] };
    this.#closedBy = reason;
    this.queue.close();
    const sent = this.#outstanding.splice(0).filter((submission) => submission !== undefined);
    this.#onOpen?.(reason);
    return { qid, sent, unsent: this.#excess?.takeAll() ?? [] };
  }

  onOpen(): void {
    this.#onOpen?.();
  }

  onCompletion(completion: Completion): void {
    const { cid, status } = completion;
    const submission = this.#outstanding[cid];
    if (!submission) {
      const message = `the controller completed command ${cid}, which queue ${this.qid} does not have`;
      this.onFailure(new NvmeofError("protocol", message));
      return;
    }
    this.#release(cid);
    if (status === Status.success) submission.done(undefined, completion);
    else this.#owner.onCommandFailure(this.qid, submission, completion);
  }

  onUnsent(cid: number, error: Error): void {
    const submission = this.#outstanding[cid];
    if (!submission) return;
    this.#release(cid);
    submission.done(error);
  }

  onFailure(error: Error): void {
    this.#owner.onQueueFailure(this.qid, error);
  }

  #release(cid: number): void {
    if (this.qid !== 0) this.#owner.outstandingIos--;
    this.#outstanding[cid] = undefined;
    const next = this.#excess?.shift();
    if (next) this.#send(next, cid);
    else this.#freeCids.push(cid);
  }

  #send(submission: Submission, cid: number): void {
    this.#outstanding[cid] = submission;
    submission.command.cid = cid;
    submission.waitedTicks = 0;
    submission.abortedFor = undefined;
    this.queue.submit(submission.command, submission.data);
  }
}
