import { type Clock, Fifo, type SocketAddress } from "@nvmeof/wire";
import type { PacketLink, PacketSource } from "../infiniband/index.js";
import type { Route } from "./route.js";
import type { DatagramSocket } from "./socket.js";

/** After so many packets the socket gets its turn to read. */
const BURST_PACKETS = 64;
/** A queue pair sends so many in a row, as a run to one peer can leave as a train. */
const RUN_PACKETS = 16;
/** So many arrivals are answered at once, so that the peer can work while we read on. */
const EARLY_ANSWER_PACKETS = 32;
/** Node stops at this many reads in a turn, so more may be waiting. */
const READS_PER_TURN = 32;
/** So many turns in a row may go to reading alone, which about empties the socket's buffer. */
const MAX_READING_TURNS = 32;

/** Sends an adapter's packets in bursts, in which its queue pairs take turns. */
export class Outbox implements PacketLink {
  readonly #socket: DatagramSocket;
  readonly #clock: Clock;
  readonly #awake = new Fifo<PacketSource>();
  /** By the very address that the adapter was given, so that each lasts as long as it is in use. */
  readonly #routes = new WeakMap<SocketAddress, Route>();
  #readsThisTurn = 0;
  #readingTurns = 0;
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
    if (this.#unanswered < EARLY_ANSWER_PACKETS || this.#readingTurns > 0) return;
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
    const isBehind =
      this.#readsThisTurn >= READS_PER_TURN && this.#readingTurns < MAX_READING_TURNS;
    this.#readsThisTurn = 0;
    this.#readingTurns = isBehind ? this.#readingTurns + 1 : 0;
    if (!isBehind) this.#sendBurst();
    this.#isBurstDue = this.#awake.length > 0;
    if (this.#isBurstDue) this.#socket.afterReading(this.#afterReading);
  };

  readonly #sendBurst = (): void => {
    this.#unanswered = 0;
    for (let room = BURST_PACKETS, source; room > 0 && (source = this.#awake.shift());) {
      room -= this.#sendRun(source, Math.min(room, RUN_PACKETS));
    }
    this.#socket.flush();
  };

  /** Returns how many packets the source had, up to `most`. */
  #sendRun(source: PacketSource, most: number): number {
    const { peer } = source;
    const route = this.#routes.get(peer)!;
    for (let count = 0; count < most; count++) {
      const packet = source.take();
      if (!packet) return count;
      route.seal(packet, this.#socket.reserve(route.datagramBytes(packet), peer));
    }
    this.#awake.push(source);
    return most;
  }
}
