import { AUTHENTICATION_FAILED, type HostDhchap } from "@nvmeof/authentication";
import {
  AdminOpcode,
  ControllerType,
  EXCHANGE_ABORTED,
  FabricsStatus,
  type HostTransport,
  type IdentifyController,
  isPathError,
  Status,
  STATUS_DO_NOT_RETRY,
  statusCode,
} from "@nvmeof/nvme";
import { NS_PER_S, NvmeofError, runTask, type Task, type Timer, untilCalled } from "@nvmeof/wire";
import { Association } from "./association.js";
import { Refusal } from "./fabrics-binding.js";
import { isEmulator, isSameDisk, isSameLayout, type NamespaceInfo } from "./identify.js";
import { Inventory } from "./inventory.js";
import type { CommandSink, Leftovers, Submission } from "./queue-pair.js";
import {
  ANA_STATE_BY_STATUS,
  lingerNs,
  MAX_FAILOVERS,
  mayChangeData,
  quiesceNs,
  retryDelayNs,
  stopsWhenEnded,
} from "./retry-rules.js";
import type { HostSettings } from "./settings.js";
import { type Waiting, WaitingRoom } from "./waiting-room.js";

export type SessionState = "connecting" | "live" | "reconnecting" | "failed" | "closed";

/** Told of each change in a session's state, its namespaces or their ANA states. */
export type SessionObserver = (session: Session, hasReconnected: boolean) => void;

const DISK_CHANGED = "namespace-changed";

/** Whether trying to reconnect again would change nothing. */
export function isFinal(error: Error): boolean {
  if (error instanceof Refusal) return error.isFinal;
  return error instanceof NvmeofError && [AUTHENTICATION_FAILED, DISK_CHANGED].includes(error.code);
}

/**
 * A host's lasting hold on one controller, which is one path to a subsystem. When an association
 * fails, it makes another. It follows the controller's events only if it has an observer.
 */
export class Session implements CommandSink {
  readonly transport: HostTransport;
  controller!: IdentifyController;
  maxTransferBytes = 0;
  readonly #observer: SessionObserver | undefined;
  readonly #waitingRoom: WaitingRoom;
  #settings: HostSettings;
  #association: Association;
  #inventory: Inventory;
  #state: SessionState = "connecting";
  #queueSizes: readonly number[] = [];
  /** Commands that wait for a reconnect, or for a scan of the namespaces. */
  readonly #parked: Waiting[] = [];
  /** Commands that wait for a new authentication. */
  readonly #unauthenticated: Waiting[] = [];
  /** Commands that wait to hear whether their error was a fatal one. */
  readonly #awaitingCheck: Waiting[] = [];
  /** Those who wait for a scan of the namespaces that they have asked for. */
  readonly #awaitingScan: (() => void)[] = [];
  #refusal: Error | undefined;
  #reconnectTimer: Timer | undefined;
  #fastFailTimer: Timer | undefined;

  constructor(transport: HostTransport, settings: HostSettings, observer?: SessionObserver) {
    this.transport = transport;
    this.#settings = settings;
    this.#observer = observer;
    this.#association = new Association(transport, settings);
    this.#inventory = new Inventory(this.#association, settings.log);
    this.#waitingRoom = new WaitingRoom(settings.clock, (waiting) => this.#resubmit(waiting));
  }

  get state(): SessionState {
    return this.#state;
  }

  /** While there is one, new commands fail with it. */
  get refusal(): Error | undefined {
    return this.#refusal;
  }

  get ioQueueCount(): number {
    return this.#queueSizes.length;
  }

  /** The I/O commands that a live path has been given and has not finished. */
  get outstandingIos(): number {
    return this.#association.outstandingIos + this.#parked.length;
  }

  get isEmulator(): boolean {
    return isEmulator(this.controller);
  }

  /** As they were last seen. */
  get namespaces(): readonly NamespaceInfo[] {
    return this.#inventory.namespaces;
  }

