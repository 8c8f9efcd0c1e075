import { NamespaceChannel } from "@nvmeof/initiator";
import { pcieHostTransport } from "@nvmeof/transport-pcie";
import { describe, expect, it } from "vitest";
import { packed, sqe } from "../../../test/support/pdus.js";
import { GatedStore, MIB, noise, Lab, SECOND } from "../../../test/support/lab.js";
import { plugIn } from "../../../test/support/virtual-bus.js";

const PAGE = 4096;
const CSTS = 0x1c;

/** A driver written out by hand: queue N's rings are pages 2N + 1 and 2N + 2. */
class RawDriver {
  #queues = [];

  constructor(options, cc = 0x460001) {
    this.lab = new Lab(options);
    this.bus = plugIn(this.lab);
    this.memory = Buffer.from(this.bus.memory.buffer);
    this.#queues[0] = { entries: 8, tail: 0, head: 0, phase: 1 };
    for (const write of [
      [0x24, 0x0007_0007],
      [0x28, PAGE],
      [0x30, 2 * PAGE],
      [0x14, cc],
    ])
      this.write(...write);
  }

  write(offset, value) {
    this.bus.writeRegister(offset, value);
    this.lab.settle();
  }

  /** Puts commands in a ring and rings its doorbell. Time does not pass. */
  submit(qid, ...commands) {
    const queue = this.#queues[qid];
    for (const { prp1 = 0, prp2 = 0, ...fields } of commands) {
      const entry = sqe({ flags: 0, ...fields });
      packed(16, [0, 6, prp1], [8, 6, prp2]).copy(entry, 24);
      entry.copy(this.memory, (2 * qid + 1) * PAGE + queue.tail * 64);
      queue.tail = (queue.tail + 1) % queue.entries;
    }
    this.bus.writeRegister(0x1000 + qid * 8, queue.tail);
  }

  reap(qid) {
    this.lab.settle();
    const queue = this.#queues[qid];
    const completions = [];
    for (;;) {
      const at = (2 * qid + 2) * PAGE + queue.head * 16;
      const field = this.memory.readUInt16LE(at + 14);
      if ((field & 1) !== queue.phase) break;
      completions.push({ cid: this.memory.readUInt16LE(at + 12), status: (field >> 1) & 0x7ff });
      queue.head = (queue.head + 1) % queue.entries;
      if (queue.head === 0) queue.phase ^= 1;
    }
    this.write(0x1004 + qid * 8, queue.head);
    return completions;
  }

  status(qid, command) {
    this.submit(qid, command);
    return this.reap(qid)[0]?.status;
  }

  createQueues(qid, entries = 16, priority = 0) {
    this.#queues[qid] = { entries, tail: 0, head: 0, phase: 1 };
    const cdw10 = qid | ((entries - 1) << 16);
    expect(this.status(0, { opcode: 5, cdw10, cdw11: 1, prp1: (2 * qid + 2) * PAGE })).toBe(0);
    const cdw11 = 1 | (priority << 1) | (qid << 16);
    expect(this.status(0, { opcode: 1, cdw10, cdw11, prp1: (2 * qid + 1) * PAGE })).toBe(0);
    return this;
  }
}

const io = (opcode, blocks, prp1, prp2) => ({ opcode, nsid: 1, cdw12: blocks - 1, prp1, prp2 });
const flush = (cid) => ({ opcode: 0, nsid: 1, cid });

