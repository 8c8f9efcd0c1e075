import type { HostDhchap } from "@nvmeof/authentication";
import {
  AdminOpcode,
  CapHigh,
  Cc,
  Command,
  type Completion,
  configurationFor,
  Csts,
  EXCHANGE_ABORTED,
  FeatureId,
  type HostQueue,
  type HostQueueEvents,
  type HostQueueSettings,
  type HostTransport,
  type IdentifyController,
  inCapsuleBytesOf,
  Register,
  Status,
  statusCode,
  transferLimitOf,
} from "@nvmeof/nvme";
import {
  every,
  inParallel,
  NS_PER_MS,
  NS_PER_S,
  NvmeofError,
  runTask,
  sleep,
  type Task,
  type Timer,
} from "@nvmeof/wire";
import type { Binding, QueueOpener } from "./binding.js";
import { CommandError } from "./command-error.js";
import { FabricsBinding } from "./fabrics-binding.js";
import { identifyController } from "./identify.js";
import { MemoryBinding } from "./memory-binding.js";
import { type Leftovers, type QueueOwner, QueuePair, Submission } from "./queue-pair.js";
import { enableRetryDelays } from "./retry-rules.js";
import type { HostSettings } from "./settings.js";
import { timeoutError, Watchdog } from "./watchdog.js";

const STOPPED_CODES = ["connection-lost", EXCHANGE_ABORTED];
/** The longest wait for a link to open, or for CSTS to change. */
const RESPONSE_NS = 10 * NS_PER_S;
/** The longest wait for a shutdown, or for the reset of a controller that has failed. */
const PARTING_NS = 3 * NS_PER_S;
const POLL_NS = NS_PER_MS;
/** Queues that are being opened or removed at once. */
const QUEUE_SETUP_WIDTH = 24;
/** The most that one command moves when the controller sets no limit. */
const UNLIMITED_TRANSFER_BYTES = 1024 * 1024;

export interface AssociationEvents {
  /** Returns whether it will have the command sent again. */
  onCommandFailure(qid: number, submission: Submission, status: number): boolean;
  /** The association has failed, and does no more I/O. `onEnded` follows. */
  onLost(error: Error, ioQueues: readonly Leftovers[]): void;
  /** `hasStopped` if the controller was reset, or ended the association itself. */
  onEnded(hasStopped: boolean): void;
}

/** One life of a controller: from its admin queue's opening to a shutdown or the first failure. */
export class Association implements QueueOpener, QueueOwner {
  controller!: IdentifyController;
  /** By QID. */
  readonly queues: QueuePair[] = [];
  /** This means nothing once the association is lost. */
  outstandingIos = 0;
  /** Unless this is set, a command that fails or is left unfinished just fails. */
  events: AssociationEvents | undefined;
  readonly #transport: HostTransport;
  readonly #settings: HostSettings;
  readonly #binding: Binding;
  readonly #timers = new Set<Timer>();
  #capabilities: readonly [low: number, high: number] = [0, 0];
  #lostBy: Error | undefined;
  #endedBy: Error | undefined;
  #hasStopped = false;
  #isAuthenticating = false;

  constructor(transport: HostTransport, settings: HostSettings) {
    this.#transport = transport;
    this.#settings = settings;
    this.#binding =
      transport.model === "message"
        ? new FabricsBinding(this, transport, settings)
        : new MemoryBinding(this, transport);
  }

  get admin(): QueuePair {
    return this.queues[0]!;
  }

  get name(): string {
    return this.#transport.name;
  }

