import { randomUUID } from "node:crypto";
import { NullStore } from "@nvmeof/controller";
import { describe, expect, it } from "vitest";
import { connect } from "../../../test/support/closing.js";
import { completionOf, packed, pdu, transfer } from "../../../test/support/pdus.js";
import { adminQueue, ioQueue, read, write, writeByR2t } from "../../../test/support/raw-host.js";
import { GatedStore, Lab } from "../../../test/support/lab.js";

const CONFLICT = 0x83;
const block = (byte) => Buffer.alloc(512, byte);
const statusesOf = (completions) => completions.map(({ status }) => status);

/** A host whose identifier and reservation key are both `id`. */
function hostOn(lab, id) {
  const admin = adminQueue(lab, { hostid: id });
  const queue = ioQueue(admin, { hostid: id });
  const keyed = (opcode, cdw10, crkey, other, length = 16) => ({
    opcode,
    nsid: 1,
    cdw10,
    data: packed(16, [0, 4, crkey], [8, 4, other]).subarray(0, length),
  });
  const run = (command) => queue.command(command).status;
  const acquiring = (type, action = 0, prkey = 0) => keyed(0x11, action | (type << 8), id, prkey);
  return {
    admin,
    queue,
    acquiring,
    register: (action = 0, crkey = 0, nrkey = id) => run(keyed(0x0d, action, crkey, nrkey)),
    acquire: (...args) => run(acquiring(...args)),
    release: (type, action = 0) => run(keyed(0x15, action | (type << 8), id, 0, 8)),
    access: () => [run(read(0)), run(write(0, block(id)))].map((status) => status === 0),
    report() {
      const { data } = queue.command({ opcode: 0x0e, nsid: 1, cdw10: 127, cdw11: 1, length: 512 });
      const entries = Array.from({ length: data.readUInt16LE(5) }, (_, i) => {
        const entry = data.subarray(64 + i * 64);
        return { cntlid: entry.readUInt16LE(0), holds: entry[2], key: entry[8], hostid: entry[16] };
      });
      return { gen: data.readUInt32LE(0), type: data[4], entries };
    },
    /** The type of the oldest notification. */
    notice: () => admin.getLog(0x80, 64).data[8],
  };
}

function registered(count, options) {
  const lab = new Lab(options);
  const hosts = Array.from({ length: count }, (_, i) => hostOn(lab, i + 1));
  for (const host of hosts) expect(host.register()).toBe(0);
  return [lab, ...hosts];
}

it("a reset waits for a change of persistence, whose completion would else outlive it", () => {
  const lab = new Lab();
  const saves = [];
  const reservationKeeper = { save: (_, done) => saves.push(done) };
  const store = new NullStore(4096);
  lab.subsystem.addNamespace({
    nsid: 2,
    blockBytes: 512,
    uuid: randomUUID(),
    store,
    reservationKeeper,
  });
  const admin = adminQueue(lab);
  expect(admin.post({ opcode: 0x09, nsid: 2, cdw10: 0x83, cdw11: 1 })).toEqual([]);
  admin.setProperty(0x14, 0);
  expect(admin.getProperty(0x1c).dw0).toBe(1);
  saves[0](0);
  expect(statusesOf(admin.post())).toEqual([0]);
  expect(admin.getProperty(0x1c).dw0).toBe(0);
});

