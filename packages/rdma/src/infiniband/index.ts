export * from "./adapter.js";
export * from "./cm-messages.js";
export { ICRC_BYTES } from "./crc.js";
export * from "./framing.js";
export * from "./link.js";
export { packetBytes, readPacket, writePacket } from "./packet-bytes.js";
export {
  congestionNotification,
  destinationQpOf,
  opcodeOf,
  Packet,
  PacketOpcode,
  Syndrome,
} from "./packet.js";
