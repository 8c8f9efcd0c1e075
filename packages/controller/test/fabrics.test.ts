import { describe, expect, it } from "vitest";
import {
  adminQueue,
  DISCOVERY,
  ioQueue,
  RawQueue,
  read,
  write,
} from "../../../test/support/raw-host.js";
import { GatedStore, noise, Lab, SECOND } from "../../../test/support/lab.js";

const CC = 0x14;
const CSTS = 0x1c;
const KEEP_ALIVE = { opcode: 0x18 };
const IN_DATA = 0x10000;

describe("Connect", () => {
  it("gives each host a controller of its own", () => {
    const lab = new Lab();
    const completions = [0, 1].map(() => new RawQueue(lab).connect());
    expect(completions).toMatchObject([
      { dw0: 1, sqhd: 1, status: 0 },
      { dw0: 2, status: 0 },
    ]);
  });

  it.each([
    [{ recfmt: 1 }, 0x180, 0],
    [{ subnqn: "nqn.other" }, 0x182, IN_DATA | 256],
    [{ cntlid: 1 }, 0x182, IN_DATA | 16],
    [{ sqsize: 0 }, 0x182, 44],
    [{ subnqn: DISCOVERY, qid: 1 }, 0x182, 42],
  ])("refuses %o, naming the field, and may be tried again", (fields, status, dw0) => {
    const queue = new RawQueue(new Lab());
    expect(queue.connect(fields)).toMatchObject({ status, dw0, doNotRetry: true });
    expect(queue.connect().status).toBe(0);
  });

  it("takes an empty host NQN, which spdk_nvme_perf sends", () => {
    expect(new RawQueue(new Lab()).connect({ hostnqn: "" }).status).toBe(0);
  });

  it.each([
    [{ cntlid: 9 }, IN_DATA | 16],
    [{ hostnqn: "nqn.another" }, IN_DATA | 512],
    [{ qid: 3 }, 42],
  ])("refuses an I/O queue with %o", (fields, dw0) => {
    const admin = adminQueue(new Lab());
    admin.setFeature(0x07, 0x0001_0001);
    expect(ioQueue(admin, fields).connected).toMatchObject({ status: 0x182, dw0 });
  });

  it("counts SQSIZE and MQES from zero", () => {
    const admin = adminQueue(new Lab({ limits: { maxQueueEntries: 32 } }));
    expect(admin.getProperty(0, 1).dw0 & 0xffff).toBe(31);
    expect([0, 32, 31].map((sqsize) => ioQueue(admin, { sqsize }).connected.status)).toEqual([
      0x182, 0x182, 0,
    ]);
  });

  it("takes the last queue at the greatest size", () => {
    const admin = adminQueue(new Lab());
    expect(admin.setFeature(0x07, 0xfffe_fffe).dw0).toBe(0xfffe_fffe);
    const queue = ioQueue(admin, { qid: 65_535, sqsize: 65_535 });
    expect(queue.command(read(0))).toMatchObject({ status: 0, sqid: 65_535 });
  });

  it("must come first, once, and after the controller is enabled", () => {
    const lab = new Lab();
    expect(new RawQueue(lab).getProperty(CSTS).status).toBe(0x0c);
    const admin = adminQueue(lab, { cc: 0x460000 });
    expect(admin.connect().status).toBe(0x0c);
    expect(admin.identify(1).status).toBe(0x0c);
    expect(ioQueue(admin).connected.status).toBe(0x0c);
  });

  it("refuses a live duplicate, but lets a queue come and go a thousand times", () => {
    const lab = new Lab();
    const admin = adminQueue(lab);
    const first = ioQueue(admin);
    expect(ioQueue(admin).connected.status).toBe(0x0c);
    first.close();
    for (let i = 0; i < 1000; i++) {
      const queue = ioQueue(admin);
      expect(queue.connected.status).toBe(0);
      queue.close();
    }
    expect(lab.subsystem.controllers.get(admin.cntlid).queues.size).toBe(1);
  });

  it("ends the controller with its admin queue", () => {
    const lab = new Lab();
    const admin = adminQueue(lab);
    const queue = ioQueue(admin);
    admin.close();
    expect(queue.isClosed).toBe(true);
    expect(lab.subsystem.controllers.size).toBe(0);
  });

  it("starts SQHD again at the queue's end", () => {
    const queue = ioQueue(adminQueue(new Lab()), { sqsize: 2 });
    expect([0, 1, 2].map(() => queue.command(read(0)).sqhd)).toEqual([2, 0, 1]);
  });
});