describe("reservations", () => {
  const [both, reads, neither] = [
    [true, true],
    [true, false],
    [false, false],
  ];

  it.each([
    [1, reads, reads],
    [2, neither, neither],
    [3, both, reads],
    [4, both, neither],
    [5, both, reads],
    [6, both, neither],
  ])("of type %i let each kind of host do what the standard says", (type, registrant, other) => {
    const [lab, a, b] = registered(2);
    const stranger = hostOn(lab, 3);
    expect(a.acquire(type)).toBe(0);
    expect([a, b, stranger].map((host) => host.access())).toEqual([both, registrant, other]);
    expect([a.acquire(type), a.acquire((type % 6) + 1)]).toEqual([0, CONFLICT]);
    expect([b.acquire(type), stranger.acquire(type)]).toEqual([type < 5 ? CONFLICT : 0, CONFLICT]);
    expect([a.release((type % 6) + 1), a.release(type)]).toEqual([0x02, 0]);
    expect([stranger.access(), a.notice(), b.notice()]).toEqual([both, 0, type < 3 ? 0 : 2]);
  });

  it("check keys, unless told to ignore them", () => {
    const [, a] = registered(1);
    expect([a.register(), a.register(0, 0, 9), a.register(2, 8, 9)]).toEqual([0, 0x83, 0x83]);
    expect([a.register(2 | 8, 8, 9), a.acquire(1)]).toEqual([0, CONFLICT]);
    expect([a.register(1, 1), a.register(1, 9), a.register(1, 9)]).toEqual([0x83, 0, 0x83]);
    expect([a.register(3), a.acquire(0), a.acquire(7), a.acquire(1, 8)]).toEqual([2, 2, 2, 2]);
  });

  it("belong to the host, on all of its paths and after it has gone", () => {
    const [lab, a, b] = registered(2);
    a.acquire(2);
    const again = hostOn(lab, 1);
    expect(again.access()).toEqual(both);
    const holder = { holds: 1, key: 1, hostid: 1 };
    const others = [{ cntlid: b.admin.cntlid, holds: 0, key: 2, hostid: 2 }];
    const paths = [a, again].map(({ admin }) => ({ ...holder, cntlid: admin.cntlid }));
    expect(b.report()).toEqual({ gen: 2, type: 2, entries: [...paths, ...others] });
    a.admin.close();
    again.admin.close();
    expect(b.report().entries).toEqual([{ ...holder, cntlid: 0xffff }, ...others]);
    expect(b.access()).toEqual(neither);
  });

  it("are reported to a host of 128 bits only in the extended form", () => {
    const [, a] = registered(1);
    expect(a.queue.command({ opcode: 0x0e, nsid: 1, cdw10: 5, length: 24 }).status).toBe(0x18);
  });

  it("are reported in the standard form to a local host of 64 bits", async () => {
    const drive = await connect("pcie://");
    const setIdentifier = () =>
      drive.admin({ opcode: 0x09, cdw10: 0x81, data: Buffer.alloc(8, 7) });
    await setIdentifier();
    await expect(setIdentifier()).rejects.toMatchObject({ status: 0x0c });
    await drive.io({ opcode: 0x0d, nsid: 1, data: packed(16, [8, 1, 5]) });
    await drive.io({ opcode: 0x11, nsid: 1, cdw10: 0x100, data: packed(16, [0, 1, 5]) });
    const report = { opcode: 0x0e, nsid: 1, cdw10: 11, data: Buffer.alloc(48) };
    await drive.io(report);
    const expected = packed(
      48,
      [0, 4, 1],
      [4, 1, 1],
      [5, 2, 1],
      [24, 2, 1],
      [26, 1, 1],
      [40, 1, 5],
    );
    expect(report.data).toEqual(expected.fill(7, 32, 40));
    await expect(drive.io({ ...report, cdw11: 1 })).rejects.toMatchObject({ status: 0x18 });
  });

  it("go with their holder's registration, or with the last of all registrants", () => {
    const [, a, b, c] = registered(3);
    a.acquire(3);
    a.register(1, 1);
    expect([b.report().type, b.notice()]).toEqual([0, 2]);
    b.acquire(5);
    b.register(1, 2);
    expect(c.report().type).toBe(5);
    c.register(1, 3);
    expect(c.report()).toMatchObject({ type: 0, entries: [] });
  });

  it("can be preempted, which each host is told in its own way", () => {
    const [, a, b, c] = registered(3);
    a.acquire(1);
    a.admin.post({ opcode: 0x0c });
    expect([b.acquire(2, 1, 0), b.acquire(2, 1, 9), b.acquire(2, 1, 1)]).toEqual([2, CONFLICT, 0]);
    expect(a.admin.post()).toMatchObject([{ dw0: 0x80_00_06 }]);
    expect(a.admin.getLog(0x80, 64).data).toEqual(packed(64, [0, 1, 1], [8, 1, 1], [12, 4, 1]));
    expect([a.notice(), b.notice(), c.notice(), a.access()]).toEqual([0, 0, 2, neither]);
    expect(b.report()).toMatchObject({ gen: 4, type: 2, entries: [{ holds: 1 }, { holds: 0 }] });
  });

  it("of all registrants are preempted with a key of 0", () => {
    const [, a, b, c] = registered(3);
    a.acquire(6);
    expect([b.acquire(1, 1, 1), b.report().type, b.acquire(1, 1, 0)]).toEqual([0, 6, 0]);
    expect(b.report()).toMatchObject({ type: 1, entries: [{ key: 2, holds: 1 }] });
    expect([a.notice(), c.notice()]).toEqual([1, 1]);
  });

  it("can be cleared, with a notice for each host that has not masked it", () => {
    const [, a, b, c] = registered(3);
    expect(c.admin.setFeature(0x82, 8, { nsid: 1 }).status).toBe(0);
    a.acquire(2);
    expect(b.release(0, 1)).toBe(0);
    expect([a.notice(), b.notice(), c.notice()]).toEqual([3, 0, 0]);
    expect(a.report()).toEqual({ gen: 4, type: 0, entries: [] });
  });

  it("fence a host: Preempt and Abort ends its commands or waits for them", () => {
    const store = new GatedStore();
    const [lab, a, b] = registered(2, { store });
    a.acquire(1);
    a.queue.post(write(0, block(1)));
    const [r2t] = a.queue.exchange(a.queue.capsule({ ...writeByR2t(1, 1), cid: 50 }));
    lab.target.faults.add({ kind: "stall", count: 1 });
    a.queue.post(write(2, block(1)));
    expect(b.queue.post(b.acquiring(1, 2, 1))).toEqual([]);
    store.open();
    expect(statusesOf(b.queue.post())).toEqual([0]);
    const completions = a.queue.exchange(dataFor(r2t, block(1))).map(completionOf);
    expect(statusesOf(completions)).toEqual([0, 0x1b, CONFLICT]);
    expect(store.calls).toEqual([["write", 0]]);
  });
});

