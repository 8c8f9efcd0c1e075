import { type DataCallback, Status } from "@nvmeof/nvme";
import { ChurningMap, Fifo } from "@nvmeof/wire";
import {
  CommonField,
  FatalError,
  invalidField,
  PduFlag,
  PduType,
  TransferField,
  type Violation,
} from "./pdu.js";
import type { PduHeader } from "./pdu-reader.js";
import { decodeTransfer, type PduWriter } from "./pdu-writer.js";
import type { TcpRequest } from "./target-request.js";

/** Data that one connection may have been asked for and not yet had answered. */
const MAX_SOLICITED_BYTES = 16 * 1024 * 1024;

interface Solicitation {
  readonly request: TcpRequest;
  readonly done: DataCallback;
  ttag: number;
  received: number;
  isGood: boolean;
  /** Only data that comes in pieces needs one. */
  buffer: Uint8Array | undefined;
}

/** Fetches write data from the host: one R2T for each command, then its H2CData PDUs. */
export class Solicitor {
  readonly #writer: PduWriter;
  readonly #waiting = new Fifo<Solicitation>();
  readonly #byTag = new ChurningMap<number, Solicitation>();
  #lastTag = 0;
  #solicitedBytes = 0;
  #current: Solicitation | undefined;
  /** Hosts mostly send one command's data at a time, so one buffer serves again and again. */
  #spare: Uint8Array | undefined;

  constructor(writer: PduWriter) {
    this.#writer = writer;
  }

  /** Data that was asked for takes no memory until it begins to come. */
  get heldBytes(): number {
    let bytes = this.#solicitedBytes + (this.#spare?.length ?? 0);
    for (const { request, buffer } of this.#byTag.values()) {
      if (!buffer) bytes -= request.solicitedBytes;
    }
    return bytes;
  }

  solicit(request: TcpRequest, done: DataCallback): void {
    this.#waiting.push({ request, done, ttag: 0, received: 0, isGood: true, buffer: undefined });
    this.#sendR2ts();
  }

  /** A request whose data was solicited has been answered. */
  answered(request: TcpRequest): void {
    this.#solicitedBytes -= request.solicitedBytes;
    this.#sendR2ts();
  }

  onHeader({ view, at, flags, dataLength }: PduHeader): Violation | undefined {
    const { cccid, ttag, offset, length } = decodeTransfer(view, at);
    const current = this.#byTag.get(ttag);
    if (!current) return invalidField(TransferField.ttag, `data for no R2T (TTAG ${ttag})`);
    const { cid, sglLength } = current.request.command;
    if (cccid !== cid) return invalidField(TransferField.cccid, "data for another command's R2T");
    if (length !== dataLength || length === 0 || length % 4 !== 0) {
      return invalidField(TransferField.length, `DATAL ${length} with ${dataLength} bytes of data`);
    }
    if (offset !== current.received || offset + length > sglLength) {
      // Data that is within its R2T's range, but out of turn, is an error of sequence.
      const isWithin = offset + length <= sglLength;
      const fes = isWithin ? FatalError.sequenceError : FatalError.dataOutOfRange;
      return { fes, reason: `${length} bytes at offset ${offset}` };
    }
    if (((flags & PduFlag.last) !== 0) !== (offset + length === sglLength)) {
      return invalidField(CommonField.flags, "LAST_PDU does not mark the last PDU");
    }
    this.#current = current;
    return undefined;
  }

  bufferFor(length: number): Uint8Array {
    const current = this.#current!;
    const total = current.request.command.sglLength;
    if (!current.buffer) {
      current.buffer =
        this.#spare && this.#spare.length >= total ? this.#spare : new Uint8Array(total);
      this.#spare = undefined;
    }
    return current.buffer.subarray(current.received, current.received + length);
  }

  onData(data: Uint8Array, digestIsGood: boolean): void {
    const current = this.#current!;
    const total = current.request.command.sglLength;
    if (data.length < total && data.buffer !== current.buffer?.buffer) {
      this.bufferFor(data.length).set(data);
    }
    current.received += data.length;
    current.isGood &&= digestIsGood;
    if (current.received < total) return;
    this.#byTag.delete(current.ttag);
    this.#current = undefined;
    const status = current.isGood ? Status.success : Status.transientTransportError;
    current.done(status, current.buffer?.subarray(0, total) ?? data);
    this.#spare = current.buffer ?? this.#spare;
  }

  #sendR2ts(): void {
    while (this.#waiting.length > 0 && this.#solicitedBytes < MAX_SOLICITED_BYTES) {
      const next = this.#waiting.shift()!;
      const { cid, sglLength } = next.request.command;
      // A queue holds no more commands than there are tags, so one is free.
      do this.#lastTag = (this.#lastTag + 1) & 0xffff;
      while (this.#byTag.has(this.#lastTag));
      next.ttag = this.#lastTag;
      this.#byTag.set(next.ttag, next);
      next.request.solicitedBytes = sglLength;
      this.#solicitedBytes += sglLength;
      const transfer = { cccid: cid, ttag: next.ttag, offset: 0, length: sglLength };
      this.#writer.transfer(PduType.r2t, 0, transfer);
    }
  }
}
