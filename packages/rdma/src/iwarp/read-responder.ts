import { type ByteStream, Fifo } from "@nvmeof/wire";
import { Access, type ProtectionDomain } from "../verbs/index.js";
import type { FpduWriter } from "./fpdu-writer.js";
import {
  decodeReadRequest,
  RdmapOpcode,
  READ_REQUEST_BYTES,
  type SegmentHeader,
  UNTAGGED_HEADER_BYTES,
} from "./segment.js";
import { Cause, READ_FAULTS } from "./terminate.js";

/** A request as it came, from its length field on: what a Terminate quotes. */
const QUOTED_BYTES = UNTAGGED_HEADER_BYTES + READ_REQUEST_BYTES;

/** Answers the peer's RDMA Reads from our memory, as fast as the stream takes the answers. */
export class ReadResponder {
  /** Responses that the stream has yet to release. */
  loans = 0;
  readonly #stream: ByteStream;
  readonly #writer: FpduWriter;
  readonly #domain: ProtectionDomain;
  readonly #depth: number;
  readonly #waiting = new Fifo<Uint8Array>();
  #nextMsn = 1;

  constructor(stream: ByteStream, writer: FpduWriter, domain: ProtectionDomain, depth: number) {
    this.#stream = stream;
    this.#writer = writer;
    this.#domain = domain;
    this.#depth = depth;
  }

  /** Returns the cause of a Terminate, if the request cannot be taken. `answer` should follow. */
  onRequest(header: SegmentHeader, bytes: Uint8Array, at: number): number | undefined {
    if (header.msn !== this.#nextMsn) return Cause.invalidSequenceNumber;
    if (header.messageOffset !== 0) return Cause.invalidMessageOffset;
    if (!header.isLast || header.dataBytes !== READ_REQUEST_BYTES) return Cause.malformedMessage;
    if (this.#waiting.length >= this.#depth) return Cause.noBufferAvailable;
    this.#nextMsn = (this.#nextMsn + 1) >>> 0;
    this.#waiting.push(Buffer.from(bytes.subarray(at, at + QUOTED_BYTES)));
    return undefined;
  }

  /** Returns the request at fault, if it meets one. A key is judged when it is about to be used. */
  answer(): { cause: number; request: Uint8Array } | undefined {
    while (this.#waiting.length > 0 && !this.#stream.congested) {
      const request = this.#waiting.shift()!;
      const { sinkStag, sinkOffset, length, sourceStag, sourceOffset } = decodeReadRequest(
        request,
        UNTAGGED_HEADER_BYTES,
      );
      const data = this.#domain.resolve(sourceStag, sourceOffset, length, Access.remoteRead);
      if (typeof data === "string") return { cause: READ_FAULTS[data], request };
      this.loans++;
      const payload = { chunks: [data], release: this.#release };
      this.#writer.tagged(RdmapOpcode.readResponse, sinkStag, sinkOffset, payload);
    }
    return undefined;
  }

  readonly #release = (): void => {
    this.loans--;
  };
}
