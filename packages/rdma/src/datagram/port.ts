import {
  assert,
  type Capture,
  type Clock,
  formatAddress,
  type Log,
  NS_PER_MS,
  type Random,
  type SocketAddress,
} from "@nvmeof/wire";
import {
  decodeCmPacket,
  ICRC_BYTES,
  InfinibandAdapter,
  type InfinibandSettings,
  MAX_PATH_MTU,
  OWN_AGENT,
  type Packet,
  readPacket,
  ROCE_UDP_PORT,
} from "../infiniband/index.js";
import { Outbox } from "./outbox.js";
import { type DatagramFraming, Route } from "./route.js";
import { type Sender, Senders } from "./senders.js";
import type { DatagramSocket } from "./socket.js";

const MAX_ROUTE_LOOKUPS = 64;
/** The most that Linux joins. What seems to hold more is one unsound datagram. */
const MAX_TRAIN_DATAGRAMS = 128;
/** How long a close waits for the peers to answer its disconnect requests. */
const LINGER_NS = 300 * NS_PER_MS;
/** What a packet of 4 KiB takes of a Linux socket's buffer. In a train it takes half as much. */
const BUFFER_BYTES_PER_PACKET = 8704;

export interface DatagramPortOptions {
  readonly clock: Clock;
  /** It draws the adapter's queue pair numbers, communication IDs and first sequence numbers. */
  readonly random: Random;
  readonly framing: DatagramFraming;
  readonly capture: Capture | undefined;
  readonly log: Log;
  /** One of `PATH_MTUS`. It is the largest unless given. */
  readonly pathMtu?: number;
}

/** Other RoCEv2 stacks send only to UDP port 4791, so they can meet ours on no other. */
export function isStandardRoce(framing: DatagramFraming, udpPort: number): boolean {
  return framing === "roce-v2" && udpPort === ROCE_UDP_PORT;
}

/** An InfiniBand adapter whose wire is one UDP socket. */
export class DatagramPort {
  readonly address: SocketAddress;
  readonly adapter: InfinibandAdapter;
  readonly #socket: DatagramSocket;
  readonly #options: DatagramPortOptions;
  readonly #outbox: Outbox;
  readonly #senders: Senders;
  readonly #warned = new Set<string>();
  #routeLookups = 0;
  #state: "open" | "closing" | "closed" = "open";

  constructor(socket: DatagramSocket, options: DatagramPortOptions) {
    const { clock, random, framing, pathMtu = MAX_PATH_MTU } = options;
    const { address } = socket;
    this.address = address;
    this.#socket = socket;
    this.#options = options;
    this.#outbox = new Outbox(socket, clock);
    this.#senders = new Senders(clock);
    const settings = { ...settingsFor(socket), pathMtu };
    const link = this.#outbox;
    this.adapter = new InfinibandAdapter({ clock, random, link, framing, address, settings });
    socket.start({
      onDatagram: (datagram, from) => this.#onRead(datagram, from, address.port, false),
      onTrain: (train, from) => this.#onRead(train, from, address.port, true),
      onRefused: (port) =>
        this.adapter.abortAll({ kind: "disconnected", reason: `its UDP port ${port} is closed` }),
      onSendFailure: (cause) =>
        this.#warnOnce(`cannot send from ${formatAddress(address)}: ${cause}`),
    });
  }

  /** Makes a route to a peer, and returns the address by which the adapter can use that route. */
  peerAt({ host, port }: SocketAddress, localHost = this.address.host): SocketAddress {
    const peer = { host, port };
    const local = { host: localHost, port: this.address.port };
    this.#outbox.addRoute(peer, new Route(this.#options, local, peer));
    return peer;
  }

  /** A port of the connection manager that has no listener: the UDP port's number, or the next. */
  freeServicePort(): number {
    let { port } = this.address;
    while (this.adapter.isListening(port)) port = (port % 0xffff) + 1;
    return port;
  }

  /** Takes a datagram that another socket read at port 4791, if it is for one of our connections. */
  offer(datagram: Uint8Array, from: SocketAddress): boolean {
    const packet = readPacket(datagram, 0, datagram.length - ICRC_BYTES);
    const isOurs = packet !== undefined && this.adapter.hasConnectionFor(packet);
    if (isOurs) this.#onRead(datagram, from, ROCE_UDP_PORT, false);
    return isOurs;
  }

