import {
  Command,
  type Completion,
  type DataCallback,
  DataDirection,
  type ProvenIdentity,
  type QueueLink,
  Status,
  type TargetQueue,
} from "@nvmeof/nvme";
import { type ByteStream, type Clock, formatAddress, type Log, type Payload } from "@nvmeof/wire";
import {
  ADMIN_IN_CAPSULE_BYTES,
  checkInitialize,
  COMMAND_HEADER_BYTES,
  COMMON_HEADER_BYTES,
  describeTermination,
  FatalError,
  framingOf,
  Initialize,
  outOfSequence,
  PduFlag,
  PduType,
  SHORT_HEADER_BYTES,
  type Violation,
} from "./pdu.js";
import { type PduHandler, type PduHeader, PduReader, type PduRule } from "./pdu-reader.js";
import { PduWriter } from "./pdu-writer.js";
import { Solicitor } from "./solicitor.js";
import { type RequestOwner, TcpRequest } from "./target-request.js";

export interface TcpTargetSettings {
  readonly clock: Clock;
  readonly log: Log;
  readonly inCapsuleBytes: number;
  readonly maxH2cDataBytes: number;
  /** The alignment that hosts must give their data: zero-based, in dwords. */
  readonly cpda: number;
  /** Allowed unless given. */
  readonly headerDigest?: DigestPolicy;
  readonly dataDigest?: DigestPolicy;
}

export type DigestPolicy = "allowed" | "required" | "refused";

/** In-capsule data of waiting commands that a connection keeps before it stops reading. */
const MAX_KEPT_BYTES = 16 * 1024 * 1024;

/** The target's end of one TCP connection, which is one queue. */
export class TargetConnection implements PduHandler, QueueLink, RequestOwner {
  readonly provenIdentity: ProvenIdentity | undefined;
  readonly #stream: ByteStream;
  readonly #settings: TcpTargetSettings;
  readonly #queue: TargetQueue;
  readonly #reader = new PduReader(this);
  readonly #writer: PduWriter;
  readonly #solicitor: Solicitor;
  readonly #rules: (PduRule | undefined)[] = [];
  #state: "new" | "initialized" | "closed" = "new";
  /** The command whose in-capsule data is arriving. */
  #capsule: TcpRequest | undefined;
  #keptBytes = 0;
  #holdingBack = false;

  constructor(
    stream: ByteStream,
    settings: TcpTargetSettings,
    accept: (link: QueueLink) => TargetQueue,
    provenIdentity?: ProvenIdentity,
  ) {
    this.provenIdentity = provenIdentity;
    this.#stream = stream;
    this.#settings = settings;
    this.#writer = new PduWriter(stream);
    this.#solicitor = new Solicitor(this.#writer);
    const capsuleBytes = Math.max(settings.inCapsuleBytes, ADMIN_IN_CAPSULE_BYTES);
    const { maxH2cDataBytes } = settings;
    this.#rules[PduType.icReq] = { hlen: Initialize.size, maxDataBytes: 0 };
    this.#rules[PduType.h2cTermReq] = { hlen: SHORT_HEADER_BYTES, maxDataBytes: 0 };
    this.#rules[PduType.capsuleCmd] = { hlen: COMMAND_HEADER_BYTES, maxDataBytes: capsuleBytes };
    this.#rules[PduType.h2cData] = { hlen: SHORT_HEADER_BYTES, maxDataBytes: maxH2cDataBytes };
    this.#queue = accept(this);
  }

