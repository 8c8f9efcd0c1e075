import { randomInt } from "node:crypto";
import type { Socket } from "node:dgram";
import { once } from "node:events";
import { isIPv6 } from "node:net";
import {
  decodeCmPacket,
  ICRC_BYTES,
  InfinibandAdapter,
  type InfinibandSettings,
  OWN_AGENT,
  type Packet,
  type PacketLink,
  type PacketSource,
  readPacket,
  ROCE_UDP_PORT,
} from "@nvmeof/rdma";
import {
  type Capture,
  Fifo,
  formatAddress,
  type Log,
  NS_PER_MS,
  Random,
  type SocketAddress,
} from "@nvmeof/wire";
import { errorCode, plainCause } from "../system-error.js";
import { wallClock } from "../wall-clock.js";
import { type DatagramFraming, Route } from "./route.js";
import { type Sender, Senders } from "./senders.js";
import { isWildcard, routeTo, unmapped } from "./udp.js";

/** Then the socket gets its turn, in which Node reads as many. */
const BURST_PACKETS = 32;
/** Turns in a row that go to reading alone: about what empties the socket's buffer. */
const MAX_READING_TURNS = 32;
/** With this many waiting for room in the kernel, more are dropped as a full link drops them. */
const MAX_QUEUED_PACKETS = 4096;
const SLAB_BYTES = 512 * 1024;
const MAX_ROUTE_LOOKUPS = 64;
/** How long a close waits for the peers' DREPs. */
const LINGER_MS = 300;
/** What a packet of 4 KiB takes of a Linux socket's buffer. */
const BUFFER_BYTES_PER_PACKET = 8704;

export interface DatagramPortOptions {
  readonly framing: DatagramFraming;
  readonly capture: Capture | undefined;
  readonly log: Log;
}

/** An InfiniBand adapter whose wire is one UDP socket. */
export class DatagramPort implements PacketLink {
  readonly address: SocketAddress;
  readonly adapter: InfinibandAdapter;
  readonly #socket: Socket;
  readonly #options: DatagramPortOptions;
  readonly #isConnected: boolean;
  readonly #isIpv6: boolean;
  readonly #awake = new Fifo<PacketSource>();
  readonly #senders = new Senders(wallClock);
  /** By the very address that the adapter was given, so that each lasts as long as it is in use. */
  readonly #outbound = new WeakMap<SocketAddress, Route>();
  readonly #warned = new Set<string>();
  #slab = Buffer.allocUnsafeSlow(SLAB_BYTES);
  #slabUsed = 0;
  #routeLookups = 0;
  #readThisTurn = 0;
  #readingTurns = 0;
  #turn: NodeJS.Immediate | undefined;
  #isClosed = false;

