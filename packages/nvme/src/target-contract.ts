/** Where a transport's target side meets the controller. Any callback may be synchronous. */

import type { Payload } from "@nvmeof/wire";
import type { Command } from "./command.js";
import type { Completion } from "./completion.js";

/** `data` is valid only during the call, and only if the status is success. */
export type DataCallback = (status: number, data: Uint8Array) => void;

/**
 * A command as its transport holds it. The controller validates it, maps its data, receives that
 * data and only then executes it, so a bad command is refused before its data is asked for.
 */
export interface TargetRequest {
  readonly command: Command;
  /** Checks that the data pointer describes `length` bytes. Returns a status. */
  mapData(length: number): number;
  /** Fetches the mapped data. Never calls back if the queue closes first. */
  receiveData(done: DataCallback): void;
  /** Sends the mapped data, if any, and the completion. Releases the payload. */
  respond(completion: Completion, payload?: Payload): void;
  /** In place of `respond`, for a fault: frees what the command holds, and sends nothing. */
  abandon?(): void;
  /** For a fault: gives the response a wrong digest. False if the host would check none. */
  spoilDigest?(): boolean;
}

/** The controller's end of one queue. */
export interface TargetQueue {
  /** Undefined until a Connect has succeeded. */
  readonly qid: number | undefined;
  /** False once the host has turned SQ flow control off, so that it needs no SQHD. */
  readonly reportsHead: boolean;
  submit(request: TargetRequest): void;
  /**
   * The transport passes the answer to its handshake through this, where it exists. `answer` is
   * called at once, unless a fault has silenced the listener, and then when the silence ends.
   */
  whenNotSilenced?(answer: () => void): void;
  /** The link is no longer congested. */
  resume(): void;
  /** The link has gone; the controller will not respond to its requests. */
  close(): void;
}

export interface ProvenIdentity {
  readonly hostnqn: string;
  readonly subnqn: string;
}

/** The transport's end of one queue. */
export interface QueueLink {
  /** While this holds, the controller starts none of the queue's I/O commands. */
  readonly congested: boolean;
  /** Who a TLS handshake proved the peer to be, and which subsystem its key is for. */
  readonly provenIdentity?: ProvenIdentity;
  /** The data that the transport keeps in memory for the queue's commands. */
  readonly heldBytes?: number;
  /** The host has connected, and has authenticated if it had to. */
  onAdmitted?(): void;
  /** The controller has closed the queue. */
  disconnect(): void;
  /** In place of `disconnect`, for a fault: ends the link as roughly as the transport can. */
  abort?(): void;
}

/** Ends a link as roughly as its transport can. */
export function abortLink(link: QueueLink): void {
  if (link.abort) link.abort();
  else link.disconnect();
}

/** What a listener tells hosts about itself, through discovery and Identify. */
export interface PortDescription {
  readonly trtype: number;
  readonly trsvcid: string;
  /** The transport's own part of a discovery entry. */
  readonly tsas?: Uint8Array;
  /** Whether hosts must use TLS, or may. Undefined where it has none. */
  readonly secureChannel?: "required" | "optional";
  readonly inCapsuleBytes: number;
  readonly sgls: number;
  /** This listener's address for a host that reached the target at `reached`, if it has one. */
  addressFor(reached: TransportAddress): TransportAddress | undefined;
}

export interface TransportAddress {
  readonly adrfam: number;
  readonly traddr: string;
}

/** The controller's end of one listener on a fabric. */
export interface FabricsPort {
  /** A new queue, whose first command must be a Connect. `reached` is our end's address. */
  accept(link: QueueLink, reached: TransportAddress): TargetQueue;
}

/** A queue in the host's memory. */
export interface Ring {
  readonly qid: number;
  readonly address: number;
  readonly entries: number;
}

/** What a memory-based transport does for its controller, which has checked each request. */
export interface RingKeeper {
  /** Whether a ring of this extent lies in the host's memory. */
  contains(address: number, bytes: number): boolean;
  /** With no vector, the queue raises no interrupts. */
  openCompletionRing(ring: Ring, vector: number | undefined): void;
  closeCompletionRing(qid: number): void;
  /** `attach` turns the ring's link into the queue that it feeds. */
  openSubmissionRing(ring: Ring, cqid: number, attach: (link: QueueLink) => TargetQueue): void;
  /** A register has a new value that the host did not write there. */
  registerChanged(offset: number): void;
}

/** A controller that is reached through registers, a dword at a time. */
export interface MemoryController {
  readRegister(offset: number): number;
  writeRegister(offset: number, value: number): void;
  /** Runs `fetch`, then arbitrates among all the commands that it submitted. */
  batch(fetch: () => void): void;
  /** The host broke a rule in a way that no completion can report. */
  fail(reason: string): void;
}
