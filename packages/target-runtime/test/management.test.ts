import { randomUUID } from "node:crypto";
import { finished } from "@nvmeof/wire";
import { describe, expect, it } from "vitest";
import { GatedStore, MIB, noise, SECOND } from "../../../test/support/lab.js";
import { completionOf, packed, pdu, transfer } from "../../../test/support/pdus.js";
import { read, write, writeByR2t } from "../../../test/support/raw-host.js";
import { startInLab } from "../../../test/support/target-lab.js";

const [A, B, C] = ["a", "b", "c"].map((name) => `nqn.2026-12.test:${name}`);
const ALL = 0xffff_ffff;
const DATA = noise(512);
const ZEROES = Buffer.alloc(4096);
const [NAMESPACE_NOTICE, ANA_NOTICE] = [0x04_00_02, 0x0c_03_02];
/** A cap of 64 MiB, less the sixteen pages of a page table that maps the rest. */
const CAPACITY = 64 * MIB - 16 * 4096;

const on = (nsid, command) => ({ ...command, nsid });

function create({ admin }, { nsze = 2048, ncap = nsze, nmic = 1, csi = 0, ...rest } = {}) {
  const { flbas = 0, dps = 0, anagrpid = 0 } = rest;
  const sizes = [nsze, ncap].map((blocks, i) => [8 * i, 6, blocks]);
  const data = packed(
    4096,
    ...sizes,
    [26, 1, flbas],
    [29, 1, dps],
    [30, 1, nmic],
    [92, 4, anagrpid],
  );
  return admin.command({ opcode: 0x0d, cdw11: csi * 2 ** 24, data });
}
const remove = ({ admin }, nsid) => admin.command({ opcode: 0x0d, nsid, cdw10: 1 }).status;

const listOf = (...words) => packed(4096, ...words.map((word, i) => [2 * i, 2, word]));
const attachment =
  (cdw10) =>
  (from, nsid, paths = [from]) => {
    const data = listOf(paths.length, ...paths.map(({ admin }) => admin.cntlid));
    return from.admin.command({ opcode: 0x15, nsid, cdw10, data }).status;
  };
const [attach, detach] = [0, 1].map(attachment);

const nsidsIn = ({ admin }, cns) =>
  [...new Uint32Array(new Uint8Array(admin.identify(cns).data).buffer)].filter(Boolean);
const capacitiesOf = ({ admin }) =>
  [280, 296].map((at) => admin.identify(1).data.readUIntLE(at, 6));

/** Has a path ask for notices, and gives a function that says which have come. */
function watch({ admin }) {
  admin.setFeature(0x0b, 0x900);
  admin.post({ opcode: 0x0c }, { opcode: 0x0c });
  return () => admin.post().map(({ dw0 }) => dw0);
}

function reserve(path, nsid) {
  path.command({ opcode: 0x0d, nsid, data: packed(16, [8, 4, 5]) });
  path.command({ opcode: 0x11, nsid, cdw10: 0x100, data: packed(16, [0, 4, 5]) });
}

function start(namespaces = ["size=1m"], extras = {}, options = {}) {
  const started = startInLab({ namespaces, ...options }, extras);
  return { ...started, a: started.host(A), b: started.host(B) };
}

