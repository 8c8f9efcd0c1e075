import { randomInt } from "node:crypto";
import type { Socket } from "node:dgram";
import { isIPv6 } from "node:net";
import {
  DatagramPort,
  type DatagramPortOptions,
  type DatagramReceiver,
  type DatagramSocket,
} from "@nvmeof/rdma";
import { Random, type SocketAddress } from "@nvmeof/wire";
import { errorCode, plainCause } from "../system-error.js";
import { wallClock } from "../wall-clock.js";
import { routeTo, unmapped } from "./udp.js";

export type UdpPortOptions = Pick<DatagramPortOptions, "framing" | "capture" | "log">;

/** Puts an adapter on a bound socket. */
export function portOn(
  socket: Socket,
  { framing, capture, log }: UdpPortOptions,
  { isConnected = false, pathMtu }: { isConnected?: boolean; pathMtu?: number } = {},
): DatagramPort {
  const random = new Random(randomInt(2 ** 47));
  const options = { clock: wallClock, random, framing, capture, log, pathMtu };
  return new DatagramPort(new UdpSocket(socket, isConnected), options);
}

export function closePort(port: DatagramPort): Promise<void> {
  return new Promise((resolve) => port.close(resolve));
}

class UdpSocket implements DatagramSocket {
  readonly address: SocketAddress;
  readonly #socket: Socket;
  readonly #isConnected: boolean;
  readonly #isIpv6: boolean;
  #receiver: DatagramReceiver | undefined;
  #turn: NodeJS.Immediate | undefined;

  constructor(socket: Socket, isConnected: boolean) {
    const { address: host, port } = socket.address();
    this.address = { host, port };
    this.#socket = socket;
    this.#isConnected = isConnected;
    this.#isIpv6 = isIPv6(host);
  }

  get receiveBufferBytes(): number {
    return this.#socket.getRecvBufferSize();
  }

  get unsentCount(): number {
    return this.#socket.getSendQueueCount();
  }

  start(receiver: DatagramReceiver): void {
    this.#receiver = receiver;
    this.#socket.on("message", (datagram, { address, port }) =>
      receiver.onDatagram(datagram, { host: this.#isIpv6 ? unmapped(address) : address, port }),
    );
    this.#socket.on("error", this.#onError);
  }

  send(datagram: Uint8Array, to: SocketAddress): void {
    const host = this.#isIpv6 && !to.host.includes(":") ? `::ffff:${to.host}` : to.host;
    if (this.#isConnected) this.#socket.send(datagram, this.#onError);
    else this.#socket.send(datagram, to.port, host, this.#onError);
  }

  afterReading(callback: () => void): void {
    this.#turn = setImmediate(callback);
  }

  findLocalHost(peer: SocketAddress, done: (host: string | undefined) => void): void {
    routeTo(peer).then(
      ({ local }) => done(local),
      (error: unknown) => {
        this.#receiver?.onSendFailure(plainCause(error));
        done(undefined);
      },
    );
  }

  close(done: () => void): void {
    this.#receiver = undefined;
    clearImmediate(this.#turn);
    this.#socket.close(done);
  }

  readonly #onError = (error: Error | null): void => {
    const receiver = this.#receiver;
    if (!error || !receiver) return;
    if (errorCode(error) === "ECONNREFUSED") receiver.onRefused(this.#socket.remoteAddress().port);
    else receiver.onSendFailure(plainCause(error));
  };
}
