import { Fabric, Frame } from "@nvmeof/fibre-channel";
import { fcHostTransport, FcTargetPort, fcipTerms } from "@nvmeof/transport-fc";
import { describe, expect, it } from "vitest";
import { cable } from "../../../test/support/fc-cable.js";
import {
  createAssociation,
  createConnection,
  disconnect,
  hex,
  login,
  parseHeader,
  PRLI,
} from "./raw-port.js";
import { GatedStore, noise, Lab, SECOND } from "../../../test/support/lab.js";

const [DATA, XFER_RDY, COMMAND, SHORT, EXTENDED, LS, ABTS] = [1, 5, 6, 7, 8, 0x32, 0x81];
const TARGET = fcipTerms(100);

/** A target and its hosts on one switch. Only hosts with odd serial numbers are in its zone. */
class San extends Lab {
  /** Every frame that a host has sent or been sent. */
  frames = [];
  /** May change a frame's bytes, or return false to lose it. */
  tamper = () => true;
  /** Whether the target's switch has lost the hosts'. */
  isParted = false;
  #links = [];
  fabric = new Fabric({
    isConnected: () => !this.isParted,
    clock: this.clock,
    terms: fcipTerms(0),
    sharesZone: (one, other) => [one, other].includes(TARGET.wwpn) && (one + other) % 2n === 1n,
  });

  constructor(options) {
    super(options);
    const { clock, log } = this;
    const port = new FcTargetPort({ clock, log, terms: TARGET }, (each) =>
      this.target.addPort(each),
    );
    port.attach(this.plugIn(() => true)(), () => {});
    this.settle();
  }