  get maxTransferBytes(): number {
    const controllerBytes =
      transferLimitOf(this.controller, this.#capabilities[1]) ?? UNLIMITED_TRANSFER_BYTES;
    return Math.min(controllerBytes, this.#transport.maxTransferBytes ?? Infinity);
  }

  /** Whether it may have other I/O command sets than the NVM set. */
  get hasCommandSets(): boolean {
    return (this.#capabilities[1] & CapHigh.commandSets) !== 0;
  }

  /** Opens the admin queue, enables the controller and identifies it. */
  *enable(): Task<void> {
    this.#timers.add(new Watchdog(this, this.#settings));
    const admin = yield* this.#binding.openAdminQueue();
    const connectedNs = this.#settings.clock.nowNs();
    this.#capabilities = yield* this.#binding.readCapabilities();
    yield* this.#binding.writeRegister(Register.cc, this.#configuration | Cc.enable);
    yield* this.awaitStatus((csts) => (csts & Csts.ready) !== 0, "become ready");
    this.controller = yield* identifyController(admin);
    if (this.#transport.model === "message") this.#startKeepAlive(connectedNs);
    yield* enableRetryDelays(admin, this.controller);
  }

  /** Asks for `wanted` I/O queues, and returns how many of them the controller grants. */
  *requestIoQueues(wanted: number): Task<number> {
    const cdw10 = FeatureId.numberOfQueues;
    const command = Command.of({
      opcode: AdminOpcode.setFeatures,
      cdw10,
      cdw11: (wanted - 1) * 0x10001,
    });
    const { dw0 } = yield* this.admin.execute(command);
    return Math.min(wanted, (dw0 & 0xffff) + 1, (dw0 >>> 16) + 1);
  }

  /** Opens a queue for each size, or as large a one as the controller allows. */
  *openIoQueues(sizes: readonly number[]): Task<void> {
    const { maxcmd } = this.controller;
    const maxEntries = Math.min(this.#capabilities[0] & 0xffff, maxcmd || Infinity) + 1;
    const inCapsuleBytes = inCapsuleBytesOf(this.controller);
    yield* inParallel(sizes.length, QUEUE_SETUP_WIDTH, (index) => {
      const entries = Math.max(Math.min(sizes[index]!, maxEntries), 2);
      return this.#binding.openIoQueue({ qid: index + 1, entries, inCapsuleBytes });
    });
  }

  /** Authenticates again on every queue, while their other commands go on. */
  *authenticate(dhchap: HostDhchap): Task<void> {
    // A queue holds one transaction at a time.
    while (this.#isAuthenticating) yield* sleep(this.#settings.clock, POLL_NS);
    this.#isAuthenticating = true;
    try {
      for (const pair of this.queues) yield* this.#binding.authenticate(pair, dhchap);
    } finally {
      this.#isAuthenticating = false;
    }
  }

  /** Throws if the controller reports a fatal error, which only a reset clears. */
  *checkHealth(): Task<void> {
    if ((yield* this.#binding.readRegister(Register.csts)) & Csts.fatal) throw this.#fatalError();
  }

  /** Ends the association in good order, or after a short wait in any case. Never throws. */
  *shutDown(reason: Error): Task<void> {
    this.events = undefined;
    this.after(PARTING_NS, () => this.end(reason));
    this.#stopIo(reason);
    try {
      yield* inParallel(this.queues.length - 1, QUEUE_SETUP_WIDTH, (i) =>
        this.#binding.removeIoQueue(i + 1),
      );
      yield* this.#binding.writeRegister(
        Register.cc,
        this.#configuration | Cc.enable | Cc.normalShutdown,
      );
      const isComplete = (csts: number): boolean =>
        (csts & Csts.shutdownMask) === Csts.shutdownComplete;
      yield* this.awaitStatus(isComplete, "shut down");
    } catch (error) {
      this.#settings.log.debug({ error: String(error) }, "the controller did not shut down");
    }
    this.end(reason);
  }

  /** Gives up on the I/O queues, and resets the controller so that it drops their commands. */
  reset(reason: Error): void {
    if (!this.events) this.end(reason);
    if (this.#endedBy ?? this.#lostBy) return;
    this.#cancelTimers();
    this.after(PARTING_NS, () => this.end(reason));
    this.#stopIo(reason);
    runTask(this.#disable(), (outcome) => {
      this.#hasStopped ||= "value" in outcome;
      this.end(reason);
    });
  }

  /** Drops every queue at once. */
  end(reason: Error): void {
    if (this.#endedBy) return;
    this.#endedBy = reason;
    this.#cancelTimers();
    const admin = this.queues[0]?.close(reason);
    this.#stopIo(reason);
    if (admin) failAll(admin, this.#lostBy!);
    this.events?.onEnded(this.#hasStopped);
  }

  onQueueFailure(qid: number, error: Error): void {
    if (qid !== 0) {
      this.reset(error);
      return;
    }
    // A controller that closes its admin queue has ended the association itself.
    this.#hasStopped = error instanceof NvmeofError && STOPPED_CODES.includes(error.code);
    this.end(error);
  }

  onCommandFailure(qid: number, submission: Submission, completion: Completion): void {
    const { status } = completion;
    if (this.events?.onCommandFailure(qid, submission, status)) return;
    const timeout =
      statusCode(status) === Status.abortRequested ? submission.abortedFor : undefined;
    submission.done(timeout ?? new CommandError(submission.command, { ...completion, sqid: qid }));
  }

  /** A timer that ends with the association. */
  after(delayNs: number, callback: () => void): Timer {
    const inner = this.#settings.clock.after(delayNs, () => {
      timer.cancel();
      callback();
    });
    const timer = {
      cancel: (): void => {
        inner.cancel();
        this.#timers.delete(timer);
      },
    };
    this.#timers.add(timer);
    if (this.#endedBy) timer.cancel();
    return timer;
  }

  *openQueue<Queue extends HostQueue>(
    { qid, entries }: HostQueueSettings,
    open: (events: HostQueueEvents) => Queue,
  ): Task<QueuePair<Queue>> {
    if (this.#endedBy) throw this.#endedBy;
    const pair = new QueuePair(this, qid, entries, open);
    this.queues[qid] = pair;
    const patienceNs = Math.min(RESPONSE_NS, this.#settings.timers.ioTimeoutNs);
    const deadline = this.after(patienceNs, () =>
      this.end(timeoutError(this.name, "answer", patienceNs)),
    );
    yield* pair.opening();
    deadline.cancel();
    return pair;
  }

  *awaitStatus(isReached: (csts: number) => boolean, goal: string): Task<void> {
    const { clock } = this.#settings;
    const patienceNs = Math.max(RESPONSE_NS, (this.#capabilities[0] >>> 24) * 500 * NS_PER_MS);
    const deadlineNs = clock.nowNs() + patienceNs;
    while (!this.#endedBy) {
      const csts = yield* this.#binding.readRegister(Register.csts);
      if (isReached(csts)) return;
      if (clock.nowNs() > deadlineNs) throw timeoutError(this.name, goal, patienceNs);
      if (csts & Csts.fatal && goal !== "reset") throw this.#fatalError();
      yield* sleep(this.#settings.clock, POLL_NS);
    }
    throw this.#endedBy;
  }

  get #configuration(): number {
    return configurationFor(this.#capabilities[1]);
  }

  /**
   * The controller's timer has run since the Connect, however slow the steps after it were. Traffic
   * is no reason to leave a Keep Alive out, as that would put off the finding of a dead path.
   */
  #startKeepAlive(connectedNs: number): void {
    const { clock, timers } = this.#settings;
    if (timers.keepAliveNs === 0 || this.#endedBy) return;
    const send = (): void => {
      const command = Command.of({ opcode: AdminOpcode.keepAlive });
      // The watchdog notices when there is no answer.
      const submission = new Submission(command, undefined, (error) => {
        if (!(error instanceof CommandError)) return;
        runTask(this.checkHealth(), (outcome) => {
          if ("error" in outcome) this.reset(outcome.error);
        });
      });
      submission.timeoutNs = timers.keepAliveNs;
      this.admin.submit(submission);
    };
    const periodNs = timers.keepAliveNs / 2;
    this.after(Math.max(connectedNs + periodNs - clock.nowNs(), 0), () => {
      this.#timers.add(every(clock, periodNs, send));
      send();
    });
  }

  #stopIo(reason: Error): void {
    if (this.#lostBy) return;
    this.#lostBy = reason;
    // Queues that were still to be opened leave gaps, which `flatMap` passes over.
    const leftovers = this.queues.slice(1).flatMap((pair) => pair.close(reason));
    if (this.events) this.events.onLost(reason, leftovers);
    else for (const each of leftovers) failAll(each, reason);
  }

  *#disable(): Task<void> {
    yield* this.#binding.writeRegister(Register.cc, this.#configuration);
    yield* this.awaitStatus((csts) => (csts & Csts.ready) === 0, "reset");
  }

  #fatalError(): Error {
    return new NvmeofError("controller-fatal", `${this.name} reports a fatal error`);
  }

  #cancelTimers(): void {
    for (const timer of this.#timers) timer.cancel();
  }
}

function failAll({ sent, unsent }: Leftovers, reason: Error): void {
  for (const submission of [...sent, ...unsent]) submission.done(reason);
}
