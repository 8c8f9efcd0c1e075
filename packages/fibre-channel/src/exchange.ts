import { type NvmeofError, type Payload, payloadOf } from "@nvmeof/wire";
import { failure } from "./failures.js";
import { Frame, FrameControl, FrameType, Routing, UNASSIGNED } from "./frame.js";

/** How a sequence leaves its exchange. */
export const Ending = {
  keepInitiative: 0,
  passInitiative: FrameControl.passInitiative,
  last: FrameControl.passInitiative | FrameControl.lastSequence,
} as const;
export type Ending = (typeof Ending)[keyof typeof Ending];

/** Bytes are valid only during the call. */
export interface ExchangeHandler {
  /** One frame of data. Frames come in order, or the exchange is aborted. */
  onData(offset: number, bytes: Uint8Array): void;
  /** A whole sequence of any other kind. */
  onSequence(rCtl: number, bytes: Uint8Array): void;
  /** The exchange has ended abnormally. Not called after our own `close` or `abort`. */
  onAbort(cause: NvmeofError): void;
}

/** What an exchange needs of the pair of ports that it runs between. */
export interface ExchangePath {
  readonly id: number;
  readonly localId: number;
  readonly maxPayloadBytes: number;
  nextSequenceId(): number;
  send(frame: Frame): void;
  /** Adds a frame to a sequence of several. Returns all of it so far, unless it is too long. */
  gather(exchange: Exchange, frame: Frame): Uint8Array | undefined;
  forget(exchange: Exchange): void;
}

const NO_BYTES = new Uint8Array(0);
const SECTOR_BYTES = 512;
const NO_SEQUENCE = -1;

/** One end of an exchange. Class 3 acknowledges nothing, so a loss shows only as a gap. */
export class Exchange {
  readonly oxId: number;
  readonly isOriginator: boolean;
  rxId: number;
  handler: ExchangeHandler;
  isOpen = true;
  /** For a fault: the next frame that it sends is damaged. */
  spoilsNextFrame = false;
  readonly #path: ExchangePath;
  readonly #type: number;
  #isFirstSequence: boolean;
  /** SEQ_CNT runs on through the sequences that are sent without passing the initiative. */
  #sentCount = 0;
  #arrivingId = NO_SEQUENCE;
  #arrivingCount = 0;

  constructor(
    path: ExchangePath,
    type: number,
    handler: ExchangeHandler,
    oxId: number,
    rxId: number,
    isOriginator: boolean,
  ) {
    this.#path = path;
    this.#type = type;
    this.handler = handler;
    this.oxId = oxId;
    this.rxId = rxId;
    this.isOriginator = this.#isFirstSequence = isOriginator;
  }

  /** Sends `bytes`, which must never change, as one sequence. */
  send(rCtl: number, bytes: Uint8Array, ending: Ending): void {
    this.#sendSequence(rCtl, payloadOf(bytes), this.#path.maxPayloadBytes, undefined, ending);
  }

  /** Sends data as one sequence. As on real adapters, a frame holds whole sectors if it can. */
  sendData(payload: Payload, offset: number, ending: Ending): void {
    const most = this.#path.maxPayloadBytes;
    const frameBytes = most - (most % SECTOR_BYTES) || most;
    this.#sendSequence(Routing.data, payload, frameBytes, offset, ending);
  }

