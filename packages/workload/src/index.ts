export type * from "./block-device.js";
