export { CaptureFile, createCaptureFile } from "./capture-file.js";
export { openImage } from "./image.js";
export { readFileBounded, usableMemoryBytes } from "./machine.js";
export { createSharedBus, deviceEndOf, hostEndOf, type SharedBus } from "./shared-bus.js";
export { plainCause } from "./system-error.js";
export { tcpDial } from "./tcp-dial.js";
export { type Listener, listenTcp } from "./tcp-listener.js";
export { type Remote, serveThread, startThread, type Thread } from "./thread.js";
export { startBusyPolling, wallClock } from "./wall-clock.js";
