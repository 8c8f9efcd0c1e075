export * from "./adapter.js";
export * from "./cm-messages.js";
export { ICRC_BYTES } from "./crc.js";
export type * from "./envelope.js";
export * from "./framing.js";
export * from "./link.js";
export { headerBytesOf, packetBytes, readPacket, writePacket } from "./packet-bytes.js";
export { congestionNotification, Packet, PacketOpcode, Syndrome } from "./packet.js";
