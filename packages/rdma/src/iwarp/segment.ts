/**
 * A Framed PDU (FPDU) is iWARP's unit on a TCP stream. Marker PDU Aligned framing (MPA, RFC 5044)
 * gives it a length, padding and a CRC. Inside is one segment of Direct Data Placement (DDP, RFC
 * 5041), which says where data goes, with the opcode of the RDMA Protocol (RDMAP, RFC 5040).
 */

import { crc32c, get16be, get32be, get64be, put32be, put64be } from "@nvmeof/wire";

export const RdmapOpcode = {
  write: 0,
  readRequest: 1,
  readResponse: 2,
  send: 3,
  sendInvalidate: 4,
  sendSolicited: 5,
  sendSolicitedInvalidate: 6,
  terminate: 7,
} as const;

/** DDP's untagged queues. */
export const QueueNumber = { send: 0, readRequest: 1, terminate: 2 } as const;

/** Of DDP and of RDMAP alike. */
export const IWARP_VERSION = 1;

export const LENGTH_BYTES = 2;
export const CRC_BYTES = 4;
/** Both count the length field. */
const TAGGED_HEADER_BYTES = 16;
export const UNTAGGED_HEADER_BYTES = 20;

/** The CRC-32C of any bytes that end in their own. */
const CRC_RESIDUE = 0x48674bc7;

const TAGGED = 0x80;
const LAST = 0x40;

/** The length of the FPDU at `at`. The CRC's field is there even when CRCs are off. */
export function fpduBytesAt(bytes: Uint8Array, at: number): number {
  return ((LENGTH_BYTES + get16be(bytes, at) + 3) & ~3) + CRC_BYTES;
}

export function hasGoodCrc(bytes: Uint8Array, at: number): boolean {
  return crc32c(bytes.subarray(at, at + fpduBytesAt(bytes, at))) === CRC_RESIDUE;
}

/** A segment's header. One object is reused for each segment in turn. */
export class SegmentHeader {
  /** A tagged segment names the memory that it goes to. An untagged one fills a posted buffer. */
  isTagged = false;
  /** This is the last segment of its message. */
  isLast = true;
  ddpVersion = IWARP_VERSION;
  rdmapVersion = IWARP_VERSION;
  opcode = 0;
  /**
   * The Steering Tag: the key of the memory that a tagged segment goes to, or the key that a Send
   * with Invalidate ends.
   */
  stag = 0;
  /** The address in that memory at which a tagged segment's data goes. */
  taggedOffset = 0n;
  /** The `QueueNumber` of an untagged segment. */
  queue = 0;
  /** The Message Sequence Number, which counts the messages of one untagged queue. */
  msn = 0;
  /** Where an untagged segment's data lies within its message. */
  messageOffset = 0;
  dataBytes = 0;

  get headerBytes(): number {
    return this.isTagged ? TAGGED_HEADER_BYTES : UNTAGGED_HEADER_BYTES;
  }

  /** Returns false if the FPDU is too short for its header. */
  decode(bytes: Uint8Array, at: number): boolean {
    const ddp = bytes[at + 2]!;
    const rdmap = bytes[at + 3]!;
    this.isTagged = (ddp & TAGGED) !== 0;
    this.isLast = (ddp & LAST) !== 0;
    this.ddpVersion = ddp & 3;
    this.rdmapVersion = rdmap >> 6;
    this.opcode = rdmap & 0xf;
    this.dataBytes = LENGTH_BYTES + get16be(bytes, at) - this.headerBytes;
    if (this.dataBytes < 0) return false;
    this.stag = get32be(bytes, at + 4);
    if (this.isTagged) {
      this.taggedOffset = get64be(bytes, at + 8);
    } else {
      this.queue = get32be(bytes, at + 8);
      this.msn = get32be(bytes, at + 12);
      this.messageOffset = get32be(bytes, at + 16);
    }
    return true;
  }

  encode(bytes: Uint8Array, at: number): void {
    const length = this.headerBytes - LENGTH_BYTES + this.dataBytes;
    const ddp = (this.isTagged ? TAGGED : 0) | (this.isLast ? LAST : 0) | this.ddpVersion;
    put32be(bytes, at, (length << 16) | (ddp << 8) | (this.rdmapVersion << 6) | this.opcode);
    put32be(bytes, at + 4, this.stag);
    if (this.isTagged) {
      put64be(bytes, at + 8, this.taggedOffset);
    } else {
      put32be(bytes, at + 8, this.queue);
      put32be(bytes, at + 12, this.msn);
      put32be(bytes, at + 16, this.messageOffset);
    }
  }
}

/** The message of an RDMA Read Request. */
export interface ReadRequest {
  readonly sinkStag: number;
  readonly sinkOffset: bigint;
  readonly length: number;
  readonly sourceStag: number;
  readonly sourceOffset: bigint;
}

export const READ_REQUEST_BYTES = 28;

export function encodeReadRequest(request: ReadRequest): Uint8Array {
  const bytes = Buffer.allocUnsafe(READ_REQUEST_BYTES);
  put32be(bytes, 0, request.sinkStag);
  put64be(bytes, 4, request.sinkOffset);
  put32be(bytes, 12, request.length);
  put32be(bytes, 16, request.sourceStag);
  put64be(bytes, 20, request.sourceOffset);
  return bytes;
}

export function decodeReadRequest(bytes: Uint8Array, at: number): ReadRequest {
  return {
    sinkStag: get32be(bytes, at),
    sinkOffset: get64be(bytes, at + 4),
    length: get32be(bytes, at + 12),
    sourceStag: get32be(bytes, at + 16),
    sourceOffset: get64be(bytes, at + 20),
  };
}
