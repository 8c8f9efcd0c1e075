export { DatagramDial } from "./datagram-dial.js";
export { DatagramListeners } from "./datagram-listener.js";
export type { DatagramFraming } from "./route.js";
export { isLoopback } from "./udp.js";
