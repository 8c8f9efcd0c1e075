import {
  type Command,
  type Completion,
  decodeCompletion,
  DataDirection,
  type HostQueue,
  type HostQueueEvents,
  type HostQueueSettings,
  PAGE_BYTES,
  SglType,
  Status,
} from "@nvmeof/nvme";
import { type ByteStream, type Dial, NvmeofError, payloadOf } from "@nvmeof/wire";
import {
  ADMIN_IN_CAPSULE_BYTES,
  checkInitialize,
  COMMON_HEADER_BYTES,
  CommonField,
  describeTermination,
  FatalError,
  framingOf,
  Initialize,
  invalidField,
  MIN_H2C_DATA_BYTES,
  outOfSequence,
  PduFlag,
  PduType,
  SHORT_HEADER_BYTES,
  TransferField,
  type Violation,
} from "./pdu.js";
import { type PduHandler, type PduHeader, PduReader, type PduRule } from "./pdu-reader.js";
import { decodeTransfer, PduWriter } from "./pdu-writer.js";

export interface TcpHostSettings {
  /** For messages. */
  readonly name: string;
  readonly dial: Dial;
  readonly headerDigest: boolean;
  readonly dataDigest: boolean;
  /** The alignment that the target must give its data: zero-based, in dwords. */
  readonly hpda: number;
}

/** An outstanding command, and how much of its data has moved. */
interface Exchange {
  readonly cid: number;
  readonly data: Uint8Array;
  readonly direction: number;
  /** An admin or Fabrics command, such as Authentication Receive, may need less than its buffer. */
  readonly mayBeShort: boolean;
  moved: number;
  isGood: boolean;
}

const NO_DATA = new Uint8Array(0);
const CID_OFFSET = COMMON_HEADER_BYTES + 12;
/**
 * If a whole queue of small writes left together, the two ends would take turns. In thirds, one is
 * being made, one is on its way, and the target works on the last.
 */
const BATCHES_PER_QUEUE = 3;

const HEADER_ONLY: PduRule = { hlen: SHORT_HEADER_BYTES, maxDataBytes: 0 };
const RULES = new Map<number, PduRule>([
  [PduType.icResp, { hlen: Initialize.size, maxDataBytes: 0 }],
  [PduType.c2hTermReq, HEADER_ONLY],
  [PduType.capsuleResp, HEADER_ONLY],
  // Its data goes into the command's own buffer, which is its limit.
  [PduType.c2hData, { hlen: SHORT_HEADER_BYTES, maxDataBytes: Infinity }],
  [PduType.r2t, HEADER_ONLY],
]);

/** The host's end of one TCP connection, which is one queue. */
export class HostConnection implements HostQueue, PduHandler {
  readonly #host: TcpHostSettings;
  readonly #queue: HostQueueSettings;
  readonly #events: HostQueueEvents;
  readonly #reader = new PduReader(this);
  readonly #exchanges: (Exchange | undefined)[] = [];
  readonly #stopDialling: () => void;
  #stream: ByteStream | undefined;
  #writer!: PduWriter;
  #state: "new" | "initialized" | "closed" = "new";
  #maxH2cDataBytes = 0;
  // The C2HData PDU whose data is arriving.
  #reading!: Exchange;
  #destination: Uint8Array = NO_DATA;
  #endsCommand = false;