  constructor(
    socket: Socket,
    options: DatagramPortOptions,
    { isConnected = false, pathMtu = 4096 } = {},
  ) {
    const { address: host, port } = socket.address();
    this.address = { host, port };
    this.#socket = socket;
    this.#options = options;
    this.#isConnected = isConnected;
    this.#isIpv6 = isIPv6(host);
    this.adapter = new InfinibandAdapter({
      clock: wallClock,
      random: new Random(randomInt(2 ** 47)),
      link: this,
      framing: options.framing,
      address: this.address,
      settings: { ...settingsFor(socket), pathMtu },
    });
    socket.on("message", (datagram, from) =>
      this.#onDatagram(datagram, { host: from.address, port: from.port }),
    );
    socket.on("error", this.#onError);
  }

  /** An address that the adapter can be given. */
  peerAt({ host, port }: SocketAddress, localHost = this.address.host): SocketAddress {
    const peer = { host, port };
    const local = { host: localHost, port: this.address.port };
    this.#outbound.set(peer, new Route(this.#options, local, peer));
    return peer;
  }

  /** Waiting until the socket has been read lets one ACK cover all that came. */
  wake(source: PacketSource): void {
    if (this.#isClosed) return;
    this.#awake.push(source);
    this.#turn ??= setImmediate(this.#sendBurst);
  }

  /** Takes a datagram that came to port 4791, if it is for one of our connections. */
  offer(datagram: Uint8Array, from: SocketAddress): boolean {
    const packet = readPacket(datagram.subarray(0, -ICRC_BYTES));
    const isOurs = packet !== undefined && this.adapter.hasConnectionFor(packet);
    if (isOurs) this.#onDatagram(datagram, from, ROCE_UDP_PORT);
    return isOurs;
  }

  async close(): Promise<void> {
    await new Promise<void>((resolve) => {
      const timeout = setTimeout(resolve, LINGER_MS);
      this.adapter.disconnectAll(() => {
        clearTimeout(timeout);
        resolve();
      });
    });
    this.adapter.abortAll({ kind: "disconnected", reason: "the socket closed" });
    this.#sendUpTo(Infinity);
    this.#isClosed = true;
    clearImmediate(this.#turn);
    await once(this.#socket.close(), "close");
  }

  /**
   * Each peer has a window of its own, so many together can overflow the socket's buffer. While
   * datagrams wait there, they come first: what we send would only draw more.
   */
  readonly #sendBurst = (): void => {
    const isBehind = this.#readThisTurn >= BURST_PACKETS && this.#readingTurns < MAX_READING_TURNS;
    this.#readThisTurn = 0;
    this.#readingTurns = isBehind ? this.#readingTurns + 1 : 0;
    if (!isBehind) this.#sendUpTo(BURST_PACKETS);
    this.#turn = this.#awake.length > 0 ? setImmediate(this.#sendBurst) : undefined;
  };

  #sendUpTo(packets: number): void {
    const queued = this.#socket.getSendQueueCount();
    if (queued === 0) this.#slabUsed = 0;
    for (let source; packets > 0 && (source = this.#awake.shift());) {
      const packet = source.take();
      if (!packet) continue;
      packets--;
      this.#awake.push(source);
      if (queued < MAX_QUEUED_PACKETS) this.#send(packet, source.peer);
    }
  }

  #send(packet: Packet, peer: SocketAddress): void {
    const route = this.#outbound.get(peer)!;
    const length = route.datagramBytes(packet);
    if (this.#slabUsed + length > SLAB_BYTES) {
      this.#slab = Buffer.allocUnsafeSlow(SLAB_BYTES);
      this.#slabUsed = 0;
    }
    const datagram = this.#slab.subarray(this.#slabUsed, (this.#slabUsed += length));
    route.seal(packet, datagram);
    const host = this.#isIpv6 && !peer.host.includes(":") ? `::ffff:${peer.host}` : peer.host;
    if (this.#isConnected) this.#socket.send(datagram, this.#onError);
    else this.#socket.send(datagram, peer.port, host, this.#onError);
  }

  readonly #onError = (error: Error | null): void => {
    if (!error || this.#isClosed) return;
    // Only a connected socket hears that its peer's port has closed.
    if (errorCode(error) === "ECONNREFUSED") {
      const reason = `its UDP port ${this.#socket.remoteAddress().port} is closed`;
      this.adapter.abortAll({ kind: "disconnected", reason });
    } else {
      this.#warnOnce(`cannot send from ${formatAddress(this.address)}: ${plainCause(error)}`);
    }
  };

  #onDatagram(datagram: Uint8Array, from: SocketAddress, localPort = this.address.port): void {
    this.#readThisTurn++;
    const key = `${from.host} ${from.port} ${localPort}`;
    const known = this.#senders.get(key);
    if (known) {
      this.#deliver(datagram, known);
      return;
    }
    // Port 0 cannot be answered.
    if (from.port === 0) return;
    const source = { host: unmapped(from.host), port: from.port };
    this.#withLocalHostFor(source, (localHost) => {
      const inbound = new Route(this.#options, source, { host: localHost, port: localPort });
      const port = localPort === this.address.port ? source.port : ROCE_UDP_PORT;
      const sender = { inbound, localHost, peer: this.peerAt({ ...source, port }, localHost) };
      this.#senders.add(key, sender);
      this.#deliver(datagram, sender);
    });
  }

  /** The ICRC covers our address, and a wildcard socket does not tell which one a peer sees. */
  #withLocalHostFor(peer: SocketAddress, use: (host: string) => void): void {
    if (!isWildcard(this.address.host)) {
      use(this.address.host);
    } else if (this.#routeLookups < MAX_ROUTE_LOOKUPS) {
      this.#routeLookups++;
      void routeTo(peer)
        .finally(() => this.#routeLookups--)
        .then(({ local }) => use(local), this.#onError);
    }
  }

  #deliver(datagram: Uint8Array, { inbound, localHost, peer }: Sender): void {
    if (this.#isClosed) return;
    const packet = inbound.open(datagram);
    if (!packet) {
      const message =
        "dropped a datagram that is corrupt, of another transport, or came through NAT";
      this.#warnOnce(message, peer);
      return;
    }
    const standard = this.#wantsStandardPort(packet) && { ...peer, port: ROCE_UDP_PORT };
    this.adapter.receive(packet, standard ? this.peerAt(standard, localHost) : peer);
  }

  /**
   * RoCEv2 answers to port 4791, whatever port a packet came from. Our own stack is answered where
   * it sends from, so that many copies can share a machine.
   */
  #wantsStandardPort(packet: Packet): boolean {
    if (this.#options.framing !== "roce-v2" || this.address.port !== ROCE_UDP_PORT) return false;
    const message = decodeCmPacket(packet);
    return message !== undefined && message.agent !== OWN_AGENT;
  }

  #warnOnce(message: string, peer?: SocketAddress): void {
    if (this.#warned.has(message)) return;
    this.#warned.add(message);
    this.#options.log.warn(peer ? { peer: formatAddress(peer) } : {}, message);
  }
}

/**
 * UDP has no pause frames, so the windows must fit the peer's buffer, which is taken to be like
 * ours. The timeout starts short, to mend a loss, and grows, to outlast a peer that is only busy.
 */
function settingsFor(socket: Socket): Partial<InfinibandSettings> {
  const buffered = socket.getRecvBufferSize() / BUFFER_BYTES_PER_PACKET;
  const windowPackets = Math.min(Math.max(Math.floor(buffered / 8), 4), 64);
  return {
    windowPackets,
    peerWindowPackets: 2 * windowPackets,
    ackTimeoutNs: 100 * NS_PER_MS,
    maxAckTimeoutNs: 2000 * NS_PER_MS,
  };
}
