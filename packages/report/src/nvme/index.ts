// A controller's pages, in the text of nvme-cli 2.13.

export { exactJson } from "./exact-json.js";
export * from "./features.js";
export * from "./identify-pages.js";
export * from "./log-pages.js";
export { hex, hexDigits, hexDump, linesOf } from "./notation.js";
