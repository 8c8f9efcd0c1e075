import { Fabric, Frame, localNames, NodePort } from "@nvmeof/fibre-channel";
import { runTask, VirtualClock } from "@nvmeof/wire";
import { describe, expect, it } from "vitest";

const CONTROLLER = 0xfffffd;
const [ACCEPT, MALFORMED] = ["02000000", "0100000000030000"];
const HOP_NS = 1000;
const hex = (bytes) => Buffer.from(bytes).toString("hex");
const termsOf = (serial) => ({ ...localNames(serial), credits: 1, maxPayloadBytes: 256 });

/** One port of a `San`, and what it has seen. */
class Station {
  sent = [];
  received = [];
  logouts = [];

  constructor(san) {
    const { clock, fabric } = (this.san = san);
    this.port = fabric.addPort((frame) => this.deliver(frame));
    this.terms = termsOf(this.port.index + 1);
    const onLogin = ({ id }) => ({ onLogout: ({ code }) => this.logouts.push([id, code]) });
    const protocol = { type: 0x28, features: 1, parameters: 1, pageBytes: 20, onLogin };
    const link = {
      start: (receiver) => (this.receiver = receiver),
      send: (frame) => {
        this.sent.push(frame);
        san.stations[this.port.route(frame)?.index]?.deliver(frame);
      },
    };
    this.node = new NodePort(link, { clock, terms: this.terms, protocol }, () => {});
  }

  deliver(frame) {
    this.received.push(frame);
    if (this.san.isInstant) this.receiver.onFrame(frame);
    else this.san.clock.after(HOP_NS, () => this.receiver.onFrame(frame));
  }

  get rscns() {
    const isRscn = ({ sId, rCtl }) => sId === CONTROLLER && rCtl === 0x22;
    return this.received.filter(isRscn).map(({ payload }) => hex(payload));
  }

  /** Sends a request to the Fabric Controller, and returns the answer. */
  ask(text) {
    this.port.route(els(this.port.portId, CONTROLLER, text));
    return hex(this.received.at(-1).payload);
  }

  /** Has a request arrive from `sId`, and returns the answer. */
  tell(text, sId = CONTROLLER) {
    const before = this.sent.length;
    this.deliver(els(sId, this.port.portId, text));
    this.san.settle();
    return hex(this.sent[before].payload);
  }
}

function els(sId, dId, text) {
  const fields = { rCtl: 0x22, type: 1, fCtl: 0x290000, seqId: 0, seqCnt: 0, parameter: 0 };
  return new Frame({ ...fields, sId, dId, oxId: 7, rxId: 0xffff }, Buffer.from(text, "hex"), true);
}

/** A target at 010100, and hosts that have logged in to it, each in a zone of its own with it. */
class San {
  clock = new VirtualClock();
  stations = [];
  /** Ports whose switch has lost the others', and the names of hosts that are in no zone. */
  parted = new Set();
  unzoned = new Set();
  questions = { zone: 0, connection: 0 };
  fabric = new Fabric({
    clock: this.clock,
    terms: termsOf(0),
    sharesZone: (...names) => {
      this.questions.zone++;
      return names.includes(this.target.terms.wwpn) && !names.some((it) => this.unzoned.has(it));
    },
    isConnected: (one, other) => {
      this.questions.connection++;
      return this.parted.has(one) === this.parted.has(other);
    },
  });

  constructor(isInstant, hosts = 2) {
    this.isInstant = isInstant;
    while (this.stations.length <= hosts) this.stations.push(new Station(this));
    [this.target, ...this.hosts] = this.stations;
    for (const { node } of this.stations) this.run(node.join());
    for (const { node } of this.hosts) this.run(node.logIn(0x010100, 1));
  }

  run(task) {
    let outcome;
    runTask(task, (ended) => (outcome = ended));
    this.settle();
    if ("error" in outcome) throw outcome.error;
    return outcome.value;
  }

  settle() {
    this.clock.advance(100 * HOP_NS);
  }

  /** For each station, the ports whose logins it has lost. */
  get losses() {
    this.settle();
    return this.stations.map(({ logouts }) => logouts.map(([id]) => id));
  }
}

