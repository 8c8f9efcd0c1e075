import type { Socket } from "node:dgram";
import { isIPv6 } from "node:net";
import { isLoopback } from "@nvmeof/config";
import type { DatagramReceiver, DatagramSocket } from "@nvmeof/rdma";
import type { SocketAddress } from "@nvmeof/wire";
import { lazily } from "../c-library.js";
import { errorCode, plainCause } from "../system-error.js";
import { Train } from "./train.js";
import type { UdpDescriptor } from "./udp-descriptor.js";
import { type BoundSocket, routeTo, unmapped } from "./udp.js";

/** With this many waiting for room in the kernel, more are dropped as a full link drops them. */
const MAX_UNSENT_DATAGRAMS = 4096;

/** A thread's sockets share it, as each flushes before the next has its turn. */
const threadTrain = lazily(() => new Train());

/** Node's socket, which sends and reads whole trains if it has a descriptor to do that by. */
export class UdpSocket implements DatagramSocket {
  readonly address: SocketAddress;
  readonly readsTrains: boolean;
  readonly #socket: Socket;
  readonly #descriptor: UdpDescriptor | undefined;
  readonly #isConnected: boolean;
  readonly #isIpv6: boolean;
  readonly #isStandard: boolean;
  readonly #train = threadTrain();
  #receiver: DatagramReceiver | undefined;
  #turn: NodeJS.Immediate | undefined;

  constructor({ socket, descriptor, isStandard }: BoundSocket, isConnected: boolean) {
    const { address: host, port } = socket.address();
    this.address = { host, port };
    this.#socket = socket;
    this.#descriptor = descriptor;
    this.#isConnected = isConnected;
    this.#isIpv6 = isIPv6(host);
    this.#isStandard = isStandard;
    this.readsTrains = this.#hasTrainsAt(this.address) && descriptor?.readTrains() === true;
  }

  get receiveBufferBytes(): number {
    return this.#socket.getRecvBufferSize();
  }

  start(receiver: DatagramReceiver): void {
    this.#receiver = receiver;
    this.#socket.on("message", (bytes, { address, port }) => {
      const from = { host: this.#isIpv6 ? unmapped(address) : address, port };
      // A Buffer's views take longer to make.
      const plain = new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
      if (this.readsTrains) receiver.onTrain(plain, from);
      else receiver.onDatagram(plain, from);
    });
    this.#socket.on("error", this.#onError);
  }

  reserve(length: number, to: SocketAddress): Uint8Array {
    if (!this.#train.hasRoomFor(length, to) || !this.#hasTrainsAt(to)) this.flush();
    return this.#train.add(length, to);
  }

  flush(): void {
    const { to, datagramBytes } = this.#train;
    if (!to) return;
    const bytes = this.#train.take();
    const descriptor = this.#descriptor;
    const unsent = this.#socket.getSendQueueCount();
    const isSent =
      unsent === 0 &&
      descriptor?.cutInto(bytes.length > datagramBytes ? datagramBytes : 0) &&
      descriptor.send(bytes, this.#isConnected ? undefined : to);
    if (!isSent && unsent < MAX_UNSENT_DATAGRAMS) this.#sendSingly(bytes, datagramBytes, to);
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

  /**
   * The datagrams of a train have IPv4 IDs that count up, which another stack's ICRC would not
   * allow for. So a socket that may meet one on a network has no trains there.
   */
  #hasTrainsAt({ host }: SocketAddress): boolean {
    return !this.#isStandard || isLoopback(host);
  }

  /** Node queues what the kernel has no room for, and says why a datagram cannot be sent. */
  #sendSingly(train: Uint8Array, datagramBytes: number, to: SocketAddress): void {
    const host = this.#isIpv6 && !to.host.includes(":") ? `::ffff:${to.host}` : to.host;
    this.#descriptor?.cutInto(0);
    for (let at = 0; at < train.length; at += datagramBytes) {
      const datagram = Buffer.from(train.subarray(at, at + datagramBytes));
      if (this.#isConnected) this.#socket.send(datagram, this.#onError);
      else this.#socket.send(datagram, to.port, host, this.#onError);
    }
  }

  readonly #onError = (error: Error | null): void => {
    const receiver = this.#receiver;
    if (!error || !receiver) return;
    if (errorCode(error) === "ECONNREFUSED") receiver.onRefused(this.#socket.remoteAddress().port);
    else receiver.onSendFailure(plainCause(error));
  };
}
