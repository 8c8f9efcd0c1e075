import { get16be, get24be, get32be, type Payload, put32be } from "@nvmeof/wire";

export const FRAME_HEADER_BYTES = 24;
export const CRC_BYTES = 4;
export const FRAME_OVERHEAD_BYTES = FRAME_HEADER_BYTES + CRC_BYTES;
export const MAX_PAYLOAD_BYTES = 2112;

/**
 * Routing Control (R_CTL): what a frame carries. An FC-4, which is a protocol above Fibre Channel
 * such as NVMe, may add categories of its own.
 */
export const Routing = {
  data: 0x01,
  serviceRequest: 0x02,
  serviceReply: 0x03,
  /** An Extended Link Service, such as a login. */
  elsRequest: 0x22,
  elsReply: 0x23,
  fc4Request: 0x32,
  fc4Reply: 0x33,
  /** Abort Sequence, which ends an exchange. A basic accept or reject answers it. */
  abts: 0x81,
  basicAccept: 0x84,
  basicReject: 0x85,
} as const;

/** The header's TYPE: which protocol the payload belongs to. An FC-4 adds its own. */
export const FrameType = { basic: 0x00, els: 0x01, commonTransport: 0x20 } as const;

/** Bits of Frame Control (F_CTL), which place a frame in its sequence and its exchange. */
export const FrameControl = {
  /** The sender is the side that did not open the exchange. */
  fromResponder: 1 << 23,
  firstSequence: 1 << 21,
  lastSequence: 1 << 20,
  /** This is the last frame of its sequence. */
  endSequence: 1 << 19,
  /** Only one side of an exchange may send at a time, and this hands the turn to the other. */
  passInitiative: 1 << 16,
  /** The header's parameter says where this payload lies within the data. */
  relativeOffset: 1 << 3,
  /** How many bytes pad the payload to a whole word. */
  fillMask: 3,
} as const;

/** The fixed addresses at which a fabric offers its services. */
export const WellKnown = {
  fabricLogin: 0xfffffe,
  fabricController: 0xfffffd,
  nameServer: 0xfffffc,
} as const;

/** No port has this address or any above it, as those are kept for the fabric's services. */
export const FIRST_WELL_KNOWN = 0xfffff0;

/** The responder's exchange ID until the responder has chosen one. */
export const UNASSIGNED = 0xffff;

export interface FrameFields {
  /** A `Routing`. */
  readonly rCtl: number;
  /** Destination ID: the 24-bit address of the port that the frame is for. */
  readonly dId: number;
  /** Source ID: the address of the port that sent it. */
  readonly sId: number;
  /** A `FrameType`, or an FC-4's type. */
  readonly type: number;
  /** Bits of `FrameControl`. */
  readonly fCtl: number;
  /** Sequence ID. A sequence is a run of frames in one direction that carries one unit. */
  readonly seqId: number;
  /** Sequence Count, which numbers the frames so that a lost one is noticed. */
  readonly seqCnt: number;
  /** Originator Exchange ID. An exchange is all the sequences of one operation, both ways. */
  readonly oxId: number;
  /** Responder Exchange ID: the other side's name for the same exchange. */
  readonly rxId: number;
  /** In a data frame, the relative offset of its payload. */
  readonly parameter: number;
}

/** A class 3 frame. Its CRC, delimiters and fill bytes are added where it meets real bytes. */
export class Frame implements FrameFields {
  readonly header: Uint8Array;
  readonly payload: Uint8Array;
  /** Whether its start-of-frame delimiter is SOFi3, which initiates a sequence, or SOFn3. */
  readonly startsSequence: boolean;
  /** The loan of this frame's payload, and of those before it in its sequence. */
  lease: Payload | undefined;
  /** For a fault: its CRC is to be wrong. */
  isSpoiled = false;

  constructor(header: Uint8Array, payload: Uint8Array, startsSequence: boolean) {
    this.header = header;
    this.payload = payload;
    this.startsSequence = startsSequence;
  }

  static of(fields: FrameFields, payload: Uint8Array, startsSequence: boolean): Frame {
    const header = new Uint8Array(FRAME_HEADER_BYTES);
    put32be(header, 0, (fields.rCtl << 24) | fields.dId);
    put32be(header, 4, fields.sId);
    put32be(header, 8, (fields.type << 24) | fields.fCtl | fillOf(payload.length));
    put32be(header, 12, (fields.seqId << 24) | fields.seqCnt);
    put32be(header, 16, (fields.oxId << 16) | fields.rxId);
    put32be(header, 20, fields.parameter);
    return new Frame(header, payload, startsSequence);
  }

  get rCtl(): number {
    return this.header[0]!;
  }

  get dId(): number {
    return get24be(this.header, 1);
  }

  get sId(): number {
    return get24be(this.header, 5);
  }

  get type(): number {
    return this.header[8]!;
  }

  get fCtl(): number {
    return get24be(this.header, 9);
  }

  get seqId(): number {
    return this.header[12]!;
  }

  /** Which optional headers precede the payload. */
  get dfCtl(): number {
    return this.header[13]!;
  }

  get seqCnt(): number {
    return get16be(this.header, 14);
  }

  get oxId(): number {
    return get16be(this.header, 16);
  }

  get rxId(): number {
    return get16be(this.header, 18);
  }

  get parameter(): number {
    return get32be(this.header, 20);
  }

  get endsSequence(): boolean {
    return (this.fCtl & FrameControl.endSequence) !== 0;
  }

  get isFromResponder(): boolean {
    return (this.fCtl & FrameControl.fromResponder) !== 0;
  }

  get opensExchange(): boolean {
    const context = this.fCtl & (FrameControl.fromResponder | FrameControl.firstSequence);
    return this.startsSequence && context === FrameControl.firstSequence;
  }

  /** From the header's first byte to the CRC's last. */
  get bytes(): number {
    return FRAME_OVERHEAD_BYTES + this.payload.length + fillOf(this.payload.length);
  }
}

function fillOf(payloadBytes: number): number {
  return -payloadBytes & FrameControl.fillMask;
}