describe("properties", () => {
  it("show the capabilities and the version", () => {
    const admin = adminQueue(new Lab());
    expect(admin.getProperty(0, 1)).toMatchObject({ dw0: 0x0f03ffff, dw1: 0x0800_0830 });
    expect(admin.getProperty(8).dw0).toBe(0x20000);
  });

  it("refuse a wrong size, an unknown offset, a read-only register and an I/O queue", () => {
    const admin = adminQueue(new Lab());
    const refused = [
      admin.getProperty(0),
      admin.getProperty(CC, 1),
      admin.getProperty(0x24),
      admin.setProperty(0x08, 0),
    ];
    expect(refused.map(({ status }) => status)).toEqual([2, 2, 2, 2]);
    expect(ioQueue(admin).getProperty(CSTS).status).toBe(1);
  });

  it("make an unsupported configuration fatal, until a reset", () => {
    const admin = adminQueue(new Lab(), { cc: 0x460081 });
    expect(admin.getProperty(CSTS).dw0).toBe(2);
    admin.setProperty(CC, 0);
    admin.setProperty(CC, 0x460001);
    expect(admin.getProperty(CSTS).dw0).toBe(1);
  });

  it("reset: the I/O queues and features go, and the data stays", () => {
    const admin = adminQueue(new Lab());
    admin.setFeature(0x06, 0);
    const queue = ioQueue(admin);
    queue.command(write(0, noise(512)));
    admin.setProperty(CC, 0x460000);
    expect([queue.isClosed, admin.getProperty(CSTS).dw0]).toEqual([true, 0]);
    admin.setProperty(CC, 0x460001);
    expect(admin.getFeature(0x06).dw0).toBe(1);
    expect(ioQueue(admin).command(read(0)).data).toEqual(noise(512));
  });

  it("shut down only after the writes in hand, and then a flush", () => {
    const store = new GatedStore();
    const admin = adminQueue(new Lab({ store }));
    ioQueue(admin).post(write(0, noise(512)));
    admin.setProperty(CC, 0x464001);
    store.step();
    expect(admin.getProperty(CSTS).dw0).toBe(0b0101);
    store.step();
    expect(admin.getProperty(CSTS).dw0).toBe(0b1001);
    expect(store.calls.map(([name]) => name)).toEqual(["write", "flush"]);
  });

  it("shut down with one flush at a time, and only one that began after the request counts", () => {
    const store = new GatedStore();
    const admin = adminQueue(new Lab({ store }));
    for (let i = 0; i < 100; i++) {
      admin.setProperty(CC, 0x460001);
      admin.setProperty(CC, 0x464001);
    }
    expect(store.waiting).toHaveLength(1);
    store.step();
    expect(admin.getProperty(CSTS).dw0).toBe(0b0101);
    store.step();
    expect([admin.getProperty(CSTS).dw0, store.waiting]).toEqual([0b1001, []]);
  });
});

describe("keep-alive", () => {
  it.each([undefined, DISCOVERY])(
    "keeps a host that sends it, and drops a silent one (%s)",
    (subnqn) => {
      const lab = new Lab();
      const admin = adminQueue(lab, { kato: 5000, subnqn });
      for (let i = 0; i < 4; i++) {
        lab.clock.advance(4.9 * SECOND);
        expect(admin.command(KEEP_ALIVE).status).toBe(0);
      }
      lab.clock.advance(5.2 * SECOND);
      expect(admin.isClosed).toBe(true);
    },
  );

  it.each([
    ["I/O", (_, queue) => queue.command(read(0))],
    ["any admin command", (admin) => admin.identify(1)],
  ])("takes %s for a sign of life, and then runs out within a quarter more", (_, send) => {
    const lab = new Lab();
    const admin = adminQueue(lab, { kato: 4000 });
    const queue = ioQueue(admin);
    expect(admin.identify(1).data[96] & 0x40).toBe(0x40);
    for (let i = 0; i < 5; i++) {
      lab.clock.advance(3.99 * SECOND);
      expect(send(admin, queue).status).toBe(0);
    }
    lab.clock.advance(5.11 * SECOND);
    expect(admin.isClosed).toBe(true);
  });

  it("hears no I/O in a silence", () => {
    const lab = new Lab();
    const queue = ioQueue(adminQueue(lab, { kato: 4000 }));
    lab.target.faults.add({ kind: "silence" });
    for (let i = 0; i < 5; i++) {
      queue.post(read(0));
      lab.clock.advance(SECOND);
    }
    expect(lab.subsystem.controllers.size).toBe(0);
  });

  it("is not needed with a KATO of 0, except that idle discovery ends", () => {
    const lab = new Lab();
    const queues = [adminQueue(lab), adminQueue(lab, { subnqn: DISCOVERY })];
    lab.clock.advance(121 * SECOND);
    expect(queues.map(({ isClosed }) => isClosed)).toEqual([false, true]);
  });

  it("can be changed as a feature, in steps of 100 ms", () => {
    const lab = new Lab();
    const admin = adminQueue(lab, { kato: 60_000 });
    admin.setFeature(0x0f, 950);
    expect(admin.getFeature(0x0f).dw0).toBe(1000);
    lab.clock.advance(1.2 * SECOND);
    expect(admin.isClosed).toBe(true);
  });
});
