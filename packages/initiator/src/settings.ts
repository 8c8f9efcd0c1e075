import type { HostDhchap } from "@nvmeof/authentication";
import { type Clock, type Log, NS_PER_S } from "@nvmeof/wire";
import type { IoPolicy } from "./path-selector.js";

export interface Timers {
  /** The Keep Alive Timeout (KATO): how long the controller outlives a silent host. Zero turns keep-alive off. */
  readonly keepAliveNs: number;
  /** A command that takes longer is aborted, or else its controller is reset. */
  readonly ioTimeoutNs: number;
  readonly reconnectDelayNs: number;
  /** How long to go on reconnecting. May be infinite. */
  readonly controllerLossNs: number;
  /** How long I/O waits for a reconnect before it fails. May be infinite. */
  readonly fastIoFailNs: number;
}

/** The same as Linux's. */
export const DEFAULT_TIMERS: Timers = {
  keepAliveNs: 5 * NS_PER_S,
  ioTimeoutNs: 30 * NS_PER_S,
  reconnectDelayNs: 10 * NS_PER_S,
  controllerLossNs: 600 * NS_PER_S,
  fastIoFailNs: Infinity,
};

export interface HostSettings {
  readonly clock: Clock;
  readonly log: Log;
  readonly timers: Timers;
  /** Round-robin unless given. */
  readonly iopolicy?: IoPolicy;
  // These mean nothing on a bus.
  readonly subnqn: string;
  readonly hostnqn: string;
  /** A UUID. */
  readonly hostid: string;
  readonly dhchap?: HostDhchap;
}
