/** What lies beneath an adapter whose wire is UDP. */

import type { SocketAddress } from "@nvmeof/wire";

export interface DatagramReceiver {
  /** `datagram` is valid only during the call. */
  onDatagram(datagram: Uint8Array, from: SocketAddress): void;
  /**
   * One or more datagrams that were read as one, with no word of where each ends. Only the last may
   * be shorter than the rest.
   */
  onTrain(train: Uint8Array, from: SocketAddress): void;
  /** The peer's machine has said that nothing has its port. Only a connected socket hears this. */
  onRefused(peerPort: number): void;
  /** A datagram could not be sent, and is lost. */
  onSendFailure(cause: string): void;
}

/** A bound UDP socket. It names an IPv4 peer in IPv4's form, even if it is an IPv6 socket. */
export interface DatagramSocket {
  readonly address: SocketAddress;
  /** How much may wait to be read before the system drops what arrives. */
  readonly receiveBufferBytes: number;
  /** Whether it reads several datagrams as one, and so calls `onTrain`. */
  readonly readsTrains: boolean;
  start(receiver: DatagramReceiver): void;
  /** Returns the bytes of the next datagram, to be filled at once. It may wait for a `flush`. */
  reserve(length: number, to: SocketAddress): Uint8Array;
  /** Follows in the same turn as a `reserve`. What the system has no room for may be lost. */
  flush(): void;
  /** Calls back once the socket has had a turn to read. One call is pending at a time. */
  afterReading(callback: () => void): void;
  /** Finds which of the machine's addresses a datagram to `peer` would carry, if one can be sent. */
  findLocalHost(peer: SocketAddress, done: (host: string | undefined) => void): void;
  /** From this call on, neither the receiver nor a pending `afterReading` is called. */
  close(done: () => void): void;
}
