import { describe, expect, it } from "vitest";
import { icReq, pdu, transfer } from "../../../test/support/pdus.js";
import {
  adminQueue,
  ioQueue,
  RawPeer,
  RawQueue,
  read,
  write,
  writeByR2t,
} from "../../../test/support/raw-host.js";
import { GatedStore, Lab, noise, SECOND } from "../../../test/support/lab.js";
import { EVENT_REQUEST, KEEP_ALIVE, start, statusesOf, WRITE, ZEROES } from "./fault-lab.js";

describe("a fault on Connect", () => {
  const opcode = { isAdmin: true, code: 0x7f };
  const BUSY = { kind: "status", status: 0x181, opcode };
  function connectWithoutWaiting(lab) {
    const queue = new RawQueue(lab);
    expect(() => queue.connect()).toThrow();
    return queue;
  }

  it("fails those that it matches, of admin and I/O queues, and no other command", () => {
    const lab = new Lab();
    const early = new RawQueue(lab);
    lab.target.faults.add({ ...BUSY, status: 0x4184, hostnqn: "nqn.unwanted" });
    const fault = lab.target.faults.add({ ...BUSY, skip: 1, count: 1 });
    const refused = early.connect({ hostnqn: "nqn.unwanted" });
    expect(refused).toMatchObject({ status: 0x184, doNotRetry: true });
    const admin = adminQueue(lab);
    expect(ioQueue(admin).connected).toMatchObject({ status: 0x181, doNotRetry: false });
    expect([ioQueue(admin).command(read(0)).status, fault.hits]).toEqual([0, 1]);
  });

  it.each(["delay", "stall"])("holds it in a %s, but not past the end of its link", (kind) => {
    const lab = new Lab();
    lab.target.faults.add({ kind, opcode, durationNs: SECOND });
    const [patient, impatient] = [1, 2].map(() => connectWithoutWaiting(lab));
    impatient.close();
    expect(lab.subsystem.controllers.size).toBe(0);
    lab.clock.advance(SECOND);
    expect([statusesOf(patient.post()), lab.subsystem.controllers.size]).toEqual([[0], 1]);
  });

  it("ends its link when the target stops, with no refusal that would make the host give up", () => {
    const lab = new Lab();
    lab.target.faults.add({ kind: "stall", opcode });
    const queue = connectWithoutWaiting(lab);
    lab.target.close();
    lab.settle();
    expect([queue.isClosed, queue.post(), lab.subsystem.controllers.size]).toEqual([true, [], 0]);
  });

  it("loses its completion, though the controller is made", () => {
    const lab = new Lab();
    lab.target.faults.add({ kind: "lost-completion", opcode });
    expect([connectWithoutWaiting(lab).isClosed, lab.subsystem.controllers.size]).toEqual([
      false,
      1,
    ]);
  });

  it("resets its link, and the controller that it was to join", () => {
    const { lab, admin, queue, faults } = start();
    faults.add({ kind: "reset", opcode });
    expect([connectWithoutWaiting(lab).isClosed, admin.isClosed]).toEqual([true, false]);
    expect(() => ioQueue(admin, { qid: 2 })).toThrow();
    expect([admin.isClosed, queue.isClosed]).toEqual([true, true]);
  });
});

describe("a reset of the controller", () => {
  it("clears RDY only once no command is at a store, and takes none meanwhile", () => {
    const store = new GatedStore();
    const { admin, queue } = start({ store });
    queue.post(write(0, ZEROES));
    admin.setProperty(0x14, 0);
    expect([admin.getProperty(0x1c).dw0, admin.identify(1).status]).toEqual([1, 0x0c]);
    store.open();
    expect(admin.getProperty(0x1c).dw0).toBe(0);
    admin.setProperty(0x14, 0x460001);
    expect([admin.getProperty(0x1c).dw0, admin.identify(1).status]).toEqual([1, 0]);
  });
});

