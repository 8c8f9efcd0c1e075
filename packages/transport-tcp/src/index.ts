export type { TcpHostSettings } from "./host-connection.js";
export { tcpHostTransport } from "./host-transport.js";
export { MIN_H2C_DATA_BYTES } from "./pdu.js";
export type { TcpTargetSettings } from "./target-connection.js";
export { DEFAULT_TCP_TARGET, serveTcp } from "./target-port.js";
