export * from "./datagram/index.js";
export * from "./infiniband/index.js";
export * from "./iwarp/index.js";
export * from "./verbs/index.js";
