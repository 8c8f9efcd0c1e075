/** What lies beneath the provider. The link pulls, so nothing is ever queued on its behalf. */

import { NS_PER_MS, NS_PER_US, type SocketAddress } from "@nvmeof/wire";
import type { Provider } from "../verbs/index.js";
import type { Packet } from "./packet.js";

export type Framing = Exclude<Provider, "iwarp">;

/** The queue pair that carries connection management. */
export const MANAGEMENT_QP = 1;

/** A queue pair's sending side. Each management datagram is a source of its own. */
export interface PacketSource {
  readonly qpn: number;
  readonly peerQpn: number;
  /** The peer adapter's IP address, and whatever port the link tells adapters apart by. */
  readonly peer: SocketAddress;
  /**
   * The next packet. Once it has returned none, the source sleeps until it wakes the link again. A
   * link that encodes no packet and keeps no window may let one stand for up to `mostCount`.
   */
  take(mostCount?: number): Packet | undefined;
}

export interface PacketLink {
  /** The source has something to send. Take it later, never from inside this call. */
  wake(source: PacketSource): void;
}

export const MAX_PATH_MTU = 4096;
export const PATH_MTUS: readonly number[] = [256, 512, 1024, 2048, MAX_PATH_MTU];

export interface InfinibandSettings {
  /** One of `PATH_MTUS`: what this adapter asks for, and the most that it accepts. */
  readonly pathMtu: number;
  /** Unacknowledged packets of one queue pair, counting the responses that its Reads await. */
  readonly windowPackets: number;
  /** The same, over all the queue pairs to one peer. */
  readonly peerWindowPackets: number;
  readonly ackTimeoutNs: number;
  /** If set, the timeout grows up to this: with a peer that is slow, and twofold with each retry. */
  readonly maxAckTimeoutNs?: number;
  /** 0 to 7. The side that connects sets it for both. */
  readonly retryCount: number;
  /** 0 to 7, where 7 is for ever: how often the peer may try a Send that finds no Receive. */
  readonly rnrRetryCount: number;
  /** How long it waits in between. */
  readonly rnrDelayNs: number;
  readonly cmTimeoutNs: number;
  /** 0 to 15. */
  readonly cmRetryCount: number;
  /** Requests beyond it are rejected. */
  readonly maxConnections: number;
}

export const DEFAULT_INFINIBAND: InfinibandSettings = {
  pathMtu: MAX_PATH_MTU,
  windowPackets: 1024,
  peerWindowPackets: Infinity,
  ackTimeoutNs: 67 * NS_PER_MS,
  retryCount: 7,
  rnrRetryCount: 7,
  rnrDelayNs: 640 * NS_PER_US,
  cmTimeoutNs: 500 * NS_PER_MS,
  cmRetryCount: 15,
  maxConnections: 2 ** 17,
};

export interface InfinibandCounters {
  /** Requests and Read responses that were sent again. */
  retransmittedPackets: number;
  ackTimeouts: number;
}