  /** The NSIDs that the controller lists, and would not describe. */
  get unidentified(): number[] {
    return [...this.#inventory.failures.keys()];
  }

  anaStateOf(nsid: number): number {
    return this.#inventory.anaStateOf(nsid);
  }

  /** The first step: brings the controller up, and finds its namespaces. */
  *identify(): Task<void> {
    yield* this.#orEnd(this.#bringUp(this.#inventory));
    this.controller = this.#association.controller;
    this.maxTransferBytes = this.#association.maxTransferBytes;
  }

  /** The second step. `sizesFor` gives each queue's entries, once it is known how many there are. */
  *openIoQueues(wanted: number, sizesFor: (granted: number) => number[]): Task<void> {
    const granted = yield* this.#orEnd(this.#association.requestIoQueues(wanted));
    this.#queueSizes = sizesFor(granted);
    yield* this.#orEnd(this.#association.openIoQueues(this.#queueSizes));
    this.#goLive();
  }

  submit(qid: number, submission: Submission): void {
    if (this.#state !== "live") {
      if (this.#refusal) submission.done(this.#refusal);
      else this.#parked.push({ qid, submission });
    } else if (qid === 0 && this.#isSharedEventRequest(submission)) {
      this.#inventory.shareEvent(submission);
    } else if (qid !== 0 && this.#inventory.isRescanning) {
      this.#parked.push({ qid, submission });
    } else {
      // A controller that has come back with fewer I/O queues has those take the others' commands.
      const { queues } = this.#association;
      (queues[qid] ?? queues[((qid - 1) % (queues.length - 1)) + 1]!).submit(submission);
    }
  }

  /** Looks at the namespaces again without waiting for a notice, if it is live. I/O waits meanwhile. */
  *rescan(): Task<void> {
    if (this.#state !== "live") return;
    yield* untilCalled((done) => {
      this.#awaitingScan.push(done);
      this.#inventory.noteNamespacesChanged();
    });
  }

  /** Authenticates again, if it is live. */
  *authenticate(dhchap: HostDhchap): Task<void> {
    if (this.#state === "live") yield* this.#association.authenticate(dhchap);
    else if (this.#state === "closed") throw this.#refusal!;
  }

  /** For every later authentication. */
  useSecrets(dhchap: HostDhchap): void {
    this.#settings = { ...this.#settings, dhchap };
  }

  /** Fails what is unfinished, and shuts the controller down if it can be reached. */
  *close(): Task<void> {
    if (this.#state === "closed") return;
    const reason = new NvmeofError("closed", `the connection to ${this.transport.name} is closed`);
    const isUp =
      this.#state === "live" || (this.#state === "connecting" && this.maxTransferBytes > 0);
    this.#stop("closed", reason);
    for (const { submission } of this.#waitingRoom.takeAll()) submission.done(reason);
    if (isUp) yield* this.#association.shutDown(reason);
    else this.#association.end(reason);
  }

  #isSharedEventRequest({ command }: Submission): boolean {
    return this.#observer !== undefined && command.opcode === AdminOpcode.asyncEventRequest;
  }

  /** A step that fails takes its association with it. */
  *#orEnd<T>(step: Task<T>): Task<T> {
    const association = this.#association;
    try {
      return yield* step;
    } catch (error) {
      association.end(error as Error);
      throw error;
    }
  }

  *#bringUp(inventory: Inventory): Task<void> {
    yield* this.#association.enable();
    if (this.#association.controller.cntrltype === ControllerType.discovery) return;
    yield* this.#observer ? inventory.scanForWatching() : inventory.scan();
  }

  #goLive(): void {
    const hasReconnected = this.#state === "reconnecting";
    this.#state = "live";
    this.#refusal = undefined;
    this.#fastFailTimer?.cancel();
    let afterEnd: ((hasStopped: boolean) => void) | undefined;
    this.#association.events = {
      onCommandFailure: (qid, submission, status) => this.#retry({ qid, submission }, status),
      onLost: (error, leftovers) => (afterEnd = this.#onLost(error, leftovers)),
      onEnded: (hasStopped) => afterEnd?.(hasStopped),
    };
    if (this.#observer) this.#inventory.watch(() => this.#showNamespaces(false));
    this.#showNamespaces(hasReconnected);
  }

  /** The routes hear first, so that no parked command goes to an NSID that has changed hands. */
  #showNamespaces(hasReconnected: boolean): void {
    this.#observer?.(this, hasReconnected);
    for (const waiting of this.#parked.splice(0)) this.#resubmit(waiting);
    if (!this.#inventory.isStale) this.#endWaitsForScan();
  }

  #endWaitsForScan(): void {
    for (const done of this.#awaitingScan.splice(0)) done();
  }

  /** Returns whether the command will be sent again. */
  #retry(waiting: Waiting, status: number): boolean {
    const { submission } = waiting;
    if (status & STATUS_DO_NOT_RETRY) return false;
    if (submission.router && isPathError(status)) {
      const state = ANA_STATE_BY_STATUS.get(statusCode(status));
      if (state) this.#inventory.noteAnaState(submission.command.nsid, state);
      if (submission.failovers++ === MAX_FAILOVERS) return false;
    } else if (submission.retriesLeft-- <= 0) {
      return false;
    }
    const { dhchap } = this.#settings;
    const code = statusCode(status);
    const delayNs = retryDelayNs(status, this.controller);
    if (code === FabricsStatus.authenticationRequired && dhchap) {
      this.#retryAfter(this.#association.authenticate(dhchap), this.#unauthenticated, waiting);
    } else if (code === Status.internalError && delayNs === 0) {
      this.#retryAfter(this.#association.checkHealth(), this.#awaitingCheck, waiting);
    } else {
      this.#waitingRoom.hold([waiting], delayNs);
    }
    return true;
  }

  /** One run of a remedy serves all that join its `group` meanwhile. If it fails, a reset follows. */
  #retryAfter(remedy: Task<void>, group: Waiting[], waiting: Waiting): void {
    if (group.push(waiting) > 1) return;
    const association = this.#association;
    runTask(remedy, (outcome) => {
      if ("error" in outcome) association.reset(outcome.error);
      for (const each of group.splice(0)) this.#resubmit(each);
    });
  }

  #resubmit({ qid, submission, failure }: Waiting): void {
    if (failure) submission.done(failure);
    else if (submission.router) submission.router.reroute(qid, submission, this);
    else this.submit(qid, submission);
  }

  /**
   * A write that the controller may still have is held back until it surely has not. If it were
   * retried at once, its first copy could land late, on top of what was written after it.
   * Returns what is left to do once the association has ended.
   */
  #onLost(error: Error, leftovers: readonly Leftovers[]): (hasStopped: boolean) => void {
    const { clock, timers } = this.#settings;
    const { controller } = this;
    const lostAtNs = clock.nowNs();
    const inDoubt: Waiting[] = [];
    const ready: Waiting[] = [];
    for (const { qid, sent, unsent } of leftovers) {
      for (const submission of sent) {
        const failure = submission.retriesLeft-- > 0 ? undefined : error;
        (mayChangeData(submission.command) ? inDoubt : ready).push({ qid, submission, failure });
      }
      for (const submission of unsent) ready.push({ qid, submission });
    }
    this.#waitingRoom.hold(inDoubt, lingerNs(controller, timers));
    if (timers.controllerLossNs === 0) this.#stop("failed", error);
    else this.#beginOutage(error);
    // Commands may have been parked here just now, by a route that had not yet heard.
    for (const waiting of [...ready, ...this.#parked.splice(0)]) this.#resubmit(waiting);

    return (hasStopped) => {
      const isSafe =
        hasStopped && (this.transport.model === "memory" || stopsWhenEnded(controller));
      if (isSafe) this.#waitingRoom.reschedule(inDoubt, quiesceNs(controller));
      if (this.#state !== "reconnecting") return;
      const isWell = error instanceof NvmeofError && error.code === EXCHANGE_ABORTED;
      // The time that a reset took counts towards the delay.
      const delayNs = isWell ? 0 : lostAtNs + timers.reconnectDelayNs - clock.nowNs();
      this.#reconnectLater(lostAtNs + timers.controllerLossNs, Math.max(delayNs, 0));
    };
  }

  #beginOutage(error: Error): void {
    const { clock, log, timers } = this.#settings;
    const limit = timers.controllerLossNs / NS_PER_S;
    log.warn(
      {},
      `${error.message}; reconnecting${limit < Infinity ? ` for up to ${limit} s` : ""}`,
    );
    this.#state = "reconnecting";
    if (timers.fastIoFailNs < Infinity) {
      this.#fastFailTimer = clock.after(timers.fastIoFailNs, () => this.#refuseAll(error));
    }
    this.#observer?.(this, false);
    this.#endWaitsForScan();
  }

  #reconnectLater(deadlineNs: number, delayNs = this.#settings.timers.reconnectDelayNs): void {
    const { clock, log } = this.#settings;
    const leftNs = Math.max(deadlineNs - clock.nowNs(), 0);
    const isLastTry = leftNs <= delayNs;
    this.#reconnectTimer = clock.after(Math.min(delayNs, leftNs), () => {
      this.#association = new Association(this.transport, this.#settings);
      runTask(this.#orEnd(this.#reconnect()), (outcome) => {
        if (this.#state !== "reconnecting") return;
        if (!("error" in outcome)) {
          log.warn({}, `reconnected to ${this.transport.name}`);
          this.#goLive();
          return;
        }
        const { error } = outcome;
        if (isLastTry || isFinal(error)) {
          const reason = new NvmeofError("controller-lost", `gave up: ${error.message}`);
          log.warn({}, reason.message);
          this.#stop("failed", reason);
        } else {
          log.info({}, `still reconnecting: ${error.message}`);
          this.#reconnectLater(deadlineNs);
        }
      });
    });
  }

  *#reconnect(): Task<void> {
    const association = this.#association;
    const inventory = new Inventory(association, this.#settings.log);
    yield* this.#bringUp(inventory);
    this.#checkSameDisks(inventory);
    const granted = yield* association.requestIoQueues(this.ioQueueCount);
    if (association.maxTransferBytes < this.maxTransferBytes) {
      throw new NvmeofError(DISK_CHANGED, `${this.transport.name} came back with lower limits`);
    }
    yield* association.openIoQueues(this.#queueSizes.slice(0, granted));
    this.controller = association.controller;
    this.#inventory = inventory;
  }

  /**
   * A retried write must not land on another disk. Scratch may replace scratch, with a warning, as
   * the emulator's memory namespaces are new after every restart, and people restart it on purpose.
   */
  #checkSameDisks({ namespaces, failures }: Inventory): void {
    const byNsid = new Map(namespaces.map((namespace) => [namespace.nsid, namespace]));
    for (const before of this.namespaces) {
      const failure = failures.get(before.nsid);
      if (failure && !failure.doNotRetry) throw failure;
      const now = byNsid.get(before.nsid);
      if (!now || isSameDisk(now, before)) continue;
      const message = `namespace ${before.nsid} of ${this.transport.name} is now another disk`;
      if (!before.isScratch || !now.isScratch || !isSameLayout(now, before)) {
        throw new NvmeofError(DISK_CHANGED, message);
      }
      this.#settings.log.warn({}, message);
    }
  }

  #stop(state: "failed" | "closed", reason: Error): void {
    this.#state = state;
    this.#reconnectTimer?.cancel();
    this.#fastFailTimer?.cancel();
    this.#refuseAll(reason);
    this.#endWaitsForScan();
  }

  #refuseAll(reason: Error): void {
    this.#refusal = reason;
    this.#observer?.(this, false);
    for (const { submission } of this.#parked.splice(0)) submission.done(reason);
  }
}
