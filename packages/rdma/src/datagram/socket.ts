/** What lies beneath an adapter whose wire is UDP. */

import type { SocketAddress } from "@nvmeof/wire";

export interface DatagramReceiver {
  /** `datagram` is valid only during the call. */
  onDatagram(datagram: Uint8Array, from: SocketAddress): void;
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
  /** How many datagrams it has been given that have not left yet. */
  readonly unsentCount: number;
  start(receiver: DatagramReceiver): void;
  /** The caller leaves `datagram` alone until `unsentCount` is zero. */
  send(datagram: Uint8Array, to: SocketAddress): void;
  /** Calls back once the socket has had a turn to read. One call is pending at a time. */
  afterReading(callback: () => void): void;
  /** Finds which of the machine's addresses a datagram to `peer` would carry, if one can be sent. */
  findLocalHost(peer: SocketAddress, done: (host: string | undefined) => void): void;
  /** From this call on, neither the receiver nor a pending `afterReading` is called. */
  close(done: () => void): void;
}
