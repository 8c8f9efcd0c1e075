export { Capacity, type CapacityLimits } from "./capacity/capacity.js";
export { fitsCopyLimits } from "./commands/copy.js";
export { ioDescriptorOf } from "./commands/io.js";
export { awaitsRanges, rangesOf } from "./commands/named-ranges.js";
export type { Controller } from "./controller.js";
export type { Directory, Referral } from "./directory.js";
export type { Fault, FaultRule, Path } from "./faults/fault.js";
export type { FaultKind } from "./faults/kind.js";
export { namespacesUnder } from "./faults/power-loss.js";
export { RETRY_DELAYS_MS } from "./faults/retry-delay.js";
export {
  ALL_LBA_FORMATS,
  fitsFormat,
  METADATA_SIZES,
  PLAIN_LBA_FORMATS,
  storeBytesFor,
} from "./formats.js";
export { EVERY_HOST, type Keyholders } from "./host-list.js";
export type { HostKey, NamespaceHostSettings } from "./namespace-hosts.js";
export type { NamespaceProvider } from "./namespace-provider.js";
export { type ServedNamespace, MAX_NSID, type Namespace } from "./namespace.js";
export type { Pace, Pacer } from "./pacer.js";
export { MAX_ANA_GROUP, type Port } from "./port.js";
export type { Request } from "./request.js";
export { type ControllerLimits, DEFAULT_LIMITS, type TargetSettings } from "./settings.js";
export { MemoryStore, storableBytesIn } from "./stores/memory-store.js";
export { NullStore } from "./stores/null-store.js";
export { PagePool } from "./stores/page-pool.js";
export { VolatileCache } from "./stores/volatile-cache.js";
export type { Subsystem } from "./subsystem.js";
export { NvmeTarget } from "./target.js";
export type { WatchedCommand } from "./watch/watched-command.js";
export type { CommandWatcher, HostWatcher } from "./watch/watcher.js";
export { MAX_ZONES } from "./zones/zone-table.js";
export type { Zoning } from "./zones/zoning.js";
