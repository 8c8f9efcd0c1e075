import {
  CmAttribute,
  CmReq,
  datagramConnector,
  decodeCmPacket,
  encodeCmPacket,
  envelopeFor,
  mayBeForeign,
  pathMtuToward,
  readPacket,
} from "@nvmeof/rdma";
import { Random } from "@nvmeof/wire";
import { describe, expect, it, vi } from "vitest";
import { bytesOf, sealed } from "../../../test/support/datagrams.js";
import { End, parameters } from "../../../test/support/verbs-end.js";
import { VirtualUdp } from "./virtual-udp.js";

const MS = 1e6;
const HOST = { host: "10.0.0.1", port: 50_000 };
const TARGET = { host: "10.0.0.2", port: 4791 };
const SERVICE = 4420;
const MESSAGE = new Random(1).fill(Buffer.alloc(512 * 1024));

/** A target that listens, and a host whose socket opens after 1 ms. */
function network({ framing = "roce-v2", hostSocket, targetSocket, dialled, failure } = {}) {
  const udp = new VirtualUdp();
  const sockets = {
    host: udp.socket(HOST.host, HOST.port, hostSocket),
    target: udp.socket(TARGET.host, TARGET.port, targetSocket),
  };
  const [host, target] = [sockets.host, sockets.target].map((each) =>
    udp.portOn(each, { framing }),
  );
  const accepted = [];
  target.adapter.listen(SERVICE, (request) =>
    accepted.push(new End((setup) => request.accept(parameters(), setup))),
  );
  const onReached = vi.fn();
  const connector = datagramConnector({
    servicePort: SERVICE,
    onReached,
    open: (opened, failed) =>
      udp.clock.after(MS, () =>
        failure ? failed(failure) : opened({ port: host, peer: host.peerAt(TARGET), ...dialled }),
      ),
  });
  const dial = () => new End((setup) => connector(parameters(), setup));
  const connect = () => {
    const end = dial();
    udp.clock.runUntil(() => end.ending || (end.peer && accepted.at(-1).peer));
    return [end, accepted.at(-1)];
  };
  const carries = (from, to) => {
    const into = to.receive(MESSAGE.length);
    from.send(MESSAGE);
    return udp.clock.runUntil(() => to.messages.length > 0) && into.equals(MESSAGE);
  };
  const { clock } = udp;
  return { udp, clock, sockets, host, target, accepted, onReached, dial, connect, carries };
}

/** A connection request for no service, from a stack that is not ours. */
function foreignRequest(from) {
  const body = CmReq.encode({ localId: 7 });
  const packet = encodeCmPacket({ agent: 1, transaction: 1, attribute: CmAttribute.req, body }, 0);
  return sealed(envelopeFor("roce-v2", from, TARGET), bytesOf(packet));
}

