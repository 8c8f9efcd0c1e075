import { AnaState, Status, STATUS_DO_NOT_RETRY } from "@nvmeof/nvme";
import { NS_PER_S, type Timer } from "@nvmeof/wire";
import { CommandError } from "./command-error.js";
import type { NamespaceInfo } from "./identify.js";
import { DEFAULT_IO_POLICY, type PathSelector, selectorFor } from "./path-selector.js";
import type { CommandSink, Router, Submission } from "./queue-pair.js";
import type { Session } from "./session.js";
import type { HostSettings } from "./settings.js";
import type { Waiting } from "./waiting-room.js";

/** Why a command cannot be sent: a path's error, or the status that a controller would give. */
type Obstacle = Error | number;

/** One namespace, and the choice of a path for each of its commands. */
export class NamespaceRoute implements CommandSink, Router {
  info: NamespaceInfo;
  readonly maxTransferBytes: number;
  /** The paths that have this namespace, whatever their states. */
  paths: readonly Session[] = [];
  readonly #settings: HostSettings;
  /** The live paths in the best ANA state that serves I/O. The selector chooses among them. */
  #usable: readonly Session[] = [];
  readonly #selector: PathSelector<Session>;
  readonly #waiting: Waiting[] = [];
  /** With no usable path, commands fail for this reason if there is one, and otherwise wait. */
  #obstacle: Obstacle | undefined;
  #anaTimer: Timer | undefined;

  constructor(info: NamespaceInfo, maxTransferBytes: number, settings: HostSettings) {
    this.info = info;
    this.maxTransferBytes = maxTransferBytes;
    this.#settings = settings;
    this.#selector = selectorFor(settings.iopolicy ?? DEFAULT_IO_POLICY);
  }

  get bestPath(): Session | undefined {
    return this.#usable[0];
  }

  submit(qid: number, submission: Submission): void {
    this.#send(this.#selector.select(this.#usable), qid, submission);
  }

  reroute(qid: number, submission: Submission, failed: CommandSink): void {
    this.#send(this.#selector.selectAgain(this.#usable, failed), qid, submission);
  }

  /** Takes in the present state of the paths. With none, the namespace has been removed. */
  update(paths: readonly Session[]): void {
    this.paths = paths;
    const live = paths.filter(({ state }) => state === "live");
    const inState = (state: number): Session[] =>
      live.filter((path) => path.anaStateOf(this.info.nsid) === state);
    const optimized = inState(AnaState.optimized);
    this.#usable = optimized.length > 0 ? optimized : inState(AnaState.nonOptimized);

    const mayReturn = paths.some(({ state, refusal }) => state !== "live" && !refusal);
    if (this.#usable.length > 0 || mayReturn) {
      this.#settle(undefined);
    } else if (inState(AnaState.persistentLoss).length < live.length) {
      this.#awaitAccess(live[0]!, inState(AnaState.change).length > 0);
    } else if (live.length > 0) {
      this.#settle(Status.asymmetricAccessPersistentLoss);
    } else {
      this.#settle(paths[0]?.refusal ?? Status.invalidNamespace | STATUS_DO_NOT_RETRY);
    }
  }

  #send(path: Session | undefined, qid: number, submission: Submission): void {
    submission.router = this;
    if (path) path.submit(queueOn(path, qid), submission);
    else if (this.#obstacle === undefined) this.#waiting.push({ qid, submission });
    else submission.done(errorOf(this.#obstacle, qid, submission));
  }

  /** Commands wait for access as they would for a reconnect, and at least for the ANA Transition Time. */
  #awaitAccess({ controller }: Session, isChanging: boolean): void {
    if (this.#anaTimer) return;
    this.#obstacle = undefined;
    const { clock, timers } = this.#settings;
    const outageNs = Math.min(timers.fastIoFailNs, timers.controllerLossNs);
    if (outageNs === Infinity) return;
    this.#anaTimer = clock.after(Math.max(outageNs, controller.anatt * NS_PER_S), () => {
      this.#obstacle = isChanging
        ? Status.asymmetricAccessTransition
        : Status.asymmetricAccessInaccessible;
      this.#submitWaiting();
    });
  }

  #settle(obstacle: Obstacle | undefined): void {
    this.#anaTimer?.cancel();
    this.#anaTimer = undefined;
    this.#obstacle = obstacle;
    this.#submitWaiting();
  }

  #submitWaiting(): void {
    for (const { qid, submission } of this.#waiting.splice(0)) this.submit(qid, submission);
  }
}

/** A path may have been granted fewer I/O queues than another. */
export function queueOn({ ioQueueCount }: Session, qid: number): number {
  return qid <= ioQueueCount ? qid : ((qid - 1) % ioQueueCount) + 1;
}

function errorOf(obstacle: Obstacle, sqid: number, { command }: Submission): Error {
  if (obstacle instanceof Error) return obstacle;
  return new CommandError(command, { sqid, status: obstacle, dw0: 0 });
}
