export { DatagramDial } from "./datagram-dial.js";
export { DatagramListeners } from "./datagram-listener.js";
