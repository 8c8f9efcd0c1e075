import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { completionOf, crc32cByBits, packed } from "../../../test/support/pdus.js";
import { adminQueue, ioQueue, read, write } from "../../../test/support/raw-host.js";
import { GatedStore, HOST_NQN, noise, Lab, SECOND } from "../../../test/support/lab.js";
import {
  abort,
  KEEP_ALIVE,
  MEDIA_ERROR,
  READ,
  start,
  statusesOf,
  WRITE,
  ZEROES,
} from "./fault-lab.js";

describe("a fault matches", () => {
  it("any overlap with its blocks, ends included, and logs the first bad one", () => {
    const { admin, queue, faults } = start();
    const fault = faults.add({ ...MEDIA_ERROR, opcode: READ, lba: { first: 10, last: 19 } });
    const commands = [
      read(2, 8),
      write(10, ZEROES),
      read(20),
      read(19, 4),
      read(0, 32),
      read(3, 8),
    ];
    expect(statusesOf(queue.post(...commands))).toEqual([0, 0, 0, 0x281, 0x281, 0x281]);
    expect(fault.hits).toBe(3);
    expect(admin.getLog(1, 64).data.readBigUInt64LE(16)).toBe(10n);
    expect(admin.getLog(2, 512).data[160]).toBe(3);
  });

  it("the ranges in the data of Dataset Management", () => {
    const { queue, faults } = start();
    queue.command(write(30, noise(512)));
    faults.add({ ...MEDIA_ERROR, lba: { first: 10, last: 19 } });
    const trim = (slba) => {
      const data = packed(32, [4, 4, 1], [8, 4, 30], [20, 4, 2], [24, 4, slba]);
      return queue.command({ opcode: 0x09, nsid: 1, cdw10: 1, cdw11: 4, data }).status;
    };
    expect([trim(9), queue.command(read(30)).data]).toEqual([0x281, noise(512)]);
    expect([trim(8), queue.command(read(30)).data]).toEqual([0, ZEROES]);
  });

  it("after `skip` matches, `count` times", () => {
    const { queue, faults } = start();
    const fault = faults.add({ ...MEDIA_ERROR, skip: 2, count: 2 });
    expect(statusesOf(queue.post(...Array(5).fill(read(0))))).toEqual([0, 0, 0x281, 0x281, 0]);
    expect(fault).toMatchObject({ hits: 2, isActive: false });
  });

  it("by a chance that its seed repeats", () => {
    const run = (seed) => {
      const { queue, faults } = start();
      faults.add({ ...MEDIA_ERROR, chance: 0.25 }, seed);
      return statusesOf(queue.post(...Array(200).fill({ opcode: 0, nsid: 1 })));
    };
    expect(run(7)).toEqual(run(7));
    expect(run(7)).not.toEqual(run(8));
    expect(Math.abs(run(7).filter(Boolean).length - 50)).toBeLessThan(20);
  });

  it.each([
    [{ nsid: 1, hostnqn: HOST_NQN }, 0x281],
    [{ nsid: 2 }, 0],
    [{ hostnqn: "nqn.other" }, 0],
    [{ subnqn: "nqn.other" }, 0],
    [{ port: {} }, 0],
  ])("only what it names: %j", (rule, status) => {
    const { queue, faults } = start();
    faults.add({ ...MEDIA_ERROR, ...rule });
    expect(queue.command(read(0)).status).toBe(status);
  });

  it("an admin command only by name, and for its duration", () => {
    const { lab, admin, queue, faults } = start();
    faults.add({ ...MEDIA_ERROR, opcode: READ });
    faults.add({ ...MEDIA_ERROR, opcode: { isAdmin: true, code: 6 }, durationNs: SECOND });
    expect([admin.getLog(2, 512).status, admin.identify(1).status]).toEqual([0, 0x281]);
    lab.clock.advance(SECOND);
    expect([admin.identify(1).status, queue.command(read(0)).status]).toEqual([0, 0x281]);
  });
});

