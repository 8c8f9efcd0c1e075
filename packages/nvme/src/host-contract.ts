/** Where a transport's host side meets the initiator. */

import type { Command } from "./command.js";
import type { Completion } from "./completion.js";

export interface HostQueueSettings {
  readonly qid: number;
  readonly entries: number;
  /** How much data the controller takes in an I/O command's capsule. */
  readonly inCapsuleBytes: number;
  /** For an I/O queue on a fabric: the controller that it is to join. */
  readonly cntlid?: number;
}

/**
 * The code of a failure after which the target has confirmed the association's end, and is well.
 * As on Linux, the host then reconnects with no delay.
 */
export const EXCHANGE_ABORTED = "exchange-aborted";

/** None of these is called from inside `openQueue` or `submit`, or after `close`. */
export interface HostQueueEvents {
  /** Commands may now be submitted. */
  onOpen(): void;
  /** With its data in place. Only a ring may report a CID that is not outstanding. */
  onCompletion(completion: Completion): void;
  /**
   * The queue is lost, with all that was outstanding. The code is `connection-lost` only if the
   * peer ended the link: one that has just gone silent may still execute what it was sent.
   */
  onFailure(error: Error): void;
  /** Only from a ring: the bus had no memory for this command, so it was not sent. */
  onUnsent?(cid: number, error: Error): void;
}

export interface HostQueue {
  /**
   * Fills in the command's data pointer and sends it. The caller keeps CIDs unique and the queue
   * within its size, and leaves `data` alone until the completion.
   */
  submit(command: Command, data: Uint8Array | undefined): void;
  close(): void;
}

interface Transport<Queue> {
  /** For messages: where the controller is. */
  readonly name: string;
  /** The most that one command can move, if the transport has a limit of its own. */
  readonly maxTransferBytes?: number;
  openQueue(settings: HostQueueSettings, events: HostQueueEvents): Queue;
  /** Memory that this transport moves without a copy of its own. It lasts as long as the transport. */
  allocate(bytes: number): Uint8Array;
}

/** A fabric: queues are joined by Connect, and registers are reached by commands. */
export interface MessageTransport extends Transport<HostQueue> {
  readonly model: "message";
  /** Each queue begins with a TLS handshake, in which the controller proves that it has the key. */
  readonly provesPeer?: boolean;
}

export interface RingQueue extends HostQueue {
  readonly submissionAddress: number;
  readonly completionAddress: number;
}

/** A bus: queues lie in the host's memory, and queue N interrupts on vector N. */
export interface MemoryTransport extends Transport<RingQueue> {
  readonly model: "memory";
  readRegister(offset: number): number;
  writeRegister(offset: number, value: number): void;
}

/** The standard's two transport models. */
export type HostTransport = MessageTransport | MemoryTransport;
