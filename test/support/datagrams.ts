import { packetBytes, writePacket } from "@nvmeof/rdma";

/** An InfiniBand packet, from its BTH to the end of its padding. */
export function bytesOf(packet) {
  const bytes = Buffer.alloc(packetBytes(packet), 0xee);
  writePacket(packet, bytes, 0);
  return bytes;
}

/** A datagram with sound CRCs around `bytes`, whether or not they are a packet. */
export function sealed(envelope, bytes) {
  const datagram = Buffer.alloc(bytes.length + envelope.extraBytes);
  datagram.set(bytes, envelope.packetAt);
  envelope.seal(datagram);
  return datagram;
}
