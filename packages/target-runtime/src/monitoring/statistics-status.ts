export type Operation = "read" | "write" | "flush" | "trim" | "other";

export interface Counts {
  /** I/O commands that have ended, in whatever way. */
  readonly commands: number;
  /** The size of those that succeeded. */
  readonly bytes: number;
  /** Those that completed with an error. */
  readonly errors: number;
  /** Those that ended with no completion, as when their connection was lost. */
  readonly unanswered: number;
  /** Of those that completed. Null until one has been timed. */
  readonly latencyUs: Readonly<Record<"mean" | "p50" | "p99" | "max", number>> | null;
}

/** All I/O commands together, and each kind apart. */
export interface Traffic extends Counts {
  readonly operations: Readonly<Record<Operation, Counts>>;
}

/** Since the target started. The namespaces with their others add up to `total`, and so do the hosts. */
export interface StatisticsStatus {
  readonly total: Traffic;
  readonly namespaces: (Traffic & { readonly subsystem: string; readonly nsid: number })[];
  /** Namespaces past `maxSeries`, those that have been removed, and NSIDs that name none. */
  readonly otherNamespaces: Traffic;
  readonly hosts: (Traffic & { readonly nqn: string; readonly connected: boolean })[];
  /** Hosts past `maxSeries`, and those that left and whose places were needed. */
  readonly otherHosts: Traffic;
}