function dataFor({ bytes }, data) {
  const header = transfer(bytes.readUInt16LE(8), bytes.readUInt16LE(10), 0, data.length);
  return pdu(6, header, { data, flags: 4 });
}

describe("a fused compare and write", () => {
  const compare = (byte) => ({ ...write(0, block(byte)), opcode: 0x05, flags: 0x41 });
  const second = (command) => ({ ...command, flags: 0x42 });
  const swap = (from, to) => [compare(from), second(write(0, block(to)))];

  it("writes on a match, and leaves the data on a mismatch", () => {
    const { admin, queue } = hostOn(new Lab(), 1);
    expect(admin.identify(1).data.readUInt16LE(522)).toBe(1);
    expect(statusesOf(queue.post(...swap(0, 1), ...swap(0, 2)))).toEqual([0, 0, 0x285, 0x09]);
    expect(queue.command(read(0)).data).toEqual(block(1));
  });

  it("has one winner among hosts that race at a slow store", () => {
    const store = new GatedStore();
    const lab = new Lab({ store });
    const hosts = [1, 2, 3].map((id) => hostOn(lab, id));
    hosts.forEach(({ queue }, i) => queue.post(...swap(0, i + 1)));
    store.open();
    const results = hosts.map(({ queue }) => statusesOf(queue.post()));
    expect(results).toEqual([
      [0, 0],
      [0x285, 0x09],
      [0x285, 0x09],
    ]);
  });

  it("compares only once its write data has come, however late", () => {
    const lab = new Lab();
    const [slow, quick] = [hostOn(lab, 1).queue, hostOn(lab, 2).queue];
    const sent = [compare(0), second(writeByR2t(0, 1))].map((each) => slow.capsule(each));
    const [r2t, ...rest] = slow.exchange(...sent);
    expect([r2t.type, rest]).toEqual([9, []]);
    expect(statusesOf(quick.post(...swap(0, 2)))).toEqual([0, 0]);
    expect(statusesOf(slow.exchange(dataFor(r2t, block(1))).map(completionOf))).toEqual([0x285, 9]);
    expect(quick.command(read(0)).data).toEqual(block(2));
  });

  it("waits for a write that is at the store, and keeps the next one out", () => {
    const store = new GatedStore();
    const { queue } = hostOn(new Lab({ store }), 1);
    queue.post(write(0, block(1)), ...swap(1, 2), write(0, block(3)));
    for (const next of ["write", "read", "write", "write"]) {
      expect([store.waiting.length, store.calls.at(-1)[0]]).toEqual([1, next]);
      store.step();
    }
    expect(statusesOf(queue.post())).toEqual([0, 0, 0, 0]);
    store.open();
    expect(queue.command(read(0)).data).toEqual(block(3));
  });

  it.each([
    ["a first with no second", [compare(0), read(0)], [0x0a, 0]],
    ["a second with no first", [second(write(0, block(1)))], [0x0a]],
    ["two firsts", [compare(0), ...swap(9, 1)], [0x0a, 0x285, 0x09]],
    ["other blocks", [compare(0), second(write(1, block(1)))], [0x02, 0x09]],
    ["other commands", [{ ...read(0), flags: 0x41 }, second(write(0, block(1)))], [0x02, 0x09]],
  ])("refuses %s, and writes nothing", (_, commands, statuses) => {
    const { queue } = hostOn(new Lab(), 1);
    expect(statusesOf(queue.post(...commands))).toEqual(statuses);
    expect(queue.command(read(0, 2)).data).toEqual(Buffer.alloc(1024));
  });

  it("is aborted whole when a fault holds its write", () => {
    const lab = new Lab();
    const { admin, queue } = hostOn(lab, 1);
    lab.target.faults.add({ kind: "stall", opcode: { isAdmin: false, code: 1 } });
    const [first, last] = swap(0, 1);
    expect(queue.post(first, { ...last, cid: 70 })).toEqual([]);
    admin.command({ opcode: 0x08, cdw10: 1 | (70 << 16) });
    expect(statusesOf(queue.post())).toEqual([0x07, 0x09]);
  });
});
