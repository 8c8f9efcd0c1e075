import { assert, type ByteStream, Fifo, type Payload, payloadOf } from "@nvmeof/wire";
import {
  type RdmaRead,
  releasePayload,
  type SendWork,
  type WorkCompletion,
  type WorkStatus,
} from "../verbs/index.js";
import type { FpduWriter } from "./fpdu-writer.js";
import { encodeReadRequest, QueueNumber, RdmapOpcode, type SegmentHeader } from "./segment.js";
import { Cause } from "./terminate.js";

/** The STag of the Read Responses that we ask for. They come in order, so one serves for all. */
const SINK_STAG = 0x100;

interface Posted<Work extends SendWork = SendWork> extends WorkCompletion {
  readonly work: Work;
  /** It is "flushed" until the work is done. */
  status: WorkStatus;
}

/**
 * Posted work, on its way to the stream. A Send or a Write is done once the stream has released
 * it, as iWARP acknowledges nothing; a Read, once its response is whole.
 */
export class SendQueue {
  /** Messages that the stream has yet to release. */
  loans = 0;
  readonly #stream: ByteStream;
  readonly #writer: FpduWriter;
  readonly #readDepth: number;
  readonly #onDone: () => void;
  readonly #uncompleted = new Fifo<Posted>();
  readonly #unsent = new Fifo<Posted>();
  readonly #reads = new Fifo<Posted<RdmaRead>>();
  /** Of the oldest Read. */
  #readBytes = 0;

  /** `onDone` may come from inside any call. */
  constructor(stream: ByteStream, writer: FpduWriter, readDepth: number, onDone: () => void) {
    this.#stream = stream;
    this.#writer = writer;
    this.#readDepth = readDepth;
    this.#onDone = onDone;
  }

  post(work: SendWork): void {
    assert(work.opcode !== "read" || this.#readDepth > 0, "a queue pair that reads has a depth");
    const posted: Posted = { work, status: "flushed", bytes: 0 };
    this.#uncompleted.push(posted);
    this.#unsent.push(posted);
    this.transmit();
  }

  transmit(): void {
    while (this.#unsent.length > 0 && !this.#stream.congested) {
      if (this.#unsent.peek()!.work.opcode === "read" && this.#reads.length >= this.#readDepth) {
        return;
      }
      this.#start(this.#unsent.shift()!);
    }
  }

  /** Returns the cause of a Terminate, if this is not the next part of the oldest Read. */
  onReadResponse(header: SegmentHeader, data: Uint8Array): number | undefined {
    const oldest = this.#reads.peek();
    if (!oldest || header.stag !== SINK_STAG) return Cause.invalidSinkKey;
    const { into } = oldest.work;
    const end = this.#readBytes + data.length;
    const fits = header.isLast ? end === into.length : end <= into.length;
    if (!fits || header.taggedOffset !== BigInt(this.#readBytes)) return Cause.sinkOutOfBounds;
    into.set(data, this.#readBytes);
    this.#readBytes = header.isLast ? 0 : end;
    if (header.isLast) {
      this.#reads.shift()!.status = "success";
      this.transmit();
    }
    return undefined;
  }

  /** The next completion, in the order of posting. */
  takeDone(): WorkCompletion | undefined {
    return this.#uncompleted.peek()?.status === "success" ? this.#uncompleted.shift() : undefined;
  }

  /** The peer has refused the oldest Read. */
  failRead(status: WorkStatus): void {
    const oldest = this.#reads.peek();
    if (oldest) oldest.status = status;
  }

  /** Gives up all that is left, and returns its completions. */
  flush(): WorkCompletion[] {
    for (const { work } of this.#unsent.takeAll()) releasePayload(work);
    return this.#uncompleted.takeAll().map((posted) => ({ ...posted }));
  }

  #start(posted: Posted): void {
    const { work } = posted;
    if (work.opcode === "read") {
      this.#reads.push(posted as Posted<RdmaRead>);
      const request = encodeReadRequest({
        sinkStag: SINK_STAG,
        sinkOffset: 0n,
        length: work.into.length,
        sourceStag: work.key,
        sourceOffset: work.address,
      });
      const message = payloadOf(request);
      this.#writer.untagged(RdmapOpcode.readRequest, QueueNumber.readRequest, 0, message);
      return;
    }
    this.loans++;
    const loan: Payload = {
      chunks: work.payload.chunks,
      release: () => {
        this.loans--;
        posted.status = "success";
        work.payload.release();
        this.#onDone();
      },
    };
    if (work.opcode === "write") {
      this.#writer.tagged(RdmapOpcode.write, work.key, work.address, loan);
    } else {
      const { invalidateKey } = work;
      const opcode = invalidateKey === undefined ? RdmapOpcode.send : RdmapOpcode.sendInvalidate;
      this.#writer.untagged(opcode, QueueNumber.send, invalidateKey ?? 0, loan);
    }
  }
}
