import type { BlockFormat } from "@nvmeof/nvme";
import type { Task } from "@nvmeof/wire";
import type { HostKey, NamespaceHostSettings } from "./namespace-hosts.js";
import type { ServedNamespace } from "./namespace.js";
import type { Subsystem } from "./subsystem.js";
import type { Zoning } from "./zones/zoning.js";

/** A namespace that a host has asked for, and that has passed every check. */
export interface WantedNamespace extends BlockFormat {
  /** Of its data, without any metadata. */
  readonly sizeBytes: number;
  readonly zoning: Zoning | undefined;
  readonly anaGroup: number;
  readonly creator: HostKey;
  readonly hostSettings: NamespaceHostSettings;
}

/** Makes and removes namespaces for hosts. A target that has none has no Namespace Management. */
export interface NamespaceProvider {
  /** The most that the namespaces which hosts have made may hold together, in all subsystems. */
  readonly capacityBytes: number;
  /** Those namespaces. */
  readonly created: ReadonlySet<ServedNamespace>;
  /** Runs `work` while nobody else adds or removes a namespace. It fails once the target has closed. */
  inTurn<Result>(work: () => Task<Result>): Task<Result>;
  /** Adds a namespace in memory, at the lowest NSID that is free. */
  add(subsystem: Subsystem, wanted: WantedNamespace): Task<ServedNamespace>;
  /** It has left the subsystem before this first waits. */
  remove(subsystem: Subsystem, namespace: ServedNamespace): Task<void>;
}

/** What hosts may yet create. The operator's namespaces may be of any size, and take none of it. */
export function unallocatedBytesOf({ capacityBytes, created }: NamespaceProvider): number {
  return Math.max(capacityBytes - Number(capacityOf([...created])), 0);
}

/** With their metadata. */
export function capacityOf(namespaces: readonly ServedNamespace[]): bigint {
  return namespaces.reduce((sum, { store }) => sum + BigInt(store.sizeBytes), 0n);
}
