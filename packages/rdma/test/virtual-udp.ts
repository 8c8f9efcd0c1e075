import { DatagramPort } from "@nvmeof/rdma";
import { formatAddress, Random, VirtualClock } from "@nvmeof/wire";

const LATENCY_NS = 10_000;
const TURN_NS = 1000;

/** UDP in virtual time. */
export class VirtualUdp {
  clock = new VirtualClock();
  warnings = [];
  /** Every datagram that was sent, as { bytes, from, to, atNs }. */
  sent = [];
  /** What the network does to a datagram. It returns the datagrams that arrive in its place. */
  treat = (datagram) => [datagram];
  #receivers = new Map();

  /** A socket that answers to `host`, though it may have been bound to a wildcard. */
  socket(host, port, { bound = host, receiveBufferBytes = 2 ** 23 } = {}) {
    const { clock } = this;
    const from = { host, port };
    const unsent = [];
    let turn;
    const socket = {
      address: { host: bound, port },
      receiveBufferBytes,
      lookups: 0,
      start: (receiver) => this.#receivers.set(formatAddress(from), (socket.receiver = receiver)),
      reserve(length, to) {
        unsent.push({ bytes: Buffer.alloc(length, 0xee), from, to, atNs: clock.nowNs() });
        return unsent.at(-1).bytes;
      },
      flush: () => {
        for (const datagram of unsent.splice(0)) {
          this.sent.push(datagram);
          for (const each of this.treat(datagram))
            clock.after(LATENCY_NS, () => this.#deliver(each));
        }
      },
      afterReading: (callback) => (turn = clock.after(TURN_NS, callback)),
      findLocalHost(_, done) {
        socket.lookups++;
        clock.after(TURN_NS, () => done(host));
      },
      close: (done) => {
        turn?.cancel();
        this.#receivers.delete(formatAddress(from));
        clock.defer(done);
      },
    };
    return socket;
  }

  portOn(socket, options = {}) {
    const log = { warn: (_, message) => this.warnings.push(message) };
    const random = new Random(socket.address.port);
    return new DatagramPort(socket, {
      clock: this.clock,
      random,
      framing: "roce-v2",
      log,
      ...options,
    });
  }

  /** The bytes are spoiled afterwards, so that whoever keeps them is found out. */
  #deliver({ bytes, from, to }) {
    const lent = Buffer.from(bytes);
    this.#receivers.get(formatAddress(to))?.onDatagram(lent, from);
    lent.fill(0xee);
  }
}