describe("an adapter on UDP", () => {
  const inTrains = { hostSocket: { readsTrains: true }, targetSocket: { readsTrains: true } };

  it.each([
    ["roce-v2", "singly", {}],
    ["roce-v2", "in trains", inTrains],
    ["infiniband", "singly", {}],
    ["infiniband", "in trains", inTrains],
  ])("keeps every byte in %s, read %s, on a bad network", (framing, _, sockets) => {
    const { udp, connect, carries } = network({ framing, ...sockets });
    const [ours, theirs] = connect();
    const random = new Random(4791);
    udp.treat = (datagram) => {
      const fate = random.below(40);
      if (fate === 0) datagram.bytes[datagram.bytes.length >> 1] ^= 1;
      return fate === 1 ? [] : fate === 2 ? [datagram, datagram] : [datagram];
    };
    expect([carries(ours, theirs), carries(theirs, ours)]).toEqual([true, true]);
    expect(udp.warnings).toEqual(Array(2).fill(expect.stringMatching(/^dropped a datagram/)));
  });

  it.each([
    ["singly", {}],
    ["in trains", inTrains],
  ])("learns what NAT does to a route from two connection messages, read %s", (_, sockets) => {
    const { udp, accepted, dial, connect, carries } = network(sockets);
    const outside = { host: "192.0.2.1", port: 61_000 };
    udp.treat = (datagram) => [
      datagram.to.host === outside.host
        ? { ...datagram, to: HOST }
        : { ...datagram, from: outside },
    ];
    // Two requests leave together. The second confirms the first, and is accepted before it.
    dial();
    const [[ours], [theirs]] = [connect(), accepted];
    expect([carries(ours, theirs), carries(theirs, ours)]).toEqual([true, true]);
  });

  it("answers its own stack where that sends from, and any other at port 4791", () => {
    const { udp, clock, sockets, connect } = network();
    const answeredPorts = () =>
      udp.sent.splice(0).flatMap(({ from, to }) => (from.host === TARGET.host ? [to.port] : []));
    connect();
    expect(answeredPorts()).toEqual([HOST.port]);
    sockets.target.receiver.onDatagram(foreignRequest(HOST), HOST);
    clock.advance(MS);
    expect(decodeCmPacket(readPacket(udp.sent[0].bytes, 0, 276)).attribute).toBe(CmAttribute.rej);
    expect(answeredPorts()).toEqual([4791]);
  });

  it("takes from port 4791 only what is for its own connections", () => {
    const { udp, host, connect, carries } = network();
    const [ours, theirs] = connect();
    const inbox = udp.socket(HOST.host, 4791);
    const taken = [];
    inbox.start({ onDatagram: (bytes, from) => taken.push(host.offer(bytes, from)) });
    // The target's packets go to port 4791 as another stack's would, with a CRC to match.
    const to = { ...HOST, port: 4791 };
    udp.treat = (datagram) => {
      if (datagram.to.host !== HOST.host) return [datagram];
      const bytes = sealed(envelopeFor("roce-v2", TARGET, to), datagram.bytes.subarray(0, -4));
      return [{ ...datagram, bytes, to }];
    };
    expect(carries(theirs, ours)).toBe(true);
    expect(new Set(taken)).toEqual(new Set([true]));
    expect([host.offer(foreignRequest(HOST), TARGET), host.offer(Buffer.of(1), TARGET)]).toEqual([
      false,
      false,
    ]);
  });

  it("asks a wildcard socket once for its address toward each sender, and 64 at a time", () => {
    const { sockets, connect, carries } = network({ targetSocket: { bound: "0.0.0.0" } });
    expect(carries(...connect())).toBe(true);
    expect(sockets.target.lookups).toBe(1);
    for (let port = 1; port <= 100; port++) {
      sockets.target.receiver.onDatagram(Buffer.alloc(20), { host: "10.0.0.3", port });
    }
    expect(sockets.target.lookups).toBe(1 + 64);
  });

  it.each([
    [2 ** 16, false, 4],
    [2 ** 20, false, 15],
    [2 ** 23, false, 64],
    [2 ** 23, true, 128],
  ])("fits its window to a buffer of %i bytes", (receiveBufferBytes, readsTrains, packets) => {
    const { udp, clock, connect } = network({ hostSocket: { receiveBufferBytes, readsTrains } });
    const [ours] = connect();
    udp.sent = [];
    udp.treat = () => [];
    ours.send(MESSAGE);
    ours.send(MESSAGE);
    clock.advance(MS);
    expect(udp.sent).toHaveLength(packets);
  });

  it("sends in bursts of 128 packets, in which queue pairs take turns of 16", () => {
    const { udp, clock, connect } = network(inTrains);
    const pairs = [connect()[0], connect()[0]];
    udp.sent = [];
    udp.treat = () => [];
    for (const pair of pairs) pair.send(MESSAGE);
    clock.advance(MS);
    const burst = udp.sent.filter(({ atNs }) => atNs === udp.sent[0].atNs);
    const isFirsts = burst.map(({ bytes }) => bytes[7] === burst[0].bytes[7]);
    expect(isFirsts).toEqual(Array.from({ length: 128 }, (_, index) => index % 32 < 16));
    expect(udp.sent).toHaveLength(256);
  });

  it("goes on sending under a flood that never lets its socket empty", () => {
    const { udp, clock, sockets, connect } = network();
    const [ours, theirs] = connect();
    ours.receive(1);
    theirs.send([7]);
    udp.sent = [];
    let flooded = 0;
    for (; udp.sent.length === 0 && flooded < 2000; clock.advance(1000)) {
      for (let i = 0; i < 32; i++, flooded++) {
        sockets.target.receiver.onDatagram(Buffer.alloc(20), { host: "10.0.0.3", port: 1 });
      }
    }
    expect(flooded).toBe(1024);
  });

  it("offers the first service port that is free, from its UDP port on", () => {
    const { target } = network();
    target.adapter.listen(target.freeServicePort(), () => undefined);
    expect(target.freeServicePort()).toBe(4792);
  });

  it.each([
    ["as soon as its peer has answered", (datagram) => [datagram], 0],
    ["after 300 ms if its peer is silent", () => [], 300],
  ])("closes %s", (_, treat, expectedMs) => {
    const { udp, clock, host, connect } = network();
    const [ours] = connect();
    const startNs = clock.nowNs();
    const closed = vi.fn();
    udp.treat = treat;
    host.close(closed);
    clock.runUntil(() => false);
    expect([closed.mock.calls.length, ours.ending.kind]).toEqual([1, "disconnected"]);
    expect(Math.floor((clock.nowNs() - startNs) / MS)).toBe(expectedMs);
  });
});

