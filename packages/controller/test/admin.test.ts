import { describe, expect, it } from "vitest";
import { adminQueue, DISCOVERY, ioQueue, read, write } from "../../../test/support/raw-host.js";
import { GatedStore, MIB, noise, NQN, Lab, SECOND } from "../../../test/support/lab.js";

const EVENT_REQUEST = { opcode: 0x0c };
const abort = (sqid, cid) => ({ opcode: 0x08, cdw10: sqid | (cid << 16) });
const dwordsOf = (bytes) =>
  Array.from({ length: bytes.length / 4 }, (_, i) => bytes.readUInt32LE(i * 4));

describe("Identify", () => {
  it("describes the controller", () => {
    const { data } = adminQueue(new Lab()).identify(1);
    expect(data.toString("latin1", 24, 72)).toBe(`${"nvmeof emulator".padEnd(40)}1.2.3   `);
    expect(data.toString("latin1", 768, 769 + NQN.length)).toBe(`${NQN}\0`);
    expect([data[77], data[111], data[512], data[513]]).toEqual([8, 1, 0x66, 0x44]);
    expect(data.readUInt32LE(1792) * 16).toBe(64 + 16_384);
  });

  it("gives each namespace its own identity, the same in CNS 0 and CNS 3", () => {
    const lab = new Lab({ blockBytes: 4096 });
    lab.addNamespace(2);
    const admin = adminQueue(lab);
    const [first, second] = [1, 2].map((nsid) => admin.identify(0, nsid).data);
    expect([first.readBigUInt64LE(0), first[130], second[130]]).toEqual([16_384n, 12, 9]);
    const nguid = first.subarray(104, 120);
    expect(nguid).not.toEqual(second.subarray(104, 120));
    expect(nguid).not.toEqual(Buffer.alloc(16));
    const descriptors = [Buffer.of(2, 16, 0, 0), nguid, Buffer.of(3, 16, 0, 0), nguid];
    const commandSet = Buffer.of(4, 1, 0, 0, 0);
    expect(admin.identify(3, 1).data).toEqual(Buffer.concat([...descriptors, commandSet], 4096));
  });

  it("lists namespaces in order, 1,024 at a time", () => {
    const lab = new Lab();
    for (let nsid = 1100; nsid > 1; nsid--) lab.addNamespace(nsid);
    const admin = adminQueue(lab);
    expect(dwordsOf(admin.identify(2).data)).toEqual(Array.from({ length: 1024 }, (_, i) => i + 1));
    expect(dwordsOf(admin.identify(2, 1098).data).slice(0, 3)).toEqual([1099, 1100, 0]);
    expect(lab.connect().session.namespaces).toHaveLength(1100);
  });

  it("tells an unused NSID from an invalid one, and refuses an unknown CNS", () => {
    const admin = adminQueue(new Lab());
    expect(admin.identify(0, 2)).toMatchObject({ status: 0, data: Buffer.alloc(4096) });
    const refused = [
      [0, 0],
      [0, 0xfffffffe],
      [2, 0xfffffffe],
      [3, 2],
      [4, 0],
    ];
    expect(refused.map(([cns, nsid]) => admin.identify(cns, nsid).status)).toEqual([
      11, 11, 11, 11, 2,
    ]);
  });
});

describe("log pages", () => {
  it("claim exactly the commands that work", () => {
    const admin = adminQueue(new Lab());
    const queue = ioQueue(admin);
    const effects = dwordsOf(admin.getLog(5, 4096).data);
    for (let opcode = 0; opcode < 256; opcode++) {
      // A Fabrics command is in neither list, and an event request would wait.
      if (opcode === 0x7f || opcode === 0x0c) continue;
      const works = [admin, queue].map((each) => each.command({ opcode, nsid: 1 }).status !== 1);
      expect([effects[opcode] > 0, effects[256 + opcode] > 0], `opcode ${opcode}`).toEqual(works);
    }
    expect([effects[0x0c], effects[256 + 1], effects[256 + 2]]).toEqual([1, 3, 1]);
  });

  it("record each error, newest first, with the field at fault", () => {
    const admin = adminQueue(new Lab());
    admin.identify(0x55);
    ioQueue(admin).command({ ...read(7), cdw11: 0x80000000, cid: 77 });
    const { data } = admin.getLog(1, 128);
    expect([data.readBigUInt64LE(0), data.readBigUInt64LE(64)]).toEqual([2n, 1n]);
    expect([8, 10, 14].map((at) => data.readUInt16LE(at))).toEqual([1, 77, 40]);
    expect((data.readUInt16LE(12) >> 1) & 0x7ff).toBe(0x80);
    expect(data.readBigUInt64LE(16)).toBe((1n << 63n) + 7n);
  });

  it("give any part of an error log that is still empty", () => {
    const part = adminQueue(new Lab()).getLog(0x01, 64, { offset: 64 });
    expect([part.status, part.data]).toEqual([0, Buffer.alloc(64)]);
  });

  it("count real I/O", () => {
    const admin = adminQueue(new Lab());
    ioQueue(admin).post(read(0, 1000), read(0, 1), write(0, noise(512)));
    const { data } = admin.getLog(2, 512, { nsid: 0xffffffff });
    expect([32, 48, 64, 80].map((at) => data.readUInt32LE(at))).toEqual([2, 1, 2, 1]);
  });

  it("refuse an unknown page, a bad offset and more than MDTS", () => {
    const admin = adminQueue(new Lab());
    const refused = [
      admin.getLog(0x70, 4),
      admin.getLog(2, 4, { offset: 2 }),
      admin.getLog(2, 4, { offset: 516 }),
      admin.getLog(2, MIB + 4),
    ];
    expect(refused.map(({ status }) => status)).toEqual([0x109, 2, 2, 2]);
    expect(adminQueue(admin.lab, { subnqn: DISCOVERY }).getLog(2, 512).status).toBe(0x109);
  });
});

