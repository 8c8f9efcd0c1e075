import { MemoryStore, NullStore, PagePool } from "@nvmeof/controller";
import { describe, expect, it } from "vitest";
import { packed } from "../../../test/support/pdus.js";
import { adminQueue, ioQueue, read, write } from "../../../test/support/raw-host.js";
import { GatedStore, MIB, noise, Lab } from "../../../test/support/lab.js";

const FUA = 1 << 30;
const queueOn = (options) => ioQueue(adminQueue(new Lab(options)));
const at = (command, slba) => ({
  ...command,
  cdw10: Number(slba & 0xffffffffn),
  cdw11: Number(slba >> 32n),
});

function datasetManagement(cdw11, ...ranges) {
  const data = Buffer.concat(
    ranges.map(([slba, blocks]) => packed(16, [4, 4, blocks], [8, 6, slba])),
  );
  return { opcode: 0x09, nsid: 1, cdw10: ranges.length - 1, cdw11, data };
}

describe("block addresses", () => {
  const blocks = 1n << 43n;
  const huge = () => queueOn({ store: new MemoryStore(2 ** 52, new PagePool(MIB)) });

  it("reach the last block of 4 PiB, and no other block with the same low dword", () => {
    const queue = huge();
    expect(queue.command(at(write(0, noise(512)), blocks - 1n)).status).toBe(0);
    expect(queue.command(at(read(0), blocks - 1n)).data).toEqual(noise(512));
    expect(queue.command(at(read(0), 0xffffffffn)).data).toEqual(Buffer.alloc(512));
  });

  it.each([blocks - 1n, blocks, (1n << 53n) + 1n, (1n << 64n) - 2n, (1n << 64n) - 1n])(
    "refuse two blocks from %s",
    (slba) =>
      expect(huge().command(at(read(0, 2), slba))).toMatchObject({
        status: 0x80,
        doNotRetry: true,
      }),
  );
});

describe("I/O commands", () => {
  it.each([
    ["an unknown namespace", { ...read(0), nsid: 2 }, 0x0b],
    ["all namespaces", { ...read(0), nsid: 0xffffffff }, 0x0b],
    ["more than MDTS", read(0, 2049), 0x02],
    ["a reserved fuse value", { ...read(0), flags: 0x43 }, 0x02],
    ["an opcode that no command set has", { opcode: 0x10, nsid: 1 }, 0x01],
  ])("refuse %s", (_, command, status) => expect(queueOn().command(command).status).toBe(status));

  it("compare without changing anything", () => {
    const queue = queueOn();
    const data = noise(8192);
    queue.command(write(7, data));
    const other = Buffer.from(data);
    other[8191] ^= 1;
    expect(
      [other, data].map((each) => queue.command({ ...write(7, each), opcode: 0x05 }).status),
    ).toEqual([0x285, 0]);
  });

  it("zero and deallocate just the blocks named", () => {
    const queue = queueOn();
    const expected = noise(16_384);
    queue.command(write(0, expected));
    const completions = queue.post(
      { opcode: 0x08, nsid: 1, cdw10: 1, cdw12: 1 },
      datasetManagement(4, [7, 10], [30, 1], [20, 0]),
      datasetManagement(3, [0, 32]),
      datasetManagement(4, [0, 1], [131_071, 2]),
    );
    expect(completions.map(({ status }) => status)).toEqual([0, 0, 0, 0x80]);
    for (const [slba, blocks] of [
      [1, 2],
      [7, 10],
      [30, 1],
    ])
      expected.fill(0, slba * 512, (slba + blocks) * 512);
    expect(queue.command(read(0, 32)).data).toEqual(expected);
  });

  it("deallocate no further once their queue has gone", () => {
    const store = new GatedStore();
    const queue = queueOn({ store });
    queue.post(datasetManagement(4, [0, 8], [8, 8]));
    queue.close();
    store.open();
    expect(store.calls).toEqual([["deallocate", 0]]);
  });

  it("take a range list with room to spare, as Linux sends it", () => {
    const queue = queueOn();
    queue.command(write(0, noise(512)));
    const command = datasetManagement(4, [0, 1]);
    expect(queue.command({ ...command, data: Buffer.concat([command.data], 4096) }).status).toBe(0);
    expect(queue.command(read(0)).data).toEqual(Buffer.alloc(512));
  });

  it("fail alone past the memory cap", () => {
    const queue = queueOn({ store: new MemoryStore(2 ** 40, new PagePool(3 * 4096)) });
    const statuses = (...commands) => queue.post(...commands).map(({ status }) => status);
    expect(statuses(write(0, noise(8192)), write(16, noise(512)), write(8, noise(512)))).toEqual([
      0, 0x81, 0,
    ]);
    expect(statuses(datasetManagement(4, [0, 8]), write(16, noise(512)))).toEqual([0, 0]);
  });

  it("read zeroes from a null store, whatever was written", () => {
    const queue = queueOn({ store: new NullStore(2 ** 40) });
    expect(queue.command(write(0, noise(512))).status).toBe(0);
    expect(queue.command(read(0)).data).toEqual(Buffer.alloc(512));
  });
});

