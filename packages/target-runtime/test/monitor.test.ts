import { Random } from "@nvmeof/wire";
import { describe, expect, it } from "vitest";
import { HOST_NQN, NQN, SECOND } from "../../../test/support/lab.js";
import { packed } from "../../../test/support/pdus.js";
import {
  adminQueue,
  copy,
  DISCOVERY,
  ioQueue,
  RawQueue,
  read,
  write,
  writeByR2t,
} from "../../../test/support/raw-host.js";
import { VirtualSite } from "../../../test/support/virtual-site.js";

const URL = "tcp://127.0.0.1:4420";
const BLOCK = Buffer.alloc(512);
const FLUSH = { opcode: 0x00, nsid: 1 };
const TRIM = {
  ...{ opcode: 0x09, nsid: 1, cdw10: 1, cdw11: 4 },
  data: packed(32, [4, 4, 8], [8, 4, 100], [20, 4, 2], [24, 4, 300]),
};

/** A whole running target in virtual time, with statistics unless told otherwise. */
function start(options = {}) {
  const lab = new VirtualSite();
  const given = { nqn: NQN, namespaces: ["size=1m", "size=1m"], statistics: true, ...options };
  const { target, ask } = lab.start(given);
  return {
    lab,
    target,
    ask,
    statistics: () => lab.run(target.verbs.status()).statistics,
    host(hostnqn = HOST_NQN) {
      const admin = adminQueue(lab, { hostnqn });
      return Object.assign(ioQueue(admin, { hostnqn, sqsize: 4095 }), { admin });
    },
    trace(filter) {
      const seen = { commands: [] };
      seen.stop = target.monitor.trace(filter, {
        take: (describe) => seen.commands.push(describe()),
        end: (reason) => (seen.end = reason),
      });
      return seen;
    },
  };
}

it("a target's readings leave out discovery and the admin queues", () => {
  const { lab, target, host, ask } = start();
  const queue = host();
  adminQueue(lab, { subnqn: DISCOVERY });
  queue.admin.post({ opcode: 0x0c });
  ask("addFault", "kind=stall,opcode=write");
  queue.post(read(0), write(0, BLOCK), write(1, BLOCK));
  const { tallies, ...counts } = target.readings();
  expect(counts).toEqual({ controllers: 1, outstandingIos: 2, emulation: undefined });
  expect(tallies.total.describe().commands).toBe(1);
});