describe("the three ways to lose a target", () => {
  it("reset drops the connections at once, and lets new ones in", () => {
    const { lab, admin, queue, faults } = start();
    expect(faults.add({ kind: "reset" })).toMatchObject({ hits: 1, isActive: false });
    lab.settle();
    expect([admin.isClosed, queue.isClosed]).toEqual([true, true]);
    expect(adminQueue(lab).identify(1).status).toBe(0);
  });

  it("reset can wait for a command, which does not run", () => {
    const store = new GatedStore();
    const { admin, queue, faults } = start({ store });
    faults.add({ kind: "reset", opcode: WRITE });
    expect(admin.identify(1).status).toBe(0);
    expect(queue.post(write(0, ZEROES))).toEqual([]);
    expect([admin.isClosed, store.calls]).toEqual([true, []]);
  });

  it("refusal turns new connections away, and keeps the old", () => {
    const { lab, queue, faults } = start();
    const fault = faults.add({ kind: "refusal", count: 2 });
    expect([1, 2, 3].map(() => new RawQueue(lab).isClosed)).toEqual([true, true, false]);
    expect([fault.hits, queue.command(read(0)).status]).toEqual([2, 0]);
  });

  it("refusal of one host waits for its Connect", () => {
    const { lab, faults } = start();
    faults.add({ kind: "refusal", hostnqn: "nqn.unwanted" });
    const unwanted = new RawQueue(lab);
    expect(() => unwanted.connect({ hostnqn: "nqn.unwanted" })).toThrow();
    expect([unwanted.isClosed, new RawQueue(lab).connect().status]).toEqual([true, 0]);
  });

  it("silence sends nothing, not even for work in hand, and then all that it owes", () => {
    const store = new GatedStore();
    const { lab, admin, queue, faults } = start({ store });
    queue.post(read(0));
    faults.add({ kind: "silence", durationNs: SECOND });
    store.open();
    const newcomer = new RawPeer(lab);
    const all = () => [
      queue.exchange(queue.capsule(writeByR2t(0, 1))),
      admin.exchange(admin.capsule(KEEP_ALIVE)),
    ];
    expect([...all(), newcomer.exchange(icReq())]).toEqual([[], [], []]);
    lab.clock.advance(SECOND);
    const typesFrom = (peer) => peer.exchange().map(({ type }) => type);
    expect([queue, admin, newcomer].map(typesFrom)).toEqual([[7, 5, 9], [5], [1]]);
  });

  it("silence hides even the end of the controller, whose commands never run", () => {
    const store = new GatedStore();
    const { lab, admin, queue, faults } = start({ store, kato: 1000 });
    faults.add({ kind: "silence" });
    queue.post(write(0, ZEROES));
    lab.clock.advance(5 * SECOND);
    expect([lab.subsystem.controllers.size, admin.isClosed]).toEqual([0, false]);
    faults.clear(faults.all);
    lab.settle();
    expect([admin.isClosed, queue.isClosed, store.calls]).toEqual([true, true, []]);
  });

  it("silence lets no late data of an ended controller's write reach the store", () => {
    const store = new GatedStore();
    const { lab, queue, faults } = start({ store, kato: 1000 });
    const [r2t] = queue.exchange(queue.capsule(writeByR2t(0, 1)));
    faults.add({ kind: "silence" });
    lab.clock.advance(5 * SECOND);
    const [cid, ttag] = [r2t.bytes.readUInt16LE(8), r2t.bytes.readUInt16LE(10)];
    queue.exchange(pdu(6, transfer(cid, ttag, 0, 512), { data: noise(512), flags: 4 }));
    expect([lab.subsystem.controllers.size, store.calls]).toEqual([0, []]);
  });

  it("silence can start with a command, and its time runs from then", () => {
    const { lab, admin, queue, faults } = start();
    faults.add({ kind: "silence", opcode: WRITE, count: 1, durationNs: SECOND });
    lab.clock.advance(5 * SECOND);
    expect(queue.post(read(0), write(0, ZEROES), read(0))).toHaveLength(1);
    expect(admin.post(KEEP_ALIVE)).toEqual([]);
    lab.clock.advance(SECOND);
    expect([queue.post().length, admin.post().length]).toEqual([2, 1]);
  });
});

describe("rare states", () => {
  it("fatal status holds through resets until it is cleared, and then a reset mends it", () => {
    const { admin, queue, faults } = start();
    const afterReset = () => {
      admin.setProperty(0x14, 0);
      admin.setProperty(0x14, 0x460001);
      return admin.getProperty(0x1c).dw0;
    };
    const fault = faults.add({ kind: "fatal" });
    expect([admin.getProperty(0x1c).dw0, queue.command(read(0)).status]).toEqual([3, 0x06]);
    expect(afterReset()).toBe(2);
    faults.clear([fault]);
    expect([admin.getProperty(0x1c).dw0, afterReset(), fault.hits]).toEqual([2, 1, 2]);
  });

  it("read-only media refuses changes, and shows in the logs until it is cleared", () => {
    const { admin, queue, faults } = start();
    admin.setFeature(0x0b, 0x1ff);
    admin.post(EVENT_REQUEST, EVENT_REQUEST);
    const state = () => [
      admin.getLog(2, 512).data[0],
      admin.identify(0, 1).data[99],
      ...statusesOf(queue.post(read(0), write(0, ZEROES), { opcode: 0x08, nsid: 1 })),
    ];
    faults.add({ kind: "read-only" });
    expect(admin.post().map(({ dw0 }) => dw0)).toEqual([0x02_00_01, 0x04_00_02]);
    expect(state()).toEqual([8, 1, 0, 0x182, 0x182]);
    faults.clear(faults.all);
    expect(state()).toEqual([0, 0, 0, 0, 0]);
  });

  it.each([
    [1, 0x02_02_01],
    [2, 0x02_01_01],
    [4, 0x02_00_01],
  ])("health warning %i comes with its event, and goes", (warning, event) => {
    const { lab, admin, faults } = start();
    admin.setFeature(0x0b, 0xff);
    admin.post(EVENT_REQUEST);
    faults.add({ kind: "health", warning, durationNs: SECOND });
    expect(admin.post()).toMatchObject([{ dw0: event }]);
    expect(admin.getLog(2, 512).data[0]).toBe(warning);
    lab.clock.advance(SECOND);
    expect(admin.getLog(2, 512).data[0]).toBe(0);
  });
});
