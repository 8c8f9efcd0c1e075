import {
  AsyncEvents,
  decodeSanitizeOptions,
  SanitizeAction,
  type SanitizeOptions,
  SanitizeState,
  Status,
} from "@nvmeof/nvme";
import { type Clock, NS_PER_MS, NS_PER_S, runInBackground, sleep, type Task } from "@nvmeof/wire";
import type { Controller } from "../controller.js";
import { isDoomed } from "../faults/failing-sanitize.js";
import type { HostKey } from "../namespace-hosts.js";
import type { ServedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import type { Subsystem } from "../subsystem.js";
import type { NvmeTarget } from "../target.js";
import { Erasure } from "./erasure.js";
import { StalledQueues } from "./stalled-queues.js";

/** Memory is erased at once. An operation lasts this long all the same, so that hosts can watch it. */
export const SHORTEST_SANITIZE_SECONDS = 1;
const POLL_NS = 50 * NS_PER_MS;

/** One sanitize operation, which goes on in the background whatever becomes of its controller. */
export class SanitizeOperation {
  readonly starter: HostKey;
  readonly cdw10: number;
  readonly options: SanitizeOptions;
  /** A `SanitizeState`. */
  state: number = SanitizeState.running;
  readonly #target: NvmeTarget;
  readonly #subsystem: Subsystem;
  readonly #clock: Clock;
  readonly #startNs: number;
  readonly #pattern: number;
  readonly #erasures: readonly Erasure[];
  #passesDone = 0;

  constructor(request: Request, namespaces: readonly ServedNamespace[]) {
    const { command, controller } = request;
    this.starter = controller.namespaces.host;
    this.cdw10 = command.cdw10;
    this.options = decodeSanitizeOptions(command.cdw10);
    this.#pattern = command.cdw11;
    this.#target = controller.target;
    this.#subsystem = controller.subsystem;
    this.#clock = controller.target.settings.clock;
    this.#startNs = this.#clock.nowNs();
    this.#erasures = namespaces.map((each) => new Erasure(each, this.#target));
    for (const each of isDoomed(request) ? this.#erasures : [])
      each.failure = "was kept by a fault";
  }

  /** Whether it has ended, and keeps no namespace in failure mode. */
  get isOver(): boolean {
    return this.state !== SanitizeState.running && this.#held.length === 0;
  }

  /** From 0 to 1. Each pass and the erasure that follows them count alike. */
  get progress(): number {
    const sweeps = this.#erasures.reduce((sum, each) => sum + each.sweepsDone, 0);
    const allSweeps = this.#erasures.length * (this.#passes + 1 + Number(this.options.keepsBlocks));
    return Math.min(allSweeps === 0 ? 1 : sweeps / allSweeps, this.#shareOfTime);
  }

  get passesDone(): number {
    if (this.state !== SanitizeState.running) return this.#passesDone;
    return Math.min(this.#passesDone, Math.floor(this.#shareOfTime * this.#passes));
  }

  /** Whether a host may know of it: the one that started it, and any that may see what it covers. */
  concerns(host: HostKey): boolean {
    if (host === this.starter) return true;
    return this.#erasures.some(({ namespace }) => namespace.hosts.allows(host));
  }

  restricts(host: HostKey): boolean {
    if (this.state === SanitizeState.running) return this.concerns(host);
    return this.#held.some(({ hosts }) => hosts.allows(host));
  }

  /** Fails a command that it stands in the way of. While it runs, a retry may yet succeed. */
  turnAway(request: Request): void {
    if (this.state === SanitizeState.running) request.fail(Status.sanitizeInProgress);
    else request.refuse(Status.sanitizeFailed);
  }

  start(): void {
    for (const { namespace } of this.#erasures) namespace.sanitize = this;
    runInBackground(this.#run());
  }

  get #passes(): number {
    return this.options.action === SanitizeAction.overwrite ? this.options.passes : 0;
  }

  get #elapsedNs(): number {
    return this.#clock.nowNs() - this.#startNs;
  }

  get #shareOfTime(): number {
    return this.#elapsedNs / (SHORTEST_SANITIZE_SECONDS * NS_PER_S);
  }

  /** The namespaces that take no I/O on its account. */
  get #held(): ServedNamespace[] {
    const namespaces = this.#erasures.map(({ namespace }) => namespace);
    return namespaces.filter(({ sanitize, isRemoved }) => sanitize === this && !isRemoved);
  }

  get #controllers(): Controller[] {
    const all = [...this.#subsystem.controllers.values()];
    return all.filter(({ namespaces }) => this.concerns(namespaces.host));
  }

  /** A namespace that fails does not keep the others from being erased. */
  *#run(): Task<void> {
    const { inverts, keepsBlocks } = this.options;
    const stalled = new StalledQueues(this.#controllers);
    for (let left = this.#passes - 1; left >= 0; left--) {
      // The standard has the last pass write the pattern itself, however many there are.
      const pattern = inverts && left % 2 === 1 ? ~this.#pattern >>> 0 : this.#pattern;
      for (const erasure of this.#erasures) yield* erasure.overwrite(pattern);
      if (this.#erasures.every(({ failure }) => !failure)) this.#passesDone++;
    }
    for (const erasure of this.#erasures) {
      yield* erasure.erase(keepsBlocks);
      if (keepsBlocks) yield* erasure.refill(this.#passes > 0 ? this.#pattern : undefined);
    }
    const mustWait = (): boolean => this.#shareOfTime < 1 || stalled.areAwaited(this.#elapsedNs);
    while (!this.#target.isClosed && mustWait()) yield* sleep(this.#clock, POLL_NS);
    stalled.abort();
    this.#end();
  }

  #end(): void {
    const { log } = this.#target.settings;
    const subnqn = this.#subsystem.nqn;
    const failed = this.#erasures.filter(({ failure }) => failure);
    for (const { namespace, failure } of failed) {
      log.warn({ subnqn }, `sanitize failed: namespace ${namespace.nsid} ${failure!}`);
    }
    this.state = failed.length > 0 ? SanitizeState.failed : SanitizeState.succeeded;
    if (failed.length === 0) {
      for (const { namespace } of this.#erasures) namespace.sanitized();
      log.info({ subnqn }, "sanitize has completed");
    }
    for (const { events } of this.#controllers) events.raise(AsyncEvents.sanitizeCompleted);
  }
}
