import { get16be, get24be, get32be, type Payload, put32be } from "@nvmeof/wire";

export const FRAME_HEADER_BYTES = 24;
export const CRC_BYTES = 4;
export const FRAME_OVERHEAD_BYTES = FRAME_HEADER_BYTES + CRC_BYTES;
export const MAX_PAYLOAD_BYTES = 2112;

/** R_CTL: what a frame carries. An FC-4 may add categories of its own. */
export const Routing = {
  data: 0x01,
  serviceRequest: 0x02,
  serviceReply: 0x03,
  elsRequest: 0x22,
  elsReply: 0x23,
  fc4Request: 0x32,
  fc4Reply: 0x33,
  abts: 0x81,
  basicAccept: 0x84,
  basicReject: 0x85,
} as const;

/** TYPE. An FC-4 adds its own. */
export const FrameType = { basic: 0x00, els: 0x01, commonTransport: 0x20 } as const;

/** Bits of F_CTL. */
export const FrameControl = {
  fromResponder: 1 << 23,
  firstSequence: 1 << 21,
  lastSequence: 1 << 20,
  endSequence: 1 << 19,
  passInitiative: 1 << 16,
  relativeOffset: 1 << 3,
  fillMask: 3,
} as const;

export const WellKnown = { fabricLogin: 0xfffffe, nameServer: 0xfffffc } as const;

/** RX_ID until the responder has chosen one. */
export const UNASSIGNED = 0xffff;

export interface FrameFields {
  readonly rCtl: number;
  readonly dId: number;
  readonly sId: number;
  readonly type: number;
  readonly fCtl: number;
  readonly seqId: number;
  readonly seqCnt: number;
  readonly oxId: number;
  readonly rxId: number;
  readonly parameter: number;
}

/** A class 3 frame. Its CRC, delimiters and fill bytes are added where it meets real bytes. */
export class Frame implements FrameFields {
  readonly header: Uint8Array;
  readonly payload: Uint8Array;
  /** Whether its delimiter is SOFi3 rather than SOFn3. */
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
