/** The communication manager's messages, and the management datagrams (MADs) that carry them. */

import {
  type Decoded,
  defineLayout,
  ipFromBytes,
  ipToBytes,
  octets,
  type SocketAddress,
  u16be,
  u32be,
  u8,
} from "@nvmeof/wire";
import { bits } from "./bit-fields.js";
import { MANAGEMENT_QP } from "./link.js";
import { copyPayload, Packet, PacketOpcode } from "./packet.js";

/** The kinds of message. REQ, REP and RTU open a connection, and DREQ and DREP close it. */
export const CmAttribute = {
  /** Request for Communication. */
  req: 0x10,
  /** Message Receipt Acknowledgement: the answer will take longer than the sender would wait. */
  mra: 0x11,
  /** Reject, which refuses a request or a reply and gives a `RejectReason`. */
  rej: 0x12,
  /** Reply, which accepts a request. */
  rep: 0x13,
  /** Ready To Use: the side that asked has the reply. */
  rtu: 0x14,
  /** Disconnect Request. */
  dreq: 0x15,
  /** Disconnect Reply. */
  drep: 0x16,
} as const;

export const RejectReason = {
  noQueuePair: 1,
  noResources: 3,
  timeout: 4,
  unsupportedRequest: 5,
  invalidCommunicationId: 6,
  invalidServiceId: 8,
  invalidTransportType: 9,
  staleConnection: 10,
  invalidGid: 12,
  invalidPathMtu: 26,
  insufficientResponderResources: 27,
  consumer: 28,
} as const;

/** Which message a REJ is about. */
export const Rejected = { req: 0, rep: 1, none: 2 } as const;

const MANAGEMENT_Q_KEY = 0x8001_0000;
/** Base version 1, class 7 (CM) in its version 2, method 3 (Send). */
const CM_SEND = 0x0107_0203;
export const MAD_BYTES = 256;
const BODY_BYTES = 232;

/** The top half of the transaction IDs that this stack makes: "NVOF". */
export const OWN_AGENT = 0x4e56_4f46;
/** A service ID is this, then a port: the IP CM's prefix, and TCP's port space. */
export const IP_SERVICE = 0x0106;

const Mad = defineLayout(MAD_BYTES, {
  kind: u32be(0),
  agent: u32be(8),
  transaction: u32be(12),
  attribute: u16be(16),
  body: octets(24, BODY_BYTES),
});

export type CmMessage = Omit<Decoded<typeof Mad>, "kind">;

/** Each side names a connection by a Communication ID of its own. "Local" is always the sender. */
const IDS = { localId: u32be(0), remoteId: u32be(4) };

/** All of an RTU and a DREP that matters, and the start of every other message but a REQ. */
export const CmIds = defineLayout(BODY_BYTES, IDS);

/** A request describes the sender's queue pair, the service that it wants, and the path to use. */
export const CmReq = defineLayout(BODY_BYTES, {
  localId: u32be(0),
  servicePrefix: u32be(8),
  /** The low half of the Service ID: a port space, and the port that a listener has. */
  service: bits(12, 4, { space: 16, port: 16 }),
  guid: octets(16, 8),
  /** The sender's Queue Pair Number, and how many RDMA Reads it answers at once. */
  local: bits(32, 4, { qpn: 24, responderResources: 8 }),
  /** How many RDMA Reads the sender has outstanding at once. */
  initiatorDepth: u8(39),
  remote: bits(43, 1, { cmTimeout: 5, transportType: 2, flowControl: 1 }),
  /** `psn` is the first Packet Sequence Number. A timeout of N means 4.096 µs times 2 to the N. */
  start: bits(44, 4, { psn: 24, cmTimeout: 5, retryCount: 3 }),
  partition: u16be(48),
  /** `rnrRetryCount` is how often a Send may be repeated that finds the Receiver Not Ready. */
  limits: bits(50, 2, { pathMtu: 4, rdcExists: 1, rnrRetryCount: 3, cmRetryCount: 4, srq: 1 }),
  /** A Local Identifier (LID) is a port's address within an InfiniBand subnet. */
  localLid: u16be(52),
  remoteLid: u16be(54),
  /** A Global Identifier (GID) is a port's 128-bit address. On RoCE it holds the IP address. */
  localGid: octets(56, 16),
  remoteGid: octets(72, 16),
  flow: bits(88, 4, { label: 20, reserved: 6, packetRate: 6 }),
  trafficClass: u8(92),
  hopLimit: u8(93),
  path: bits(94, 2, { serviceLevel: 4, subnetLocal: 1, reserved: 3, ackTimeout: 5 }),
  privateData: octets(140, 92),
});