describe("Namespace Management", () => {
  it("is advertised, with its effects and the capacity", () => {
    const { a } = start();
    const { data } = a.admin.identify(1);
    expect([data[256] & 8, data[343] & 0x80]).toEqual([8, 0x80]);
    expect(capacitiesOf(a)).toEqual([CAPACITY + MIB, CAPACITY]);
    const effects = a.admin.getLog(0x05, 4096).data;
    expect([0x0d, 0x15].map((opcode) => effects.readUInt32LE(opcode * 4))).toEqual([9, 9]);
  });

  it("makes a namespace that is allocated, and not yet active", () => {
    const { a, ask } = start();
    const notices = watch(a);
    expect(create(a, { flbas: 0x15, dps: 1, anagrpid: 9 })).toMatchObject({ status: 0, dw0: 2 });
    expect(notices()).toEqual([]);
    expect([0x02, 0x10, 0x1a].map((cns) => nsidsIn(a, cns))).toEqual([[1], [1, 2], [1, 2]]);
    expect(a.admin.identify(0x00, 2).data).toEqual(ZEROES);
    const { data } = a.admin.identify(0x11, 2);
    expect([data.readUInt32LE(0), data[26], data[29], data[92]]).toEqual([2048, 0x15, 1, 9]);
    expect(a.admin.identify(0x1b, 2).status).toBe(0);
    expect([0, ALL].map((nsid) => a.admin.identify(0x11, nsid).status)).toEqual([0x0b, 0x0b]);
    expect(a.command(on(2, read(0))).status).toBe(0x0b);
    expect(capacitiesOf(a)).toEqual([CAPACITY + MIB, CAPACITY - 2048 * 4104]);
    expect(ask("status").subsystems[0].namespaces[1]).toMatchObject({
      ...{ store: "memory", sizeBytes: 8 * MIB, blockSize: 4096, metadata: 8, protection: 1 },
      ...{ scratch: true, createdBy: A, attachedHosts: [] },
    });
  });

  it.each([
    [{ nsze: 0 }, 0x002],
    [{ ncap: 4096 }, 0x002],
    [{ ncap: 1024 }, 0x11b],
    [{ flbas: 9 }, 0x10a],
    [{ dps: 1 }, 0x10a],
    [{ anagrpid: 0x10000 }, 0x124],
    [{ nsze: CAPACITY / 512 + 1 }, 0x115],
    [{ nsze: 2 ** 47 }, 0x115],
    [{ csi: 1 }, 0x129],
    [{ csi: 2, nsze: 8193 }, 0x002],
  ])("refuses to create %j", (fields, status) => {
    const { a } = start();
    expect(create(a, fields)).toMatchObject({ status, doNotRetry: true });
    expect(nsidsIn(a, 0x10)).toEqual([1]);
  });

  it("makes a zoned namespace, for hosts that have enabled that command set", () => {
    const { a, host, ask, lab } = start([]);
    const zoned = host(C, { cc: 0x460061 });
    const identify = (cns, nsid) =>
      zoned.admin.command({ opcode: 0x06, nsid, cdw10: cns, cdw11: 2 << 24, length: 4096 }).data;
    expect(identify(0x05, ALL).readUInt32LE(2816)).toBe(8192);
    expect(create(zoned, { csi: 2, nsze: 16_384 }).dw0).toBe(1);
    expect(identify(0x1a, 0)).toEqual(packed(4096, [0, 4, 1]));
    expect(identify(0x1b, 1).readUInt32LE(2816)).toBe(8192);
    expect([attach(a, 1), attach(zoned, 1)]).toEqual([0x12a, 0]);
    expect([1, 0, 0].map((lba) => zoned.command(write(lba, DATA)).status)).toEqual([
      0x1bc, 0, 0x1bc,
    ]);
    expect(ask("getNamespace", "nsid=1").zones.zoneBytes).toBe(4 * MIB);

    zoned.admin.command({ opcode: 0x84, cdw10: 0x213, cdw11: 1 });
    lab.clock.advance(2 * SECOND);
    expect(zoned.command(read(0, 8)).data).toEqual(ZEROES);
    expect(zoned.command(write(0, DATA)).status).toBe(0);
  });

  it("gives out all that the cap can hold, and has it back after a deletion", () => {
    const { a, pool } = start([], { capBytes: 32 * 1024 });
    expect(create(a, { nsze: 56 }).dw0).toBe(1);
    expect(create(a, { nsze: 1 }).status).toBe(0x115);
    attach(a, 1);
    for (let lba = 0; lba < 56; lba += 8) expect(a.command(write(lba, noise(4096))).status).toBe(0);
    expect(remove(a, 1)).toBe(0);
    expect(capacitiesOf(a)).toEqual([28_672, 28_672]);
    expect(pool.reserveSpare(8)).toBe(true);
  });

  it("bounds their number, and leaves the operator room", () => {
    const { a, ask } = start([]);
    const statuses = Array.from({ length: 257 }, () => create(a, { nsze: 1 }).status);
    expect(statuses).toEqual([...Array(256).fill(0), 0x116]);
    expect(ask("addNamespace", "size=1m").nsid).toBe(257);
    expect(remove(a, ALL)).toBe(0);
    expect(nsidsIn(a, 0x10)).toEqual([]);
  });

  it("tells other hosts of a deletion, and folds the namespace's statistics", () => {
    const { a, b, ask } = start(["size=1m"], {}, { statistics: true });
    b.command(write(0, DATA));
    const notices = watch(b);
    expect([0, 2, 0x10000, 1, 1].map((nsid) => remove(a, nsid))).toEqual([0x0b, 2, 0x0b, 0, 2]);
    expect(notices()).toEqual([NAMESPACE_NOTICE, ANA_NOTICE]);
    expect(ask("status").statistics.namespaces).toEqual([]);
  });

  it("deletes no image and nothing protected or reserved, and then nothing else either", () => {
    const opened = { store: new GatedStore(MIB), uuid: randomUUID(), blockBytes: 512 };
    opened.store.open();
    const stores = { file: () => finished(opened) };
    const namespaces = ["size=1m", "file=a.img", "read-only", "size=1m", "size=1m"];
    const { a, b } = start(namespaces, { stores });
    reserve(b, 4);
    b.admin.setFeature(0x84, 1, { nsid: 5 });
    expect([2, 3, 4, 5, ALL].map((nsid) => remove(a, nsid))).toEqual([
      0x15, 0x20, 0x83, 0x20, 0x15,
    ]);
    expect(detach(a, 4, [b])).toBe(0x83);
    expect(nsidsIn(b, 0x02)).toEqual([1, 2, 3, 4, 5]);
  });

  it("lets a host use a namespace at once that it has made in the place of another", () => {
    const { a, b } = start();
    remove(a, 1);
    create(a);
    attach(a, 1, [a, b]);
    expect([a, b].map((path) => path.command(write(0, DATA)).status)).toEqual([0, 0x0b]);
  });
});

