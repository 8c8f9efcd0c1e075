import type { Payload } from "@nvmeof/wire";

interface Work {
  /** Opaque. A provider puts it on the packets that this work causes, so a world can follow them. */
  tag?: unknown;
}

/** A range of the peer's memory. */
interface Remote {
  readonly key: number;
  readonly address: bigint;
}

/** With `invalidateKey`, a Send with Invalidate. The provider releases the payload. */
export interface Send extends Work {
  readonly opcode: "send";
  readonly payload: Payload;
  readonly invalidateKey?: number;
}

/** The provider releases the payload. */
export interface RdmaWrite extends Work, Remote {
  readonly opcode: "write";
  readonly payload: Payload;
}

export interface RdmaRead extends Work, Remote {
  readonly opcode: "read";
  readonly into: Uint8Array;
}

export interface Receive {
  readonly opcode: "receive";
  readonly into: Uint8Array;
}

/** What goes on a send queue. It is carried out, and completes, in the order of posting. */
export type SendWork = Send | RdmaWrite | RdmaRead;

/** Ends the provider's loan of what the work was to send. */
export function releasePayload(work: SendWork | Receive): void {
  if (work.opcode === "send" || work.opcode === "write") work.payload.release();
}

export type WorkStatus =
  | "success"
  /** The queue pair ended first. */
  | "flushed"
  /** A message was longer than the Receive that it met. */
  | "local-length"
  /** The peer used a key of ours wrongly. */
  | "local-access"
  /** The peer sent what the provider's protocol does not allow. */
  | "local-protocol"
  | "remote-access"
  | "remote-invalid-request"
  | "remote-operation"
  | "bad-response"
  | "retry-exceeded"
  | "rnr-retry-exceeded";

export interface WorkCompletion {
  readonly work: SendWork | Receive;
  readonly status: WorkStatus;
  /** For a Receive: the length of the message. */
  readonly bytes: number;
  /** For a Receive: the key that a Send with Invalidate has just ended. */
  readonly invalidatedKey?: number;
}
