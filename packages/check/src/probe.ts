import type { Endpoint, HostProfile } from "@nvmeof/config";
import type { Command, HostQueueSettings, MessageTransport } from "@nvmeof/nvme";
import {
  afterBatch,
  assert,
  CleanUp,
  type Clock,
  NS_PER_S,
  type Outcome,
  runTask,
  type Task,
  until,
} from "@nvmeof/wire";
import { describeCommand, describeStatus } from "./describe.js";
import { Breach, type Evidence, NoAnswer, type Question, Skip } from "./evidence.js";
import { leavesNoTrace } from "./guard.js";
import { type ConnectChanges, ProbeController } from "./probe-controller.js";
import { ProbeQueue, type Reply } from "./probe-queue.js";
import type { Subject } from "./subject.js";

/** Every admin queue may have this many entries. */
const ADMIN_QUEUE: HostQueueSettings = { qid: 0, entries: 32, inCapsuleBytes: 0 };
/** A check sends nothing after this long, however slowly a target drips its answers. */
const CHECK_NS = 110 * NS_PER_S;

/** How a check comes at the target, where that is not as the user's host would. */
export interface Approach {
  /** Leads to the discovery service, and not to the subsystem. */
  readonly discovery?: boolean;
  /** What differs from the user's host: another `hostid`, say, or digests. */
  readonly host?: Partial<HostProfile>;
  /** Gives a transport in place of the platform's, for a check that listens beneath the queues. */
  readonly tap?: (transport: MessageTransport) => MessageTransport;
}

/** Something that a check changed, and how to put it back. */
export interface Undo {
  /** Follows "could not", as in "put block 0 back". */
  readonly what: string;
  readonly run: (probe: Probe) => Task<unknown>;
}

/** One check's hold on the target: its connections, its time, and the record of what it saw. */
export class Probe {
  readonly subject: Subject;
  readonly clock: Clock;
  /** Takes what must be closed when the check ends. */
  readonly cleanUp: CleanUp;
  readonly met: Evidence[] = [];
  readonly warnings: Evidence[] = [];
  /** Last first. */
  readonly undos: Undo[] = [];
  readonly #mayWrite: boolean;
  readonly #deadlineNs: number;
  readonly #waiters = new Set<() => void>();
  #isStopped = false;

  constructor(subject: Subject, mayWrite: boolean) {
    this.subject = subject;
    this.clock = subject.platform.clock;
    this.cleanUp = new CleanUp(this.clock);
    this.#mayWrite = mayWrite;
    this.#deadlineNs = this.clock.nowNs() + CHECK_NS;
  }

  /** A new controller: connected, enabled and identified. */
  *controller(approach: Approach = {}, changes: ConnectChanges = {}): Task<ProbeController> {
    return yield* (yield* this.open(approach)).bringUp(changes);
  }

