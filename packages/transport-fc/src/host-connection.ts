import { Ending, type RemotePort } from "@nvmeof/fibre-channel";
import {
  type Command,
  type Completion,
  type HostQueue,
  type HostQueueEvents,
  type HostQueueSettings,
  SglType,
} from "@nvmeof/nvme";
import { ChurningSet, type NvmeofError } from "@nvmeof/wire";
import { type CommandOwner, HostExchange } from "./host-exchange.js";
import { encodeCommandUnit, FCP_TYPE, Unit } from "./information-units.js";

const NO_DATA = new Uint8Array(0);
/** How often, within one lap of its queue, the host wants to hear how far the target has got (SQHD). */
const REPORTS_PER_LAP = 4;

/** The host asks that at least one response in this many be an Extended Response (ERSP). */
export const erspRatioFor = (sqsize: number): number => Math.ceil(sqsize / REPORTS_PER_LAP);

/** What a connection needs of its association. */
export interface ConnectionOwner {
  /** Has the connection `send` the command, now or when it can. */
  schedule(connection: HostConnection, command: HostExchange): void;
  onCompleted(connection: HostConnection): void;
  onClosed(connection: HostConnection): void;
  onExchangeFailed(connection: HostConnection, cause: NvmeofError): void;
}

/** The host's end of one connection, which is one queue. */
export class HostConnection implements HostQueue, CommandOwner {
  readonly qid: number;
  /** Zero-based. */
  readonly sqsize: number;
  readonly erspRatio: number;
  connectionId = 0n;
  sqhd = 0;
  readonly #owner: ConnectionOwner;
  readonly #events: HostQueueEvents;
  readonly #sent = new ChurningSet<HostExchange>();
  #state: "working" | "stopped" | "closed" = "working";
  #csn = 0;

  constructor(
    owner: ConnectionOwner,
    { qid, entries }: HostQueueSettings,
    events: HostQueueEvents,
  ) {
    this.qid = qid;
    this.sqsize = entries - 1;
    this.erspRatio = erspRatioFor(this.sqsize);
    this.#owner = owner;
    this.#events = events;
  }

  submit(command: Command, data: Uint8Array = NO_DATA): void {
    if (this.#state !== "working") return;
    command.setSgl(SglType.transport, data.length);
    this.#owner.schedule(this, new HostExchange(this, command, data));
  }

  close(): void {
    if (this.#state === "closed") return;
    this.#state = "closed";
    this.#owner.onClosed(this);
  }

  /** Returns false if the connection has ended meanwhile. */
  send(target: RemotePort, command: HostExchange): boolean {
    if (this.#state !== "working") return false;
    this.#sent.add(command);
    this.#csn = (this.#csn + 1) >>> 0;
    const unit = encodeCommandUnit(this, this.#csn, command.command);
    command.exchange = target.originate(FCP_TYPE, command);
    command.exchange.send(Unit.command, unit, Ending.passInitiative);
    return true;
  }

  complete(command: HostExchange, completion: Completion): void {
    command.exchange!.close();
    this.#sent.delete(command);
    this.sqhd = completion.sqhd;
    this.#owner.onCompleted(this);
    this.#events.onCompletion(completion);
  }

  fail(command: HostExchange, cause: NvmeofError): void {
    command.exchange!.abort();
    this.#sent.delete(command);
    this.#owner.onExchangeFailed(this, cause);
  }

  /** Aborts what was sent, and sends no more. Returns how many exchanges that ended. */
  stop(): number {
    if (this.#state === "working") this.#state = "stopped";
    const count = this.#sent.size;
    for (const { exchange } of this.#sent.values()) exchange!.abort();
    this.#sent.clear();
    return count;
  }

  reportOpen(): void {
    if (this.#state === "working") this.#events.onOpen();
  }

  reportFailure(error: Error): void {
    if (this.#state === "closed") return;
    this.#state = "closed";
    this.#events.onFailure(error);
  }
}
