import type { SocketAddress } from "./byte-stream.js";
import { defineLayout, octets, u16be, u32be, u8, viewOf } from "./layout.js";

export const TcpFlag = { fin: 0x01, syn: 0x02, rst: 0x04, psh: 0x08, ack: 0x10 } as const;

export interface TcpSegment {
  readonly source: SocketAddress;
  readonly destination: SocketAddress;
  readonly sequence: number;
  readonly acknowledgment: number;
  readonly flags: number;
  readonly data: Uint8Array;
}

const PROTOCOL_TCP = 6;
const HOP_LIMIT = 64;
const DONT_FRAGMENT = 0x4000;

/** A no-op, then the largest window scale, so that a reader never sees the window fill. */
const SYN_OPTIONS = Uint8Array.of(1, 3, 3, 14);

const Ethernet = defineLayout(14, {
  destination: octets(0, 6),
  source: octets(6, 6),
  ethertype: u16be(12),
});

const Ipv4 = defineLayout(20, {
  versionAndLength: u8(0),
  totalLength: u16be(2),
  fragment: u16be(6),
  ttl: u8(8),
  protocol: u8(9),
  checksum: u16be(10),
  source: octets(12, 4),
  destination: octets(16, 4),
});

const Ipv6 = defineLayout(40, {
  version: u8(0),
  payloadLength: u16be(4),
  nextHeader: u8(6),
  hopLimit: u8(7),
  source: octets(8, 16),
  destination: octets(24, 16),
});

const Tcp = defineLayout(20, {
  sourcePort: u16be(0),
  destinationPort: u16be(2),
  sequence: u32be(4),
  acknowledgment: u32be(8),
  dataOffset: u8(12),
  flags: u8(13),
  window: u16be(14),
  checksum: u16be(16),
});

/** The Ethernet frame that carries `segment`, with good checksums. */
export function encodeTcpFrame(segment: TcpSegment): Uint8Array {
  const source = ipToBytes(segment.source.host);
  const destination = ipToBytes(segment.destination.host);
  const options = segment.flags & TcpFlag.syn ? SYN_OPTIONS : new Uint8Array(0);
  const tcp = Tcp.encode({
    sourcePort: segment.source.port,
    destinationPort: segment.destination.port,
    sequence: segment.sequence,
    acknowledgment: segment.acknowledgment,
    dataOffset: ((Tcp.size + options.length) / 4) << 4,
    flags: segment.flags,
    window: 0xffff,
  });
  const length = tcp.length + options.length + segment.data.length;
  const pseudoHeader = [source, destination, Uint8Array.of(0, PROTOCOL_TCP, length >> 8, length)];
  viewOf(tcp).setUint16(
    Tcp.offsetOf("checksum"),
    internetChecksum([...pseudoHeader, tcp, options, segment.data]),
  );
  const ethernet = Ethernet.encode({
    destination: macFor(destination),
    source: macFor(source),
    ethertype: source.length === 4 ? 0x0800 : 0x86dd,
  });
  const ip = encodeIpHeader(source, destination, length);
  return Buffer.concat([ethernet, ip, tcp, options, segment.data]);
}

function encodeIpHeader(source: Uint8Array, destination: Uint8Array, length: number): Uint8Array {
  if (source.length === 16) {
    return Ipv6.encode({
      version: 0x60,
      payloadLength: length,
      nextHeader: PROTOCOL_TCP,
      hopLimit: HOP_LIMIT,
      source,
      destination,
    });
  }
  const header = Ipv4.encode({
    versionAndLength: 0x45,
    totalLength: Ipv4.size + length,
    fragment: DONT_FRAGMENT,
    ttl: HOP_LIMIT,
    protocol: PROTOCOL_TCP,
    source,
    destination,
  });
  viewOf(header).setUint16(Ipv4.offsetOf("checksum"), internetChecksum([header]));
  return header;
}

/** Only the last part may have an odd length. */
function internetChecksum(parts: Uint8Array[]): number {
  let sum = 0;
  for (const part of parts) {
    for (let i = 0; i < part.length; i += 2) sum += (part[i]! << 8) | (part[i + 1] ?? 0);
  }
  while (sum > 0xffff) sum = (sum % 0x10000) + Math.floor(sum / 0x10000);
  return ~sum & 0xffff;
}

/** A locally administered address that ends as the IP address does. */
function macFor(ip: Uint8Array): Uint8Array {
  return Uint8Array.of(2, 0, ...ip.subarray(-4));
}

function ipToBytes(host: string): Uint8Array {
  if (!host.includes(":")) return Uint8Array.from(host.split("."), Number);
  const toBytes = (groups: string): number[] =>
    groups
      .split(":")
      .filter((group) => group !== "")
      .map((group) => parseInt(group, 16))
      .flatMap((word) => [word >> 8, word & 0xff]);
  const [head = [], tail = []] = host.replace(/%.*/, "").split("::").map(toBytes);
  const bytes = new Uint8Array(16);
  bytes.set(head);
  bytes.set(tail, 16 - tail.length);
  return bytes;
}
