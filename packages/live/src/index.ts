export { CaptureFile, createCaptureFile } from "./capture-file.js";
export * from "./control/index.js";
export * from "./datagram/index.js";
export * from "./image/index.js";
export * from "./security/index.js";
export { readFileBounded, usableMemoryBytes } from "./machine.js";
export { allocateHugePages, discardPages } from "./memory-advice.js";
export { checkReplaceable, type Existing, isSameFile } from "./output-guard.js";
export { createSharedBuses, deviceEndOf, hostEndOf, type SharedBus } from "./shared-bus.js";
export { plainCause } from "./system-error.js";
export { tcpDial } from "./tcp-dial.js";
export { type Listener, listenTcp, type StreamServer } from "./tcp-listener.js";
export {
  type Remote,
  roomForThreads,
  serveThread,
  startThread,
  type Thread,
  threadLimits,
} from "./thread.js";
export { startBusyPolling, wallClock } from "./wall-clock.js";