describe("a queue pair whose socket is not open yet", () => {
  it("keeps the Receives that are posted meanwhile", () => {
    const { clock, accepted, onReached, dial } = network();
    const ours = dial();
    ours.receive(1);
    clock.advance(2 * MS);
    expect([ours.pair.state, onReached.mock.calls]).toEqual(["ready-to-send", [[TARGET.host]]]);
    accepted[0].send([7]);
    clock.advance(MS);
    expect(ours.messages).toEqual([Buffer.of(7)]);
  });

  it("flushes them if the socket cannot be opened", () => {
    const { clock, dial } = network({ failure: "no such host" });
    const ours = dial();
    ours.receive(1);
    clock.advance(MS);
    expect([ours.outcomes, ours.pair.state]).toEqual([["receive flushed"], "error"]);
    expect(ours.ending).toEqual({ kind: "unreachable", reason: "no such host" });
  });

  it.each([undefined, "no such host"])("says and sends nothing once disconnected", (failure) => {
    const { udp, clock, dial } = network({ failure });
    const ours = dial();
    ours.receive(1);
    ours.pair.disconnect();
    clock.runUntil(() => false);
    expect([udp.sent, ours.outcomes, ours.ending]).toEqual([[], [], undefined]);
  });
});

describe("a dial", () => {
  it.each([
    [undefined, "its UDP port 4791 is closed; is a target listening there?"],
    ["install something", "its UDP port 4791 is closed; install something"],
  ])("explains a refusal", (handicap, reason) => {
    const onUnanswered = vi.fn();
    const { udp, clock, sockets, dial } = network({ dialled: { handicap, onUnanswered } });
    udp.treat = () => [];
    const ours = dial();
    clock.advance(2 * MS);
    sockets.host.receiver.onRefused(4791);
    expect(ours.ending).toEqual({ kind: "unreachable", reason });
    expect(onUnanswered).toHaveBeenCalledOnce();
  });

  it.each([
    [undefined, true, 4096],
    [undefined, false, 1024],
    [9000, false, 4096],
    [4176, false, 4096],
    [4175, false, 2048],
    [68, true, 256],
  ])("fits its packets to a route MTU of %s", (routeMtu, isOnThisMachine, expected) =>
    expect(pathMtuToward({ routeMtu, isOnThisMachine })).toBe(expected),
  );

  it("expects another stack only at RoCEv2's port on another machine", () => {
    const peer = { framing: "roce-v2", udpPort: 4791, isOnThisMachine: false };
    const changes = [{}, { framing: "infiniband" }, { udpPort: 4792 }, { isOnThisMachine: true }];
    const answers = changes.map((change) => mayBeForeign({ ...peer, ...change }));
    expect(answers).toEqual([true, false, false, false]);
  });
});
