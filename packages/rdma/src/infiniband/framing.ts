/** The three ways in which a packet meets a wire. */

import {
  defineLayout,
  encodeEthernetHeader,
  encodeIpHeader,
  Ethertype,
  get16be,
  InfinibandFrame,
  type IpEnds,
  type IpMarks,
  ipToBytes,
  Ipv4Header,
  Ipv6Header,
  type SocketAddress,
  u16be,
  u8,
  viewOf,
} from "@nvmeof/wire";
import { gidOf, lidOf } from "./addresses.js";
import { MAD_BYTES } from "./cm-messages.js";
import { causeOfDifference, crcAt, ICRC_BYTES, icrcOf, putCrc, VCRC_BYTES, vcrcOf } from "./crc.js";
import { type Framing, MAX_PATH_MTU } from "./link.js";
import {
  BTH_BYTES,
  headerBytesOf,
  looksLikeBth,
  packetBytes,
  readPacket,
  writePacket,
} from "./packet-bytes.js";
import { type Packet, PacketOpcode } from "./packet.js";

export const ROCE_UDP_PORT = 4791;

const ETHERNET_BYTES = 14;
const PROTOCOL_UDP = 17;
const PROTOCOL_BTH = 0x1b;
/** The LRH's next header: a BTH, with no GRH. */
const NEXT_IS_BTH = 2;

const Lrh = defineLayout(8, {
  laneAndVersion: u8(0),
  levelAndNextHeader: u8(1),
  destination: u16be(2),
  words: u16be(4),
  source: u16be(6),
});

const Udp = defineLayout(8, { source: u16be(0), destination: u16be(2), length: u16be(4) });

// The fields that change from packet to packet.
const WORDS_AT = Lrh.offsetOf("words");
const TOTAL_LENGTH_AT = Ipv4Header.offsetOf("totalLength");
const IDENTIFICATION_AT = Ipv4Header.offsetOf("identification");
const PAYLOAD_LENGTH_AT = Ipv6Header.offsetOf("payloadLength");
const UDP_LENGTH_AT = Udp.offsetOf("length");

/** What a frame adds to `packetBytes`, without Ethernet's FCS. RoCEv2 is over IPv4 unless named. */
export const FRAMING_OVERHEAD_BYTES: Readonly<Record<Framing | "roce-v2-ipv6", number>> = {
  infiniband: Lrh.size + ICRC_BYTES + VCRC_BYTES,
  "roce-v1": ETHERNET_BYTES + Ipv6Header.size + ICRC_BYTES,
  "roce-v2": ETHERNET_BYTES + Ipv4Header.size + Udp.size + ICRC_BYTES,
  "roce-v2-ipv6": ETHERNET_BYTES + Ipv6Header.size + Udp.size + ICRC_BYTES,
};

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
   * Otherwise it is the whole length.
   */
  firstLengthIn(train: Uint8Array, skew?: number): number;
  /** The whole frame, for a `Capture`. */
  frame(datagram: Uint8Array, marks?: IpMarks): Uint8Array;
}

export function envelopeFor(
  framing: Framing,
  source: SocketAddress,
  destination: SocketAddress,
): Envelope {
  return framing === "infiniband"
    ? new NativeEnvelope(source, destination)
    : new RoceEnvelope(framing, source, destination);
}

/** The whole frame of a packet, for a `Capture`. */
export function frameOf(envelope: Envelope, packet: Packet, marks?: IpMarks): Uint8Array {
  const datagram = new Uint8Array(packetBytes(packet) + envelope.extraBytes);
  writePacket(packet, datagram, envelope.packetAt);
  envelope.seal(datagram, marks);
  return envelope.frame(datagram, marks);
}

/** LRH, packet, ICRC and VCRC. */
class NativeEnvelope implements Envelope {
  readonly extraBytes = FRAMING_OVERHEAD_BYTES.infiniband;
  readonly packetAt = Lrh.size;
  readonly #lrh: Uint8Array;
  readonly #lrhView: DataView;
  readonly #lead = new Uint8Array(Lrh.size + BTH_BYTES);