  constructor(host: TcpHostSettings, queue: HostQueueSettings, events: HostQueueEvents) {
    this.#host = host;
    this.#queue = queue;
    this.#events = events;
    this.#stopDialling = host.dial((outcome) => {
      if ("error" in outcome) this.#fail(outcome.error);
      else this.#greet(outcome.value);
    });
  }

  submit(command: Command, data: Uint8Array = NO_DATA): void {
    const { cid } = command;
    const direction = data.length === 0 ? DataDirection.none : command.direction;
    const isIo = this.#queue.qid !== 0 && !command.isFabrics;
    const capsuleBytes = isIo ? this.#queue.inCapsuleBytes : ADMIN_IN_CAPSULE_BYTES;
    const inCapsule = direction === DataDirection.toController && data.length <= capsuleBytes;
    const moved = inCapsule ? data.length : 0;
    this.#exchanges[cid] = { cid, data, direction, mayBeShort: !isIo, moved, isGood: true };
    command.setSgl(inCapsule ? SglType.inCapsule : SglType.transport, data.length);
    this.#writer.command(command, inCapsule ? payloadOf(data) : undefined);
  }

  close(): void {
    if (this.#state === "closed") return;
    // Data of an unfinished write must not trickle out after the write has been retried elsewhere.
    this.#end(this.#queue.qid !== 0 && this.#exchanges.some((exchange) => exchange));
  }

  ruleFor(type: number): PduRule | undefined {
    return RULES.get(type);
  }

  onHeader(header: PduHeader): Violation | undefined {
    if (header.type === PduType.c2hTermReq) {
      this.#lose(`it reported ${describeTermination(header.copy())}`);
      return undefined;
    }
    if (header.type === PduType.icResp) return this.#initialize(header);
    if (this.#state === "new") return outOfSequence("a PDU before ICResp");
    if (header.type === PduType.capsuleResp) return this.#onResponse(header);
    return header.type === PduType.c2hData ? this.#beginData(header) : this.#onR2t(header);
  }

  bufferFor(): Uint8Array {
    return this.#destination;
  }

  onData(data: Uint8Array, digestIsGood: boolean): void {
    const exchange = this.#reading;
    if (data !== this.#destination) this.#destination.set(data);
    exchange.moved += data.length;
    exchange.isGood &&= digestIsGood;
    if (!this.#endsCommand) return;
    const { cid } = exchange;
    const sqid = this.#queue.qid;
    this.#complete(exchange, { dw0: 0, dw1: 0, sqhd: 0, sqid, cid, status: Status.success });
  }

  onViolation(violation: Violation, header: Uint8Array): void {
    this.#writer.terminate(PduType.h2cTermReq, violation, header);
    const problem = this.#state === "new" ? "does not speak NVMe/TCP" : "broke the protocol";
    const message = `${this.#host.name} ${problem}: it sent ${violation.reason}`;
    this.#fail(new NvmeofError("protocol", message));
  }

  get #wantedDigests(): number {
    const { headerDigest, dataDigest } = this.#host;
    return (headerDigest ? PduFlag.headerDigest : 0) | (dataDigest ? PduFlag.dataDigest : 0);
  }

  #greet(stream: ByteStream): void {
    this.#stream = stream;
    this.#writer = new PduWriter(stream);
    stream.limitBatches?.((this.#queue.entries * PAGE_BYTES) / BATCHES_PER_QUEUE);
    stream.start({
      onData: (bytes) => this.#reader.push(bytes),
      nextGap: () => this.#reader.nextGap(),
      onGapFilled: (length) => this.#reader.onGapFilled(length),
      // The queue's depth already bounds what a host can have unsent.
      onDrain: () => undefined,
      onClose: (reason, isSilent) => this.#lose(reason, isSilent),
    });
    // MAXR2T is zero-based: one R2T at a time for each command.
    const request = { pda: this.#host.hpda, dgst: this.#wantedDigests, limit: 0 };
    this.#writer.initialize(PduType.icReq, request);
  }

  #initialize(header: PduHeader): Violation | undefined {
    if (this.#state !== "new") return outOfSequence("a second ICResp");
    const response = Initialize.decode(header.copy());
    const { dgst, limit } = response;
    const violation = checkInitialize(response);
    if (violation) return violation;
    if (dgst & ~this.#wantedDigests) {
      return invalidField(Initialize.offsetOf("dgst"), "a digest that we did not ask for");
    }
    if (limit < MIN_H2C_DATA_BYTES || limit % 4 !== 0) {
      return invalidField(Initialize.offsetOf("limit"), `a MAXH2CDATA of ${limit}`);
    }
    if (dgst !== this.#wantedDigests) {
      const message = `${this.#host.name} declines digests; connect without them`;
      this.#fail(new NvmeofError("protocol", message));
      return undefined;
    }
    this.#maxH2cDataBytes = limit;
    this.#writer.framing = framingOf(dgst, response.pda);
    this.#reader.framing = framingOf(dgst, this.#host.hpda);
    this.#state = "initialized";
    this.#events.onOpen();
    return undefined;
  }

  #onResponse({ view, at }: PduHeader): Violation | undefined {
    const completion = decodeCompletion(view, at + COMMON_HEADER_BYTES);
    const exchange = this.#exchanges[completion.cid];
    if (!exchange)
      return invalidField(CID_OFFSET, `a response to no command (CID ${completion.cid})`);
    const isShort = exchange.moved < exchange.data.length && !exchange.mayBeShort;
    if (isShort && completion.status === Status.success) {
      return outOfSequence("a successful response before all the data");
    }
    this.#complete(exchange, completion);
    return undefined;
  }

  #beginData({ view, at, flags, dataLength }: PduHeader): Violation | undefined {
    const { cccid, offset, length } = decodeTransfer(view, at);
    const exchange = this.#exchanges[cccid];
    if (exchange?.direction !== DataDirection.toHost) {
      return invalidField(TransferField.cccid, `data for no read (CID ${cccid})`);
    }
    if (length !== dataLength || length === 0) {
      return invalidField(TransferField.length, `DATAL ${length} with ${dataLength} bytes of data`);
    }
    const { data } = exchange;
    const violation = checkRange(exchange, offset, length);
    if (violation) return violation;
    this.#endsCommand = (flags & PduFlag.success) !== 0;
    const isShort = offset + length < data.length && !exchange.mayBeShort;
    if (this.#endsCommand && (!(flags & PduFlag.last) || isShort)) {
      return invalidField(CommonField.flags, "SUCCESS before the last of the data");
    }
    this.#reading = exchange;
    this.#destination = length === data.length ? data : data.subarray(offset, offset + length);
    return undefined;
  }

  #onR2t({ view, at }: PduHeader): Violation | undefined {
    const { cccid, ttag, offset, length } = decodeTransfer(view, at);
    const exchange = this.#exchanges[cccid];
    if (exchange?.direction !== DataDirection.toController) {
      return invalidField(TransferField.cccid, `an R2T for no write (CID ${cccid})`);
    }
    if (length === 0) return invalidField(TransferField.length, "an R2T for no bytes");
    const violation = checkRange(exchange, offset, length);
    if (violation) return violation;
    const end = offset + length;
    for (let from = offset; from < end; from += this.#maxH2cDataBytes) {
      const piece = exchange.data.subarray(from, Math.min(from + this.#maxH2cDataBytes, end));
      const flags = from + piece.length === end ? PduFlag.last : 0;
      const transfer = { cccid, ttag, offset: from, length: piece.length };
      this.#writer.transfer(PduType.h2cData, flags, transfer, payloadOf(piece));
    }
    exchange.moved = end;
    return undefined;
  }

  #complete({ cid, isGood }: Exchange, completion: Completion): void {
    this.#exchanges[cid] = undefined;
    const isSpoiled = !isGood && completion.status === Status.success;
    this.#events.onCompletion(
      isSpoiled ? { ...completion, status: Status.transientTransportError } : completion,
    );
  }

  #lose(reason: string, isSilent = false): void {
    const message = `lost the connection to ${this.#host.name}: ${reason}`;
    this.#fail(new NvmeofError(isSilent ? "timeout" : "connection-lost", message));
  }

  #fail(error: Error): void {
    if (this.#state === "closed") return;
    this.#end();
    this.#events.onFailure(error);
  }

  #end(dropsUnsent = false): void {
    this.#state = "closed";
    this.#reader.stop();
    if (!this.#stream) this.#stopDialling();
    else if (dropsUnsent) this.#stream.abort();
    else this.#stream.close();
  }
}

/** A command's data moves in order, and only once. */
function checkRange(
  { moved, data }: Exchange,
  offset: number,
  length: number,
): Violation | undefined {
  if (offset === moved && offset + length <= data.length) return undefined;
  return { fes: FatalError.dataOutOfRange, reason: `a transfer of ${length} bytes at ${offset}` };
}