describe("Namespace Attachment", () => {
  it("holds on every path of a host, outlasts its controllers, and is unseen by others", () => {
    const { a, b, host } = start();
    const second = host(A);
    const notices = [second, b].map(watch);
    create(a, { anagrpid: 2 });
    expect(attach(a, 2)).toBe(0);
    expect(notices.map((each) => each())).toEqual([[NAMESPACE_NOTICE, ANA_NOTICE], []]);
    expect(second.admin.getLog(0x04, 4096).data).toEqual(packed(4096, [0, 4, 2]));
    const groupsOf = ({ admin }) => admin.getLog(0x0c, 4096).data.readUInt16LE(8);
    expect([second, b].map(groupsOf)).toEqual([2, 1]);
    expect(b.admin.identify(0x12, 2).data).toEqual(listOf(2, 1, 3));
    expect(b.admin.identify(0x13 | (2 << 16)).data).toEqual(listOf(2, 2, 3));
    second.command(on(2, write(0, DATA)));
    for (const { admin } of [a, second]) admin.close();
    expect(host(A).command(on(2, read(0))).data).toEqual(DATA);
    expect(b.command(on(2, read(0))).status).toBe(0x0b);
  });

  it("has the standard's statuses, and changes all that it lists or none", () => {
    const { a, b, host } = start();
    create(a, { nmic: 0 });
    const gone = { admin: { cntlid: 77 } };
    expect([attach(a, 0), attach(a, 3), attach(a, ALL)]).toEqual([0x0b, 0x02, 0x02]);
    expect([attach(a, 2, []), attach(a, 2, [a, gone])]).toEqual([0x11c, 0x11c]);
    expect(a.admin.command({ opcode: 0x15, nsid: 2, data: listOf(2048) }).status).toBe(0x11c);
    expect([attach(a, 2, [a, b]), detach(a, 2)]).toEqual([0x119, 0x11a]);
    expect(attach(a, 2, [a, host(A)])).toBe(0);
    expect([attach(a, 2), attach(b, 2), detach(a, 2, [a, b])]).toEqual([0x118, 0x119, 0x11a]);
    expect([detach(b, 2, [a]), attach(b, 2)]).toEqual([0, 0]);
  });

  it("fails a write whose data was still on its way when its host was detached", () => {
    const { a, b } = start();
    const [r2t] = b.exchange(b.capsule({ ...writeByR2t(0, 1), cid: 5 }));
    expect(detach(a, 1, [b])).toBe(0);
    const header = transfer(5, r2t.bytes.readUInt16LE(10), 0, 512);
    expect(completionOf(b.exchange(pdu(6, header, { data: DATA, flags: 4 }))[0]).status).toBe(0x0b);
    expect(a.command(read(0)).data).toEqual(Buffer.alloc(512));
  });
});

