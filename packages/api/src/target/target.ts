import type { Size } from "../checks.js";
import type {
  AnaStateName,
  FaultOptions,
  KnownHostOptions,
  ListenerOptions,
  NamespaceOptions,
  SubsystemOptions,
} from "./options.js";
import type {
  FaultStatus,
  HostAccess,
  HostStatus,
  ListenerStatus,
  NamespaceStatus,
  SubsystemStatus,
  TargetStatus,
} from "./status.js";

export interface InSubsystem {
  /** The subsystem's NQN, which is needed only where there are several. */
  readonly subsystem?: string;
}

export interface NamespaceChoice extends InSubsystem {
  readonly nsid: number;
}

export interface AnaChange {
  /** A listener's name or URL. */
  readonly listener: string;
  /** 1 unless given. */
  readonly group?: number;
  readonly state: AnaStateName;
}

/**
 * A running target. Each verb takes options, or the text that `nvmeof ctl` takes for it, and
 * resolves to plain data. Verbs take effect in the order of their calls.
 */
export interface Target {
  /** The first of `urls`, or empty while it has no listener. */
  readonly url: string;
  /** Where it listens now, with the ports that were bound. */
  readonly urls: readonly string[];
  /** The NQNs of its subsystems now. */
  readonly subsystems: readonly string[];

  status(): Promise<TargetStatus>;

  addNamespace(namespace?: (NamespaceOptions & InSubsystem) | string): Promise<NamespaceStatus>;
  resizeNamespace(
    change: (NamespaceChoice & { readonly size: Size }) | string,
  ): Promise<NamespaceStatus>;
  /** Waits for the commands that are at its store, and closes its image. */
  removeNamespace(namespace: NamespaceChoice | string): Promise<NamespaceStatus>;

  /** As text, an NQN. It has no namespaces unless they are given. */
  addSubsystem(subsystem: SubsystemOptions | string): Promise<SubsystemStatus>;
  /** Drops its hosts, and closes its images. */
  removeSubsystem(nqn: string): Promise<SubsystemStatus>;

  /** As text, a URL. */
  addListener(listener: ListenerOptions | string): Promise<ListenerStatus>;
  /** Takes its name or its URL, and drops the hosts that came through it. */
  removeListener(listener: string): Promise<ListenerStatus>;

  /**
   * Lifts a denial, or else adds the host to the subsystem's allow-list, which this starts if
   * there is none, dropping the hosts that no secret lets in. `*` lets any host in. Of the host's
   * secrets, only those that are named change. As text, `HOSTNQN` or `HOSTNQN,subsystem=NQN`.
   */
  allowHost(host: (KnownHostOptions & InSubsystem) | string): Promise<HostAccess>;
  /** Shuts a host out of a subsystem, and drops its controllers. `*` shuts out every host. */
  denyHost(host: ({ readonly nqn: string } & InSubsystem) | string): Promise<HostAccess>;
  /** Removes a host's secrets, and resolves to what it had. It lets no stranger in. */
  forgetHost(host: { readonly nqn: string } | string): Promise<HostStatus>;

  setAna(change: AnaChange | string): Promise<ListenerStatus>;

  addFault(fault: FaultOptions | string): Promise<FaultStatus>;
  listFaults(): Promise<FaultStatus[]>;
  /** Clears one fault, or all. Resolves to those cleared, with their last counts. */
  clearFaults(id?: number | string): Promise<FaultStatus[]>;

  /** Drops its hosts, and flushes and closes its images. */
  close(): Promise<void>;
}