describe("features", () => {
  it.each([
    [0x01, 0x0f070303, 0],
    [0x02, 0x20, 0],
    [0x04, 350, 343],
    [0x06, 0, 1],
    [0x0a, 1, 0],
    [0x0b, 0x102, 0],
  ])("keep what feature %i is set to, beside its default", (fid, value, initial) => {
    const admin = adminQueue(new Lab());
    expect(admin.setFeature(fid, value).status).toBe(0);
    expect([0, 1, 2, 3].map((select) => admin.getFeature(fid | (select << 8)).dw0)).toEqual([
      value,
      initial,
      initial,
      4,
    ]);
  });

  it("keep error recovery for each namespace", () => {
    const lab = new Lab();
    lab.addNamespace(2);
    const admin = adminQueue(lab);
    admin.setFeature(0x05, 9, { nsid: 0xffffffff });
    admin.setFeature(0x05, 3, { nsid: 2 });
    expect([1, 2].map((nsid) => admin.getFeature(0x05, { nsid }).dw0)).toEqual([9, 3]);
    expect(admin.getFeature(0x05, { nsid: 3 }).status).toBe(0x0b);
  });

  it("fix the number of queues at the first request, within the limit", () => {
    const admin = adminQueue(new Lab({ limits: { maxIoQueues: 8 } }));
    expect(admin.setFeature(0x07, 0xffff_0000).status).toBe(2);
    expect(admin.setFeature(0x07, 0x0003_0063).dw0).toBe(0x0003_0007);
    expect(admin.setFeature(0x07, 0).dw0).toBe(0x0003_0007);
    ioQueue(admin);
    expect(admin.setFeature(0x07, 0).status).toBe(0x0c);
  });

  it("give the host identifier, and refuse what they cannot do", () => {
    const admin = adminQueue(new Lab());
    expect(admin.getFeature(0x81, { cdw11: 1, length: 16 }).data[0]).toBe(7);
    const refused = [
      admin.setFeature(0x81, 1),
      admin.setFeature(0x8000_0006, 0),
      admin.setFeature(0x06, 0, { nsid: 1 }),
      admin.setFeature(0x02, 1),
      admin.getFeature(0x08),
      admin.getFeature(0x406),
    ];
    expect(refused.map(({ status }) => status)).toEqual([0x0c, 0x10d, 0x10f, 2, 2, 2]);
  });
});

describe("asynchronous events", () => {
  it("stay masked until their log is read, and then come again", () => {
    const lab = new Lab();
    const admin = adminQueue(lab);
    admin.setFeature(0x0b, 0x100);
    expect(admin.post(EVENT_REQUEST, EVENT_REQUEST)).toEqual([]);
    lab.clock.advance(3600 * SECOND);
    const afterAdding = (nsid) => {
      lab.addNamespace(nsid);
      return admin.post().map(({ dw0 }) => dw0);
    };
    expect(afterAdding(3)).toEqual([0x04_00_02]);
    expect(afterAdding(2)).toEqual([]);
    expect(dwordsOf(admin.getLog(4, 12, { retain: true }).data)).toEqual([2, 3, 0]);
    expect(afterAdding(4)).toEqual([]);
    expect(dwordsOf(admin.getLog(4, 8).data)).toEqual([4, 0]);
    expect(afterAdding(5)).toEqual([0x04_00_02]);
  });

  it("wait for a request, and come only if enabled", () => {
    const admin = adminQueue(new Lab());
    admin.setFeature(0x04, 100);
    expect(admin.getLog(2, 4).data[0]).toBe(2);
    admin.setFeature(0x0b, 2);
    admin.setFeature(0x04, 100);
    expect(admin.post(EVENT_REQUEST, EVENT_REQUEST)).toMatchObject([{ dw0: 0x02_01_01 }]);
  });

  it("allow four requests", () => {
    expect(adminQueue(new Lab()).post(...Array(5).fill(EVENT_REQUEST))).toMatchObject([
      { status: 0x105 },
    ]);
  });
});

describe("Abort", () => {
  it("ends a command that waits, but not one that has started or is unknown", () => {
    const store = new GatedStore();
    const admin = adminQueue(new Lab({ store, limits: { maxActiveCommands: 1 } }));
    const queue = ioQueue(admin);
    queue.post({ ...read(0), cid: 1 }, { ...write(0, noise(512)), cid: 2 });
    expect(admin.post(abort(1, 1), abort(1, 2), abort(9, 1)).map(({ dw0 }) => dw0)).toEqual([
      1, 0, 1,
    ]);
    store.open();
    expect(queue.post()).toMatchObject([
      { cid: 2, status: 7 },
      { cid: 1, status: 0 },
    ]);
    expect(store.calls).toEqual([["read", 0]]);
  });

  it("ends a parked event request", () => {
    const completions = adminQueue(new Lab()).post({ ...EVENT_REQUEST, cid: 31 }, abort(0, 31));
    expect(completions).toMatchObject([
      { cid: 31, status: 7 },
      { dw0: 0, status: 0 },
    ]);
  });
});
