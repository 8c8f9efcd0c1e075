// A controller's pages, decoded. This is loaded only by whoever reads one.

export type { ControllerPage, NamespacePage, PowerStateData } from "../identify-json.js";
export { MAX_DATA_BYTES } from "../raw-command.js";
export * from "./feature-fields.js";
export * from "./feature-page.js";
export * from "./get-log.js";
export * from "./identify-pages.js";
export * from "./inspector.js";
export * from "./log-pages.js";
export * from "./page.js";
export * from "./reservation-page.js";
export * from "./titles.js";
