export type {
  CommandEvent,
  ConnectEvent,
  DisconnectEvent,
  RecordingSummary,
} from "./monitoring/events.js";
export type { Monitor } from "./monitoring/monitor.js";
export type { Readings } from "./monitoring/readings.js";
export type { Tallies } from "./monitoring/statistics.js";
export { type Counter, OPERATIONS, type Tally } from "./monitoring/tally.js";
export type { TraceEnd, TraceReader } from "./monitoring/trace.js";
export type {
  Emulation,
  HardwareModel,
  LivePathTimes,
  ModelFacts,
  ModelledIo,
} from "./emulation/hardware-model.js";
export { fixedLivePath, LONG_SLEEP_NS } from "./emulation/live-path.js";
export { LONGEST_LOOPBACK_NS } from "./emulation/turnarounds.js";
export { microsecondsOf } from "./emulation/lateness.js";
export { LATE_CAUSES } from "./emulation/timekeeper.js";
export type { ListenRequest, StoreProvider, TargetPlatform } from "./platform.js";
export { type RunningTarget, startTargetOn, type StartExtras } from "./running-target.js";
export { Storage } from "./storage.js";
export type { Verbs } from "./verb-types.js";
export { volatileStores } from "./volatile-stores.js";