describe("PRPs", () => {
  it("gather scattered pages through a chained list", () => {
    const driver = new RawDriver().createQueues(1);
    const data = noise(4 * PAGE);
    const pages = [90, 70, 71, 50].map((page) => page * PAGE);
    data.copy(driver.memory, 100 * PAGE + 3584, 0, 512);
    pages.forEach((page, i) =>
      data.copy(driver.memory, page, 512 + i * PAGE, 512 + (i + 1) * PAGE),
    );
    packed(16, [0, 6, pages[0]], [8, 6, 30 * PAGE]).copy(driver.memory, 21 * PAGE - 16);
    packed(24, [0, 6, pages[1]], [8, 6, pages[2]], [16, 6, pages[3]]).copy(
      driver.memory,
      30 * PAGE,
    );
    expect(driver.status(1, io(1, 32, 100 * PAGE + 3584, 21 * PAGE - 16))).toBe(0);

    expect(driver.status(1, { ...io(2, 16, 200 * PAGE, 190 * PAGE), cdw10: 16 })).toBe(0);
    expect(driver.memory.subarray(200 * PAGE, 201 * PAGE)).toEqual(
      data.subarray(2 * PAGE, 3 * PAGE),
    );
    expect(driver.memory.subarray(190 * PAGE, 191 * PAGE)).toEqual(data.subarray(3 * PAGE));
  });

  it.each([
    ["an unaligned first entry", io(2, 1, 40 * PAGE + 2), 0x13],
    ["an offset in the second entry", io(2, 16, 40 * PAGE, 50 * PAGE + 4), 0x13],
    ["an unaligned list", io(2, 24, 40 * PAGE, 50 * PAGE + 4), 0x13],
    ["a page outside memory", io(2, 1, 2 ** 44), 0x04],
    ["a list outside memory", io(2, 24, 40 * PAGE, 2 ** 44), 0x04],
    ["an SGL", { ...io(2, 1, 40 * PAGE), flags: 0x40 }, 0x02],
  ])("refuse %s", (_, command, status) => {
    expect(new RawDriver().createQueues(1).status(1, command)).toBe(status);
  });
});

describe("queue management", () => {
  const size = (qid, entries) => qid | ((entries - 1) << 16);

  it.each([
    ["queue 0", { opcode: 5, cdw10: size(0, 8), cdw11: 1 }, 0x101],
    ["a queue that exists", { opcode: 5, cdw10: size(1, 8), cdw11: 1 }, 0x101],
    ["a queue beyond those allocated", { opcode: 5, cdw10: size(5, 8), cdw11: 1 }, 0x101],
    ["one entry", { opcode: 5, cdw10: size(2, 1), cdw11: 1 }, 0x102],
    ["more than MQES", { opcode: 5, cdw10: size(2, 65), cdw11: 1 }, 0x102],
    ["a ring in pieces", { opcode: 5, cdw10: size(2, 8), cdw11: 0 }, 0x002],
    [
      "a ring inside a page",
      { opcode: 5, cdw10: size(2, 8), cdw11: 1, prp1: 9 * PAGE + 64 },
      0x013,
    ],
    ["a ring outside memory", { opcode: 5, cdw10: size(2, 8), cdw11: 1, prp1: 16 * MIB }, 0x002],
    ["an unknown vector", { opcode: 5, cdw10: size(2, 8), cdw11: 0x9_0003 }, 0x108],
    ["a missing completion queue", { opcode: 1, cdw10: size(2, 8), cdw11: 0x2_0001 }, 0x100],
    ["deleting a completion queue in use", { opcode: 4, cdw10: 1 }, 0x10c],
    ["deleting the admin queue", { opcode: 0, cdw10: 0 }, 0x101],
    ["a Fabrics command", { opcode: 0x7f, nsid: 4 }, 0x001],
  ])("refuses %s", (_, command, status) => {
    const driver = new RawDriver({ limits: { maxIoQueues: 4, maxQueueEntries: 64 } }).createQueues(
      1,
    );
    expect(driver.status(0, { prp1: 9 * PAGE, ...command })).toBe(status);
  });

  it("deletes a queue once its started commands have ended, and aborts the others", () => {
    const store = new GatedStore();
    const driver = new RawDriver({ store, limits: { maxActiveCommands: 1 } }).createQueues(1);
    driver.submit(1, flush(1), flush(2));
    driver.lab.settle();
    expect(driver.status(0, { opcode: 0, cdw10: 1 })).toBeUndefined();
    store.open();
    expect(driver.reap(1)).toEqual([
      { cid: 2, status: 8 },
      { cid: 1, status: 0 },
    ]);
    expect(driver.reap(0)).toMatchObject([{ status: 0 }]);
    expect(driver.status(0, { opcode: 4, cdw10: 1 })).toBe(0);
  });
});

