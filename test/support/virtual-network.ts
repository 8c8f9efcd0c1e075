import { NvmeofError } from "@nvmeof/wire";

const LATENCY_NS = 1000;
const WINDOW_BYTES = 256 * 1024;

/** One end of an in-memory stream on a virtual clock. */
export class VirtualStream {
  peer;
  /** Cuts what this end receives into pieces of the sizes that it returns. */
  nextCut = () => Infinity;
  /** May change, in place, each write that this end makes. */
  tamper = (bytes) => void bytes;
  /** Every byte that this end has written. */
  written = [];
  ended = false;
  unread = 0;
  #inbox = [];
  #paused = false;
  #receiver;
  #wasCongested = false;

  constructor(network, local, remote) {
    Object.assign(this, { network, local, remote });
  }

  get congested() {
    return this.peer.unread > WINDOW_BYTES;
  }

  start(receiver) {
    this.#receiver = receiver;
  }

  write(bytes) {
    if (this.ended) return;
    const copy = new Uint8Array(bytes);
    this.tamper(copy);
    this.written.push(copy);
    this.peer.#accept(copy);
    this.#wasCongested ||= this.congested;
  }

  send(payload) {
    this.write(Buffer.concat(payload.chunks));
    payload.release();
  }

  pause() {
    this.#paused = true;
  }

  resume() {
    this.#paused = false;
    this.network.clock.defer(() => this.#deliver());
  }

  close() {
    if (this.ended) return;
    this.ended = true;
    this.peer.#accept(null);
  }

  abort() {
    this.close();
  }

  /** Gives up on the peer without telling it, as TCP does when its retransmissions run out. */
  timeOut() {
    this.ended = true;
    this.#receiver.onClose("connection timed out", true);
  }

  #accept(bytes) {
    if (this.network.isSilent) return;
    this.unread += bytes?.length ?? 0;
    this.#inbox.push(bytes);
    if (this.#inbox.length === 1) this.network.clock.after(LATENCY_NS, () => this.#deliver());
  }

  #deliver() {
    while (this.#inbox.length > 0 && !this.#paused && !this.ended) {
      if (this.#inbox[0] === null) {
        this.#inbox = [];
        this.#receiver.onClose("the peer closed it");
        this.ended = true;
        return;
      }
      const count = this.#inbox.at(-1) === null ? this.#inbox.length - 1 : this.#inbox.length;
      const all = Buffer.concat(this.#inbox.splice(0, count));
      let at = 0;
      while (at < all.length && !this.#paused && !this.ended) {
        const piece = new Uint8Array(all.subarray(at, at + this.nextCut()));
        at += piece.length;
        this.unread -= piece.length;
        this.#receiver.onData(piece);
        // Received bytes are valid only during the callback, so whoever kept them is found out.
        piece.fill(0xee);
      }
      if (at < all.length) this.#inbox.unshift(all.subarray(at));
    }
    const writer = this.peer;
    if (writer.#wasCongested && !writer.congested && !writer.ended) {
      writer.#wasCongested = false;
      writer.#receiver.onDrain();
    }
  }
}

/** Joins dialers to one listener. */
export class VirtualNetwork {
  /** Loses all that is sent, as a pulled cable does. */
  isSilent = false;
  isRefusing = false;
  /** The two ends of each connection so far. */
  connections = [];
  onConnection = (connection) => void connection;

  constructor(clock, accept, address = { host: "127.0.0.1", port: 4420 }) {
    Object.assign(this, { clock, accept, address });
  }

  connect() {
    const from = { host: this.address.host, port: 50_000 + this.connections.length };
    const host = new VirtualStream(this, from, this.address);
    const target = new VirtualStream(this, this.address, from);
    host.peer = target;
    target.peer = host;
    this.connections.push({ host, target });
    this.onConnection({ host, target });
    this.accept(target);
    return host;
  }

  dial = (settle) => {
    const timer = this.clock.after(LATENCY_NS, () => {
      if (this.isRefusing) settle({ error: new NvmeofError("unreachable", "connection refused") });
      else if (!this.isSilent) settle({ value: this.connect() });
    });
    return () => timer.cancel();
  };

  /** Ends every connection from the target's side, as its crash would. */
  cut() {
    for (const { host, target } of this.connections) {
      host.close();
      host.ended = false;
      target.close();
    }
  }
}
