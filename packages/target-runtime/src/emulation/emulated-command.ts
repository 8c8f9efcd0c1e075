import type { Pace, Request } from "@nvmeof/controller";
import type { Clock } from "@nvmeof/wire";
import type { Demand, ModelledIo, Seat } from "./hardware-model.js";

/** What a command needs of its emulator. */
interface Keeper {
  readonly clock: Clock;
  /** A command has left the model. One whose queue has closed may never be due. */
  onModelled(command: EmulatedCommand): void;
  /** The command has run, and has ended in the model. */
  onDue(command: EmulatedCommand): void;
}

/** A real command and its twin in the model. It is due once both have ended. */
export class EmulatedCommand implements ModelledIo, Pace {
  readonly kind: Demand["kind"];
  readonly nsid: number;
  readonly offset: number;
  readonly bytes: number;
  readonly isDurable: boolean;
  readonly sources: Demand["sources"];
  readonly host: number;
  readonly core: number;
  readonly queue: Request["queue"];
  /** By the target's clock: when it came, and when the store had done its part. */
  readonly arrivedNs: number;
  ranNs = 0;
  /** How much earlier than it came the model has it. */
  jitterNs = 0;
  /** By the model's clock. */
  readonly submittedNs: number;
  /** Its latency in the model, once that is known. */
  modelledNs: number | undefined;
  lagNs = 0;
  hasFailed = false;
  complete: ((failure?: number) => void) | undefined;
  /** How much of a store's data it keeps while it is in the model. */
  waitingBytes = 0;
  readonly #emulator: Keeper;
  #runPostponed: (() => void) | undefined;
  /** For the second of a fused pair: the first, which must end before it, as it does in a drive. */
  fusedTo: EmulatedCommand | undefined;
  #endSecond: (() => void) | undefined;

  constructor(
    emulator: Keeper,
    queue: Request["queue"],
    demand: Demand,
    seat: Seat,
    arrivedNs: number,
    submittedNs: number,
  ) {
    this.#emulator = emulator;
    this.queue = queue;
    this.kind = demand.kind;
    this.nsid = demand.nsid;
    this.offset = demand.offset;
    this.bytes = demand.bytes;
    this.isDurable = demand.isDurable;
    this.sources = demand.sources;
    this.host = seat.host;
    this.core = seat.core;
    this.arrivedNs = arrivedNs;
    this.submittedNs = submittedNs;
  }

  onModelled(latencyNs: number, lagNs: number, hasFailed: boolean): void {
    const first = this.fusedTo;
    if (first && first.modelledNs === undefined) {
      first.#endSecond = () => this.onModelled(first.modelledNs!, first.lagNs, hasFailed);
      return;
    }
    this.modelledNs = latencyNs;
    this.lagNs = lagNs;
    this.hasFailed = hasFailed;
    this.#emulator.onModelled(this);
    if (this.complete) this.#emulator.onDue(this);
    else this.#runPostponed?.();
    this.#endSecond?.();
  }

  /** The real command runs only once its twin has ended, or never if it is withdrawn before that. */
  postpone(request: Request): void {
    request.queue.hold(request, (resume) => {
      this.#runPostponed = () => {
        request.pace = this;
        resume();
      };
      return { cancel: () => (this.#runPostponed = undefined) };
    });
  }

  whenDue(complete: (failure?: number) => void): void {
    this.complete = complete;
    this.ranNs = this.#emulator.clock.nowNs();
    if (this.modelledNs !== undefined) this.#emulator.onDue(this);
  }
}
