export { RESPONDER_RESOURCES } from "./host-connection.js";
export { errorOf } from "./host-errors.js";
export {
  type RdmaHostSettings,
  type RdmaHostTransport,
  rdmaHostTransport,
} from "./host-transport.js";
export * from "./private-data.js";
export { DEFAULT_RDMA_TARGET, serveRdma } from "./target-port.js";
