import type { AnaStateName, FaultOptions, StoreKind } from "@nvmeof/config";
import type { FaultKind, Zoning } from "@nvmeof/controller";
import type { StatisticsStatus } from "./monitoring/statistics-status.js";
import type { EmulationStatus } from "./emulation/status.js";

export interface ListenerStatus {
  readonly url: string;
  readonly name?: string;
  /** What discovery gives in place of its own address: `HOST:PORT`, `HOST` or `:PORT`. */
  readonly advertise?: string;
  readonly tls: boolean | "optional";
  /** The state of each ANA group that has a namespace or was given a state. */
  readonly ana: Record<number, AnaStateName>;
  /** By NQN, the states in which a subsystem differs from `ana`. Missing if none does. */
  readonly subsystemAna?: Record<string, Record<number, AnaStateName>>;
}

/** Another discovery service, to which this target's discovery log sends hosts. */
export interface ReferralStatus {
  readonly url: string;
  readonly tls: boolean | "optional";
}

export interface NamespaceStatus {
  readonly subsystem: string;
  readonly nsid: number;
  readonly sizeBytes: number;
  readonly blockSize: number;
  /** The bytes of metadata that go with each block, if any do. `sizeBytes` does not count them. */
  readonly metadata?: number;
  /** The type of its protection information, if it has any. */
  readonly protection?: number;
  /** That comes first in the metadata, and not last. */
  readonly protectionFirst?: boolean;
  readonly uuid: string;
  readonly nguid: string;
  readonly anaGroup: number;
  readonly readOnly: boolean;
  /** There only while a host has it write protected, with the feature of that name. */
  readonly writeProtected?: true;
  readonly scratch: boolean;
  /** The size of its volatile cache, if it has one. */
  readonly volatileCacheBytes?: number;
  /** Only if it is zoned. A limit is missing where there is none. */
  readonly zones?: Zoning;
  readonly store: StoreKind;
  readonly file?: string;
  /** Only while a sanitize operation keeps all I/O from it. */
  readonly sanitize?: "running" | "failed";
  /** The only hosts for which it exists, if it has an allow-list. */
  readonly allowedHosts?: readonly string[];
  readonly deniedHosts?: readonly string[];
  /** The only hosts that it is attached to. Without this, all but `detachedHosts` are. */
  readonly attachedHosts?: readonly string[];
  readonly detachedHosts?: readonly string[];
  /** It can be attached to only one host at a time. */
  readonly private?: boolean;
  /** The NQN of the host that made it, if one did. */
  readonly createdBy?: string;
}

export interface QueueStatus {
  readonly qid: number;
  readonly entries: number;
  /** Commands that have arrived and not yet ended. */
  readonly outstanding: number;
  /** All that have arrived. */
  readonly commands: number;
}

export interface ControllerStatus {
  readonly cntlid: number;
  readonly hostnqn: string;
  readonly hostid: string;
  /** The URL of the listener that the host came through. */
  readonly listener: string;
  readonly state: "disabled" | "ready" | "shut-down" | "failed";
  readonly keepAliveMs: number;
  /** Commands that it has failed. */
  readonly errors: number;
  readonly queues: QueueStatus[];
}

/** A subsystem, and a listener that it was attached to or detached from. */
export interface AttachmentStatus {
  readonly subsystem: string;
  /** The listener's URL. */
  readonly listener: string;
  /** The URLs of the listeners that serve the subsystem now. */
  readonly listeners: string[];
}

export interface HostAccess {
  readonly subsystem: string;
  /** The allow-list, or with none, the hosts with secrets. Null if all but `deniedHosts` may connect. */
  readonly allowedHosts: string[] | null;
  readonly deniedHosts: string[];
}

export interface SubsystemStatus extends Omit<HostAccess, "subsystem"> {
  readonly nqn: string;
  readonly serial: string;
  readonly model: string;
  readonly cntlidMin: number;
  readonly cntlidMax: number;
  /** The I/O queues that each of its controllers may have. */
  readonly maxIoQueues: number;
  /** The URLs of the listeners that serve it. */
  readonly listeners: string[];
  readonly namespaces: NamespaceStatus[];
  readonly controllers: ControllerStatus[];
  /** What the SMART log counts. */
  readonly counters: {
    readonly readCommands: number;
    readonly writeCommands: number;
    readonly bytesRead: number;
    readonly bytesWritten: number;
    readonly mediaErrors: number;
  };
}

/** The options that it was armed with, and what has come of it. */
export interface FaultStatus extends FaultOptions {
  readonly id: number;
  readonly kind: FaultKind;
  /** How often it has fired. */
  readonly hits: number;
  /** False once it can do no more: its count is used up, or its time is over. */
  readonly active: boolean;
  /** For `power-loss`: the writes, Write Zeroes and deallocated ranges that its hits found unflushed. */
  readonly unflushedChanges?: number;
  /** For `power-loss`: how many of those were lost, wholly or in part. */
  readonly lostChanges?: number;
  /** For `power-loss`: the bytes of them that were lost. */
  readonly lostBytes?: number;
}

/** Which kinds of secret a host has. */
export interface HostStatus {
  readonly nqn: string;
  readonly dhchap: boolean;
  readonly tls: boolean;
}

/** All that the target knows of one host. */
export interface HostDetails extends HostStatus {
  /** The NQNs of the subsystems that admit it. */
  readonly subsystems: string[];
  readonly controllers: (ControllerStatus & { readonly subsystem: string })[];
}

/** A configuration that has been written. */
export interface SavedStatus {
  /** Its absolute path. */
  readonly file: string;
  /** Whether a secret is written out in it, and not only referred to. */
  readonly holdsSecrets: boolean;
  /** What the target has now, and would not have if it were started from the file. */
  readonly leftOut: string[];
}

/** It never holds a secret. */
export interface TargetStatus {
  readonly listeners: ListenerStatus[];
  readonly subsystems: SubsystemStatus[];
  /** The hosts that have secrets. */
  readonly hosts: HostStatus[];
  readonly referrals: ReferralStatus[];
  readonly faults: FaultStatus[];
  /** Missing if they have been turned off. */
  readonly statistics?: StatisticsStatus;
  /** Only if it emulates hardware. */
  readonly emulation?: EmulationStatus;
}
