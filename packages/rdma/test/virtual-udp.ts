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
  #sockets = new Map();

  /** A socket that answers to `host`, though it may have been bound to a wildcard. */
  socket(host, port, { bound = host, readsTrains = false, receiveBufferBytes = 2 ** 23 } = {}) {
    const { clock } = this;
    const from = { host, port };
    const unsent = [];
    let turn;
    const socket = {
      address: { host: bound, port },
      receiveBufferBytes,
      readsTrains,
      lookups: 0,
      start: (receiver) =>
        this.#sockets.set(formatAddress(from), Object.assign(socket, { receiver })),
      reserve(length, to) {
        unsent.push({ bytes: Buffer.alloc(length, 0xee), from, to, atNs: clock.nowNs() });
        return unsent.at(-1).bytes;
      },
      flush: () => {
        this.sent.push(...unsent);
        const arriving = unsent.splice(0).flatMap((datagram) => this.treat(datagram));
        if (arriving.length > 0) clock.after(LATENCY_NS, () => this.#deliver(arriving));
      },
      afterReading: (callback) => (turn = clock.after(TURN_NS, callback)),
      findLocalHost(_, done) {
        socket.lookups++;
        clock.after(TURN_NS, () => done(host));
      },
      close: (done) => {
        turn?.cancel();
        this.#sockets.delete(formatAddress(from));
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
  #deliver(datagrams) {
    while (datagrams.length > 0) {
      const { from, to } = datagrams[0];
      const socket = this.#sockets.get(formatAddress(to));
      const read = datagrams.splice(0, socket?.readsTrains ? countTrain(datagrams) : 1);
      const lent = Buffer.concat(read.map(({ bytes }) => bytes));
      socket?.receiver[socket.readsTrains ? "onTrain" : "onDatagram"](lent, from);
      lent.fill(0xee);
    }
  }
}

/** How many of the first datagrams can be read as one. */
function countTrain(datagrams) {
  const [{ bytes: first, to }] = datagrams;
  const count = datagrams.findIndex(
    (each, index) =>
      each.to.port !== to.port ||
      each.bytes.length > first.length ||
      (index > 0 && datagrams[index - 1].bytes.length < first.length),
  );
  return count < 0 ? datagrams.length : count;
}
