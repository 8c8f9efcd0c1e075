import { type Clock, Fifo, type SocketAddress } from "@nvmeof/wire";
import {
  type Packet,
  type PacketLink,
  PacketOpcode,
  type PacketSource,
  Syndrome,
} from "../infiniband/index.js";
import type { Route } from "./route.js";
import type { DatagramSocket } from "./socket.js";

/** After so many packets the socket gets its turn to read. */
const BURST_PACKETS = 128;
/** A queue pair sends so many in a row, as a run to one peer can leave as a train. */
const RUN_PACKETS = 16;
/** So many arrivals are answered at once, so that the peer can work while we read on. */
const EARLY_ANSWER_PACKETS = 64;
/** Node stops at this many reads in a turn, so more may be waiting. */
const READS_PER_TURN = 32;
/** So many arrivals may go unanswered while more wait, which about empties the socket's buffer. */
const MAX_UNANSWERED_PACKETS = 1024;

/** Sends an adapter's packets in bursts, in which its queue pairs take turns. */
export class Outbox implements PacketLink {
  readonly #socket: DatagramSocket;
  readonly #clock: Clock;
  readonly #awake = new Fifo<PacketSource>();
  /** By the very address that the adapter was given, so that each lasts as long as it is in use. */
  readonly #routes = new WeakMap<SocketAddress, Route>();
  /** These end a burst. As the shortest packets they can end a train, but could not begin one. */
  readonly #acks = new Fifo<{ packet: Packet; peer: SocketAddress }>();
  #readsThisTurn = 0;
  #isBehind = false;
  #unanswered = 0;
  #isBurstDue = false;
  #isClosed = false;

  constructor(socket: DatagramSocket, clock: Clock) {
    this.#clock = clock;
    this.#socket = socket;
  }

  addRoute(peer: SocketAddress, route: Route): void {
    this.#routes.set(peer, route);
  }

  /** Waiting until the socket has been read lets one acknowledgement cover all that came. */
  wake(source: PacketSource): void {
    if (this.#isClosed) return;
    this.#awake.push(source);
    if (this.#isBurstDue) return;
    this.#isBurstDue = true;
    this.#socket.afterReading(this.#afterReading);
  }

  /** The socket has made one more read, of so many packets. */
  countRead(packets: number): void {
    this.#readsThisTurn++;
    this.#unanswered += packets;
    if (this.#unanswered < EARLY_ANSWER_PACKETS || this.#isBehind) return;
    // What the packets have set off may itself be deferred.
    this.#clock.defer(this.#sendBurst);
  }

  /** Sends all that is left, and nothing after that. */
  close(): void {
    while (this.#awake.length > 0) this.#sendBurst();
    this.#isClosed = true;
  }

  /**
   * Each peer has a window of its own, so many together can overflow the socket's buffer. While
   * datagrams wait there, they come first: what we send would only draw more.
   */
  readonly #afterReading = (): void => {
    this.#isBehind =
      this.#readsThisTurn >= READS_PER_TURN && this.#unanswered < MAX_UNANSWERED_PACKETS;
    this.#readsThisTurn = 0;
    if (!this.#isBehind) this.#sendBurst();
    this.#isBurstDue = this.#awake.length > 0;
    if (this.#isBurstDue) this.#socket.afterReading(this.#afterReading);
  };

  readonly #sendBurst = (): void => {
    this.#unanswered = 0;
    for (let room = BURST_PACKETS, source; room > 0 && (source = this.#awake.shift());) {
      room -= this.#sendRun(source, Math.min(room, RUN_PACKETS));
    }
    for (let ack; (ack = this.#acks.shift());) this.#send(ack.packet, ack.peer);
    this.#socket.flush();
  };

  /** Returns how many packets the source had, up to `most`. */
  #sendRun(source: PacketSource, most: number): number {
    const { peer } = source;
    for (let count = 0; count < most; count++) {
      const packet = source.take();
      if (!packet) return count;
      if (isAck(packet)) this.#acks.push({ packet, peer });
      else this.#send(packet, peer);
    }
    this.#awake.push(source);
    return most;
  }

  #send(packet: Packet, peer: SocketAddress): void {
    const route = this.#routes.get(peer)!;
    route.seal(packet, this.#socket.reserve(route.datagramBytes(packet), peer));
  }
}

/** A NAK is not one. It keeps its place, ahead of the disconnect request that may follow it. */
const isAck = ({ opcode, syndrome }: Packet): boolean =>
  opcode === PacketOpcode.acknowledge && syndrome < Syndrome.receiverNotReady;
