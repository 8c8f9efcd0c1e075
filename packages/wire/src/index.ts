export * from "./clock.js";
export * from "./crc32c.js";
export * from "./errors.js";
export * from "./fifo.js";
export * from "./random.js";
export * from "./suggest.js";
export * from "./virtual-clock.js";
