import type { Clock } from "@nvmeof/wire";
import type { ProtectionDomain, Receive, WorkCompletion, WorkStatus } from "../verbs/index.js";
import type { InfinibandCounters, InfinibandSettings } from "./link.js";
import type { PeerWindow } from "./peer-window.js";

/** What the CM exchange settled. */
export interface Terms {
  readonly peerQpn: number;
  readonly pathMtu: number;
  readonly sendPsn: number;
  readonly receivePsn: number;
  readonly retryCount: number;
  readonly rnrRetryCount: number;
  readonly responderResources: number;
  readonly initiatorDepth: number;
}

export interface Failure {
  readonly status: WorkStatus;
  readonly reason: string;
  /** The work that completes with the status. All other work is flushed. */
  readonly work?: WorkCompletion["work"];
}

/** A connected queue pair, as its requester and its responder see it. */
export interface Channel {
  readonly clock: Clock;
  readonly settings: InfinibandSettings;
  readonly counters: InfinibandCounters;
  readonly terms: Terms;
  readonly domain: ProtectionDomain;
  readonly peerWindow: PeerWindow;
  /** Over when the queue pair ends, which any completion may bring about. */
  readonly loan: { readonly isOver: boolean };
  /** There may be a packet to take. */
  readonly wake: () => void;
  takeReceive(): Receive | undefined;
  complete(completion: WorkCompletion): void;
  fail(failure: Failure): void;
}
