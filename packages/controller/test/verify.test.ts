import { NullStore } from "@nvmeof/controller";
import { describe, expect, it, vi } from "vitest";
import { GatedStore, Lab, MIB, noise } from "../../../test/support/lab.js";
import { packed } from "../../../test/support/pdus.js";
import { adminQueue, ioQueue, read, write } from "../../../test/support/raw-host.js";

const FUA = 1 << 30;
const BLOCKS_PER_MIB = MIB / 512;

const verify = (slba, count = 1, flags = 0) => ({
  opcode: 0x0c,
  nsid: 1,
  cdw10: slba,
  cdw12: (count - 1) | flags,
});
const statusesOf = (completions) => completions.map(({ status }) => status);

function start(store) {
  const lab = new Lab({ store });
  const admin = adminQueue(lab);
  return { lab, admin, queue: ioQueue(admin) };
}

describe("Verify", () => {
  it("is offered in ONCS, and in the effects log as changing nothing", () => {
    const { admin } = start();
    expect(admin.identify(1).data.readUInt16LE(520)).toBe(0b1_1011_1111);
    expect(admin.getLog(5, 4096).data.readUInt32LE(4 * (256 + 0x0c))).toBe(1);
  });

  it("sends no data, and changes none", () => {
    const { queue } = start();
    queue.command(write(3, noise(4096)));
    expect(queue.command(verify(0, 16))).toMatchObject({ status: 0, data: Buffer.alloc(0) });
    expect(queue.command(read(3, 8)).data).toEqual(noise(4096));
  });

  it("reads every block, past MDTS, a piece at a time, and gives each piece back", () => {
    const store = new NullStore(64 * MIB);
    const release = vi.fn();
    store.read = vi.fn((_offset, _length, done) => done(0, { chunks: [], release }));
    expect(start(store).queue.command(verify(1, 2 * BLOCKS_PER_MIB + 1)).status).toBe(0);
    expect(store.read.mock.calls.map((call) => call.slice(0, 2))).toEqual([
      [512, MIB],
      [512 + MIB, MIB],
      [512 + 2 * MIB, 512],
    ]);
    expect(release).toHaveBeenCalledTimes(3);
  });

  it("lets a later command pass while it works", () => {
    const { queue } = start();
    const completions = queue.post({ ...verify(0, 65_536), cid: 1 }, { ...read(0), cid: 2 });
    expect(completions.map(({ cid, status }) => [cid, status])).toEqual([
      [2, 0],
      [1, 0],
    ]);
  });

  it("stops at the first piece that the store cannot read", () => {
    const store = new NullStore(64 * MIB);
    store.read = vi.fn((offset, _length, done) =>
      offset === MIB ? done(0x281) : done(0, { chunks: [], release() {} }),
    );
    const { admin, queue } = start(store);
    expect(queue.command(verify(0, 65_536))).toMatchObject({ status: 0x281, doNotRetry: true });
    expect([store.read.mock.calls.length, admin.getLog(2, 512).data[160]]).toEqual([2, 1]);
  });

  it("flushes first with Force Unit Access", () => {
    const store = new GatedStore();
    store.open();
    expect(start(store).queue.command(verify(0, 2 * BLOCKS_PER_MIB, FUA)).status).toBe(0);
    expect(store.calls.map(([name]) => name)).toEqual(["flush", "read", "read"]);
  });

  it("reads no further once its queue has gone, and lets the namespace go", () => {
    const store = new GatedStore();
    const { lab, queue } = start(store);
    const removed = vi.fn();
    queue.post(verify(0, 65_536));
    queue.close();
    lab.subsystem.removeNamespace(lab.subsystem.namespaces.get(1), removed);
    expect(removed).not.toHaveBeenCalled();
    store.open();
    lab.settle();
    expect([store.calls, removed.mock.calls.length]).toEqual([[["read", 0]], 1]);
  });

  it("counts as data read, but not as a read command", () => {
    const { admin, queue } = start();
    queue.command(verify(0, 3000));
    const { data } = admin.getLog(2, 512);
    expect([data.readUInt32LE(32), data.readUInt32LE(64)]).toEqual([3, 0]);
  });

  it("is a read to a reservation", () => {
    const statusUnder = (type) => {
      const { lab, queue } = start();
      ioQueue(adminQueue(lab, { hostid: 2 }), { hostid: 2 }).post(
        { opcode: 0x0d, nsid: 1, data: packed(16, [8, 4, 7]) },
        { opcode: 0x11, nsid: 1, cdw10: type << 8, data: packed(16, [0, 4, 7]) },
      );
      return queue.command(verify(0)).status;
    };
    expect([1, 2, 3, 4, 5, 6].map(statusUnder)).toEqual([0, 0x83, 0, 0x83, 0, 0x83]);
  });

  it("fails on a path that is inaccessible", () => {
    const { lab, queue } = start();
    for (const port of lab.target.ports.values()) port.anaStates[1] = 3;
    expect(queue.command(verify(0)).status).toBe(0x302);
  });

  it("cannot be fused, or be for all namespaces", () => {
    const { queue } = start();
    const pair = [
      { ...verify(0), flags: 0x41 },
      { ...write(0, noise(512)), flags: 0x42 },
    ];
    expect(statusesOf(queue.post(...pair))).toEqual([0x02, 0x09]);
    expect(queue.command({ ...verify(0), nsid: 0xffffffff }).status).toBe(0x0b);
  });

  it("meets a fault on its blocks, and logs the first bad one", () => {
    const { lab, admin, queue } = start();
    lab.target.faults.add({ kind: "read-only" });
    lab.target.faults.add({ kind: "status", status: 0x4281, lba: { first: 10, last: 19 } });
    const commands = [verify(2, 8), verify(20), verify(0, 32)];
    expect(statusesOf(queue.post(...commands))).toEqual([0, 0, 0x281]);
    expect(admin.getLog(1, 64).data.readBigUInt64LE(16)).toBe(10n);
  });
});