describe("durability", () => {
  it.each([
    ["a plain write", write(0, noise(512)), true, ["write"]],
    ["a write with FUA", { ...write(0, noise(512)), cdw12: FUA }, true, ["write", "flush"]],
    ["a write with the cache off", write(0, noise(512)), false, ["write", "flush"]],
    [
      "Write Zeroes with FUA",
      { opcode: 0x08, nsid: 1, cdw12: FUA },
      true,
      ["writeZeroes", "flush"],
    ],
    ["a read with FUA", { ...read(0), cdw12: FUA }, true, ["flush", "read"]],
    ["Flush", { opcode: 0, nsid: 1 }, true, ["flush"]],
    ["Flush of all namespaces", { opcode: 0, nsid: 0xffffffff }, true, ["flush"]],
  ])("%s completes only after the store has done its part", (_, command, cacheIsOn, calls) => {
    const store = new GatedStore();
    const admin = adminQueue(new Lab({ store }));
    admin.setFeature(0x06, Number(cacheIsOn));
    const queue = ioQueue(admin);
    let completions = queue.post(command);
    for (let step = 0; step < calls.length; step++) {
      expect(completions).toEqual([]);
      store.step();
      completions = queue.post();
    }
    expect(completions).toMatchObject([{ status: 0 }]);
    expect(store.calls.map(([name]) => name)).toEqual(calls);
  });
});

describe("arbitration", () => {
  /** The queues, as letters, in the order in which their waiting commands start. */
  function startOrder({ cc, arbitration, priorities, each }) {
    const store = new GatedStore();
    const admin = adminQueue(new Lab({ store, limits: { maxActiveCommands: 1 } }), { cc });
    admin.setFeature(0x01, arbitration);
    const queues = priorities.map((cattr, i) => ioQueue(admin, { qid: i + 1, cattr }));
    queues[0].post(read(99));
    queues.forEach((queue, i) => queue.post(...Array(each).fill(read(i))));
    store.open();
    return store.calls
      .slice(1)
      .map(([, offset]) => "abcd"[offset / 512])
      .join("");
  }

  it("goes round, whatever the priorities", () => {
    expect(startOrder({ cc: 0x460001, arbitration: 0, priorities: [3, 0, 1], each: 3 })).toBe(
      "abcabcabc",
    );
  });

  it("lets each queue have its burst", () => {
    expect(startOrder({ cc: 0x460001, arbitration: 1, priorities: [0, 0], each: 5 })).toBe(
      "aabbaabbab",
    );
  });

  it("when weighted, serves the urgent class first and the others by weight", () => {
    const order = startOrder({
      cc: 0x460801,
      arbitration: 0x02_01_00_00,
      priorities: [3, 2, 1, 0],
      each: 6,
    });
    expect(order).toBe("dddddd" + "cccbba" + "cccbba" + "bba" + "aaa");
  });

  it("when weighted, shares a class's weight among its queues", () => {
    const order = startOrder({
      cc: 0x460801,
      arbitration: 0x03_00_00_00,
      priorities: [1, 1, 3],
      each: 4,
    });
    expect(order).toBe("ababc" + "ababc" + "cc");
  });
});
