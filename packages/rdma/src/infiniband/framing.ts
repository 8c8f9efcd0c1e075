/** The three ways in which a packet meets a wire. */

import { type IpMarks, Ipv4Header, Ipv6Header, type SocketAddress } from "@nvmeof/wire";
import { ICRC_BYTES } from "./crc.js";
import type { Envelope } from "./envelope.js";
import type { Framing } from "./link.js";
import { NATIVE_OVERHEAD_BYTES, NativeEnvelope } from "./native-envelope.js";
import { packetBytes, writePacket } from "./packet-bytes.js";
import type { Packet } from "./packet.js";
import { RoceEnvelope, Udp } from "./roce-envelope.js";

export const ROCE_UDP_PORT = 4791;
export const ETHERNET_HEADER_BYTES = 14;

/** What a frame adds to `packetBytes`, without Ethernet's FCS. RoCEv2 is over IPv4 unless named. */
export const FRAMING_OVERHEAD_BYTES: Readonly<Record<Framing | "roce-v2-ipv6", number>> = {
  infiniband: NATIVE_OVERHEAD_BYTES,
  "roce-v1": ETHERNET_HEADER_BYTES + Ipv6Header.size + ICRC_BYTES,
  "roce-v2": ETHERNET_HEADER_BYTES + Ipv4Header.size + Udp.size + ICRC_BYTES,
  "roce-v2-ipv6": ETHERNET_HEADER_BYTES + Ipv6Header.size + Udp.size + ICRC_BYTES,
};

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