describe("rings", () => {
  it("never overwrite a completion that the host has not taken", () => {
    const driver = new RawDriver().createQueues(1, 4);
    for (const first of [0, 3]) {
      driver.submit(1, flush(first), flush(first + 1), flush(first + 2));
      driver.lab.settle();
    }
    const cids = () => driver.reap(1).map(({ cid }) => cid);
    expect([cids(), cids(), cids()]).toEqual([[0, 1, 2], [3, 4, 5], []]);
  });

  it("are arbitrated among when their doorbells ring together", () => {
    const store = new GatedStore();
    store.open();
    const driver = new RawDriver({ store }, 0x460801).createQueues(1, 16, 3).createQueues(2, 16, 1);
    driver.status(0, { opcode: 9, cdw10: 1, cdw11: 0x01_00_00_00 });
    for (const qid of [1, 2])
      driver.submit(qid, ...Array(4).fill({ ...io(2, 1, 40 * PAGE), cdw10: qid }));
    driver.lab.settle();
    expect(store.calls.map(([, offset]) => offset / 512).join("")).toBe("22122111");
  });

  it.each([
    [0x1008, 16],
    [0x100c, 3],
  ])("make a wild doorbell value fatal (%i)", (doorbell, value) => {
    const driver = new RawDriver().createQueues(1);
    driver.write(doorbell, value);
    expect(driver.bus.readRegister(CSTS)).toBe(3);
  });
});

describe("our host on a bus", () => {
  function connected(options) {
    const lab = new Lab(options);
    const transport = pcieHostTransport(plugIn(lab), lab.clock);
    return { lab, transport, ...lab.connect({ transport, queues: [3, 200] }) };
  }

  it("moves data from its own memory and from elsewhere, through lists that chain", () => {
    const { lab, transport, disk } = connected({ limits: { maxTransferBytes: 8 * MIB } });
    for (const length of [512, 4096, 8192, 2 * MIB, 2 * MIB + 4096, 4 * MIB + 512]) {
      const direct = transport.allocate(length + 512).subarray(512);
      if (length > 2 * MIB)
        lab.wait((done) => disk.write(0, (direct.set(noise(length)), direct), done));
      else lab.wait((done) => disk.write(0, noise(length), done));
      direct.fill(0);
      lab.wait((done) => disk.read(0, direct, done));
      expect(noise(length).equals(direct)).toBe(true);
    }
  });

  it.each([
    ["sent at once", [3, 200], 2],
    ["that waited for a slot", [3], 1],
  ])("fails only the commands that the bus has no memory for: %s", (_, queues, qid) => {
    const lab = new Lab();
    const transport = pcieHostTransport(plugIn(lab), lab.clock);
    const { session } = lab.connect({ transport, queues });
    const disk = new NamespaceChannel(session, qid, session.namespaces[0]);
    transport.allocate(15 * MIB);
    const outcomes = [];
    for (const [index, bytes] of [512, 512, MIB, MIB, 512].entries())
      disk.write(0, noise(bytes), (error) => (outcomes[index] = error?.code ?? "done"));
    lab.clock.advance(60 * SECOND);
    expect(outcomes).toEqual(["done", "done", "out-of-memory", "out-of-memory", "done"]);
    expect(lab.warnings).toEqual([]);
  });

  it("resets the controller after a timeout, and retries", () => {
    const store = new GatedStore();
    const { lab, disk } = connected({ store });
    lab.clock.after(35 * SECOND, () => store.open());
    lab.wait((done) => disk.flush(done));
    expect(lab.warnings).toEqual([
      expect.stringMatching(/did not complete/),
      "reconnected to pcie://",
    ]);
  });

  it("resets a controller that completes a command which was never sent, and retries", () => {
    const lab = new Lab();
    const bus = plugIn(lab);
    const { disk } = lab.connect({ transport: pcieHostTransport(bus, lab.clock) });
    const memory = Buffer.from(bus.memory.buffer);
    const write = (done) => {
      disk.write(0x91a0 * 512, noise(512), done);
      // The CID of the write, which is in the ring but not yet fetched.
      memory[memory.indexOf(packed(8, [0, 4, 0x91a0])) - 38] = 9;
    };
    lab.wait(write);
    expect(lab.warnings).toEqual([
      expect.stringMatching(/completed command 9, which queue 1 does not have/),
      "reconnected to pcie://",
    ]);
  });

  it("deletes its queues and shuts down when it closes", () => {
    const { lab, transport, session } = connected();
    lab.run(session.close());
    expect(transport.readRegister(CSTS)).toBe(0b1001);
    expect(lab.subsystem.controllers.get(1).hasIoQueues).toBe(false);
  });
});