describe("a trace", () => {
  it("says all that a command was, and times it from its arrival", () => {
    const { lab, host, trace, ask } = start({ statistics: false });
    const queue = host();
    const { commands } = trace();
    ask("addFault", "kind=delay,duration=250us,opcode=write");
    const sentUs = 1e15 + lab.clock.nowNs() / 1000;
    queue.post({ ...write(7, Buffer.alloc(1024)), cdw12: 1 | (1 << 30), cid: 77 });
    queue.post(TRIM, read(2047, 2), { opcode: 0x7e, nsid: 1 }, { ...FLUSH, nsid: 0xffffffff });
    expect(commands[0]).toEqual({
      ...{ timeUs: expect.closeTo(sentUs + 250, -2), latencyUs: 250 },
      ...{ host: HOST_NQN, subsystem: NQN, listener: URL, cntlid: 1, queue: 1, cid: 77 },
      ...{ opcode: "write", nsid: 1, lba: 7, blocks: 2, bytes: 1024, fua: true },
      ...{ status: "success", statusCode: 0 },
    });
    const ranges = [
      { lba: 100, blocks: 8 },
      { lba: 300, blocks: 2 },
    ];
    expect(commands.slice(1)).toMatchObject([
      { opcode: "dataset-management", lba: 100, bytes: 5120, ranges, deallocate: true },
      { opcode: "read", bytes: 1024, status: "lba-out-of-range", statusCode: 0x80 },
      { opcode: "0x7e", lba: null, status: "invalid-opcode" },
      { opcode: "flush", nsid: null, bytes: 0, status: "success" },
    ]);
  });

  it("counts the blocks of a Copy once", () => {
    const { host, trace } = start();
    const queue = host();
    const { commands } = trace();
    queue.post(copy(100, ["8 2", "40 1"]));
    expect(commands).toMatchObject([{ opcode: "copy", lba: 100, blocks: 3, bytes: 1536 }]);
    expect(commands[0].ranges.map(({ lba }) => lba)).toEqual([100, 8, 40]);
  });

  it.each([
    [{}, "connect property-set connect identify write read read dataset-management"],
    ["queue=admin", "connect property-set identify"],
    ["queue=io,skip=1,count=2", "write read"],
    ["opcode=connect,queue=1", "connect"],
    ["opcode=identify", "identify"],
    // Create I/O Submission Queue and Connect's type have this number too.
    ["opcode=1", "write"],
    ["nsid=1,queue=1", "write read dataset-management"],
    ["lba=1-9", "write read"],
    ["lba=301", "dataset-management"],
    ["status=error", "read"],
    ["status=invalid-namespace", "read"],
    [`opcode=read,status=success,host=${HOST_NQN},subsystem=${NQN},listener=${URL}`, "read"],
    ["host=nqn.2026-12.local.nvmeof:another", ""],
    [`subsystem=${DISCOVERY}`, ""],
    ["chance=0", ""],
  ])("with the filter %j shows: %s", (filter, shown) => {
    const { host, trace } = start();
    const { commands } = trace(filter);
    const queue = host();
    queue.admin.identify(1);
    queue.post(write(9, BLOCK), read(0, 2), { ...read(5), nsid: 9 }, TRIM);
    expect(commands.map(({ opcode }) => opcode).join(" ")).toBe(shown);
  });

  it("shows a Connect that is refused, delayed or lost", () => {
    const { lab, trace, ask } = start({ allowedHosts: [HOST_NQN] });
    const { commands } = trace("opcode=connect");
    new RawQueue(lab).connect({ hostnqn: "nqn.stranger" });
    ask("addFault", "kind=delay,duration=300us,opcode=connect");
    new RawQueue(lab).connect();
    ask("addFault", "kind=stall,opcode=connect");
    const held = new RawQueue(lab);
    expect(() => held.connect()).toThrow();
    held.close();
    expect(commands).toMatchObject([
      { host: "nqn.stranger", listener: URL, cntlid: null, status: "connect-invalid-host" },
      { host: HOST_NQN, subsystem: NQN, cntlid: 1, status: "success", latencyUs: 300 },
      { host: HOST_NQN, cntlid: null, status: "unanswered" },
    ]);
  });

  it("ends once, by its count, its reader or its target", () => {
    const { lab, target, host, trace } = start();
    const traces = [trace("count=1"), trace(), trace()];
    traces[1].stop();
    host();
    lab.run(target.close());
    for (const { stop } of traces) stop();
    expect(traces.map(({ end }) => end)).toEqual(["count", "stopped", "closed"]);
    expect(traces.map(({ commands }) => commands.length)).toEqual([1, 0, 3]);
    expect(trace).toThrow("closed");
  });

  it("shows each command that gets no completion, once, as unanswered", () => {
    const { host, trace, ask, statistics } = start();
    const queue = host();
    const { commands } = trace("status=unanswered");
    ask("addFault", "kind=lost-completion,lba=1");
    ask("addFault", "kind=stall,lba=2");
    queue.post(read(2), read(1), writeByR2t(3, 1), read(4));
    queue.admin.post({ opcode: 0x0c });
    expect(commands).toMatchObject([{ lba: 1, statusCode: null }]);
    queue.admin.close();
    ask("clearFaults");
    expect(commands.map(({ lba, opcode }) => lba ?? opcode)).toEqual([
      ...[1, "async-event-request", 2, 3],
    ]);
    expect(statistics().total).toMatchObject({ commands: 4, unanswered: 3, errors: 0, bytes: 512 });
  });
});

it("tells of each host's controller, but not of discovery's", () => {
  const { lab, target, host, ask } = start();
  const events = [];
  const note = (event) => events.push(event);
  target.monitor.hostReader = { connected: note, disconnected: note };
  adminQueue(lab, { subnqn: DISCOVERY }).close();
  host();
  ask("removeListener", URL);
  const origin = { host: HOST_NQN, subsystem: NQN, listener: URL, cntlid: 1 };
  expect(events).toEqual([
    { ...origin, timeUs: expect.any(Number) },
    { ...origin, timeUs: expect.any(Number), reason: "its listener was removed" },
  ]);
});