  constructor(source: SocketAddress, destination: SocketAddress) {
    this.#lrh = Lrh.encode({
      levelAndNextHeader: NEXT_IS_BTH,
      destination: lidOf(destination),
      source: lidOf(source),
    });
    this.#lrhView = viewOf(this.#lrh);
  }

  seal(datagram: Uint8Array): void {
    const vcrcAt = datagram.length - VCRC_BYTES;
    const icrcAt = vcrcAt - ICRC_BYTES;
    this.#lrhView.setUint16(WORDS_AT, vcrcAt / 4);
    datagram.set(this.#lrh);
    putCrc(datagram, icrcAt, ICRC_BYTES, this.#icrcOf(datagram, icrcAt));
    putCrc(datagram, vcrcAt, VCRC_BYTES, vcrcOf(datagram));
  }

  open(datagram: Uint8Array): Opened | undefined {
    const vcrcAt = datagram.length - VCRC_BYTES;
    const icrcAt = vcrcAt - ICRC_BYTES;
    const packet = readPacket(datagram, Lrh.size, icrcAt);
    const isWhole =
      packet &&
      (datagram[1]! & 3) === NEXT_IS_BTH &&
      get16be(datagram, WORDS_AT) === vcrcAt / 4 &&
      crcAt(datagram, vcrcAt, VCRC_BYTES) === vcrcOf(datagram) &&
      crcAt(datagram, icrcAt, ICRC_BYTES) === this.#icrcOf(datagram, icrcAt);
    return isWhole ? { packet } : undefined;
  }

  firstLengthIn(train: Uint8Array): number {
    const length = 4 * get16be(train, WORDS_AT) + VCRC_BYTES;
    return length < train.length && this.open(train.subarray(0, length)) ? length : train.length;
  }

  frame(datagram: Uint8Array): Uint8Array {
    return new InfinibandFrame(datagram);
  }

  /** With no GRH the LRH is covered, but for its virtual lane. */
  #icrcOf(datagram: Uint8Array, icrcAt: number): number {
    for (let i = 0; i < Lrh.size; i++) this.#lead[i] = datagram[i]!;
    this.#lead[0]! |= 0xf0;
    return icrcOf(this.#lead, datagram, Lrh.size, icrcAt);
  }
}

/** Packet and ICRC, under a GRH (version 1) or under IP and UDP (version 2). */
class RoceEnvelope implements Envelope {
  readonly extraBytes = ICRC_BYTES;
  readonly packetAt = 0;
  readonly #ends: IpEnds;
  readonly #ports: { source: number; destination: number } | undefined;
  readonly #isIpv4: boolean;
  /** Ones in place of an LRH, then the headers as the ICRC sees them. */
  readonly #lead: Uint8Array;
  readonly #leadView: DataView;

  constructor(framing: Framing, source: SocketAddress, destination: SocketAddress) {
    const hasUdp = framing === "roce-v2";
    const bytesOf = (end: SocketAddress): Uint8Array =>
      hasUdp ? ipToBytes(end.host) : gidOf(framing, end);
    this.#ends = { source: bytesOf(source), destination: bytesOf(destination) };
    this.#ports = hasUdp ? { source: source.port, destination: destination.port } : undefined;
    this.#isIpv4 = this.#ends.source.length === 4;

    const headers = this.#headers(0, { trafficClass: 0xff, flowLabel: 0xf_ffff, hopLimit: 0xff });
    const checksumAt = Ipv4Header.offsetOf("checksum");
    if (this.#isIpv4) headers.fill(0xff, checksumAt, checksumAt + 2);
    if (hasUdp) headers.fill(0xff, headers.length - 2);
    this.#lead = new Uint8Array(Lrh.size + headers.length + BTH_BYTES).fill(0xff);
    this.#lead.set(headers, Lrh.size);
    this.#leadView = viewOf(this.#lead);
  }

  seal(datagram: Uint8Array, marks?: IpMarks): void {
    const icrc = this.#icrcOf(datagram, marks?.identification ?? 0);
    putCrc(datagram, datagram.length - ICRC_BYTES, ICRC_BYTES, icrc);
  }

  open(datagram: Uint8Array): Opened | undefined {
    const icrcAt = datagram.length - ICRC_BYTES;
    const packet = readPacket(datagram, 0, icrcAt);
    if (!packet) return undefined;
    const difference = this.#differenceOf(datagram);
    if (difference === 0) return { packet };
    if (!this.#isIpv4) return undefined;
    // The ICRC covers IPv4's ID, which a socket hides. It is good if some ID explains it.
    const afterId = Ipv4Header.size - IDENTIFICATION_AT + Udp.size + icrcAt;
    const cause = causeOfDifference(difference, afterId);
    if (cause > 0xffff) return undefined;
    return { packet, marks: { identification: ((cause & 0xff) << 8) | (cause >> 8) } };
  }

  skewOf(datagram: Uint8Array): number {
    return causeOfDifference(this.#differenceOf(datagram), datagram.length - ICRC_BYTES);
  }

  /** RoCE leaves the length to UDP. So look for a BTH that comes after a right ICRC. */
  firstLengthIn(train: Uint8Array, skew?: number): number {
    const endsAt = (length: number): boolean => {
      if (!looksLikeBth(train, length)) return false;
      const datagram = train.subarray(0, length);
      return skew === undefined
        ? this.#differenceOf(datagram) === 0
        : this.skewOf(datagram) === skew;
    };
    const shortest = headerBytesOf(train[0]!) + ICRC_BYTES;
    // A route's skew is learnt from management datagrams, so their length must not depend on it.
    if (train[0] === PacketOpcode.datagram) return shortest + MAD_BYTES;
    const longest = Math.min(shortest + MAX_PATH_MTU, train.length);
    if (endsAt(longest)) return longest;
    for (let length = shortest; length < longest; length += 4) if (endsAt(length)) return length;
    return train.length;
  }

  frame(datagram: Uint8Array, marks?: IpMarks): Uint8Array {
    const ethernet = encodeEthernetHeader(this.#ends, this.#ports ? undefined : Ethertype.roceV1);
    return Buffer.concat([ethernet, this.#headers(datagram.length, marks), datagram]);
  }

  /** A GRH has the form of an IPv6 header. UDP's checksum is left out, as the ICRC does its work. */
  #headers(datagramBytes: number, marks?: IpMarks): Uint8Array {
    if (!this.#ports) return encodeIpHeader(this.#ends, PROTOCOL_BTH, datagramBytes, marks);
    const length = Udp.size + datagramBytes;
    const ip = encodeIpHeader(this.#ends, PROTOCOL_UDP, length, marks);
    return Buffer.concat([ip, Udp.encode({ ...this.#ports, length })]);
  }

  #differenceOf(datagram: Uint8Array): number {
    return crcAt(datagram, datagram.length - ICRC_BYTES, ICRC_BYTES) ^ this.#icrcOf(datagram, 0);
  }

  #icrcOf(datagram: Uint8Array, identification: number): number {
    const view = this.#leadView;
    const length = datagram.length + (this.#ports ? Udp.size : 0);
    if (this.#isIpv4) {
      view.setUint16(Lrh.size + TOTAL_LENGTH_AT, Ipv4Header.size + length);
      view.setUint16(Lrh.size + IDENTIFICATION_AT, identification);
    } else {
      view.setUint16(Lrh.size + PAYLOAD_LENGTH_AT, length);
    }
    const udpAt = this.#lead.length - BTH_BYTES - Udp.size;
    if (this.#ports) view.setUint16(udpAt + UDP_LENGTH_AT, length);
    return icrcOf(this.#lead, datagram, 0, datagram.length - ICRC_BYTES);
  }
}
