import { type ByteStream, crc32c, type Payload, payloadOf } from "@nvmeof/wire";
import { putCrc } from "../crc-field.js";
import { CRC_BYTES, SegmentHeader } from "./segment.js";

/** A message this short is copied, and so is never on loan. */
const COPY_LIMIT_BYTES = 96;
/** MPA allows no smaller limit, and its length field little more than the larger. */
const MIN_FPDU_BYTES = 128;
const MAX_FPDU_BYTES = 65_536;

const paddingFor = (dataBytes: number): number => -dataBytes & 3;

/** A loan of other chunks, which ends with that of the payload that they are views of. */
class Reframed implements Payload {
  readonly chunks: readonly Uint8Array[];
  readonly #payload: Payload;

  constructor(payload: Payload, chunks: readonly Uint8Array[]) {
    this.chunks = chunks;
    this.#payload = payload;
  }

  release(): void {
    this.#payload.release();
  }
}

/** Cuts messages into FPDUs, and puts them on a stream. Only the shortest are copied. */
export class FpduWriter {
  readonly #stream: ByteStream;
  readonly #withCrc: boolean;
  readonly #fpduBytes: number;
  readonly #header = new SegmentHeader();
  /** The last MSN of each untagged queue. */
  readonly #msns = [0, 0, 0];

  constructor(stream: ByteStream, withCrc: boolean, segmentBytes: number) {
    this.#stream = stream;
    this.#withCrc = withCrc;
    this.#fpduBytes = Math.min(Math.max(segmentBytes, MIN_FPDU_BYTES), MAX_FPDU_BYTES) & ~3;
  }

  tagged(opcode: number, stag: number, offset: bigint, payload: Payload): void {
    const header = this.#header;
    header.isTagged = true;
    header.taggedOffset = offset;
    this.#emit(opcode, stag, payload);
  }

  untagged(opcode: number, queue: number, stag: number, payload: Payload): void {
    const header = this.#header;
    header.isTagged = false;
    header.queue = queue;
    header.msn = this.#msns[queue] = (this.#msns[queue]! + 1) >>> 0;
    header.messageOffset = 0;
    this.#emit(opcode, stag, payload);
  }

  #emit(opcode: number, stag: number, payload: Payload): void {
    this.#header.opcode = opcode;
    this.#header.stag = stag;
    let length = 0;
    for (const chunk of payload.chunks) length += chunk.length;
    if (length <= COPY_LIMIT_BYTES) {
      this.#copy(payload.chunks, length);
      payload.release();
    } else {
      this.#stream.send(new Reframed(payload, this.#frame(payload.chunks, length)));
    }
  }

  #copy(chunks: readonly Uint8Array[], length: number): void {
    const header = this.#header;
    let at = header.headerBytes;
    const fpdu = Buffer.allocUnsafe(at + length + paddingFor(length) + CRC_BYTES);
    header.isLast = true;
    header.dataBytes = length;
    header.encode(fpdu, 0);
    for (const chunk of chunks) {
      fpdu.set(chunk, at);
      at += chunk.length;
    }
    this.#endFpdu(fpdu, at, 0);
    this.#stream.send(payloadOf(fpdu));
  }

  /** Returns views of the data, with each segment's header before it and its trailer after. */
  #frame(data: readonly Uint8Array[], length: number): Uint8Array[] {
    const header = this.#header;
    const room = this.#fpduBytes - header.headerBytes - CRC_BYTES;
    const chunks: Uint8Array[] = [];
    let index = 0;
    let offset = 0;
    for (let left = length; left > 0; left -= room) {
      const dataBytes = (header.dataBytes = Math.min(left, room));
      const front = Buffer.allocUnsafe(header.headerBytes);
      header.isLast = left <= room;
      header.encode(front, 0);
      chunks.push(front);
      let crc = this.#withCrc ? crc32c(front) : 0;
      for (let wanted = dataBytes; wanted > 0;) {
        const chunk = data[index]!;
        const taken = Math.min(wanted, chunk.length - offset);
        const piece = taken === chunk.length ? chunk : chunk.subarray(offset, offset + taken);
        chunks.push(piece);
        if (this.#withCrc) crc = crc32c(piece, crc);
        wanted -= taken;
        offset = offset + taken < chunk.length ? offset + taken : 0;
        if (offset === 0) index++;
      }
      const trailer = Buffer.allocUnsafe(paddingFor(dataBytes) + CRC_BYTES);
      this.#endFpdu(trailer, 0, crc);
      chunks.push(trailer);
      if (!header.isTagged) header.messageOffset += dataBytes;
      else if (!header.isLast) header.taggedOffset += BigInt(dataBytes);
    }
    return chunks;
  }

  /** Pads an FPDU's last piece from `at`, and ends it with the CRC. `crc` is of the other pieces. */
  #endFpdu(piece: Uint8Array, at: number, crc: number): void {
    const crcAt = piece.length - CRC_BYTES;
    while (at < crcAt) piece[at++] = 0;
    if (this.#withCrc && crcAt > 0) crc = crc32c(piece.subarray(0, crcAt), crc);
    putCrc(piece, crcAt, CRC_BYTES, crc);
  }
}
