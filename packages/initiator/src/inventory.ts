import {
  AdminOpcode,
  ALL_NAMESPACES,
  AnaState,
  type AsyncEvent,
  AsyncEvents,
  Cmic,
  Command,
  type Completion,
  decodeNamespaceList,
  FeatureId,
  LogId,
  NSIDS_PER_LIST,
} from "@nvmeof/nvme";
import {
  type Log,
  NS_PER_MS,
  NS_PER_S,
  runTask,
  type Task,
  type Timer,
  untilCalled,
} from "@nvmeof/wire";
import { readLog, trySetFeature } from "./admin-commands.js";
import type { Association } from "./association.js";
import { CommandError } from "./command-error.js";
import { type NamespaceInfo, scanNamespaces } from "./identify.js";
import { Submission } from "./queue-pair.js";
import { readAnaLog } from "./read-ana-log.js";

/** The pause after a controller has failed a command that asks what has changed. */
const RETRY_NS = NS_PER_S;
/** How long a rescan waits for the commands that are on their way to a namespace that changed. */
const MAX_DRAIN_MS = 1000;
const MAX_UNCLAIMED_EVENTS = 64;

const isEvent = (dw0: number, { type, information }: AsyncEvent): boolean =>
  (dw0 & 0xff07) === (type | (information << 8));

/** One controller's namespaces and their ANA states, which its events keep up to date. */
export class Inventory {
  namespaces: readonly NamespaceInfo[] = [];
  /** By NSID, those that the controller lists and would not describe. */
  failures: ReadonlyMap<number, CommandError> = new Map();
  /** While this is set, an NSID may have passed to another disk, so no I/O should be sent. */
  isRescanning = false;
  /** By NSID. Empty if the controller does not report ANA. */
  #anaStates = new Map<number, number>();
  readonly #association: Association;
  readonly #log: Log;
  #onChange: (() => void) | undefined;
  readonly #stale = { namespaces: false, ana: false };
  #isRefreshing = false;
  #retry: Timer | undefined;
  /** The user's own event requests, and the events that came while there was none. */
  readonly #claimants: Submission[] = [];
  readonly #unclaimed = new Map<number, Completion>();
  #eventsEndedBy: Error | undefined;

  constructor(association: Association, log: Log) {
    this.#association = association;
    this.#log = log;
  }

  anaStateOf(nsid: number): number {
    return this.#anaStates.get(nsid) ?? AnaState.optimized;
  }

