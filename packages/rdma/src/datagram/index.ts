export * from "./dial.js";
export * from "./port.js";
export type { DatagramFraming } from "./route.js";
export type * from "./socket.js";
