import {
  defineLayout,
  encodeEthernetHeader,
  encodeIpHeader,
  Ethertype,
  type IpEnds,
  type IpMarks,
  ipToBytes,
  Ipv4Header,
  Ipv6Header,
  type SocketAddress,
  u16be,
  viewOf,
} from "@nvmeof/wire";
import { crcAt, putCrc } from "../crc-field.js";
import { gidOf } from "./addresses.js";
import { MAD_BYTES } from "./cm-messages.js";
import { causeOfDifference, ICRC_BYTES, icrcOf } from "./crc.js";
import type { Envelope, Opened } from "./envelope.js";
import { type Framing, MAX_PATH_MTU } from "./link.js";
import { BTH_BYTES, headerBytesOf, looksLikeBth, readPacket } from "./packet-bytes.js";
import { PacketOpcode } from "./packet.js";

const PROTOCOL_UDP = 17;
const PROTOCOL_BTH = 0x1b;
/** RoCE has no Local Route Header, but its ICRC begins with ones in the place of one. */
const LRH_BYTES = 8;

export const Udp = defineLayout(8, { source: u16be(0), destination: u16be(2), length: u16be(4) });

// The fields that change from packet to packet.
const TOTAL_LENGTH_AT = Ipv4Header.offsetOf("totalLength");
const IDENTIFICATION_AT = Ipv4Header.offsetOf("identification");
const PAYLOAD_LENGTH_AT = Ipv6Header.offsetOf("payloadLength");
const UDP_LENGTH_AT = Udp.offsetOf("length");

/** Packet and ICRC, under a GRH (version 1) or under IP and UDP (version 2). */
export class RoceEnvelope implements Envelope {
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
    this.#lead = new Uint8Array(LRH_BYTES + headers.length + BTH_BYTES).fill(0xff);
    this.#lead.set(headers, LRH_BYTES);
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
      view.setUint16(LRH_BYTES + TOTAL_LENGTH_AT, Ipv4Header.size + length);
      view.setUint16(LRH_BYTES + IDENTIFICATION_AT, identification);
    } else {
      view.setUint16(LRH_BYTES + PAYLOAD_LENGTH_AT, length);
    }
    const udpAt = this.#lead.length - BTH_BYTES - Udp.size;
    if (this.#ports) view.setUint16(udpAt + UDP_LENGTH_AT, length);
    return icrcOf(this.#lead, datagram, 0, datagram.length - ICRC_BYTES);
  }
}
