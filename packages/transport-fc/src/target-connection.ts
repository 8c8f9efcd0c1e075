import { Ending, type Exchange, type RemotePort } from "@nvmeof/fibre-channel";
import {
  CommandFlags,
  type Completion,
  type QueueLink,
  Status,
  type TargetQueue,
} from "@nvmeof/nvme";
import { ChurningSet } from "@nvmeof/wire";
import { encodeExtendedResponse, SHORT_RESPONSE_BYTES, Unit } from "./information-units.js";
import type { Solicitor } from "./solicitor.js";
import { FcRequest, type RequestOwner } from "./target-request.js";

const SHORT_RESPONSE = new Uint8Array(SHORT_RESPONSE_BYTES);
/** A queue this full has every completion report its head. */
const NEARLY_FULL = 0.9;

export interface ConnectionTerms {
  readonly qid: number;
  /** Zero-based. */
  readonly sqsize: number;
  /** At least one response in this many is an extended one. */
  readonly erspRatio: number;
}

/** What a connection needs of its host's login. */
export interface ConnectionOwner {
  readonly host: RemotePort;
  readonly solicitor: Solicitor;
  accept(link: QueueLink): TargetQueue;
  onAdmitted?(): void;
  onDisconnect(connection: TargetConnection): void;
  warn(message: string): void;
}

/** The target's end of one connection, which is one queue. */
export class TargetConnection implements QueueLink, RequestOwner {
  readonly id: bigint;
  readonly queue: TargetQueue;
  readonly solicitor: Solicitor;
  readonly #owner: ConnectionOwner;
  readonly #terms: ConnectionTerms;
  readonly #requests = new ChurningSet<FcRequest>();
  #shortResponses = 0;
  #rsn = 0;

  constructor(owner: ConnectionOwner, id: bigint, terms: ConnectionTerms) {
    this.id = id;
    this.solicitor = owner.solicitor;
    this.#owner = owner;
    this.#terms = terms;
    this.queue = owner.accept(this);
  }

  get congested(): boolean {
    return this.#owner.host.congested;
  }

  get heldBytes(): number {
    let bytes = this.#terms.qid === 0 ? this.solicitor.spareBytes : 0;
    for (const request of this.#requests.values()) bytes += request.heldBytes;
    return bytes;
  }

  onAdmitted(): void {
    this.#owner.onAdmitted?.();
  }

  disconnect(): void {
    this.#owner.onDisconnect(this);
  }

  submit(exchange: Exchange, unit: DataView): void {
    const request = new FcRequest(this, exchange, unit);
    exchange.handler = request;
    this.#requests.add(request);
    this.queue.submit(request);
  }

  /** Aborts every open exchange, and then lets go of what they held. */
  close(): void {
    const requests = this.#requests.values();
    this.#requests.clear();
    for (const { exchange } of requests) exchange.abort();
    for (const request of requests) request.abandon();
    this.queue.close();
  }

  sendResponse(request: FcRequest, completion: Completion): void {
    const { exchange, transferred } = request;
    if (this.#shortWillDo(request, completion)) {
      this.#shortResponses++;
      exchange.send(Unit.response, SHORT_RESPONSE, Ending.last);
      return;
    }
    this.#shortResponses = 0;
    this.#rsn = (this.#rsn + 1) >>> 0;
    const unit = encodeExtendedResponse(this.#rsn, transferred, completion);
    exchange.send(Unit.extendedResponse, unit, Ending.last);
  }

  forget(request: FcRequest): void {
    this.#requests.delete(request);
  }

  warn(message: string): void {
    this.#owner.warn(message);
  }

  /** Whether the host can make up this completion, and do without its SQHD. */
  #shortWillDo(request: FcRequest, { status, dw0, dw1 }: Completion): boolean {
    const { command, transferred, dataLength } = request;
    const { erspRatio, sqsize } = this.#terms;
    return (
      status === Status.success &&
      dw0 === 0 &&
      dw1 === 0 &&
      transferred === dataLength &&
      !command.isFabrics &&
      !(command.flags & CommandFlags.fuseMask) &&
      this.#shortResponses + 1 < erspRatio &&
      this.#requests.size < NEARLY_FULL * sqsize
    );
  }
}
