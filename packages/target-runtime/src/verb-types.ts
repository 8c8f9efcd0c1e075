import type { ArgumentOf } from "@nvmeof/config";
import type { Task } from "@nvmeof/wire";
import type { EmulationStatus } from "./emulation/status.js";
import type {
  AttachmentStatus,
  ControllerStatus,
  FaultStatus,
  HostAccess,
  HostDetails,
  HostStatus,
  ListenerStatus,
  NamespaceStatus,
  ReferralStatus,
  SavedStatus,
  SubsystemStatus,
  TargetStatus,
} from "./status.js";

/**
 * What can be asked of a running target. Each verb takes options, or the text that `nvmeof ctl`
 * takes for it, and gives plain data. Verbs take effect in the order in which they are started.
 */
export interface Verbs {
  status(): Task<TargetStatus>;
  /** Writes a configuration that starts the same target again: JSON if its name says so, else YAML. */
  save(file: string): Task<SavedStatus>;

  /** With no NQN, the only one. Like each `get`, it fails with `not-found` if there is none. */
  getSubsystem(nqn?: string): Task<SubsystemStatus>;
  getNamespace(namespace: ArgumentOf<"chooseNamespace">): Task<NamespaceStatus>;
  getController(controller: ArgumentOf<"getController">): Task<ControllerStatus>;
  /** Takes its name or its URL. */
  getListener(listener: string): Task<ListenerStatus>;
  /** For a host that has a secret or a controller, or that a subsystem allows or denies by name. */
  getHost(host: ArgumentOf<"forgetHost">): Task<HostDetails>;
  getReferral(referral: ArgumentOf<"addReferral">): Task<ReferralStatus>;
  getFault(id: number | string): Task<FaultStatus>;

  addNamespace(namespace?: ArgumentOf<"addNamespace">): Task<NamespaceStatus>;
  resizeNamespace(change: ArgumentOf<"resizeNamespace">): Task<NamespaceStatus>;
  /** Waits for the commands that are at its store, and closes its image. */
  removeNamespace(namespace: ArgumentOf<"chooseNamespace">): Task<NamespaceStatus>;
  /**
   * Gives a host a namespace. It lifts a denial or a detachment, or else adds the host to the
   * namespace's allow-list, which this starts if there is none, so that other hosts lose it. `*`
   * gives it to every host. As text, `HOSTNQN,nsid=1`.
   */
  allowNamespace(host: ArgumentOf<"allowNamespace">): Task<NamespaceStatus>;
  /** Keeps a namespace from a host, or with `*` from all, once the commands at its store have ended. */
  denyNamespace(host: ArgumentOf<"denyNamespace">): Task<NamespaceStatus>;

  /** As text, an NQN. It has no namespaces unless they are given. */
  addSubsystem(subsystem: ArgumentOf<"addSubsystem">): Task<SubsystemStatus>;
  /** Changes its limit of I/O queues. Its hosts lose their controllers, and connect again. */
  setSubsystem(change: ArgumentOf<"setSubsystem">): Task<SubsystemStatus>;
  /** Drops its hosts, and closes its images. */
  removeSubsystem(nqn: string): Task<SubsystemStatus>;

  /** As text, a URL. */
  addListener(listener: ArgumentOf<"addListener">): Task<ListenerStatus>;
  /** Takes its name or its URL, and drops the hosts that came through it. */
  removeListener(listener: string): Task<ListenerStatus>;
  /** Has a listener serve a subsystem, if it does not yet. As text, `URL,subsystem=NQN`. */
  attachListener(attachment: ArgumentOf<"attachListener">): Task<AttachmentStatus>;
  /** Has a listener no longer serve a subsystem, and ends that subsystem's controllers there. */
  detachListener(attachment: ArgumentOf<"attachListener">): Task<AttachmentStatus>;

  /**
   * Lifts a denial, or else adds the host to the subsystem's allow-list, which this starts if
   * there is none, dropping the hosts that no secret lets in. `*` lets any host in. Of the host's
   * secrets, only those that are named change. As text, `HOSTNQN` or `HOSTNQN,subsystem=NQN`.
   */
  allowHost(host: ArgumentOf<"allowHost">): Task<HostAccess>;
  /** Shuts a host out of a subsystem, and drops its controllers. `*` shuts out every host. */
  denyHost(host: ArgumentOf<"denyHost">): Task<HostAccess>;
  /** Removes a host's secrets, and gives what it had. It lets no stranger in. */
  forgetHost(host: ArgumentOf<"forgetHost">): Task<HostStatus>;

  setAna(change: ArgumentOf<"setAna">): Task<ListenerStatus>;

  /** Has the discovery log send hosts on to another discovery service. As text, a URL. */
  addReferral(referral: ArgumentOf<"addReferral">): Task<ReferralStatus>;
  removeReferral(referral: ArgumentOf<"addReferral">): Task<ReferralStatus>;

  /** A `power-loss` that strikes at once is waited for, so an image is then as the loss left it. */
  addFault(fault: ArgumentOf<"addFault">): Task<FaultStatus>;
  listFaults(): Task<FaultStatus[]>;
  /** Clears one fault, or all. Gives those cleared, with their last counts. */
  clearFaults(id?: number | string): Task<FaultStatus[]>;

  /** Fails a fabric, a switch, a link, a port or a controller of the emulated hardware. */
  failInModel(name: string): Task<EmulationStatus>;
  restoreInModel(name: string): Task<EmulationStatus>;
}
