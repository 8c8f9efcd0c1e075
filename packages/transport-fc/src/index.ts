export { fcipTerms, serveFcip } from "./fcip-listener.js";
export { erspRatioFor } from "./host-connection.js";
export { type FcHostSettings, HostLogin } from "./host-login.js";
export { type FcHostTransport, fcHostTransport } from "./host-transport.js";
export { ExtendedResponse, FCP_TYPE, Unit } from "./information-units.js";
export * from "./link-services.js";
export { FcTargetPort } from "./target-port.js";