describe("a command that is held up", () => {
  it("runs after its delay, and then meets the faults that are younger", () => {
    const { lab, queue, faults } = start();
    faults.add({ kind: "delay", durationNs: SECOND });
    faults.add({ ...MEDIA_ERROR, opcode: READ });
    expect(queue.post(write(0, noise(512)), read(0))).toEqual([]);
    lab.clock.advance(0.99 * SECOND);
    expect(queue.post()).toEqual([]);
    lab.clock.advance(0.01 * SECOND);
    expect(statusesOf(queue.post())).toEqual([0, 0x281]);
    faults.clear(faults.all);
    expect(queue.command(read(0)).data).toEqual(noise(512));
    expect(faults.isArmed).toBe(false);
  });

  it("leaves Keep Alive alone: a 5 s KATO survives a 10 s stall", () => {
    const { lab, admin, queue, faults } = start({ kato: 5000 });
    faults.add({ kind: "stall", durationNs: 10 * SECOND });
    queue.post(...Array(300).fill(read(0)));
    for (let i = 0; i < 4; i++) {
      expect(queue.post()).toEqual([]);
      lab.clock.advance(2.5 * SECOND);
      expect(admin.command(KEEP_ALIVE).status).toBe(0);
    }
    expect(statusesOf(queue.post())).toEqual(Array(300).fill(0));
  });

  describe.each([{ kind: "stall" }, { kind: "delay", durationNs: SECOND }])("by $kind", (rule) => {
    it.each([
      [
        "an Abort",
        (admin, queue) => {
          expect(admin.command(abort(1, 77))).toMatchObject({ status: 0, dw0: 0 });
          expect(queue.post()).toMatchObject([{ cid: 77, status: 0x07 }]);
        },
      ],
      ["a reset", (admin) => admin.setProperty(0x14, 0)],
      ["its queue has closed", (_, queue) => queue.close()],
    ])("never runs after %s", (_, end) => {
      const store = new GatedStore();
      const { lab, admin, queue, faults } = start({ store });
      faults.add(rule);
      queue.post({ ...write(0, ZEROES), cid: 77 });
      end(admin, queue);
      lab.clock.advance(2 * SECOND);
      faults.clear(faults.all);
      expect(queue.post()).toEqual([]);
      expect(store.calls).toEqual([]);
    });
  });

  it("on the admin queue ends with a reset, and gets no completion", () => {
    const { admin, faults } = start();
    faults.add({ kind: "stall", opcode: { isAdmin: true, code: 0x18 } });
    admin.post(KEEP_ALIVE);
    admin.setProperty(0x14, 0);
    faults.clear(faults.all);
    expect(admin.post()).toEqual([]);
  });
});

it("a delay that is a range is drawn anew for each command, as its seed repeats", () => {
  const endings = (seed) => {
    const { lab, queue, faults } = start();
    faults.add({ kind: "delay", durationNs: SECOND, longestNs: 3 * SECOND }, seed);
    queue.post(...Array(100).fill({ opcode: 0, nsid: 1 }));
    return [0.99, 1, 1.01].map((seconds) => {
      lab.clock.advance(seconds * SECOND);
      return queue.post().map(({ cid }) => cid);
    });
  };
  const [early, lower, upper] = endings(7);
  expect([early.length, lower.length + upper.length]).toEqual([0, 100]);
  expect(Math.abs(lower.length - 50)).toBeLessThan(20);
  expect(endings(7)[1]).toEqual(lower);
  expect(endings(8)[1]).not.toEqual(lower);
});

describe("a retry delay", () => {
  const INTERRUPTED = { kind: "status", status: 0x21, retryDelay: 2 };

  it("is named only while the host has Advanced Command Retry enabled", () => {
    const { admin, queue, faults } = start();
    const setAcre = (acre) => admin.setFeature(0x16, 0, { data: packed(512, [0, 1, acre]) }).status;
    const acre = (select = 0) => admin.getFeature(0x16 | (select << 8), { length: 512 }).data[0];
    const identity = admin.identify(1).data;
    expect([128, 130, 132].map((offset) => identity.readUInt16LE(offset))).toEqual([1, 10, 100]);
    faults.add(INTERRUPTED);
    expect([acre(), queue.command(read(0)).retryDelay]).toEqual([0, 0]);
    expect([setAcre(2), setAcre(1), acre(), acre(1)]).toEqual([0x02, 0, 1, 0]);
    expect(queue.command(read(0))).toMatchObject({ status: 0x21, retryDelay: 2 });
    admin.setProperty(0x14, 0);
    admin.setProperty(0x14, 0x460001);
    expect(acre()).toBe(0);
  });

  it("is obeyed by our own host", () => {
    const lab = new Lab();
    const { disk } = lab.connect();
    lab.target.faults.add({ ...INTERRUPTED, count: 2 });
    const startNs = lab.clock.nowNs();
    lab.wait((done) => disk.read(0, Buffer.alloc(512), done));
    expect((lab.clock.nowNs() - startNs) / SECOND).toBeCloseTo(2, 2);
  });
});