describe("statistics", () => {
  it("count each namespace's and each host's I/O, and outlast the host", () => {
    const { host, ask, statistics } = start();
    const [a, b] = [host("nqn.a"), host("nqn.b")];
    ask("addFault", "kind=delay,duration=400us,opcode=read,count=1");
    a.post(read(0, 8), read(0, 8), read(2048), write(0, BLOCK), FLUSH, TRIM);
    b.post({ ...write(0, BLOCK), nsid: 2 }, { ...read(0), nsid: 9 });
    a.admin.close();
    const { total, namespaces, otherNamespaces, hosts } = statistics();
    const ofA = {
      read: { commands: 3, bytes: 8192, errors: 1, latencyUs: { mean: 133.333, p50: 0, max: 400 } },
      write: { commands: 1, bytes: 512 },
      flush: { commands: 1, bytes: 0 },
      trim: { commands: 1, bytes: 5120 },
      other: { commands: 0, latencyUs: null },
    };
    expect(namespaces).toMatchObject([
      { subsystem: NQN, nsid: 1, commands: 6, operations: ofA },
      { nsid: 2, commands: 1, bytes: 512 },
    ]);
    expect(namespaces[0].latencyUs.p99).toBeCloseTo(400, -1);
    expect(hosts).toMatchObject([
      { nqn: "nqn.b", connected: true, commands: 2, errors: 1 },
      { nqn: "nqn.a", connected: false, operations: ofA },
    ]);
    expect([otherNamespaces.errors, total.commands, total.errors]).toEqual([1, 8, 2]);
  });

  it("start anew for a namespace that takes a removed one's NSID", () => {
    const { host, ask, statistics } = start();
    host().post(read(0));
    ask("removeNamespace", "nsid=1");
    ask("addNamespace", "nsid=1");
    expect(statistics()).toMatchObject({
      namespaces: [{ nsid: 1, commands: 0 }, { nsid: 2 }],
      otherNamespaces: { commands: 1 },
    });
  });

  it("stay bounded and true, and a host that is connected keeps its place", () => {
    const { host, statistics } = start({ limits: { maxSeries: 3 } });
    const random = new Random(1);
    const connected = new Map();
    let [sent, before] = [0, []];
    for (let step = 0; step < 150; step++) {
      const nqn = `nqn.${random.below(6)}`;
      if (!connected.has(nqn)) {
        connected.set(nqn, host(nqn));
      } else if (random.below(2)) {
        connected.get(nqn).admin.close();
        connected.delete(nqn);
      }
      sent += connected.get(nqn)?.post(read(0)).length ?? 0;
      const { hosts, otherHosts, total } = statistics();
      expect(hosts.length).toBeLessThanOrEqual(3);
      const sum = hosts.reduce((all, { commands }) => all + commands, otherHosts.commands);
      expect([sum, total.commands]).toEqual([sent, sent]);
      const rowOf = (name) => hosts.find((each) => each.nqn === name);
      if (connected.has(nqn) && !rowOf(nqn))
        expect(hosts.every((each) => each.connected)).toBe(true);
      for (const old of before) {
        if (!connected.has(old.nqn) && !rowOf(old.nqn)) continue;
        expect(rowOf(old.nqn).commands).toBeGreaterThanOrEqual(old.commands);
      }
      before = hosts;
    }
    expect(statistics().otherHosts.commands).toBeGreaterThan(0);
  });

  it("time a sample of a fast host's commands, which stands for them all", () => {
    const [sampled, exact] = [false, true].map((timesAll) => {
      const { lab, host, trace, ask, statistics } = start();
      const queue = host();
      const reads = (count) => queue.post(...Array(count).fill(read(0)));
      if (timesAll) trace();
      reads(2000);
      ask("addFault", "kind=delay,duration=100us");
      reads(1710);
      const rush = statistics().total;
      // Once the rush is over, each is timed again.
      lab.clock.advance(SECOND);
      ask("addFault", "kind=delay,duration=500us");
      reads(1);
      expect([rush.commands, statistics().total.latencyUs.max]).toEqual([3710, 600]);
      return rush.latencyUs.mean;
    });
    expect(sampled).not.toBe(exact);
    expect(sampled / exact).toBeCloseTo(1, 1);
  });

  it("are not kept while they are off", () => {
    expect(start({ statistics: false }).statistics()).toBeUndefined();
  });
});
