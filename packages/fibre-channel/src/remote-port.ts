import {
  assert,
  ChurningMap,
  type Clock,
  NS_PER_MS,
  type NvmeofError,
  type Task,
  until,
} from "@nvmeof/wire";
import { Ending, Exchange, type ExchangeHandler, type ExchangePath } from "./exchange.js";
import { failure } from "./failures.js";
import { type Frame, FrameType, MAX_PAYLOAD_BYTES, Routing, UNASSIGNED } from "./frame.js";
import type { FrameLink } from "./link.js";
import {
  BasicAccept,
  BasicReject,
  NO_SUCH_EXCHANGE,
  R_A_TOV_MS,
  type Service,
} from "./link-services.js";

const REPLY_TIMEOUT_NS = 2 * R_A_TOV_MS * NS_PER_MS;
/** The longest request or reply that is put together from several frames. */
const MAX_GATHERED_BYTES = 8192;
const LAST_EXCHANGE_ID = UNASSIGNED - 1;

/** The first sequence of an exchange that another port has opened. */
export interface Request {
  readonly exchange: Exchange;
  readonly type: number;
  readonly rCtl: number;
  /** Valid only during the call. */
  readonly bytes: Uint8Array;
}

export interface PortContext {
  readonly clock: Clock;
  readonly link: Pick<FrameLink, "congested" | "send">;
  /** Must answer the request, give its exchange a handler, or end it. */
  onRequest(remote: RemotePort, request: Request): void;
}

const ignore = (): void => undefined;
const UNHEARD: ExchangeHandler = { onData: ignore, onSequence: ignore, onAbort: ignore };

/** Another port, and our exchanges with it. Each pair of ports has its own exchange IDs. */
export class RemotePort implements ExchangePath {
  readonly id: number;
  /** Zero toward the fabric, until that has given us an address. */
  localId: number;
  maxPayloadBytes = MAX_PAYLOAD_BYTES;
  readonly #context: PortContext;
  /** Both by OX_ID. */
  readonly #originated = new ChurningMap<number, Exchange>();
  readonly #answering = new ChurningMap<number, Exchange>();
  #lastOxId: number;
  #lastSequenceId = 0;
  /** Ports send each request or reply in one go, so one place serves them all. */
  #gathering: { readonly exchange: Exchange; readonly bytes: Uint8Array } | undefined;
  #endedBy: NvmeofError | undefined;

  constructor(context: PortContext, localId: number, id: number, lastOxId = 0) {
    this.#context = context;
    this.localId = localId;
    this.id = id;
    this.#lastOxId = lastOxId;
  }

  get congested(): boolean {
    return this.#context.link.congested;
  }