describe("the operator's view", () => {
  const hidden = () => {
    const started = start(["size=1m", `size=4m,ana-group=2,volatile-cache,allowed-hosts=${B}`]);
    expect(started.b.command(on(2, write(0, DATA))).status).toBe(0);
    return started;
  };

  it("makes a namespace the same to other hosts as one that does not exist", () => {
    const { a } = hidden();
    const answersFor = (nsid) =>
      [
        ...[0x00, 0x03, 0x05, 0x08, 0x11, 0x12, 0x1b].map((cns) => a.admin.identify(cns, nsid)),
        ...[read(0), write(0, DATA), { opcode: 0 }].map((each) => a.command(on(nsid, each))),
        ...[0x80, 0x0d, 0x14].map((opcode) => a.admin.command({ opcode, nsid, cdw10: 1 })),
        ...[0x05, 0x06, 0x83, 0x84].map((fid) => a.admin.setFeature(fid, 1, { nsid })),
        a.admin.getLog(0x02, 512, { nsid }),
        { status: attach(a, nsid) },
        { status: detach(a, nsid) },
      ].map(({ status, data }) => ({ status, data }));
    expect(answersFor(2)).toEqual(answersFor(3));
    expect([0x02, 0x10].map((cns) => nsidsIn(a, cns))).toEqual([[1], [1]]);
    expect(capacitiesOf(a)[0]).toBe(CAPACITY + MIB);
    expect(a.admin.getLog(0x02, 512).data.readUInt32LE(80)).toBe(0);
  });

  it("is out of reach of the NSID that means all", () => {
    const { a, b, ask } = hidden();
    expect([
      a.command({ opcode: 0x00, nsid: ALL }).status,
      a.admin.command({ opcode: 0x80, nsid: ALL, cdw10: 1 }).status,
      a.admin.setFeature(0x84, 1, { nsid: ALL }).status,
      b.command(on(2, write(1, DATA))).status,
      a.admin.setFeature(0x84, 0, { nsid: ALL }).status,
      remove(a, ALL),
    ]).toEqual([0, 0, 0, 0, 0, 0]);
    expect(b.command(on(2, read(0))).data).toEqual(DATA);
    expect(ask("addFault", "kind=power-loss,nsid=2").unflushedChanges).toBe(2);
  });

  it("sends other hosts no notice of it, and lets no host attach it to them", () => {
    const { a, b, ask } = hidden();
    const notices = watch(a);
    expect(attach(b, 2, [a])).toBe(0x11c);
    ask("resizeNamespace", "nsid=2,size=2m");
    ask("setAna", "listener=tcp://127.0.0.1:4420,group=2,state=non-optimized");
    ask("addFault", "kind=read-only,nsid=2,count=1");
    ask("removeNamespace", "nsid=2");
    expect(notices()).toEqual([]);
    expect(a.admin.getLog(0x04, 4096).data).toEqual(ZEROES);
    const writesSeenBy = ({ admin }) => admin.getLog(0x02, 512).data.readUInt32LE(80);
    expect([a, b].map(writesSeenBy)).toEqual([0, 1]);
  });

  it("keeps a self-test's finding about it from other hosts", () => {
    const { lab, a, b, ask } = hidden();
    ask("addFault", "status=unrecovered-read-error,opcode=read,nsid=2,lba=9");
    b.admin.command({ opcode: 0x14, nsid: 2, cdw10: 1 });
    lab.clock.advance(3 * SECOND);
    expect([a, b].map(({ admin }) => admin.getLog(0x06, 564).data[4])).toEqual([0x0f, 0x17]);
  });

  it("changes with allow and deny, which tell just the hosts that gain or lose", () => {
    const { a, b, host, ask } = start();
    const seenBy = () => [A, B, C].filter((nqn) => nsidsIn(host(nqn), 0x02).length > 0);
    const notices = [a, b].map(watch);
    expect(ask("denyNamespace", `${B},nsid=1`).deniedHosts).toEqual([B]);
    expect(notices.map((each) => each())).toEqual([[], [NAMESPACE_NOTICE, ANA_NOTICE]]);
    expect(seenBy()).toEqual([A, C]);
    detach(a, 1);
    for (const nqn of [A, B]) ask("allowNamespace", { nqn, nsid: 1 });
    expect(seenBy()).toEqual([A, B, C]);
    expect(ask("allowNamespace", `${C},nsid=1`).allowedHosts).toEqual([C]);
    expect(seenBy()).toEqual([C]);
    ask("denyNamespace", "*,nsid=1");
    expect(seenBy()).toEqual([]);
    ask("allowNamespace", "*,nsid=1");
    expect(seenBy()).toEqual([A, B, C]);
  });

  it("is saved with what hosts have made and attached", () => {
    let saved;
    const save = (file, live) => ((saved = live), finished({ file }));
    const { a, b, ask } = start([`allowed-hosts=${A},allowed-hosts=${B}`, `denied-hosts=${C}`], {
      save,
    });
    detach(a, 1);
    create(b, { nmic: 0 });
    attach(b, 3);
    ask("save", "target.yaml");
    const again = startInLab({ nqn: undefined, subsystems: saved.subsystems });
    const namespacesOf = (asked) => asked("status").subsystems[0].namespaces;
    expect(namespacesOf(again.ask)).toEqual(namespacesOf(ask));
    expect([A, B, C].map((nqn) => nsidsIn(again.host(nqn), 0x02))).toEqual([[2], [1, 2, 3], []]);
    expect(capacitiesOf(again.host(B))).toEqual(capacitiesOf(b));
  });

  it.each([
    [`private,attached-hosts=${A},attached-hosts=${B}`, /only one host/],
    [`attached-hosts=${A},detached-hosts=${B}`, /detached from all others/],
    [`allowed-hosts=${A},attached-hosts=${B}`, /is not allowed/],
    ["allowed-hosts", /needs a value/],
  ])("refuses %s", (spec, message) => {
    expect(() => start().ask("addNamespace", spec)).toThrow(message);
  });
});
