import { Ending, type Exchange, type ExchangeHandler, failure } from "@nvmeof/fibre-channel";
import {
  type Command,
  type Completion,
  decodeCompletion,
  DataDirection,
  Status,
} from "@nvmeof/nvme";
import { type NvmeofError, payloadOf, viewOf } from "@nvmeof/wire";
import {
  decodeXferRdy,
  ExtendedResponse,
  RESPONSE_AT,
  RESPONSE_WORD_0,
  SHORT_RESPONSE_BYTES,
  Unit,
  XferRdy,
} from "./information-units.js";

/** What a command needs of its connection. */
export interface CommandOwner {
  readonly qid: number;
  /** The last Submission Queue Head Pointer that the target has reported. */
  readonly sqhd: number;
  complete(command: HostExchange, completion: Completion): void;
  fail(command: HostExchange, cause: NvmeofError): void;
}

/** One command at the host, from its information unit to its response. */
export class HostExchange implements ExchangeHandler {
  readonly command: Command;
  readonly data: Uint8Array;
  /** Undefined while the command waits for an exchange ID. */
  exchange: Exchange | undefined;
  readonly #owner: CommandOwner;
  #moved = 0;

  constructor(owner: CommandOwner, command: Command, data: Uint8Array) {
    this.#owner = owner;
    this.command = command;
    this.data = data;
  }

  onData(offset: number, bytes: Uint8Array): void {
    if (!this.#mayMove(DataDirection.toHost, offset, bytes.length)) return;
    this.data.set(bytes, offset);
    this.#moved += bytes.length;
  }

  onSequence(rCtl: number, bytes: Uint8Array): void {
    if (rCtl === Unit.response && (bytes.length === SHORT_RESPONSE_BYTES || bytes.length === 0)) {
      const { qid: sqid, sqhd } = this.#owner;
      const { cid } = this.command;
      const completion = { dw0: 0, dw1: 0, sqhd, sqid, cid, status: Status.success };
      this.#finish(completion, this.data.length);
    } else if (rCtl === Unit.extendedResponse && bytes.length === ExtendedResponse.size) {
      this.#onExtendedResponse(viewOf(bytes));
    } else if (rCtl === Unit.xferRdy && bytes.length === XferRdy.size) {
      const { offset, length } = decodeXferRdy(bytes);
      if (!this.#mayMove(DataDirection.toController, offset, length)) return;
      this.#moved += length;
      const burst = payloadOf(this.data.subarray(offset, offset + length));
      this.exchange!.sendData(burst, offset, Ending.passInitiative);
    } else {
      this.#refuse(`${bytes.length} bytes with R_CTL ${rCtl}`);
    }
  }

  onAbort(cause: NvmeofError): void {
    this.#owner.fail(this, cause);
  }

  #refuse(what: string): void {
    this.#owner.fail(this, failure("violation", `it sent ${what}`));
  }

  #onExtendedResponse(view: DataView): void {
    const completion = decodeCompletion(view, RESPONSE_AT.cqe);
    const transferred = view.getUint32(RESPONSE_AT.transferred);
    // Admin and Fabrics commands may need less than the buffer that they were given.
    const isIo = this.#owner.qid !== 0 && !this.command.isFabrics;
    const isShort = transferred < this.data.length && isIo;
    if (view.getUint32(0) !== RESPONSE_WORD_0) {
      this.#refuse(`an extended response with result ${view.getUint8(0)}`);
    } else if (completion.cid !== this.command.cid) {
      this.#refuse(`a response to another command (CID ${completion.cid})`);
    } else if (isShort && completion.status === Status.success) {
      this.#refuse("a successful response before all the data");
    } else {
      this.#finish(completion, transferred);
    }
  }

  /** A response tells how much data should have moved, which gives away a lost sequence. */
  #finish(completion: Completion, transferred: number): void {
    if (transferred === this.#moved) this.#owner.complete(this, completion);
    else this.#owner.fail(this, failure("aborted", "a frame was lost"));
  }

  /** A command's data moves one way, in order, and only once. */
  #mayMove(direction: number, offset: number, length: number): boolean {
    const isInRange = offset === this.#moved && length > 0 && offset + length <= this.data.length;
    if (isInRange && direction === this.command.direction) return true;
    this.#refuse(`a transfer of ${length} bytes at ${offset}`);
    return false;
  }
}