export const CmRep = defineLayout(BODY_BYTES, {
  ...IDS,
  local: bits(12, 3, { qpn: 24 }),
  start: bits(20, 3, { psn: 24 }),
  responderResources: u8(24),
  initiatorDepth: u8(25),
  limits: bits(26, 2, { ackDelay: 5, failover: 2, flowControl: 1, rnrRetryCount: 3, srq: 1 }),
  guid: octets(28, 8),
  privateData: octets(36, 196),
});

export const CmRej = defineLayout(BODY_BYTES, {
  ...IDS,
  about: bits(8, 2, { message: 2, reserved: 6, infoBytes: 7 }),
  reason: u16be(10),
  info: octets(12, 72),
  privateData: octets(84, 148),
});

export const CmMra = defineLayout(BODY_BYTES, {
  ...IDS,
  about: bits(8, 2, { message: 2, reserved: 6, serviceTimeout: 5 }),
});

export const CmDreq = defineLayout(BODY_BYTES, { ...IDS, remote: bits(8, 3, { qpn: 24 }) });

/** A REQ's private data under the IP CM. An IPv4 address takes the last 4 of its 16 bytes. */
const IpCm = defineLayout(92, {
  version: u8(0),
  ip: bits(1, 1, { version: 4 }),
  sourcePort: u16be(2),
  source: octets(4, 16),
  destination: octets(20, 16),
  privateData: octets(36, 56),
});

export interface IpRequest {
  readonly source: SocketAddress;
  readonly destinationHost: string;
  readonly privateData: Uint8Array;
}

export function encodeIpRequest({ source, destinationHost, privateData }: IpRequest): Uint8Array {
  const widened = (host: string): Uint8Array => ipToBytes(host.includes(":") ? host : `::${host}`);
  return IpCm.encode({
    ip: { version: source.host.includes(":") ? 6 : 4 },
    sourcePort: source.port,
    source: widened(source.host),
    destination: widened(destinationHost),
    privateData,
  });
}

export function decodeIpRequest(bytes: Uint8Array): IpRequest | undefined {
  const { version, ip, sourcePort, source, destination, privateData } = IpCm.decode(bytes);
  if (version >> 4 !== 0 || (ip.version !== 4 && ip.version !== 6)) return undefined;
  const hostOf = (wide: Uint8Array): string =>
    ipFromBytes(wide.subarray(ip.version === 4 ? 12 : 0));
  return {
    source: { host: hostOf(source), port: sourcePort },
    destinationHost: hostOf(destination),
    privateData,
  };
}

export function encodeCmPacket(message: CmMessage, psn: number): Packet {
  const packet = new Packet(PacketOpcode.datagram, MANAGEMENT_QP, psn);
  packet.key = MANAGEMENT_Q_KEY;
  packet.sourceQp = MANAGEMENT_QP;
  packet.payload = [Mad.encode({ ...message, kind: CM_SEND })];
  packet.payloadBytes = Mad.size;
  return packet;
}

/** Undefined for any other packet. */
export function decodeCmPacket(packet: Packet): CmMessage | undefined {
  if (packet.opcode !== PacketOpcode.datagram) return undefined;
  const { destinationQp, key } = packet;
  const isManagement = destinationQp === MANAGEMENT_QP && key === MANAGEMENT_Q_KEY;
  if (!isManagement || packet.payloadBytes !== Mad.size) return undefined;
  const bytes = new Uint8Array(Mad.size);
  copyPayload(packet, bytes, 0);
  const { kind, ...message } = Mad.decode(bytes);
  return kind === CM_SEND ? message : undefined;
}
