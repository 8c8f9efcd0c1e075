import { type Command, type Completion, encodeCompletion } from "@nvmeof/nvme";
import { type ByteStream, crc32c, crc32cOfHeader, type Payload, viewOf } from "@nvmeof/wire";
import {
  COMMAND_HEADER_BYTES,
  COMMON_HEADER_BYTES,
  CommonField,
  DIGEST_BYTES,
  INITIAL_FRAMING,
  Initialize,
  PduFlag,
  PduType,
  SHORT_HEADER_BYTES,
  Terminate,
  TransferField,
  type Violation,
} from "./pdu.js";

/** Which part of which command's data a PDU carries or asks for. */
export interface Transfer {
  readonly cccid: number;
  readonly ttag: number;
  readonly offset: number;
  readonly length: number;
}

export function decodeTransfer(view: DataView, at: number): Transfer {
  return {
    cccid: view.getUint16(at + TransferField.cccid, true),
    ttag: view.getUint16(at + TransferField.ttag, true),
    offset: view.getUint32(at + TransferField.offset, true),
    length: view.getUint32(at + TransferField.length, true),
  };
}

/** PDO is one byte, so a header with its digest and padding is never longer. */
const MAX_PREFIX_BYTES = 256;

/** Headers are whole dwords already, and few peers ask for more. */
const roundUp = (bytes: number, unit: number): number =>
  unit === 4 ? bytes : Math.ceil(bytes / unit) * unit;

/**
 * Puts PDUs on a stream, with their digests and padding. Payloads are never copied here. A header is
 * written in whole dwords, as the stream reads it so, and a processor stalls on a dword made of parts.
 */
export class PduWriter {
  framing = INITIAL_FRAMING;
  /** For a fault: the flag of a digest that is to come out wrong. */
  spoiledDigest = 0;
  readonly #stream: ByteStream;
  readonly #scratch = new Uint8Array(MAX_PREFIX_BYTES);
  readonly #view = viewOf(this.#scratch);
  /** Views of the start of the scratch space, by length in dwords. A connection uses few. */
  readonly #prefixes: (Uint8Array | undefined)[] = [];

  constructor(stream: ByteStream) {
    this.#stream = stream;
  }

  initialize(type: number, fields: { pda: number; dgst: number; limit: number }): void {
    const { size } = Initialize;
    this.#stream.write(Initialize.encode({ type, hlen: size, plen: size, ...fields }));
  }

  terminate(type: number, { fes, fei }: Violation, faultyHeader: Uint8Array): void {
    const plen = Terminate.size + faultyHeader.length;
    this.#stream.write(Terminate.encode({ type, hlen: Terminate.size, plen, fes, fei }));
    this.#stream.write(faultyHeader);
  }

  command(command: Command, data?: Payload): void {
    command.encode(this.#view, COMMON_HEADER_BYTES);
    this.#emit(PduType.capsuleCmd, 0, COMMAND_HEADER_BYTES, data);
  }

  response(completion: Completion): void {
    encodeCompletion(completion, this.#view, COMMON_HEADER_BYTES);
    this.#emit(PduType.capsuleResp, 0, SHORT_HEADER_BYTES, undefined);
  }

  /** An H2CData or a C2HData with its payload, or an R2T with none. */
  transfer(type: number, flags: number, transfer: Transfer, data?: Payload): void {
    const view = this.#view;
    view.setInt32(TransferField.cccid, transfer.cccid | (transfer.ttag << 16), true);
    view.setUint32(TransferField.offset, transfer.offset, true);
    view.setUint32(TransferField.length, transfer.length, true);
    view.setUint32(TransferField.length + 4, 0);
    this.#emit(type, flags, SHORT_HEADER_BYTES, data);
  }

  #emit(type: number, flags: number, hlen: number, data: Payload | undefined): void {
    const view = this.#view;
    const { alignmentBytes } = this.framing;
    const digests = data ? this.framing.digests : this.framing.digests & PduFlag.headerDigest;
    const headerBytes = digests & PduFlag.headerDigest ? hlen + DIGEST_BYTES : hlen;
    const pdo = data ? roundUp(headerBytes, alignmentBytes) : 0;
    const prefixBytes = data ? pdo : headerBytes;
    let plen = prefixBytes + (digests & PduFlag.dataDigest ? DIGEST_BYTES : 0);
    if (data) for (const chunk of data.chunks) plen += chunk.length;

    view.setInt32(
      CommonField.type,
      type | ((flags | digests) << 8) | (hlen << 16) | (pdo << 24),
      true,
    );
    view.setUint32(CommonField.plen, plen, true);
    if (headerBytes > hlen) {
      const digest = crc32cOfHeader(view, 0, hlen);
      view.setUint32(hlen, digest ^ (this.spoiledDigest & PduFlag.headerDigest), true);
    }
    if (prefixBytes > headerBytes) this.#scratch.fill(0, headerBytes, prefixBytes);
    this.#writeScratch(prefixBytes);
    if (data) this.#emitData(data, (digests & PduFlag.dataDigest) !== 0);
  }

  #emitData(data: Payload, withDigest: boolean): void {
    if (withDigest && !this.spoiledDigest && this.#stream.sendWithCrc) {
      this.#stream.sendWithCrc(data);
      return;
    }
    let digest = 0;
    if (withDigest) for (const chunk of data.chunks) digest = crc32c(chunk, digest);
    this.#stream.send(data);
    if (!withDigest) return;
    this.#view.setUint32(0, digest ^ (this.spoiledDigest & PduFlag.dataDigest), true);
    this.#writeScratch(DIGEST_BYTES);
  }

  #writeScratch(length: number): void {
    const stream = this.#stream;
    if (stream.writeDwords) stream.writeDwords(this.#view, length);
    else stream.write((this.#prefixes[length >> 2] ??= this.#scratch.subarray(0, length)));
  }
}