  /** The exchange has come to its proper end. */
  close(): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.#path.forget(this);
  }

  /** Ends the exchange with an ABTS. Whatever still arrives for it is discarded. */
  abort(): void {
    if (!this.isOpen) return;
    this.close();
    this.sendBasic(Routing.abts, NO_BYTES, Ending.passInitiative);
  }

  /** The exchange was ended from elsewhere. */
  lose(cause: NvmeofError): void {
    if (!this.isOpen) return;
    this.close();
    this.handler.onAbort(cause);
  }

  sendBasic(rCtl: number, payload: Uint8Array, ending: Ending): void {
    const fCtl = FrameControl.endSequence | ending;
    const seqId = this.#path.nextSequenceId();
    this.#path.send(this.#frame(rCtl, FrameType.basic, fCtl, seqId, 0, payload, true));
  }

  receive(frame: Frame): void {
    const { startsSequence, endsSequence, seqId, seqCnt, rCtl, payload } = frame;
    const isInTurn = startsSequence
      ? this.#arrivingId === NO_SEQUENCE
      : seqId === this.#arrivingId && seqCnt === this.#arrivingCount;
    if (!isInTurn) {
      this.#fail("a frame was lost");
      return;
    }
    this.#arrivingId = endsSequence ? NO_SEQUENCE : seqId;
    this.#arrivingCount = (seqCnt + 1) & 0xffff;
    if (this.rxId === UNASSIGNED) this.rxId = frame.rxId;
    if (rCtl === Routing.data) {
      this.handler.onData(frame.parameter, payload);
      return;
    }
    const bytes = startsSequence && endsSequence ? payload : this.#path.gather(this, frame);
    if (!bytes) this.#fail("a sequence was too long");
    else if (endsSequence) this.handler.onSequence(rCtl, bytes);
  }

  #fail(reason: string): void {
    this.abort();
    this.handler.onAbort(failure("aborted", reason));
  }

  #sendSequence(
    rCtl: number,
    payload: Payload,
    frameBytes: number,
    offset: number | undefined,
    ending: Ending,
  ): void {
    if (!this.isOpen) {
      payload.release();
      return;
    }
    if (ending === Ending.last) this.close();
    const seqId = this.#path.nextSequenceId();
    const common =
      (this.#isFirstSequence ? FrameControl.firstSequence : 0) |
      (offset === undefined ? 0 : FrameControl.relativeOffset);
    this.#isFirstSequence = false;
    const pieces = cut(payload.chunks, frameBytes);
    for (let i = 0; i < pieces.length; i++) {
      const isLast = i === pieces.length - 1;
      const fCtl = isLast ? common | FrameControl.endSequence | ending : common;
      const parameter = offset === undefined ? 0 : offset + i * frameBytes;
      const frame = this.#frame(rCtl, this.#type, fCtl, seqId, parameter, pieces[i]!, i === 0);
      frame.isSpoiled = this.spoilsNextFrame;
      this.spoilsNextFrame = false;
      if (isLast) frame.lease = payload;
      this.#path.send(frame);
    }
  }

  #frame(
    rCtl: number,
    type: number,
    flags: number,
    seqId: number,
    parameter: number,
    payload: Uint8Array,
    startsSequence: boolean,
  ): Frame {
    const { id: dId, localId: sId } = this.#path;
    const { oxId, rxId } = this;
    const fCtl = this.isOriginator ? flags : flags | FrameControl.fromResponder;
    const seqCnt = this.#sentCount;
    this.#sentCount = flags & FrameControl.passInitiative ? 0 : (seqCnt + 1) & 0xffff;
    const fields = { rCtl, dId, sId, type, fCtl, seqId, seqCnt, oxId, rxId, parameter };
    return new Frame(fields, payload, startsSequence);
  }
}

/** Pieces of `size`, but for the last. Only one that spans two chunks is a copy. */
function cut(chunks: readonly Uint8Array[], size: number): readonly Uint8Array[] {
  if (chunks.length === 1 && chunks[0]!.length <= size) return chunks;
  const pieces: Uint8Array[] = [];
  for (const chunk of chunks) {
    let at = 0;
    const short = pieces.at(-1);
    if (short && short.length < size) {
      at = size - short.length;
      pieces[pieces.length - 1] = Buffer.concat([short, chunk.subarray(0, at)]);
    }
    for (; at < chunk.length; at += size) pieces.push(chunk.subarray(at, at + size));
  }
  return pieces;
}