  /** As on Linux, a known namespace that fails Identify has gone only if that says Do Not Retry. */
  *scan(): Task<void> {
    const { namespaces, failures } = yield* scanNamespaces(this.#association);
    const kept = this.namespaces.filter(({ nsid }) => failures.get(nsid)?.doNotRetry === false);
    for (const [nsid, { message }] of failures) {
      if (this.failures.has(nsid)) continue;
      this.#log.warn({}, `cannot see namespace ${nsid} of ${this.#association.name}: ${message}`);
    }
    this.namespaces = [...namespaces, ...kept].sort((a, b) => a.nsid - b.nsid);
    this.failures = failures;
  }

  /** Turns the notices on before it looks, so that no change falls between the two. */
  *scanForWatching(): Task<void> {
    const { admin, controller } = this.#association;
    const { namespacesChanged, anaChanged } = AsyncEvents;
    const notices = controller.oaes & (namespacesChanged.enableBit | anaChanged.enableBit);
    if (notices) yield* trySetFeature(admin, FeatureId.asyncEventConfiguration, notices);
    yield* this.scan();
    yield* this.#readAnaStates();
  }

  watch(onChange: () => void): void {
    this.#onChange = onChange;
    this.#awaitEvent();
    this.#retryFailures();
  }

  /** A scan of the namespaces is yet to start, or to end. */
  get isStale(): boolean {
    return this.#stale.namespaces || this.isRescanning;
  }

  /** The host has itself changed a namespace, so it need not wait for a notice. */
  noteNamespacesChanged(): void {
    this.#stale.namespaces = true;
    this.#refresh();
  }

  /** An I/O's status has told of a state before any event has. */
  noteAnaState(nsid: number, state: number): void {
    if (!this.#reportsAna) return;
    const isNews = this.anaStateOf(nsid) !== state;
    this.#anaStates.set(nsid, state);
    this.#stale.ana = true;
    if (isNews) this.#onChange?.();
    this.#refresh();
  }

  /** The controller would answer our request first, so a user's gets what ours does. */
  shareEvent(request: Submission): void {
    const [event] = this.#unclaimed.values();
    if (event) {
      this.#unclaimed.delete(event.dw0);
      request.done(undefined, event);
    } else if (this.#eventsEndedBy) {
      request.done(this.#eventsEndedBy);
    } else {
      this.#claimants.push(request);
    }
  }

  get #reportsAna(): boolean {
    return (this.#association.controller.cmic & Cmic.reportsAna) !== 0;
  }

  #awaitEvent(): void {
    const command = Command.of({ opcode: AdminOpcode.asyncEventRequest });
    const request = new Submission(command, undefined, (error, event) => {
      if (event) {
        this.#onEvent(event);
        return;
      }
      this.#eventsEndedBy = error;
      for (const claimant of this.#claimants.splice(0)) claimant.done(error);
    });
    request.timeoutNs = Infinity;
    this.#association.admin.submit(request);
  }

  #onEvent(event: Completion): void {
    const { dw0 } = event;
    this.#log.debug({ result: dw0 }, `${this.#association.name} reports an event`);
    this.#stale.namespaces ||= isEvent(dw0, AsyncEvents.namespacesChanged);
    this.#stale.ana ||= isEvent(dw0, AsyncEvents.anaChanged);
    this.#awaitEvent();
    this.#refresh();
    const claimant = this.#claimants.shift();
    if (claimant) claimant.done(undefined, event);
    else if (this.#unclaimed.size < MAX_UNCLAIMED_EVENTS) this.#unclaimed.set(dw0, event);
  }

  /** One refresh runs at a time, and goes round again for what changes meanwhile. */
  #refresh(): void {
    const { namespaces, ana } = this.#stale;
    if (this.#isRefreshing || !(namespaces || ana)) return;
    this.#isRefreshing = true;
    this.isRescanning = namespaces;
    this.#stale.namespaces = this.#stale.ana = false;
    const goOn = (): void => {
      this.#isRefreshing = false;
      this.#refresh();
    };
    runTask(this.#reread(namespaces), (outcome) => {
      this.isRescanning = false;
      if ("value" in outcome) {
        this.#onChange?.();
        if (namespaces) this.#retryFailures();
        goOn();
      } else if (outcome.error instanceof CommandError) {
        this.#onChange?.();
        this.#log.info({}, `cannot yet see what has changed: ${outcome.error.message}`);
        this.#stale.namespaces ||= namespaces;
        this.#stale.ana = true;
        this.#association.after(RETRY_NS, goOn);
      } else {
        this.#association.reset(outcome.error);
      }
    });
  }

  #retryFailures(): void {
    if ([...this.failures.values()].every(({ doNotRetry }) => doNotRetry)) return;
    this.#retry?.cancel();
    this.#retry = this.#association.after(RETRY_NS, () => this.noteNamespacesChanged());
  }

  /** A command for the old disk must not arrive after the Identify that shows us a new one. */
  *#drain(changed: readonly number[]): Task<void> {
    const association = this.#association;
    const hasOverflowed = changed[0] === ALL_NAMESPACES;
    const nsids = new Set(hasOverflowed ? this.namespaces.map(({ nsid }) => nsid) : changed);
    for (let waitedMs = 0; waitedMs < MAX_DRAIN_MS; waitedMs++) {
      if (!association.queues.slice(1).some((pair) => pair.mayHaveCommandFor(nsids))) return;
      yield* untilCalled((done) => association.after(NS_PER_MS, done));
    }
  }

  *#reread(namespacesToo: boolean): Task<void> {
    if (namespacesToo) {
      // Reading the log unmasks its event. The list may have overflowed, so all are scanned.
      const list = new Uint8Array(NSIDS_PER_LIST * 4);
      const { admin, controller } = this.#association;
      const hasLog = controller.oaes & AsyncEvents.namespacesChanged.enableBit;
      if (hasLog) yield* readLog(admin, LogId.changedNamespaces, list);
      yield* this.#drain(decodeNamespaceList(list));
      yield* this.scan();
    }
    yield* this.#readAnaStates();
  }

  *#readAnaStates(): Task<void> {
    if (!this.#reportsAna) return;
    const { admin, controller, maxTransferBytes } = this.#association;
    const log = yield* readAnaLog(controller, maxTransferBytes, (into, offset) =>
      readLog(admin, LogId.ana, into, offset),
    );
    this.#anaStates = new Map(
      log.groups.flatMap(({ nsids, state }) => nsids.map((nsid) => [nsid, state])),
    );
  }
}
