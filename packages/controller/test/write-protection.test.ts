import { NullStore } from "@nvmeof/controller";
import { describe, expect, it } from "vitest";
import { GatedStore, Lab, MIB, noise } from "../../../test/support/lab.js";
import { packed } from "../../../test/support/pdus.js";
import { adminQueue, ioQueue, read, write } from "../../../test/support/raw-host.js";

const ALL = 0xffffffff;
const BLOCK = noise(512);
const protect = (admin, state, nsid = 1) => admin.setFeature(0x84, state, { nsid }).status;
/** The feature's value, and NSATTR in both Identify structures that have it. */
const stateOf = (admin, nsid = 1) => [
  admin.getFeature(0x84, { nsid }).dw0,
  admin.identify(0, nsid).data[99],
  admin.identify(8, nsid).data[8],
];

describe("Namespace Write Protection", () => {
  it("binds every host until one lifts it, and tells each of them", () => {
    const lab = new Lab();
    const [admin, other] = [adminQueue(lab), adminQueue(lab, { hostid: 2 })];
    const queue = ioQueue(other, { hostid: 2 });
    other.setFeature(0x0b, 0x100);
    other.post({ opcode: 0x0c });
    expect(protect(admin, 1)).toBe(0);
    expect(other.post()).toMatchObject([{ dw0: 0x04_00_02 }]);
    expect(stateOf(other)).toEqual([1, 1, 1]);
    const statuses = () =>
      queue.post(write(0, BLOCK), read(0), { opcode: 0, nsid: 1 }).map(({ status }) => status);
    expect(statuses()).toEqual([0x20, 0, 0]);
    expect(other.getLog(2, 4).data[0]).toBe(0);
    expect([protect(other, 0), stateOf(admin), statuses()]).toEqual([0, [0, 0, 0], [0, 0, 0]]);
  });

  it("offers one state, and refuses the others, a default, and a save", () => {
    const admin = adminQueue(new Lab());
    expect(admin.identify(1).data[531]).toBe(1);
    expect([2, 3, 4].map((state) => protect(admin, state))).toEqual([2, 2, 2]);
    expect(admin.getFeature(0x184, { nsid: 1 }).status).toBe(2);
    expect(admin.getFeature(0x384, { nsid: 1 }).dw0).toBe(0b110);
    expect(admin.setFeature(0x8000_0084, 1, { nsid: 1 }).status).toBe(0x10d);
    expect([0, 2].map((nsid) => protect(admin, 1, nsid))).toEqual([0x0b, 0x0b]);
    expect(stateOf(admin)).toEqual([0, 0, 0]);
  });

  it("waits for the writes at the store, flushes them, and lets no later one in", () => {
    const store = new GatedStore();
    const admin = adminQueue(new Lab({ store }));
    const queue = ioQueue(admin);
    queue.post(write(0, BLOCK));
    admin.post({ opcode: 0x09, nsid: 1, cdw10: 0x84, cdw11: 1 });
    queue.post(write(1, BLOCK));
    store.step();
    expect(admin.post()).toEqual([]);
    store.step();
    expect(admin.post()).toMatchObject([{ status: 0 }]);
    expect(queue.post().map(({ status }) => status)).toEqual([0, 0x20]);
    expect(store.calls.map(([name]) => name)).toEqual(["write", "flush"]);
  });

  it("does not begin if the flush fails", () => {
    const store = Object.assign(new NullStore(MIB), { flush: (done) => done(0x280) });
    const admin = adminQueue(new Lab({ store }));
    expect([protect(admin, 1), stateOf(admin)]).toEqual([0x280, [0, 0, 0]]);
  });

  it("outlasts a loss of power", () => {
    const lab = new Lab();
    protect(adminQueue(lab), 1);
    lab.target.faults.add({ kind: "power-loss" });
    expect(stateOf(adminQueue(lab))).toEqual([1, 1, 1]);
  });

  it("cannot be lifted from a read-only namespace, nor from all while one is", () => {
    const lab = new Lab();
    const uuid = "00000000-0000-4000-8000-000000000002";
    const store = new NullStore(MIB);
    lab.subsystem.addNamespace({ nsid: 2, blockBytes: 512, uuid, store, readOnly: true });
    const admin = adminQueue(lab);
    expect([protect(admin, 1, ALL), protect(admin, 0, 2), protect(admin, 0, ALL)]).toEqual([
      0, 0x10e, 0x10e,
    ]);
    expect([1, 2].map((nsid) => stateOf(admin, nsid))).toEqual(Array(2).fill([1, 1, 1]));
  });

  it("cannot be lifted from under a read-only fault", () => {
    const lab = new Lab();
    lab.target.faults.add({ kind: "read-only" });
    expect(protect(adminQueue(lab), 0)).toBe(0x10e);
  });

  it("cannot be changed by a host that a reservation keeps from writing", () => {
    const lab = new Lab();
    const holder = adminQueue(lab, { hostid: 2 });
    ioQueue(holder, { hostid: 2 }).post(
      { opcode: 0x0d, nsid: 1, data: packed(16, [8, 4, 7]) },
      { opcode: 0x11, nsid: 1, cdw10: 0x100, data: packed(16, [0, 4, 7]) },
    );
    expect([adminQueue(lab), holder].map((admin) => protect(admin, 1))).toEqual([0x83, 0]);
  });
});