  /** Adds a port to the switch. Returns what puts a new cable in it. */
  plugIn(watch = (bytes) => this.#watch(bytes)) {
    const port = this.fabric.addPort((frame) => this.#links[port.index].send(frame));
    return () => {
      const [near, far] = cable((bytes, deliver) => {
        if (watch(bytes) !== false) this.clock.after(1000, () => deliver(bytes));
      });
      far.start({ onFrame: (frame) => this.#links[port.route(frame)?.index]?.send(frame) });
      this.#links[port.index] = far;
      return near;
    };
  }

  host(serial = 1, options = {}) {
    const newLink = this.plugIn();
    const dial = (settle) => {
      const timer = this.clock.after(0, () => settle({ value: newLink() }));
      return () => timer.cancel();
    };
    const terms = fcipTerms(serial);
    const transport = fcHostTransport({ name: "fc://lab", clock: this.clock, dial, terms });
    return this.connect({ transport, ...options });
  }

  /** Has `change` strike the first frame of I/O that matches. */
  strike(matches, change = () => false) {
    this.frames = [];
    this.tamper = (frame, bytes) => {
      if (!matches(frame)) return true;
      this.tamper = () => true;
      return change(bytes);
    };
  }

  #watch(bytes) {
    const frame = parseHeader(Buffer.from(bytes));
    this.frames.push(frame);
    return this.tamper(frame, bytes);
  }
}

describe("the host", () => {
  it("logs in, asks for its queues, and leaves, with the standard's bytes", () => {
    const san = new San();
    const { session } = san.host(1, { queues: [128] });
    san.run(session.close());
    san.settle();
    const requests = san.frames.filter(({ rCtl, sId }) => rCtl % 16 === 2 && sId !== 0x010100);
    const codeOf = ({ type, payload }) => (type === 0x20 ? payload.readUInt16BE(8) : payload[0]);
    expect(requests.map((each) => [each.dId, each.type, codeOf(each)])).toEqual([
      [0xfffffe, 0x01, 0x04],
      [0xfffffc, 0x01, 0x03],
      [0xfffffd, 0x01, 0x62],
      ...[0x217, 0x21f, 0x171, 0x11f].map((code) => [0xfffffc, 0x20, code]),
      [0x010100, 0x01, 0x03],
      [0x010100, 0x01, 0x20],
      ...[3, 4, 5].map((code) => [0x010100, 0x28, code]),
      [0x010100, 0x01, 0x05],
      [0xfffffe, 0x01, 0x05],
    ]);
    const [prli, association, connection, farewell] = requests
      .slice(8)
      .map(({ payload }) => payload);
    const id = hex("00000000 00010000");
    expect(prli).toEqual(PRLI);
    expect(association.fill(0, 64, 80)).toEqual(createAssociation(8, 31));
    expect(connection).toEqual(createConnection(id, 1, 32, 127));
    expect(farewell).toEqual(disconnect(id));
  });

  it("numbers each connection's commands, and says which way their data goes", () => {
    const san = new San();
    const { disk } = san.host();
    san.frames = [];
    san.wait((done) => disk.write(0, noise(1024), done));
    san.wait((done) => disk.read(0, Buffer.alloc(512), done));
    const commands = san.frames.filter(({ rCtl }) => rCtl === COMMAND);
    expect(commands).toMatchObject(Array(2).fill({ type: 8, fCtl: 0x290000, rxId: 0xffff }));
    expect(commands.map(({ payload }) => payload.subarray(0, 24))).toEqual([
      hex("fd280018 00000801 00000000 00010001 00000002 00000400"),
      hex("fd280018 00000802 00000000 00010001 00000003 00000200"),
    ]);
  });

  it("keeps commands back when exchange IDs run short", () => {
    const store = new GatedStore();
    const san = new San({ store, limits: { maxActiveCommands: Infinity } });
    const { disk } = san.host(1, { queues: [65_536] });
    san.frames = { push() {} };
    const buffer = Buffer.alloc(512);
    let read = 0;
    for (let i = 0; i < 60_100; i++) disk.read(0, buffer, (error) => (read += error ? 0 : 1));
    san.settle();
    expect(store.waiting).toHaveLength(60_000);
    store.isOpen = true;
    for (const step of store.waiting.splice(0, 100)) step();
    san.settle();
    expect(read).toBe(200);
  });
});

describe("a port outside the zone", () => {
  it("is told of no target", () => {
    expect(() => new San().host(2)).toThrow(
      "cannot connect to fc://lab: no NVMe target shares a zone with this port",
    );
  });

  it.each([
    [2n, []],
    [3n, [0x02]],
  ])("named %i gets the answers %j to a PLOGI at the target's address", (wwpn, answers) => {
    const san = new San();
    const link = san.plugIn()();
    link.start({ onFrame() {} });
    const send = (header, payload) => (
      link.send(Frame.decode(hex(header), payload, true)),
      san.settle()
    );
    send("22fffffe 00000000 01290000 00000000 0001ffff 00000000", login(4, wwpn));
    send("22010100 00010101 01290000 00000000 0002ffff 00000000", login(3, wwpn));
    const heard = san.frames.filter(({ sId }) => sId === 0x010100);
    expect(heard.map(({ payload }) => payload[0])).toEqual(answers);
  });
});

describe("a lost frame", () => {
  const data = (offset) => (frame) => frame.rCtl === DATA && frame.offset === offset;
  const kind = (rCtl) => (frame) => frame.rCtl === rCtl;

  it.each([
    ["a read's command", "read", kind(COMMAND), "host", "late"],
    ["a read's first data", "read", data(0), "host", "at once"],
    ["a read's middle data", "read", data(2048), "host", "at once"],
    ["a read's last data", "read", data(4096), "host", "at once"],
    ["a read's response", "read", kind(SHORT), "host", "late"],
    ["a write's XFER_RDY", "write", kind(XFER_RDY), "host", "late"],
    ["a write's first data", "write", data(0), "target", "at once"],
    ["a write's middle data", "write", data(2048), "target", "at once"],
    ["a write's last data", "write", data(4096), "host", "late"],
    ["a write's response", "write", kind(SHORT), "host", "late"],
  ])("%s: the %s is retried after ABTS and a new association", (_, verb, matches, by, when) => {
    const san = new San();
    const { disk } = san.host();
    const bystander = san.host(3);
    const [written, back] = [noise(6144), Buffer.alloc(6144)];
    const steps = { write: written, read: back };
    for (const [step, buffer] of Object.entries(steps)) {
      if (step === verb) san.strike(matches);
      san.wait((done) => disk[step](0, buffer, done));
    }
    expect(back).toEqual(written);

    const { oxId } = san.frames.find(matches);
    const after = san.frames.slice(san.frames.findIndex(kind(ABTS)));
    expect(after.find((frame) => frame.rCtl === ABTS && frame.oxId === oxId)).toMatchObject({
      sId: by === "host" ? 0x010101 : 0x010100,
    });
    const services = after.filter(({ rCtl, sId }) => rCtl === LS && sId === 0x010101);
    expect(services.map(({ payload }) => payload[0])).toEqual([5, 3, 4]);
    const seconds = san.clock.nowNs() / SECOND;
    expect(when === "late" ? seconds > 30 : seconds < 0.1).toBe(true);
    expect([bystander.session.state, san.warnings.length]).toEqual(["live", 2]);
  });

  it("that was a read's only data shows in its response", () => {
    const san = new San();
    const { disk } = san.host();
    const back = Buffer.alloc(512);
    san.wait((done) => disk.write(0, noise(512), done));
    san.strike(kind(DATA));
    san.wait((done) => disk.read(0, back, done));
    expect(back).toEqual(noise(512));
    expect(san.frames.filter(kind(ABTS))).toHaveLength(1);
    expect(san.warnings[0]).toMatch(/^lost the connection to fc:\/\/lab: a frame was lost/);
  });

  it("lets the other exchanges finish before the association ends", () => {
    const store = new GatedStore();
    const san = new San({ store });
    const { disk } = san.host();
    const ended = [];
    san.strike(data(0));
    for (const i of [0, 1])
      disk.read(i * 4096, Buffer.alloc(4096), (error) => ended.push(error ?? i));
    san.settle();
    store.step();
    san.settle();
    store.open();
    san.clock.advance(SECOND);
    expect(ended).toEqual([1, 0]);
    expect(store.calls.map(([, offset]) => offset)).toEqual([0, 4096, 0]);
  });
});

describe("a target that breaks the protocol", () => {
  const set = (at, value) => (bytes) => void (bytes[at] = value);

  it.each([
    ["read", DATA, set(22, 0x10), /a transfer of 512 bytes at 4096/],
    ["read", SHORT, set(0, XFER_RDY), /a transfer of 0 bytes at 0/],
    ["read", SHORT, set(0, EXTENDED), /12 bytes with R_CTL 8/],
    ["write", XFER_RDY, set(24 + 6, 4), /a transfer of 1024 bytes at 0/],
    ["write", XFER_RDY, set(0, DATA), /a transfer of 12 bytes at 0/],
    ["read", EXTENDED, set(24, 3), /an extended response with result 3/],
    ["read", EXTENDED, set(24 + 28, 9), /a response to another command/],
    ["read", EXTENDED, set(24 + 10, 0), /a successful response before all the data/],
  ])("in a %s, with R_CTL %i, loses its association", (verb, rCtl, change, message) => {
    const san = new San();
    const { disk } = san.host(1, { queues: [rCtl === EXTENDED ? 2 : 128] });
    san.strike((frame) => frame.rCtl === rCtl, change);
    san.wait((done) => disk[verb](0, Buffer.alloc(512), done));
    expect(san.warnings[0]).toMatch(/^fc:\/\/lab broke the protocol: it sent/);
    expect(san.warnings[0]).toMatch(message);
  });

  it.each([
    [0x23, /cannot connect to fc:\/\/lab: it refused PLOGI: unable/, "01000000 00090000"],
    [0x33, /it refused a queue: its answer is malformed/, "01"],
    [0x33, /it accepted a queue, but gave it no ID/, "02000000 00000010"],
  ])("in an answer with R_CTL %i is not connected to", (rCtl, message, answer) => {
    const san = new San();
    san.strike(
      (frame) => frame.rCtl === rCtl && frame.sId === 0x010100,
      (bytes) => bytes.set(hex(answer), 24),
    );
    expect(() => san.host()).toThrow(message);
  });
});

describe("an RSCN", () => {
  it("ends the association at both ends when the switches are parted", () => {
    const san = new San();
    const { session, disk } = san.host();
    expect(san.subsystem.controllers.size).toBe(1);
    san.isParted = true;
    san.fabric.onTopologyChange();
    san.settle();
    expect([session.state, san.subsystem.controllers.size]).toEqual(["reconnecting", 0]);
    expect(san.warnings).toContainEqual(
      expect.stringContaining("the fabric no longer has its port"),
    );
    san.isParted = false;
    san.fabric.onTopologyChange();
    san.wait((done) => disk.read(0, Buffer.alloc(512), done));
    expect(session.state).toBe("live");
  });

  it("is no proof that the target has stopped, so a write in doubt still waits", () => {
    const store = new GatedStore();
    const san = new San({ store });
    const { session, disk } = san.host(1, { timers: { controllerLossNs: 0 } });
    const ended = [];
    disk.write(0, noise(512), () => ended.push("write"));
    disk.read(4096, Buffer.alloc(512), () => ended.push("read"));
    san.settle();
    san.fabric.ports[0].goOffline();
    san.settle();
    expect([session.state, ended]).toEqual(["failed", ["read"]]);
    san.clock.advance(9 * SECOND);
    expect(ended).toEqual(["read"]);
    san.clock.advance(7 * SECOND);
    expect(ended).toEqual(["read", "write"]);
  });
});