  start(): void {
    this.#stream.start({
      onData: (bytes) => this.#reader.push(bytes),
      nextGap: () => this.#reader.nextGap(),
      onGapFilled: (length) => this.#reader.onGapFilled(length),
      onDrain: () => {
        this.#queue.resume();
        this.#readOn();
      },
      onClose: () => this.disconnect(),
    });
  }

  get congested(): boolean {
    return this.#stream.congested;
  }

  get heldBytes(): number {
    return this.#keptBytes + this.#solicitor.heldBytes;
  }

  disconnect(): void {
    if (this.#state === "closed") return;
    this.#state = "closed";
    this.#reader.stop();
    this.#stream.close();
    this.#queue.close();
  }

  abort(): void {
    if (this.#state !== "closed") this.#stream.abort();
    this.disconnect();
  }

  get digests(): number {
    return this.#writer.framing.digests;
  }

  ruleFor(type: number): PduRule | undefined {
    return this.#rules[type];
  }

  onHeader(header: PduHeader): Violation | undefined {
    if (header.type === PduType.h2cTermReq) {
      this.#warn(`the host ended its connection: ${describeTermination(header.copy())}`);
      this.disconnect();
      return undefined;
    }
    if (header.type === PduType.icReq) return this.#initialize(header);
    if (this.#state === "new") return outOfSequence("a PDU before ICReq");
    if (header.type === PduType.h2cData) return this.#solicitor.onHeader(header);
    return this.#beginCapsule(header);
  }

  bufferFor(length: number): Uint8Array {
    return this.#capsule ? Buffer.allocUnsafe(length) : this.#solicitor.bufferFor(length);
  }

  onData(data: Uint8Array, digestIsGood: boolean): void {
    const request = this.#capsule;
    if (!request) {
      this.#solicitor.onData(data, digestIsGood);
      return;
    }
    this.#capsule = undefined;
    // No other command can use it, and an event request might never be answered to give it back.
    if (request.command.direction === DataDirection.toController) request.capsuleData = data;
    request.capsuleIsGood = digestIsGood;
    this.#submit(request);
  }

  onViolation(violation: Violation, header: Uint8Array): void {
    this.#warn(`ended a connection for ${violation.reason}`);
    this.#writer.terminate(PduType.c2hTermReq, violation, header);
    this.disconnect();
  }

  solicit(request: TcpRequest, done: DataCallback): void {
    this.#solicitor.solicit(request, done);
  }

  respond(request: TcpRequest, completion: Completion, payload: Payload | undefined): void {
    // SUCCESS stands for a completion, which is allowed only if the host needs no SQHD from it.
    const dataSaysAll =
      !!payload && !this.#queue.reportsHead && completion.status === Status.success;
    this.#writer.spoiledDigest = request.spoiledDigest;
    if (payload) {
      const flags = dataSaysAll ? PduFlag.last | PduFlag.success : PduFlag.last;
      const { cid, sglLength } = request.command;
      const transfer = { cccid: cid, ttag: 0, offset: 0, length: sglLength };
      this.#writer.transfer(PduType.c2hData, flags, transfer, payload);
    }
    if (!dataSaysAll) this.#writer.response(completion);
    this.#writer.spoiledDigest = 0;
    this.forget(request);
  }

  forget(request: TcpRequest): void {
    if (request.solicitedBytes > 0) this.#solicitor.answered(request);
    if (request.keptBytes > 0) this.#release(request.keptBytes);
  }

  #initialize(header: PduHeader): Violation | undefined {
    if (this.#state !== "new") return outOfSequence("a second ICReq");
    const request = Initialize.decode(header.copy());
    const violation = checkInitialize(request);
    if (violation) return violation;
    if (this.#digestsThatAre("required") & ~request.dgst) {
      const reason = "an ICReq without a digest that is required";
      return { fes: FatalError.unsupportedParameter, fei: Initialize.offsetOf("dgst"), reason };
    }
    const { cpda, maxH2cDataBytes } = this.#settings;
    const dgst =
      request.dgst & (this.#digestsThatAre("allowed") | this.#digestsThatAre("required"));
    const answer = (): void =>
      this.#writer.initialize(PduType.icResp, { pda: cpda, dgst, limit: maxH2cDataBytes });
    if (this.#queue.whenNotSilenced) this.#queue.whenNotSilenced(answer);
    else answer();
    this.#writer.framing = framingOf(dgst, request.pda);
    this.#reader.framing = framingOf(dgst, cpda);
    this.#state = "initialized";
    return undefined;
  }

  #digestsThatAre(policy: DigestPolicy): number {
    const { headerDigest = "allowed", dataDigest = "allowed" } = this.#settings;
    return (
      (headerDigest === policy ? PduFlag.headerDigest : 0) |
      (dataDigest === policy ? PduFlag.dataDigest : 0)
    );
  }

  #beginCapsule({ view, at, dataLength }: PduHeader): Violation | undefined {
    const command = Command.decode(view, at + COMMON_HEADER_BYTES);
    const isIo = !!this.#queue.qid && !command.isFabrics;
    const limit = isIo ? this.#settings.inCapsuleBytes : ADMIN_IN_CAPSULE_BYTES;
    if (dataLength > limit) {
      const reason = `${dataLength} bytes of data in a capsule that may hold ${limit}`;
      return { fes: FatalError.dataLimitExceeded, reason };
    }
    const request = new TcpRequest(this, command);
    if (dataLength > 0) this.#capsule = request;
    else this.#submit(request);
    return undefined;
  }

  #submit(request: TcpRequest): void {
    this.#queue.submit(request);
    if (request.capsuleData) {
      // The command waits its turn, and the bytes under its data are about to be reused.
      request.capsuleData = new Uint8Array(request.capsuleData);
      request.keptBytes = request.capsuleData.length;
      this.#keptBytes += request.keptBytes;
    }
    if (this.#isOverloaded() && this.#state !== "closed") {
      this.#holdingBack = true;
      this.#reader.pause();
      this.#stream.pause();
    }
  }

  #release(keptBytes: number): void {
    const wasFull = this.#keptBytes > MAX_KEPT_BYTES;
    this.#keptBytes -= keptBytes;
    if (wasFull) this.#settings.clock.defer(() => this.#readOn());
  }

  #isOverloaded(): boolean {
    return this.#stream.congested || this.#keptBytes > MAX_KEPT_BYTES;
  }

  #readOn(): void {
    if (!this.#holdingBack || this.#isOverloaded()) return;
    this.#holdingBack = false;
    this.#stream.resume();
    this.#reader.resume();
  }

  #warn(message: string): void {
    this.#settings.log.warn({ peer: formatAddress(this.#stream.remote) }, message);
  }
}
