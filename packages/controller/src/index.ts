export { MAX_NSID, type Namespace } from "./namespace.js";
export { type ControllerLimits, DEFAULT_LIMITS, type TargetSettings } from "./settings.js";
export { MemoryStore } from "./stores/memory-store.js";
export { NullStore } from "./stores/null-store.js";
export { PagePool } from "./stores/page-pool.js";
export type { Subsystem } from "./subsystem.js";
export { NvmeTarget } from "./target.js";
