export { DatagramDial } from "./datagram-dial.js";
export { DatagramListeners } from "./datagram-listener.js";
export type { DatagramFraming } from "@nvmeof/rdma";
export { isLoopback } from "./udp.js";
