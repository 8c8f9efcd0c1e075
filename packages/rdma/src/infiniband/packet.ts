/**
 * InfiniBand's transport headers: the Base Transport Header (BTH), and the extended headers that its
 * opcode calls for. They are the same in every framing.
 */

import { get24be, get32be, get64be, put32be, put64be } from "@nvmeof/wire";

/**
 * All but the last two belong to the reliable connection service. A message that fits one packet is
 * `only`; a longer one is a `first`, any number of `middle` packets, and a `last`.
 */
export const PacketOpcode = {
  sendFirst: 0x00,
  sendMiddle: 0x01,
  sendLast: 0x02,
  sendOnly: 0x04,
  writeFirst: 0x06,
  writeMiddle: 0x07,
  writeLast: 0x08,
  writeOnly: 0x0a,
  readRequest: 0x0c,
  readResponseFirst: 0x0d,
  readResponseMiddle: 0x0e,
  readResponseLast: 0x0f,
  readResponseOnly: 0x10,
  acknowledge: 0x11,
  sendLastInvalidate: 0x16,
  sendOnlyInvalidate: 0x17,
  datagram: 0x64,
  congestionNotification: 0x81,
} as const;

/**
 * What an acknowledgement says. The low five bits of an `ack` are a credit count, and those of
 * `receiverNotReady` are the time to wait before a retry.
 */
export const Syndrome = {
  ack: 0x00,
  receiverNotReady: 0x20,
  sequenceError: 0x60,
  invalidRequest: 0x61,
  accessError: 0x62,
} as const;

export const BTH_BYTES = 12;
export const PSN_MASK = 0xff_ffff;
export const DEFAULT_PARTITION = 0xffff;
/** Backward Explicit Congestion Notification: the bit that tells a sender to slow down. */
const BECN = 0x40;

export interface Packet {
  /** The BTH and its extended headers. */
  readonly header: Uint8Array;
  /** Views of the sender's memory, without the padding. */
  readonly payload: readonly Uint8Array[];
  readonly payloadBytes: number;
  /** That of the work that caused it. A response has its request's. */
  readonly tag?: unknown;
  /** Once it is over the views may change, so a packet still on its way counts as lost. */
  readonly loan?: { readonly isOver: boolean };
}

/** A field that the opcode's headers do not have is zero. */
export interface PacketHeaders {
  opcode: number;
  /** Solicited Event: the sender asks that the message's arrival raise an event. */
  solicited: boolean;
  /** The Partition Key. Only ports that share a partition may talk. */
  partition: number;
  destinationQp: number;
  /** The responder must acknowledge this packet, and not wait to cover it with a later one. */
  ackRequest: boolean;
  /** The Packet Sequence Number, of 24 bits, by which loss and duplicates are found. */
  psn: number;
  /** With `length`, the range of remote memory in an RDMA Extended Transport Header (RETH). */
  address: bigint;
  length: number;
  /**
   * The remote key that grants access to that range, or the one that an Invalidate Extended
   * Transport Header (IETH) ends. In a datagram it is the queue key.
   */
  key: number;
  /** A `Syndrome`, from an ACK Extended Transport Header (AETH). */
  syndrome: number;
  /** The Message Sequence Number in that header: how many messages the responder has completed. */
  msn: number;
  /** The sender's queue pair, from a Datagram Extended Transport Header (DETH). */
  sourceQp: number;
}

const EXTENSION_BYTES = { none: 0, reth: 16, aeth: 4, ieth: 4, deth: 8, cnp: 16 } as const;

function extensionOf(opcode: number): keyof typeof EXTENSION_BYTES {
  switch (opcode) {
    case PacketOpcode.writeFirst:
    case PacketOpcode.writeOnly:
    case PacketOpcode.readRequest:
      return "reth";
    case PacketOpcode.readResponseFirst:
    case PacketOpcode.readResponseLast:
    case PacketOpcode.readResponseOnly:
    case PacketOpcode.acknowledge:
      return "aeth";
    case PacketOpcode.sendLastInvalidate:
    case PacketOpcode.sendOnlyInvalidate:
      return "ieth";
    case PacketOpcode.datagram:
      return "deth";
    case PacketOpcode.congestionNotification:
      return "cnp";
    default:
      return "none";
  }
}

