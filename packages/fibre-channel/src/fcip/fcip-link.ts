import { type ByteStream, type Capture, CapturedStream } from "@nvmeof/wire";
import { eofOf, readFrame, sofOf, writeFrame } from "../encapsulation.js";
import { type Frame, Routing } from "../frame.js";
import type { FrameLink, FrameReceiver } from "../link.js";
import { FramedStream } from "./framed-stream.js";
import {
  DELIMITER_BYTES,
  delimiterAt,
  lengthAt,
  newEnvelope,
  putChecked,
  putLength,
  SOF_AT,
} from "./header.js";

const FRAME_AT = SOF_AT + DELIMITER_BYTES;
/** Requests that a peer may make while it reads none of the answers: an ABTS for every exchange. */
const MAX_UNHEARD_REQUESTS = 0x10000;

/** Frames on a TCP connection. TCP's window is its flow control, so there are no credits. */
export class FcipLink implements FrameLink {
  readonly #stream: ByteStream;
  readonly #envelope = newEnvelope();
  #hasHeardFcip = false;
  #unheardRequests = 0;

  constructor(stream: ByteStream, role: "client" | "server", capture?: Capture) {
    const framed = new FramedStream(stream, role === "server");
    this.#stream = capture ? new CapturedStream(framed, capture, role) : framed;
  }

  get congested(): boolean {
    return this.#stream.congested;
  }

  start(receiver: FrameReceiver): void {
    this.#stream.start({
      onData: (bytes) => {
        const problem = this.#receive(bytes, receiver);
        if (problem === undefined) return;
        this.abort();
        receiver.onDown(problem, true);
      },
      onDrain: () => {
        this.#unheardRequests = 0;
        receiver.onDrain();
      },
      onClose: (reason, isSilent) => receiver.onDown(reason, false, isSilent),
    });
  }

  send(frame: Frame): void {
    const envelope = this.#envelope;
    const eofAt = FRAME_AT + frame.bytes;
    const sof = sofOf(frame);
    const eof = eofOf(frame);
    putLength(envelope, eofAt + DELIMITER_BYTES);
    putChecked(envelope, SOF_AT, sof, sof);
    writeFrame(frame, envelope, FRAME_AT);
    putChecked(envelope, eofAt, eof, eof);
    this.#stream.write(envelope.subarray(0, eofAt + DELIMITER_BYTES));
    frame.lease?.release();
  }

  close(): void {
    this.#stream.close();
  }

  abort(): void {
    this.#stream.abort();
  }

  /** Returns what ends the link, if anything does. A damaged frame is only dropped. */
  #receive(bytes: Uint8Array, receiver: FrameReceiver): string | undefined {
    const eofAt = bytes.length - DELIMITER_BYTES;
    const sof = delimiterAt(bytes, SOF_AT);
    const eof = delimiterAt(bytes, eofAt);
    if (lengthAt(bytes, 0) === undefined || sof === undefined || eof === undefined) {
      return this.#hasHeardFcip ? "it broke the FCIP framing" : "it does not speak FCIP";
    }
    this.#hasHeardFcip = true;
    const frame = readFrame(sof, bytes.subarray(FRAME_AT, eofAt), eof);
    if (!frame) return undefined;
    const isUnheard = this.congested && (frame.opensExchange || frame.rCtl === Routing.abts);
    if (isUnheard && ++this.#unheardRequests > MAX_UNHEARD_REQUESTS) {
      return "it sends requests, and reads no answers";
    }
    receiver.onFrame(frame);
    return undefined;
  }
}