  /** Disconnects every queue pair, waits a little for the peers' answers, and closes the socket. */
  close(done: () => void): void {
    const { clock } = this.#options;
    assert(this.#state === "open", "a port is closed once");
    this.#state = "closing";
    const finish = (): void => {
      if (this.#state === "closed") return;
      this.#state = "closed";
      linger.cancel();
      this.adapter.abortAll({ kind: "disconnected", reason: "the socket closed" });
      this.#outbox.close();
      this.#socket.close(done);
    };
    const linger = clock.after(LINGER_NS, finish);
    // The adapter may still have an answer to send for the packet that left it idle.
    this.adapter.disconnectAll(() => clock.defer(finish));
  }

  #onRead(bytes: Uint8Array, from: SocketAddress, localPort: number, isTrain: boolean): void {
    const known = this.#senders.get(from, localPort);
    if (known) {
      this.#unload(bytes, known, isTrain);
      return;
    }
    // Port 0 cannot be answered.
    if (from.port === 0) return;
    const meet = (localHost: string, read: Uint8Array): void => {
      const inbound = new Route(this.#options, from, { host: localHost, port: localPort });
      const port = localPort === this.address.port ? from.port : ROCE_UDP_PORT;
      const sender = { inbound, localHost, peer: this.peerAt({ ...from, port }, localHost) };
      this.#senders.add(from, localPort, sender);
      this.#unload(read, sender, isTrain);
    };
    // The invariant CRC covers our address, and a wildcard socket does not tell which one was used.
    if (!isWildcard(this.address.host)) {
      meet(this.address.host, bytes);
    } else if (this.#routeLookups < MAX_ROUTE_LOOKUPS) {
      const kept = Uint8Array.from(bytes);
      this.#routeLookups++;
      this.#socket.findLocalHost(from, (localHost) => {
        this.#routeLookups--;
        if (localHost !== undefined) meet(localHost, kept);
      });
    }
  }

  #unload(bytes: Uint8Array, sender: Sender, isTrain: boolean): void {
    const length = isTrain ? sender.inbound.firstLengthIn(bytes) : bytes.length;
    const count = Math.ceil(bytes.length / length);
    const isSeveral = count > 1 && count <= MAX_TRAIN_DATAGRAMS;
    if (isSeveral) {
      for (let at = 0; at < bytes.length; at += length) {
        this.#deliver(bytes.subarray(at, at + length), sender);
      }
    } else {
      this.#deliver(bytes, sender);
    }
    this.#outbox.countRead(isSeveral ? count : 1);
  }

  #deliver(datagram: Uint8Array, { inbound, localHost, peer }: Sender): void {
    if (this.#state === "closed") return;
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
    if (!isStandardRoce(this.#options.framing, this.address.port)) return false;
    const message = decodeCmPacket(packet);
    return message !== undefined && message.agent !== OWN_AGENT;
  }

  #warnOnce(message: string, peer?: SocketAddress): void {
    if (this.#warned.has(message)) return;
    this.#warned.add(message);
    this.#options.log.warn(peer ? { peer: formatAddress(peer) } : {}, message);
  }
}

const isWildcard = (host: string): boolean => host === "0.0.0.0" || host === "::";

/**
 * UDP has no pause frames, so the windows must fit the peer's buffer, which is taken to be like
 * ours. The timeout starts short, to mend a loss, and grows, to outlast a peer that is only busy.
 */
function settingsFor({
  receiveBufferBytes,
  readsTrains,
}: DatagramSocket): Partial<InfinibandSettings> {
  const buffered = receiveBufferBytes / BUFFER_BYTES_PER_PACKET;
  const windowPackets = Math.min(Math.max(Math.floor(buffered / 8), 4), 64) * (readsTrains ? 2 : 1);
  return {
    windowPackets,
    peerWindowPackets: 2 * windowPackets,
    ackTimeoutNs: 100 * NS_PER_MS,
    maxAckTimeoutNs: 2000 * NS_PER_MS,
  };
}