export function encodeHeaders(
  fields: Partial<PacketHeaders> & Pick<PacketHeaders, "opcode" | "destinationQp" | "psn">,
  payloadBytes = 0,
): Uint8Array {
  const { opcode, partition = DEFAULT_PARTITION, key = 0 } = fields;
  const extension = extensionOf(opcode);
  const header = new Uint8Array(BTH_BYTES + EXTENSION_BYTES[extension]);
  const flags = (fields.solicited ? 0x80 : 0) | ((-payloadBytes & 3) << 4);
  put32be(header, 0, (opcode << 24) | (flags << 16) | partition);
  put32be(header, 4, fields.destinationQp);
  put32be(header, 8, (fields.ackRequest ? 1 << 31 : 0) | (fields.psn & PSN_MASK));
  if (extension === "reth") {
    const { address = 0n, length = 0 } = fields;
    put64be(header, 12, address);
    put32be(header, 20, key);
    put32be(header, 24, length);
  } else if (extension === "aeth") {
    put32be(header, 12, ((fields.syndrome ?? 0) << 24) | ((fields.msn ?? 0) & PSN_MASK));
  } else if (extension === "cnp") {
    header[4] = BECN;
  } else if (extension !== "none") {
    put32be(header, 12, key);
    if (extension === "deth") put32be(header, 16, fields.sourceQp ?? 0);
  }
  return header;
}

export function decodeHeaders({ header }: Packet): PacketHeaders {
  const opcode = header[0]!;
  const extension = extensionOf(opcode);
  const hasReth = extension === "reth";
  const hasAeth = extension === "aeth";
  const startsWithKey = extension === "ieth" || extension === "deth";
  return {
    opcode,
    solicited: header[1]! >= 0x80,
    partition: get24be(header, 1) & 0xffff,
    destinationQp: get24be(header, 5),
    ackRequest: header[8]! >= 0x80,
    psn: get24be(header, 9),
    address: hasReth ? get64be(header, 12) : 0n,
    length: hasReth ? get32be(header, 24) : 0,
    key: hasReth ? get32be(header, 20) : startsWithKey ? get32be(header, 12) : 0,
    syndrome: hasAeth ? header[12]! : 0,
    msn: hasAeth ? get24be(header, 13) : 0,
    sourceQp: extension === "deth" ? get24be(header, 17) : 0,
  };
}

export const opcodeOf = ({ header }: Packet): number => header[0]!;
export const destinationQpOf = ({ header }: Packet): number => get24be(header, 5);

/** From the BTH to the end of the padding. */
export function packetBytes({ header, payloadBytes }: Packet): number {
  return header.length + payloadBytes + (-payloadBytes & 3);
}

/** RoCEv2's CNP, which tells a queue pair that its packets met congestion. */
export function congestionNotification(destinationQp: number): Packet {
  const opcode = PacketOpcode.congestionNotification;
  return { header: encodeHeaders({ opcode, destinationQp, psn: 0 }), payload: [], payloadBytes: 0 };
}

export function copyPayload({ payload }: Packet, into: Uint8Array, at: number): void {
  for (const view of payload) {
    into.set(view, at);
    at += view.length;
  }
}

/** Fills `packetBytes` of `into`. */
export function writePacket(packet: Packet, into: Uint8Array, at: number): void {
  const payloadAt = at + packet.header.length;
  into.set(packet.header, at);
  copyPayload(packet, into, payloadAt);
  into.fill(0, payloadAt + packet.payloadBytes, at + packetBytes(packet));
}

/** Takes the bytes from the BTH up to the ICRC. The packet is views of them. */
export function readPacket(bytes: Uint8Array): Packet | undefined {
  if (bytes.length < BTH_BYTES || bytes.length % 4 !== 0) return undefined;
  const headerBytes = BTH_BYTES + EXTENSION_BYTES[extensionOf(bytes[0]!)];
  const payloadBytes = bytes.length - headerBytes - ((bytes[1]! >> 4) & 3);
  const version = bytes[1]! & 0x0f;
  if (payloadBytes < 0 || version !== 0) return undefined;
  return {
    header: bytes.subarray(0, headerBytes),
    payload: [bytes.subarray(headerBytes, headerBytes + payloadBytes)],
    payloadBytes,
  };
}

/** How far `psn` is ahead of `base`, or behind it if negative. `base` may be unwrapped. */
export const psnDistance = (psn: number, base: number): number => ((psn - base) << 8) >> 8;

/** An empty message takes one packet too. */
export const packetsFor = (bytes: number, mtu: number): number => Math.ceil(bytes / mtu) || 1;