describe.each([
  ["later", false],
  ["at once", true],
])("with a fabric that answers %s", (_, isInstant) => {
  it("a port registers in full as it joins", () => {
    const { target } = new San(isInstant);
    const [scr] = target.sent.filter(({ dId }) => dId === CONTROLLER);
    const [answer] = target.received.filter(({ sId }) => sId === CONTROLLER);
    expect([scr.rCtl, scr.type, scr.sId, hex(scr.payload)]).toEqual([
      0x22,
      1,
      0x010100,
      "6200000000000003",
    ]);
    expect([answer.rCtl, answer.oxId, hex(answer.payload)]).toEqual([0x23, scr.oxId, ACCEPT]);
  });

  it("a port that goes offline is announced once, in its zones, and may come back", () => {
    const san = new San(isInstant);
    const [host, other] = san.hosts;
    host.port.goOffline();
    host.port.goOffline();
    san.settle();
    expect([san.target.rscns, host.rscns, other.rscns]).toEqual([["6104000800010101"], [], []]);
    const answer = san.target.sent.findLast(({ dId }) => dId === CONTROLLER);
    expect([answer.rCtl, hex(answer.payload)]).toEqual([0x23, ACCEPT]);
    expect(san.target.logouts).toEqual([[0x010101, "connection-lost"]]);

    san.run(host.node.join());
    expect(san.run(host.node.findPort(1))).toBe(0x010100);
    san.target.port.goOffline();
    expect(san.losses).toEqual([[0x010101], [0x010100], [0x010100]]);
  });

  it("parted ports lose each other, and hear only of what has changed", () => {
    const san = new San(isInstant);
    const [host, other] = san.hosts;
    san.parted.add(host.port);
    san.fabric.onTopologyChange();
    san.fabric.onTopologyChange();
    expect(san.losses).toEqual([[0x010101], [0x010100], []]);
    expect([host.rscns, other.rscns]).toEqual([["6104000800010100"], []]);
    expect(san.run(host.node.findPort(1))).toBeUndefined();
    san.parted.clear();
    san.fabric.onTopologyChange();
    expect([host.rscns.length, san.run(host.node.findPort(1))]).toEqual([2, 0x010100]);
  });

  it("a port that goes offline with its switch is announced", () => {
    const san = new San(isInstant);
    san.parted.add(san.target.port);
    san.target.port.goOffline();
    san.fabric.onTopologyChange();
    expect(san.losses).toEqual([[], [0x010100], [0x010100]]);
  });

  it("a host that logs in again in another zone is lost to the old one", () => {
    const san = new San(isInstant);
    san.unzoned.add(san.hosts[0].terms.wwpn);
    for (const { node } of san.hosts) san.run(node.join());
    expect([san.target.rscns.length, san.losses[0]]).toEqual([2, [0x010101]]);
  });

  it("many ports are announced in several RSCNs, with no more than quadratic work", () => {
    const san = new San(isInstant, 100);
    san.parted.add(san.target.port);
    san.questions.zone = 0;
    san.fabric.onTopologyChange();
    expect(san.losses[0]).toEqual(san.hosts.map(({ port }) => port.portId));
    expect(san.target.rscns.map((each) => each.slice(0, 8))).toEqual(["61040100", "61040098"]);
    // Each port is held against each other, and each lost login takes one more question.
    expect(san.questions.zone).toBeLessThanOrEqual(101 * 100 + 200);
  });
});

it("routes a frame without asking whether the switches are connected", () => {
  const san = new San(false);
  san.questions.connection = 0;
  expect(san.hosts[0].port.route(els(0x010101, 0x010100, "05"))).toBe(san.target.port);
  expect(san.questions.connection).toBe(0);
});

it("keeps a login that is newer than the name server's answer", () => {
  const san = new San(false);
  const [host] = san.hosts;
  const plogi = host.sent.find(({ dId }) => dId === 0x010100);
  const prli = host.sent.findLast(({ dId }) => dId === 0x010100);
  host.port.goOffline();
  san.clock.advance(1.5 * HOP_NS);
  for (const frame of [plogi, prli]) san.target.receiver.onFrame(frame);
  // The one loss is that of the old login, which the new one replaces.
  expect(san.losses[0]).toEqual([0x010101]);
});

it.each([
  ["6200000000000001", ACCEPT, 1],
  ["6200000000000002", ACCEPT, 0],
  ["6200000000000003", ACCEPT, 1],
  ["6200000000000004", MALFORMED, 0],
  ["62000000", MALFORMED, 0],
  ["6104000800010101", "01000000000b2c00", 0],
])(
  "the Fabric Controller answers %s with %s, and then sends %i RSCNs",
  (request, answer, count) => {
    const { target, hosts } = new San(false);
    expect([target.ask("62000000000000ff"), target.ask(request)]).toEqual([ACCEPT, answer]);
    hosts[0].port.goOffline();
    expect(target.rscns).toHaveLength(count);
  },
);

it.each([
  ["the port, with a qualifier", "6104000814010101", ACCEPT, [0x010101]],
  ["a port that is still there", "6104000800010102", ACCEPT, []],
  ["the area", "61040008010101ff", ACCEPT, [0x010101]],
  ["another area", "6104000801010201", ACCEPT, []],
  ["the domain", "610400080201ffff", ACCEPT, [0x010101]],
  ["another domain", "6104000802020101", ACCEPT, []],
  ["the fabric", "6104000803000000", ACCEPT, [0x010101]],
  ["no page", "61040004", MALFORMED, []],
  ["a missing page", "6104000c00010101", MALFORMED, []],
  ["part of a page", "6104000700010101", MALFORMED, []],
  ["pages of another size", "6108000800010101", MALFORMED, []],
])("a port answers an RSCN that has %s", (_, rscn, answer, lost) => {
  const san = new San(false);
  san.parted.add(san.hosts[0].port);
  expect([san.target.tell(rscn), san.losses[0]]).toEqual([answer, lost]);
});

it("a port takes an RSCN from the Fabric Controller alone", () => {
  const san = new San(false);
  san.parted.add(san.hosts[0].port);
  const answer = san.target.tell("6104000800010101", 0x010102);
  expect([answer, san.losses[0]]).toEqual(["01000000000b2c00", []]);
});
