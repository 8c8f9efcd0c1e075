import { defineLayout, octets, u16be, u32be, u8, viewOf } from "./layout.js";

const HOP_LIMIT = 64;
const DONT_FRAGMENT = 0x4000;

export const Ethertype = { ipv4: 0x0800, ipv6: 0x86dd, roceV1: 0x8915 } as const;

const Ethernet = defineLayout(14, {
  destination: octets(0, 6),
  source: octets(6, 6),
  ethertype: u16be(12),
});

export const Ipv4Header = defineLayout(20, {
  versionAndLength: u8(0),
  trafficClass: u8(1),
  totalLength: u16be(2),
  identification: u16be(4),
  fragment: u16be(6),
  hopLimit: u8(8),
  protocol: u8(9),
  checksum: u16be(10),
  source: octets(12, 4),
  destination: octets(16, 4),
});

export const Ipv6Header = defineLayout(40, {
  versionClassAndLabel: u32be(0),
  payloadLength: u16be(4),
  protocol: u8(6),
  hopLimit: u8(7),
  source: octets(8, 16),
  destination: octets(24, 16),
});

/** The fields of an IP header that are the sender's, or a router's, to choose. */
export interface IpMarks {
  /** The Differentiated Services Code Point, above two bits of Explicit Congestion Notification. */
  readonly trafficClass?: number;
  readonly hopLimit?: number;
  /** IPv4 only. */
  readonly identification?: number;
  /** IPv6 only. */
  readonly flowLabel?: number;
}

/** Addresses of 4 bytes or of 16. */
export interface IpEnds {
  readonly source: Uint8Array;
  readonly destination: Uint8Array;
}

/** Its addresses are locally administered, and end as the IP addresses do. */
export function encodeEthernetHeader(
  { source, destination }: IpEnds,
  ethertype: number = source.length === 4 ? Ethertype.ipv4 : Ethertype.ipv6,
): Uint8Array {
  const macFor = (ip: Uint8Array): Uint8Array => Uint8Array.of(2, 0, ...ip.subarray(-4));
  return Ethernet.encode({ destination: macFor(destination), source: macFor(source), ethertype });
}

export function encodeIpHeader(
  { source, destination }: IpEnds,
  protocol: number,
  payloadLength: number,
  { trafficClass = 0, hopLimit = HOP_LIMIT, identification, flowLabel = 0 }: IpMarks = {},
): Uint8Array {
  const shared = { protocol, hopLimit, source, destination };
  if (source.length === 16) {
    const versionClassAndLabel = (6 << 28) | (trafficClass << 20) | flowLabel;
    return Ipv6Header.encode({ ...shared, versionClassAndLabel, payloadLength });
  }
  const header = Ipv4Header.encode({
    ...shared,
    versionAndLength: 0x45,
    trafficClass,
    totalLength: Ipv4Header.size + payloadLength,
    identification,
    fragment: DONT_FRAGMENT,
  });
  viewOf(header).setUint16(Ipv4Header.offsetOf("checksum"), internetChecksum([header]));
  return header;
}

/** TCP's and UDP's checksum. Only the last part may have an odd length. */
export function transportChecksum(ends: IpEnds, protocol: number, parts: Uint8Array[]): number {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  const rest = Uint8Array.of(0, protocol, length >> 8, length);
  return internetChecksum([ends.source, ends.destination, rest, ...parts]);
}

function internetChecksum(parts: Uint8Array[]): number {
  let sum = 0;
  for (const part of parts) {
    for (let i = 0; i < part.length; i += 2) sum += (part[i]! << 8) | (part[i + 1] ?? 0);
  }
  while (sum > 0xffff) sum = (sum % 0x10000) + Math.floor(sum / 0x10000);
  return ~sum & 0xffff;
}

export function ipToBytes(host: string): Uint8Array {
  if (!host.includes(":")) return Uint8Array.from(host.split("."), Number);
  const toBytes = (groups: string): number[] =>
    groups
      .split(":")
      .filter((group) => group !== "")
      .flatMap((group) => {
        if (group.includes(".")) return [...ipToBytes(group)];
        const word = parseInt(group, 16);
        return [word >> 8, word & 0xff];
      });
  const [head = [], tail = []] = host.replace(/%.*/, "").split("::").map(toBytes);
  const bytes = new Uint8Array(16);
  bytes.set(head);
  bytes.set(tail, 16 - tail.length);
  return bytes;
}

/** IPv6 comes in the short form of RFC 5952. */
export function ipFromBytes(bytes: Uint8Array): string {
  if (bytes.length === 4) return bytes.join(".");
  const words = Array.from({ length: 8 }, (_, i) => (bytes[2 * i]! << 8) | bytes[2 * i + 1]!);
  const full = `:${words.map((word) => word.toString(16)).join(":")}:`;
  const [longest] = (full.match(/:0(:0)+:/g) ?? []).sort((a, b) => b.length - a.length);
  return (longest ? full.replace(longest, "::") : full).replace(/^:(?!:)|(?<!:):$/g, "");
}
