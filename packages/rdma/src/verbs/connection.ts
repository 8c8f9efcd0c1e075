/** Queue pairs, and how they are joined. No callback comes from inside a call to a queue pair. */

import type { SocketAddress } from "@nvmeof/wire";
import type { CompletionQueue } from "./completion-queue.js";
import type { ProtectionDomain } from "./protection-domain.js";
import type { Receive, SendWork, WorkStatus } from "./work.js";

export type Provider = "infiniband" | "roce-v1" | "roce-v2" | "iwarp";

/** What each side tells the other while they connect. */
export interface ConnectionParameters {
  /** On InfiniBand it arrives padded with zeroes to the room that the message has. */
  readonly privateData: Uint8Array;
  /** RDMA Reads that this side answers at once: IRD. */
  readonly responderResources: number;
  /** RDMA Reads that this side has outstanding at once: ORD. The provider holds back the rest. */
  readonly initiatorDepth: number;
}

/** Why a queue pair ended. Each `reason` is a clause for a message. */
export type Ending =
  | {
      readonly kind: "unreachable";
      readonly reason: string;
      /** If the world has put the failure into words of its own. */
      readonly error?: Error;
      /** Something answered, but in another protocol. */
      readonly isForeign?: boolean;
    }
  | { readonly kind: "disconnected"; readonly reason: string }
  /** The peer's consumer said no. */
  | { readonly kind: "rejected"; readonly reason: string; readonly privateData: Uint8Array }
  | { readonly kind: "failed"; readonly reason: string; readonly status: WorkStatus };

export interface QueuePairSetup {
  readonly domain: ProtectionDomain;
  /** For both queues. All posted work completes here, unless `disconnect` comes first. */
  readonly completions: CompletionQueue;
  /**
   * A shared receive queue: asked when a message begins and no Receive is posted, so that an idle
   * queue pair holds no buffers. If it has none, the peer is held back until one is posted.
   */
  readonly takeReceive?: () => Receive | undefined;
  /** Its few messages must not wait behind those of the busy queue pairs to the same peer. */
  readonly isUrgent?: boolean;
  /** Sends may now be posted. It comes before any completion. */
  onEstablished(peer: ConnectionParameters): void;
  /** Comes once, after the outstanding work has been flushed. */
  onEnded(ending: Ending): void;
}

export type QueuePairState = "init" | "ready-to-receive" | "ready-to-send" | "error";

/** A reliable connection. Work posted in the error state is dropped, and its payload released. */
export interface QueuePair {
  readonly state: QueuePairState;
  /** From the `init` state on. */
  postReceive(work: Receive): void;
  /** In the `ready-to-send` state. */
  postSend(work: SendWork): void;
  /**
   * Tells the peer and releases every payload. No callback follows, and no memory is touched. A
   * provider on a stream may yet deliver what has been sent, unless the end is abrupt.
   */
  disconnect(manner?: "abrupt"): void;
}

/** Starts a connection to one peer. */
export type Connector = (parameters: ConnectionParameters, setup: QueuePairSetup) => QueuePair;

/** A peer's request, to be answered before the `Acceptor` returns. */
export interface ConnectRequest {
  readonly local: SocketAddress;
  readonly remote: SocketAddress;
  readonly parameters: ConnectionParameters;
  accept(parameters: ConnectionParameters, setup: QueuePairSetup): QueuePair;
  reject(privateData: Uint8Array): void;
}

export type Acceptor = (request: ConnectRequest) => void;
