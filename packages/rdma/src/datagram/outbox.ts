import { Fifo, type SocketAddress } from "@nvmeof/wire";
import type { Packet, PacketLink, PacketSource } from "../infiniband/index.js";
import type { Route } from "./route.js";
import type { DatagramSocket } from "./socket.js";

/** After so many packets the socket gets its turn, in which Node reads up to as many. */
const BURST_PACKETS = 32;
/** So many turns in a row may go to reading alone, which about empties the socket's buffer. */
const MAX_READING_TURNS = 32;
/** With this many waiting for room in the kernel, more are dropped as a full link drops them. */
const MAX_UNSENT_PACKETS = 4096;
const SLAB_BYTES = 512 * 1024;

/** Sends an adapter's packets in bursts, taking one from each of its queue pairs in turn. */
export class Outbox implements PacketLink {
  readonly #socket: DatagramSocket;
  readonly #awake = new Fifo<PacketSource>();
  /** By the very address that the adapter was given, so that each lasts as long as it is in use. */
  readonly #routes = new WeakMap<SocketAddress, Route>();
  /** Datagrams are built side by side in this, which is used again once they have all left. */
  #slab = Buffer.allocUnsafeSlow(SLAB_BYTES);
  #slabUsed = 0;
  #readThisTurn = 0;
  #readingTurns = 0;
  #isBurstDue = false;
  #isClosed = false;

  constructor(socket: DatagramSocket) {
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
    this.#socket.afterReading(this.#sendBurst);
  }

  /** The socket has read one more datagram. */
  countArrival(): void {
    this.#readThisTurn++;
  }

  /** Sends all that is left, and nothing after that. */
  close(): void {
    this.#sendUpTo(Infinity);
    this.#isClosed = true;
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
    this.#isBurstDue = this.#awake.length > 0;
    if (this.#isBurstDue) this.#socket.afterReading(this.#sendBurst);
  };

  #sendUpTo(packets: number): void {
    const { unsentCount } = this.#socket;
    if (unsentCount === 0) this.#slabUsed = 0;
    for (let source; packets > 0 && (source = this.#awake.shift());) {
      const packet = source.take();
      if (!packet) continue;
      packets--;
      this.#awake.push(source);
      if (unsentCount < MAX_UNSENT_PACKETS) this.#send(packet, source.peer);
    }
  }

  #send(packet: Packet, peer: SocketAddress): void {
    const route = this.#routes.get(peer)!;
    const length = route.datagramBytes(packet);
    if (this.#slabUsed + length > SLAB_BYTES) {
      this.#slab = Buffer.allocUnsafeSlow(SLAB_BYTES);
      this.#slabUsed = 0;
    }
    const datagram = this.#slab.subarray(this.#slabUsed, (this.#slabUsed += length));
    route.seal(packet, datagram);
    this.#socket.send(datagram, peer);
  }
}
