import { Ending, type Exchange, type ExchangeHandler } from "@nvmeof/fibre-channel";
import {
  Command,
  CommandFlags,
  type Completion,
  type DataCallback,
  DataDirection,
  SglType,
  Status,
  type TargetRequest,
} from "@nvmeof/nvme";
import type { Payload } from "@nvmeof/wire";
import { COMMAND_AT, encodeXferRdy, Unit } from "./information-units.js";
import type { Solicitation, Solicitor } from "./solicitor.js";

/** What a request needs of its connection. */
export interface RequestOwner {
  readonly solicitor: Solicitor;
  sendResponse(request: FcRequest, completion: Completion): void;
  forget(request: FcRequest): void;
  warn(message: string): void;
}

const NO_DATA = new Uint8Array(0);
const DIRECTION_MASK = 3;

/** One command at the target. There is no first burst: all write data waits for Transfer Ready. */
export class FcRequest implements TargetRequest, ExchangeHandler, Solicitation {
  readonly command: Command;
  readonly exchange: Exchange;
  /** What the information unit announces, and what has moved of it. */
  readonly dataLength: number;
  transferred = 0;
  readonly #owner: RequestOwner;
  readonly #direction: number;
  #onReceived: DataCallback | undefined;
  #solicitedBytes = 0;
  /** Only data that comes in several frames needs one. */
  #buffer: Uint8Array | undefined;

  constructor(owner: RequestOwner, exchange: Exchange, unit: DataView) {
    this.command = Command.decode(unit, COMMAND_AT.sqe);
    this.exchange = exchange;
    this.dataLength = unit.getUint32(COMMAND_AT.dataLength);
    this.#owner = owner;
    this.#direction = unit.getUint8(COMMAND_AT.flags) & DIRECTION_MASK;
  }

  /** Data that was asked for takes no memory until it begins to come. */
  get heldBytes(): number {
    return this.transferred > 0 ? this.#solicitedBytes : 0;
  }

  mapData(length: number): number {
    const { flags, sglType, sglLength, direction } = this.command;
    if ((flags & CommandFlags.psdtMask) !== CommandFlags.psdtSgl) return Status.invalidField;
    if (sglType !== SglType.transport) return Status.sglDescriptorTypeInvalid;
    if (sglLength !== length || this.dataLength !== length) return Status.dataSglLengthInvalid;
    const expected = length === 0 ? DataDirection.none : direction;
    return this.#direction === expected ? Status.success : Status.invalidField;
  }

  receiveData(done: DataCallback): void {
    if (!this.exchange.isOpen) done(Status.dataTransferError, NO_DATA);
    else if (this.dataLength === 0) done(Status.success, NO_DATA);
    else {
      this.#onReceived = done;
      this.#owner.solicitor.enqueue(this);
    }
  }

  respond(completion: Completion, payload?: Payload): void {
    if (payload && this.dataLength > 0) {
      this.transferred = this.dataLength;
      this.exchange.sendData(payload, 0, Ending.keepInitiative);
    } else {
      payload?.release();
    }
    if (this.exchange.isOpen) this.#owner.sendResponse(this, completion);
    this.#owner.forget(this);
    this.abandon();
  }

  /** The exchange stays open, for the host to abort. */
  abandon(): void {
    const { solicitor } = this.#owner;
    const bytes = this.#solicitedBytes;
    if (this.#onReceived && bytes === 0) solicitor.withdraw(this);
    this.#onReceived = undefined;
    this.#solicitedBytes = 0;
    if (bytes > 0) solicitor.release(bytes);
  }

  /** A read loses its first frame to a bad CRC. */
  spoilDigest(): boolean {
    return (this.exchange.spoilsNextFrame = this.#direction === DataDirection.toHost);
  }

  solicit(): number {
    if (!this.exchange.isOpen) return 0;
    this.exchange.send(Unit.xferRdy, encodeXferRdy(this.dataLength), Ending.passInitiative);
    return (this.#solicitedBytes = this.dataLength);
  }

  onData(offset: number, bytes: Uint8Array): void {
    const done = this.#onReceived;
    const total = this.#solicitedBytes;
    if (!done || offset !== this.transferred || offset + bytes.length > total) {
      this.#refuse(`${bytes.length} bytes at ${offset} that were not asked for`);
      return;
    }
    const { solicitor } = this.#owner;
    if (bytes.length < total) (this.#buffer ??= solicitor.takeBuffer(total)).set(bytes, offset);
    this.transferred += bytes.length;
    if (this.transferred < this.dataLength) return;
    const buffer = this.#buffer;
    this.#buffer = this.#onReceived = undefined;
    done(Status.success, bytes.length < total ? buffer!.subarray(0, total) : bytes);
    if (buffer) solicitor.returnBuffer(buffer);
  }

  onSequence(rCtl: number): void {
    this.#refuse(`a sequence with R_CTL ${rCtl}`);
  }

  /** The controller still ends the command, but its response goes nowhere. */
  onAbort(): void {
    const done = this.#onReceived;
    this.#owner.forget(this);
    if (!done) return;
    this.abandon();
    done(Status.dataTransferError, NO_DATA);
  }

  #refuse(what: string): void {
    this.#owner.warn(`aborted a command for ${what}`);
    this.exchange.abort();
    this.onAbort();
  }
}
