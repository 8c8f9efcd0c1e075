import type { IpMarks } from "@nvmeof/wire";
import type { Packet } from "./packet.js";

export interface Opened {
  readonly packet: Packet;
  /** What the datagram shows of the IP header that it came under. */
  readonly marks?: IpMarks;
}

/** One direction between two ports. A datagram is the part of a frame that a socket carries. */
export interface Envelope {
  /** What a datagram adds to `packetBytes`. */
  readonly extraBytes: number;
  /** Where the packet starts in it. */
  readonly packetAt: number;
  /** Fills in what lies around the packet. */
  seal(datagram: Uint8Array, marks?: IpMarks): void;
  /** Undefined if it is malformed, or a CRC is wrong. */
  open(datagram: Uint8Array): Opened | undefined;
  /**
   * Where the ICRC covers addresses: a number that is the same for all sound datagrams whose
   * addresses were rewritten in the same way.
   */
  skewOf?(datagram: Uint8Array): number;
  /**
   * Where the first datagram ends, if `train` is several side by side that this stack has sealed.
   * A single datagram that is sound is never cut short.
   */
  firstLengthIn(train: Uint8Array, skew?: number): number;
  /** The whole frame, for a `Capture`. */
  frame(datagram: Uint8Array, marks?: IpMarks): Uint8Array;
}
