export { rdmaHostTransport } from "./host-transport.js";
export { ProviderType, RdmaAddress, rdmaAddressOf } from "./private-data.js";
export { DEFAULT_RDMA_TARGET, serveRdma } from "./target-port.js";
