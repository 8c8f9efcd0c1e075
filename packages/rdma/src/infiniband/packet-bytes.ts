/** A packet on a wire: from its Base Transport Header (BTH) to the end of its padding. */

import { get16be, get24be, get32be, get64be, put32be, put64be } from "@nvmeof/wire";
import { copyPayload, DEFAULT_PARTITION, Packet, PacketOpcode, PSN_MASK } from "./packet.js";

export const BTH_BYTES = 12;
/** Backward Explicit Congestion Notification: the bit that tells a sender to slow down. */
const BECN = 0x40;

/** Each extended header, and how long the headers are with it. */
const Extension = {
  none: { headerBytes: BTH_BYTES },
  reth: { headerBytes: BTH_BYTES + 16 },
  aeth: { headerBytes: BTH_BYTES + 4 },
  ieth: { headerBytes: BTH_BYTES + 4 },
  deth: { headerBytes: BTH_BYTES + 8 },
  cnp: { headerBytes: BTH_BYTES + 16 },
};

function extensionOf(opcode: number): { headerBytes: number } {
  switch (opcode) {
    case PacketOpcode.writeFirst:
    case PacketOpcode.writeOnly:
    case PacketOpcode.readRequest:
      return Extension.reth;
    case PacketOpcode.readResponseFirst:
    case PacketOpcode.readResponseLast:
    case PacketOpcode.readResponseOnly:
    case PacketOpcode.acknowledge:
      return Extension.aeth;
    case PacketOpcode.sendLastInvalidate:
    case PacketOpcode.sendOnlyInvalidate:
      return Extension.ieth;
    case PacketOpcode.datagram:
      return Extension.deth;
    case PacketOpcode.congestionNotification:
      return Extension.cnp;
    default:
      return Extension.none;
  }
}

export const headerBytesOf = (opcode: number): number => extensionOf(opcode).headerBytes;

export function packetBytes({ opcode, payloadBytes }: Packet): number {
  return headerBytesOf(opcode) + payloadBytes + (-payloadBytes & 3);
}

/** Whether a BTH of ours could start here: the default partition, and no sign of congestion. */
export const looksLikeBth = (bytes: Uint8Array, at: number): boolean =>
  at + BTH_BYTES <= bytes.length && get24be(bytes, at + 2) === DEFAULT_PARTITION << 8;

/** Fills `packetBytes` of `into`. */
export function writePacket(packet: Packet, into: Uint8Array, at: number): void {
  const { opcode, payloadBytes } = packet;
  const extension = extensionOf(opcode);
  const padding = -payloadBytes & 3;
  const flags = (packet.solicited ? 0x80 : 0) | (padding << 4);
  put32be(into, at, (opcode << 24) | (flags << 16) | packet.partition);
  put32be(into, at + 4, packet.destinationQp);
  put32be(into, at + 8, (packet.ackRequest ? 1 << 31 : 0) | packet.psn);
  if (extension === Extension.reth) {
    put64be(into, at + 12, packet.address);
    put32be(into, at + 20, packet.key);
    put32be(into, at + 24, packet.length);
  } else if (extension === Extension.aeth) {
    put32be(into, at + 12, (packet.syndrome << 24) | (packet.msn & PSN_MASK));
  } else if (extension === Extension.cnp) {
    into[at + 4] = BECN;
    into.fill(0, at + BTH_BYTES, at + extension.headerBytes);
  } else if (extension !== Extension.none) {
    put32be(into, at + 12, packet.key);
    if (extension === Extension.deth) put32be(into, at + 16, packet.sourceQp);
  }
  const payloadAt = at + extension.headerBytes;
  copyPayload(packet, into, payloadAt);
  for (let i = 0; i < padding; i++) into[payloadAt + payloadBytes + i] = 0;
}

/** Takes the bytes from the BTH at `at` up to the ICRC at `end`. The payload is a view of them. */
export function readPacket(bytes: Uint8Array, at: number, end: number): Packet | undefined {
  if (end - at < BTH_BYTES || (end - at) % 4 !== 0) return undefined;
  const opcode = bytes[at]!;
  const flags = bytes[at + 1]!;
  const extension = extensionOf(opcode);
  const payloadAt = at + extension.headerBytes;
  const payloadBytes = end - payloadAt - ((flags >> 4) & 3);
  const version = flags & 0x0f;
  if (payloadBytes < 0 || version !== 0) return undefined;

  const packet = new Packet(opcode, get24be(bytes, at + 5), get24be(bytes, at + 9));
  packet.solicited = flags >= 0x80;
  packet.partition = get16be(bytes, at + 2);
  packet.ackRequest = bytes[at + 8]! >= 0x80;
  if (extension === Extension.reth) {
    packet.address = get64be(bytes, at + 12);
    packet.key = get32be(bytes, at + 20);
    packet.length = get32be(bytes, at + 24);
  } else if (extension === Extension.aeth) {
    packet.syndrome = bytes[at + 12]!;
    packet.msn = get24be(bytes, at + 13);
  } else if (extension === Extension.ieth || extension === Extension.deth) {
    packet.key = get32be(bytes, at + 12);
    if (extension === Extension.deth) packet.sourceQp = get24be(bytes, at + 17);
  }
  if (payloadBytes > 0) packet.payload = [bytes.subarray(payloadAt, payloadAt + payloadBytes)];
  packet.payloadBytes = payloadBytes;
  return packet;
}
