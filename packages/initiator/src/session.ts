import { EMULATOR_MODEL, type HostTransport, type IdentifyController } from "@nvmeof/nvme";
import { NS_PER_S, NvmeofError, runTask, type Task, type Timer } from "@nvmeof/wire";
import { Association, type Unfinished } from "./association.js";
import { Refusal } from "./fabrics-binding.js";
import { type NamespaceInfo, scanNamespaces } from "./identify.js";
import type { Submission } from "./queue-pair.js";
import type { HostSettings } from "./settings.js";

export type SessionState = "connecting" | "live" | "reconnecting" | "failed" | "closed";

const DISK_CHANGED = "namespace-changed";
const FINAL_CODES: readonly string[] = [...Object.values(Refusal), DISK_CHANGED];

function isEmulator({ mn }: IdentifyController): boolean {
  return mn.trim() === EMULATOR_MODEL;
}

/** A host's lasting hold on one controller. When an association fails, it makes another. */
export class Session {
  readonly transport: HostTransport;
  controller!: IdentifyController;
  namespaces: readonly NamespaceInfo[] = [];
  readonly #settings: HostSettings;
  #association: Association;
  #state: SessionState = "connecting";
  #queueSizes: readonly number[] = [];
  /** Commands that wait for a reconnect. */
  #parked: { qid: number; submission: Submission }[] = [];
  /** While this is set, new commands fail with it. */
  #refusal: Error | undefined;
  #reconnectTimer: Timer | undefined;
  #fastFailTimer: Timer | undefined;
  maxTransferBytes = 0;

  constructor(transport: HostTransport, settings: HostSettings) {
    this.transport = transport;
    this.#settings = settings;
    this.#association = new Association(transport, settings);
  }

  get state(): SessionState {
    return this.#state;
  }

  get ioQueueCount(): number {
    return this.#queueSizes.length;
  }

  /** Whether the controller is this emulator, where no one's real data is at stake. */
  get isEmulator(): boolean {
    return isEmulator(this.controller);
  }

  /** The first step: brings the controller up, and finds its namespaces. */
  *identify(): Task<void> {
    const association = this.#association;
    yield* this.#orEnd(association.enable());
    this.namespaces = yield* this.#orEnd(scanNamespaces(association.admin));
    this.controller = association.controller;
    this.maxTransferBytes = association.maxTransferBytes;
  }

  /** The second step. `sizesFor` gives each queue's entries, once it is known how many there are. */
  *openIoQueues(wanted: number, sizesFor: (granted: number) => number[]): Task<void> {
    const granted = yield* this.#orEnd(this.#association.requestIoQueues(wanted));
    this.#queueSizes = sizesFor(granted);
    yield* this.#orEnd(this.#association.openIoQueues(this.#queueSizes));
    this.#goLive();
  }

  submit(qid: number, submission: Submission): void {
    if (this.#state === "live") this.#association.queues[qid]!.submit(submission);
    else if (this.#refusal) submission.done(this.#refusal);
    else this.#parked.push({ qid, submission });
  }

  /** Fails what is unfinished, and shuts the controller down if it can be reached. */
  *close(): Task<void> {
    if (this.#state === "closed") return;
    const reason = new NvmeofError("closed", `the connection to ${this.transport.name} is closed`);
    const isUp =
      this.#state === "live" || (this.#state === "connecting" && this.maxTransferBytes > 0);
    this.#stop("closed", reason);
    if (isUp) yield* this.#association.shutDown(reason);
    else this.#association.end(reason);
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

  #goLive(): void {
    this.#state = "live";
    this.#refusal = undefined;
    this.#fastFailTimer?.cancel();
    this.#association.onLost = (error, unfinished) => this.#onLost(error, unfinished);
    for (const { qid, submission } of this.#parked.splice(0)) this.submit(qid, submission);
  }

  #onLost(error: Error, unfinished: Unfinished): void {
    const { clock, log, timers } = this.#settings;
    this.#state = "reconnecting";
    const spent: Submission[] = [];
    unfinished.forEach((submissions, qid) => {
      for (const submission of submissions) {
        if (submission.retriesLeft < 0) spent.push(submission);
        else this.#parked.push({ qid, submission });
      }
    });
    if (timers.controllerLossNs === 0) {
      this.#stop("failed", error);
    } else {
      const limit = timers.controllerLossNs / NS_PER_S;
      log.warn(
        {},
        `${error.message}; reconnecting${limit < Infinity ? ` for up to ${limit} s` : ""}`,
      );
      if (timers.fastIoFailNs < Infinity) {
        this.#fastFailTimer = clock.after(timers.fastIoFailNs, () => this.#refuseAll(error));
      }
      this.#reconnectLater(clock.nowNs() + timers.controllerLossNs);
    }
    for (const submission of spent) submission.done(error);
  }

  #reconnectLater(deadlineNs: number): void {
    const { clock, log, timers } = this.#settings;
    const leftNs = deadlineNs - clock.nowNs();
    const isLastTry = leftNs <= timers.reconnectDelayNs;
    this.#reconnectTimer = clock.after(Math.min(timers.reconnectDelayNs, leftNs), () => {
      this.#association = new Association(this.transport, this.#settings);
      runTask(this.#orEnd(this.#reconnect()), (outcome) => {
        if (this.#state !== "reconnecting") return;
        if (!("error" in outcome)) {
          log.warn({}, `reconnected to ${this.transport.name}`);
          this.#goLive();
          return;
        }
        const { error } = outcome;
        if (isLastTry || (error instanceof NvmeofError && FINAL_CODES.includes(error.code))) {
          this.#stop("failed", new NvmeofError("controller-lost", `gave up: ${error.message}`));
        } else {
          log.info({}, `still reconnecting: ${error.message}`);
          this.#reconnectLater(deadlineNs);
        }
      });
    });
  }

  *#reconnect(): Task<void> {
    const association = this.#association;
    yield* association.enable();
    this.#checkSameDisks(association.controller, yield* scanNamespaces(association.admin));
    const granted = yield* association.requestIoQueues(this.ioQueueCount);
    if (granted < this.ioQueueCount || association.maxTransferBytes < this.maxTransferBytes) {
      throw new NvmeofError(DISK_CHANGED, `${this.transport.name} came back with lower limits`);
    }
    yield* association.openIoQueues(this.#queueSizes);
  }

  /**
   * A retried write must not land on another disk. The emulator is let off with a warning, as
   * its memory namespaces are new after every restart, and people restart it on purpose.
   */
  #checkSameDisks(controller: IdentifyController, namespaces: NamespaceInfo[]): void {
    const byNsid = new Map(namespaces.map((namespace) => [namespace.nsid, namespace]));
    for (const before of this.namespaces) {
      const now = byNsid.get(before.nsid);
      if (!now || (now.identity === before.identity && now.blockBytes === before.blockBytes))
        continue;
      const message = `namespace ${before.nsid} of ${this.transport.name} is now another disk`;
      if (!this.isEmulator || !isEmulator(controller) || now.blockBytes !== before.blockBytes) {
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
  }

  #refuseAll(reason: Error): void {
    this.#refusal = reason;
    for (const { submission } of this.#parked.splice(0)) submission.done(reason);
  }
}