  /** The connection for a new admin queue, on which no Connect has been sent. */
  *open(approach: Approach = {}): Task<ProbeController> {
    const admin = yield* this.openQueue(this.dial(approach), ADMIN_QUEUE);
    return new ProbeController(this, admin, this.endpoint(approach), this.#profileFor(approach));
  }

  /** Skips the check if the target has no such thing. */
  endpoint({ discovery }: Approach = {}): Endpoint {
    const endpoint = discovery ? this.subject.discovery : this.subject.subsystem;
    return typeof endpoint === "string" ? this.skip(endpoint) : endpoint;
  }

  /** A way of its own to the target. A check that sends beneath a `ProbeQueue` calls `permit` itself. */
  dial(approach: Approach = {}): MessageTransport {
    const request = { endpoint: this.endpoint(approach), profile: this.#profileFor(approach) };
    const transport = this.subject.platform.dial({ ...request, cleanUp: this.cleanUp });
    assert(transport.model === "message", "an endpoint is on a fabric");
    return approach.tap?.(transport) ?? transport;
  }

  *openQueue(transport: MessageTransport, settings: HostQueueSettings): Task<ProbeQueue> {
    const queue = new ProbeQueue(this, transport, settings);
    this.cleanUp.add(() => queue.close());
    yield* queue.opening();
    return queue;
  }

  /** Every command passes here before it is sent. */
  permit(command: Command, qid: number): void {
    if (this.#isStopped) this.skip("interrupted");
    if (this.#mayWrite || leavesNoTrace(command, qid)) return;
    assert(false, `only a check that writes sends ${describeCommand(command, qid)}`);
  }

  /** Ends the check with its severity, unless `isMet`. */
  expect(isMet: boolean, evidence: Evidence): void {
    if (!isMet) throw new Breach(evidence);
    this.met.push(evidence);
  }

  /** For the part of a rule that is only advice: the check goes on, and at best ends as a warning. */
  prefer(isMet: boolean, evidence: Evidence): void {
    (isMet ? this.met : this.warnings).push(evidence);
  }

  /** Expects one of these statuses. */
  expectStatus(reply: Reply, ...codes: number[]): void {
    this.expect(codes.includes(reply.code), statusEvidence(reply, codes));
  }

  /** Expects any error, and warns if it is none of these. */
  expectRefusal(reply: Reply, ...codes: number[]): void {
    const evidence = statusEvidence(reply, codes);
    if (reply.code === 0) throw new Breach(evidence);
    this.prefer(codes.length === 0 || codes.includes(reply.code), evidence);
  }

  skip(reason: string): never {
    throw new Skip(reason);
  }

  /**
   * To be called before the change is made. However the check ends, its connections are closed, and
   * then `run` gets a new probe on which to open its own.
   */
  undo(what: string, run: Undo["run"]): void {
    this.undos.unshift({ what, run });
  }

  *sleep(delayNs: number): Task<void> {
    yield* this.watch(() => false, delayNs);
  }

  /** Waits until `holds`, for at most `delayNs`, and says whether it does. It is asked at each `wake`. */
  *watch(holds: () => boolean, delayNs: number): Task<boolean> {
    yield* this.#pause(() => this.#isStopped || holds(), delayNs);
    if (this.#isStopped) this.skip("interrupted");
    return holds();
  }

  /**
   * Waits for `outcome` to be known, and throws `NoAnswer` if it is an error or is late. An
   * interruption does not cut this short, so that no write is still on its way when it is undone.
   */
  *waitFor<T>(asked: Question, outcome: () => Outcome<T> | undefined): Task<T> {
    const { patienceNs } = this.subject;
    if (this.clock.nowNs() > this.#deadlineNs) {
      const received = `answers so slow that the check ran out of its ${seconds(CHECK_NS)}`;
      throw new NoAnswer({ ...asked, received }, true);
    }
    yield* this.#pause(() => outcome() !== undefined, patienceNs);
    const known = outcome();
    if (known && "value" in known) return known.value;
    const received = known?.error.message ?? `nothing in ${seconds(patienceNs)}`;
    throw new NoAnswer({ ...asked, received }, !known);
  }

  /** The same, for a task that has no time limit of its own. */
  within<T>(asked: Question, task: Task<T>): Task<T> {
    let outcome: Outcome<T> | undefined;
    runTask(task, (ended) => {
      outcome = ended;
      this.wake();
    });
    return this.waitFor(asked, () => outcome);
  }

  /** For a step that a target may answer by ending the connection. Gives that in place of throwing it. */
  *orLoss<T>(task: Task<T>): Task<T | NoAnswer> {
    try {
      return yield* task;
    } catch (error) {
      if (error instanceof NoAnswer && !error.isSilence) return error;
      throw error;
    }
  }

  /** Something has happened that a wait may be for. */
  wake(): void {
    for (const look of [...this.#waiters]) look();
  }

  /** Ends the check before its next command. */
  stop(): void {
    this.#isStopped = true;
    this.wake();
  }

  *#pause(isOver: () => boolean, delayNs: number): Task<void> {
    if (!isOver()) {
      yield* until((settle) => {
        const end = (): void => {
          timer.cancel();
          this.#waiters.delete(look);
          settle({ value: undefined });
        };
        const look = (): void => {
          if (isOver()) end();
        };
        const timer = this.clock.after(delayNs, end);
        this.#waiters.add(look);
      });
    }
    // The check goes on outside the transport's callback.
    yield* afterBatch(this.clock);
  }

  #profileFor({ discovery, host }: Approach): HostProfile {
    const { profile, isDiscoverySecure } = this.subject;
    const tlsKey = discovery && !isDiscoverySecure ? undefined : profile.tlsKey;
    return { ...profile, tlsKey, ...host };
  }
}

export const seconds = (ns: number): string => `${Number((ns / NS_PER_S).toFixed(2))} s`;

function statusEvidence({ sent, received, command }: Reply, codes: readonly number[]): Evidence {
  const expected = codes.map((code) => describeStatus(code, command.isFabrics)).join(" or ");
  return { sent, expected: expected || "an error", received };
}
