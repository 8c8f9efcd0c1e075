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
  /** Class-Specific Control, such as a priority. A switch passes it on. */
  readonly csCtl?: number;
  /** Source ID: the address of the port that sent it. */
  readonly sId: number;
  /** A `FrameType`, or an FC-4's type. */
  readonly type: number;
  /** Bits of `FrameControl`. */
  readonly fCtl: number;
  /** Sequence ID. A sequence is a run of frames in one direction that carries one unit. */
  readonly seqId: number;
  /** Data Field Control: which optional headers precede the payload. */
  readonly dfCtl?: number;
  /** Sequence Count, which numbers the frames so that a lost one is noticed. */
  readonly seqCnt: number;
  /** Originator Exchange ID. An exchange is all the sequences of one operation, both ways. */
  readonly oxId: number;
  /** Responder Exchange ID: the other side's name for the same exchange. */
  readonly rxId: number;
  /** In a data frame, the relative offset of its payload. */
  readonly parameter: number;
}

/** A class 3 frame. It becomes bytes, with a CRC and delimiters, only where it meets a real link. */
export class Frame implements FrameFields {
  readonly rCtl: number;
  readonly dId: number;
  readonly csCtl: number;
  readonly sId: number;
  readonly type: number;
  readonly fCtl: number;
  readonly seqId: number;
  readonly dfCtl: number;
  readonly seqCnt: number;
  readonly oxId: number;
  readonly rxId: number;
  readonly parameter: number;
  readonly payload: Uint8Array;
  /** Whether its start-of-frame delimiter is SOFi3, which initiates a sequence, or SOFn3. */
  readonly startsSequence: boolean;
  /** The loan of this frame's payload, and of those before it in its sequence. */
  lease: Payload | undefined;
  /** For a fault: its CRC is to be wrong. */
  isSpoiled = false;

  constructor(fields: FrameFields, payload: Uint8Array, startsSequence: boolean) {
    this.rCtl = fields.rCtl;
    this.dId = fields.dId;
    this.csCtl = fields.csCtl ?? 0;
    this.sId = fields.sId;
    this.type = fields.type;
    this.fCtl = fields.fCtl;
    this.seqId = fields.seqId;
    this.dfCtl = fields.dfCtl ?? 0;
    this.seqCnt = fields.seqCnt;
    this.oxId = fields.oxId;
    this.rxId = fields.rxId;
    this.parameter = fields.parameter;
    this.payload = payload;
    this.startsSequence = startsSequence;
  }

  static decode(header: Uint8Array, payload: Uint8Array, startsSequence: boolean): Frame {
    const fields = {
      rCtl: header[0]!,
      dId: get24be(header, 1),
      csCtl: header[4]!,
      sId: get24be(header, 5),
      type: header[8]!,
      fCtl: get24be(header, 9),
      seqId: header[12]!,
      dfCtl: header[13]!,
      seqCnt: get16be(header, 14),
      oxId: get16be(header, 16),
      rxId: get16be(header, 18),
      parameter: get32be(header, 20),
    };
    return new Frame(fields, payload, startsSequence);
  }

  writeHeader(into: Uint8Array, at: number): void {
    put32be(into, at, (this.rCtl << 24) | this.dId);
    put32be(into, at + 4, (this.csCtl << 24) | this.sId);
    put32be(into, at + 8, (this.type << 24) | this.fCtl | fillOf(this.payload.length));
    put32be(into, at + 12, (this.seqId << 24) | (this.dfCtl << 16) | this.seqCnt);
    put32be(into, at + 16, (this.oxId << 16) | this.rxId);
    put32be(into, at + 20, this.parameter);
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
