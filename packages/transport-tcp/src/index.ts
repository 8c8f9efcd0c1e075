export type { TcpHostSettings } from "./host-connection.js";
export { type TcpHostTransport, tcpHostTransport } from "./host-transport.js";
export * from "./pdu.js";
export { decodeTransfer, PduWriter, type Transfer } from "./pdu-writer.js";
export type { TcpTargetSettings } from "./target-connection.js";
export { DEFAULT_TCP_TARGET, serveTcp } from "./target-port.js";