describe("damage", () => {
  it("loses a completion, though the write is done", () => {
    const { queue, faults } = start();
    faults.add({ kind: "lost-completion", count: 1 });
    expect(queue.post(write(0, noise(512)))).toEqual([]);
    expect(queue.command(read(0)).data).toEqual(noise(512));
  });

  it("corrupts the blocks named in a read and not the store, but a write's for good", () => {
    const { queue, faults } = start();
    faults.add({ kind: "corrupt-data", lba: { first: 1, last: 2 }, count: 1 });
    queue.command(write(0, Buffer.alloc(2048)));
    expect(queue.command(read(0, 4)).data).toEqual(packed(2048, [512, 1, 255], [1024, 1, 255]));
    expect(queue.command(read(0, 4)).data).toEqual(Buffer.alloc(2048));
    faults.add({ kind: "corrupt-data", opcode: WRITE });
    queue.command(write(0, ZEROES));
    expect(queue.command(read(0)).data).toEqual(packed(512, [0, 1, 255]));
  });

  it("spoils one data digest on the wire, and fails a write as if its digest were bad", () => {
    const { queue, faults } = start({ digests: 3 });
    const digestIsGood = () => {
      const [{ data, bytes }, response] = queue.exchange(queue.capsule(read(0)));
      expect(completionOf(response).status).toBe(0);
      return bytes.readUInt32LE(bytes.length - 4) === crc32cByBits(data);
    };
    faults.add({ kind: "bad-digest", count: 2 });
    expect(queue.command(write(0, ZEROES))).toMatchObject({ status: 0x22, doNotRetry: false });
    expect([digestIsGood(), digestIsGood()]).toEqual([false, true]);
  });

  it("spoils the header digest where there is no other", () => {
    const { queue, faults } = start({ digests: 1 });
    faults.add({ kind: "bad-digest" });
    const [{ bytes }] = queue.exchange(queue.capsule(write(0, ZEROES)));
    expect(bytes.readUInt32LE(24)).not.toBe(crc32cByBits(bytes.subarray(0, 24)));
  });
});

describe("whatever faults, aborts and a slow store do", () => {
  const RULES = [
    { ...MEDIA_ERROR, chance: 0.3 },
    { ...MEDIA_ERROR, lba: { first: 0, last: 0 }, count: 2 },
    { kind: "delay", durationNs: SECOND },
    { kind: "stall", opcode: WRITE },
    { kind: "stall", count: 2 },
    { kind: "silence", durationNs: SECOND },
    { kind: "silence", opcode: READ, durationNs: SECOND },
    { kind: "corrupt-data", opcode: WRITE },
    { kind: "bad-digest", count: 1 },
    { kind: "read-only", skip: 1 },
    { kind: "health", warning: 4, count: 2 },
  ];
  const first = { ...write(0, ZEROES), opcode: 0x05, flags: 0x41 };
  const second = { ...write(0, ZEROES), flags: 0x42 };
  const keys = packed(16, [0, 1, 1], [8, 1, 1]);
  const BURSTS = [
    [read(0), write(1, ZEROES)],
    [first, second],
    [first],
    [{ opcode: 0x09, nsid: 1, cdw11: 4, data: packed(16, [4, 4, 2]) }],
    [0x0d, 0x11].map((opcode) => ({ opcode, nsid: 1, cdw10: opcode & 0x10 && 0x102, data: keys })),
  ];

  it("each command completes once, and nothing stays held", () => {
    const steps = fc.array(fc.tuple(fc.nat(8), fc.nat(999)), { minLength: 30, maxLength: 60 });
    const property = fc.property(steps, (choices) => {
      const store = new GatedStore();
      const { lab, admin, queue, faults } = start({ store });
      const other = ioQueue(adminQueue(lab, { hostid: 8 }), { hostid: 8 });
      const completed = [];
      let sent = 0;
      const post = (to, commands) => {
        const completions = to.post(...commands.map((each) => ({ ...each, cid: sent++ })));
        completed.push(...completions.map(({ cid }) => cid));
      };
      for (const [action, n] of choices) {
        if (action < 4) post(action % 2 ? queue : other, BURSTS[n % BURSTS.length]);
        else if (action === 4) faults.add(RULES[n % RULES.length]);
        else if (action === 5) faults.clear(faults.all.slice(0, n % 3));
        else if (action === 6) post(admin, [abort(1, Math.max(sent - (n % 6), 0))]);
        else if (action === 7) lab.clock.advance(n * 1e6);
        else if (store.waiting.length > 0) store.step();
      }
      faults.clear(faults.all);
      store.open();
      for (const each of [queue, other]) post(each, [first, second]);
      post(admin, []);
      expect(completed.sort((a, b) => a - b)).toEqual([...Array(sent).keys()]);
      admin.setProperty(0x14, 0);
      expect(admin.getProperty(0x1c).dw0).toBe(0);
    });
    fc.assert(property, { numRuns: 30 });
  });
});
