import type { Settle } from "./task.js";

export interface SocketAddress {
  readonly host: string;
  readonly port: number;
}

export function formatAddress({ host, port }: SocketAddress): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Bytes on loan: they do not change until the borrower calls `release`, once. */
export interface Payload {
  readonly chunks: readonly Uint8Array[];
  /** Their CRC-32C, from a lender that can remember it. Undefined if it must be worked out. */
  crc?(): number | undefined;
  release(): void;
}

const nothingToRelease = (): void => undefined;

/** Lends bytes that their owner will not touch again. */
export function payloadOf(...chunks: Uint8Array[]): Payload {
  return { chunks, release: nothingToRelease };
}

export interface StreamReceiver {
  /** `bytes` are valid only during the call. */
  onData(bytes: Uint8Array): void;
  /** Where the next bytes belong, if they are known to be data. A stream may read straight into it. */
  nextGap?(): Uint8Array | undefined;
  /** In place of `onData`: the first `length` bytes of that gap have come. */
  onGapFilled?(length: number): void;
  /** The stream was congested, and no longer is. */
  onDrain(): void;
  /**
   * The peer or the network ended the stream. Not called after our own `close` or `abort`. With
   * `isSilent`, our own TCP gave up on the peer, which may still take the stream to be open.
   */
  onClose(reason: string, isSilent?: boolean): void;
}

/** A reliable, ordered stream, as TCP gives. Writing to one that has ended does nothing. */
export interface ByteStream {
  readonly local: SocketAddress;
  readonly remote: SocketAddress;
  /** The peer is not keeping up. Writes still work, but the writer should hold back. */
  readonly congested: boolean;
  /** The most that one TCP segment carries, if the stream can tell. */
  readonly segmentBytes?: number;
  start(receiver: StreamReceiver): void;
  /** Copies `bytes`, so the caller may reuse them at once. For headers. */
  write(bytes: Uint8Array): void;
  /** A faster `write`, if the stream has one: the first `length` bytes of `view`, in whole dwords. */
  writeDwords?(view: DataView, length: number): void;
  /** Sends without having to copy, and releases the payload when it has left. */
  send(payload: Payload): void;
  /** A faster `send` and then `write` of the payload's CRC-32C, low byte first, if the stream has one. */
  sendWithCrc?(payload: Payload): void;
  /** Tells a stream that gathers its writes that the peer should not wait for more than `bytes`. */
  limitBatches?(bytes: number): void;
  /** Stops delivering data, which in time holds the peer back. */
  pause(): void;
  /** Data follows later, never from inside this call. */
  resume(): void;
  /** Ends the stream after what was written. */
  close(): void;
  /** Ends the stream now, dropping what has not left. */
  abort(): void;
}

/** Opens a stream to one peer, settling later. Returns a function that gives the attempt up. */
export type Dial = (settle: Settle<ByteStream>) => () => void;