  /** IDs are taken in turn, so that a late frame does not find its ID in use again. */
  originate(type: number, handler: ExchangeHandler): Exchange {
    assert(this.#originated.size <= LAST_EXCHANGE_ID, "an exchange ID is free");
    do this.#lastOxId = (this.#lastOxId + 1) % UNASSIGNED;
    while (this.#originated.has(this.#lastOxId));
    const exchange = new Exchange(this, type, handler, this.#lastOxId, UNASSIGNED, true);
    this.#originated.set(exchange.oxId, exchange);
    return exchange;
  }

  /** Sends a request, and returns a copy of the reply. */
  request(service: Service, bytes: Uint8Array): Task<Uint8Array> {
    return until((settle) => {
      // The last ID is kept for `notify`.
      if (this.#endedBy || this.#originated.size >= LAST_EXCHANGE_ID) {
        settle({ error: this.#endedBy ?? failure("timeout", "it leaves requests unanswered") });
        return;
      }
      const fail = (error: NvmeofError): void => {
        timer.cancel();
        exchange.abort();
        settle({ error });
      };
      const timer = this.#context.clock.after(REPLY_TIMEOUT_NS, () =>
        fail(failure("timeout", "it did not answer")),
      );
      const exchange = this.originate(service.type, {
        onData: () => fail(failure("violation", "it answered a request with data")),
        onSequence: (_, reply) => {
          timer.cancel();
          exchange.close();
          settle({ value: new Uint8Array(reply) });
        },
        onAbort: fail,
      });
      exchange.send(service.request, bytes, Ending.passInitiative);
    });
  }

  /** Sends a request whose reply is of no interest, and so holds nothing for it. */
  notify(service: Service, bytes: Uint8Array): void {
    const exchange = this.originate(service.type, UNHEARD);
    exchange.send(service.request, bytes, Ending.passInitiative);
    exchange.close();
  }

  /** A frame of no open exchange is discarded, as class 3 has it. */
  receive(frame: Frame): void {
    if (frame.dfCtl !== 0 || frame.oxId === UNASSIGNED) return;
    if (frame.type === FrameType.basic) {
      if (frame.rCtl === Routing.abts) this.#onAbts(frame);
    } else {
      (frame.opensExchange ? this.#open(frame) : this.#find(frame))?.receive(frame);
    }
  }

  /** Ends every exchange, in silence: a logout has told the other port, or nothing can. */
  end(cause: NvmeofError): void {
    this.#endedBy = cause;
    for (const exchange of [...this.#originated.values(), ...this.#answering.values()]) {
      exchange.lose(this.#endedBy);
    }
  }

  nextSequenceId(): number {
    return (this.#lastSequenceId = (this.#lastSequenceId + 1) & 0xff);
  }

  send(frame: Frame): void {
    if (this.#endedBy) frame.lease?.release();
    else this.#context.link.send(frame);
  }

  gather(exchange: Exchange, { endsSequence, payload }: Frame): Uint8Array | undefined {
    const before = this.#gathering;
    const goesOn = before?.exchange === exchange;
    const bytes = Buffer.concat(goesOn ? [before.bytes, payload] : [payload]);
    const fits = bytes.length <= MAX_GATHERED_BYTES;
    this.#gathering = fits && !endsSequence ? { exchange, bytes } : undefined;
    if (!goesOn) before?.exchange.lose(failure("aborted", "a sequence was left unfinished"));
    return fits ? bytes : undefined;
  }

  forget({ isOriginator, oxId }: Exchange): void {
    (isOriginator ? this.#originated : this.#answering).delete(oxId);
  }

  #find({ isFromResponder, oxId, rxId }: Frame): Exchange | undefined {
    const exchange = (isFromResponder ? this.#originated : this.#answering).get(oxId);
    const agrees = exchange?.rxId === rxId || exchange?.rxId === UNASSIGNED || rxId === UNASSIGNED;
    return agrees ? exchange : undefined;
  }

  #open({ oxId, type }: Frame): Exchange {
    this.#answering.get(oxId)?.lose(failure("aborted", "its OX_ID was used again"));
    const handler: ExchangeHandler = {
      onData: () => exchange.abort(),
      onSequence: (rCtl, bytes) => this.#context.onRequest(this, { exchange, type, rCtl, bytes }),
      onAbort: ignore,
    };
    // An RX_ID that follows from the OX_ID is as unique as that is.
    const exchange = new Exchange(this, type, handler, oxId, LAST_EXCHANGE_ID - oxId, false);
    this.#answering.set(oxId, exchange);
    return exchange;
  }

  #onAbts(frame: Frame): void {
    const exchange = this.#find(frame);
    const { oxId, rxId } = frame;
    if (exchange) {
      const accepted = BasicAccept.encode({ oxId, rxId, highSeqCnt: 0xffff });
      exchange.sendBasic(Routing.basicAccept, accepted, Ending.last);
      exchange.lose(failure("aborted", "it aborted an exchange"));
      return;
    }
    const gone = new Exchange(this, FrameType.basic, UNHEARD, oxId, rxId, frame.isFromResponder);
    gone.sendBasic(Routing.basicReject, BasicReject.encode(NO_SUCH_EXCHANGE), Ending.last);
  }
}
