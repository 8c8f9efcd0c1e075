import { MemoryStore, PagePool } from "@nvmeof/controller";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { GatedStore, Lab, MIB, noise } from "../../../test/support/lab.js";
import { adminQueue, ioQueue, read, write } from "../../../test/support/raw-host.js";
import { UncorrectableBlocks } from "../src/stores/uncorrectable-blocks.js";

const DEALLOCATE = 1 << 25;
const ranged = (opcode, slba, count = 1, flags = 0) => ({
  opcode,
  nsid: 1,
  cdw10: slba,
  cdw12: (count - 1) | flags,
});
const spoil = (slba, count) => ranged(0x04, slba, count);
function trim(slba, count) {
  const data = Buffer.alloc(16);
  data.writeUInt32LE(count, 4);
  data.writeUInt32LE(slba, 8);
  return { opcode: 0x09, nsid: 1, cdw11: 4, data };
}

function start(store) {
  const lab = new Lab({ store });
  const admin = adminQueue(lab);
  return { lab, admin, queue: ioQueue(admin) };
}

describe("Write Uncorrectable", () => {
  it("fails what reads its blocks, as a media error at the first of them", () => {
    const { admin, queue } = start();
    expect(queue.command(spoil(10, 2)).status).toBe(0);
    for (const command of [
      read(8, 4),
      ranged(0x0c, 0, 64),
      { ...write(10, noise(512)), opcode: 5 },
    ]) {
      expect(queue.command(command)).toMatchObject({ status: 0x281, doNotRetry: true });
      expect(admin.getLog(1, 64).data.readBigUInt64LE(16)).toBe(10n);
    }
    expect(admin.getLog(2, 512).data.readBigUInt64LE(160)).toBe(3n);
    expect([read(8, 2), read(12, 2)].map((each) => queue.command(each).status)).toEqual([0, 0]);
  });

  it.each([
    ["a write", write(11, noise(512))],
    ["Write Zeroes", ranged(0x08, 11)],
    ["a trim", trim(11, 1)],
  ])("is undone by %s, for just its blocks", (_, command) => {
    const { queue } = start();
    queue.command(spoil(10, 3));
    queue.command(command);
    expect([10, 11, 12].map((lba) => queue.command(read(lba)).status)).toEqual([0x281, 0, 0x281]);
  });

  it("keeps its marks under the memory cap, and gives the memory back", () => {
    const pool = new PagePool(4 * 4096);
    const marks = new UncorrectableBlocks(pool);
    expect([marks.mark(0, 3 * 4096), marks.mark(2 ** 40, 1)]).toEqual([0, 0x81]);
    expect(marks.firstIn(2 ** 40, 1)).toBeUndefined();
    for (let lba = 0; lba < 3 * 4096; lba += 1000) marks.clear(lba, 1000);
    expect([marks.isEmpty, pool.reserve(4)]).toEqual([true, true]);
  });

  it("marks the blocks that a plain set would hold", () => {
    const step = fc.tuple(fc.boolean(), fc.nat(9000), fc.integer({ min: 1, max: 5000 }));
    const property = fc.property(fc.array(step, { maxLength: 8 }), (steps) => {
      const marks = new UncorrectableBlocks(new PagePool(Infinity));
      const model = new Uint8Array(14_000);
      for (const [isMark, slba, blocks] of steps) {
        const first = model.subarray(slba, slba + blocks).indexOf(1);
        expect(marks.firstIn(slba, blocks)).toBe(first < 0 ? undefined : slba + first);
        marks[isMark ? "mark" : "clear"](slba, blocks);
        model.fill(Number(isMark), slba, slba + blocks);
        expect(marks.isEmpty).toBe(!model.includes(1));
      }
    });
    fc.assert(property, { numRuns: 40 });
  });
});

describe("Write Zeroes", () => {
  it("deallocates only with the Deallocate bit, which DLFEAT offers", () => {
    const store = new GatedStore();
    store.open();
    const { admin, queue } = start(store);
    expect(admin.identify(0, 1).data[33] & 0xf).toBe(0b1001);
    queue.command(write(0, noise(4096)));
    queue.command(ranged(0x08, 1, 3));
    queue.command(ranged(0x08, 4, 4, DEALLOCATE));
    expect(store.calls.slice(1).join(" ")).toBe("writeZeroes,512 deallocate,2048");
    expect(queue.command(read(0, 8)).data).toEqual(noise(4096).fill(0, 512));
  });
});

describe("Namespace Utilization", () => {
  const usageOf = (admin) => {
    const { data } = admin.identify(0, 1);
    return { nuse: Number(data.readBigUInt64LE(16)), isThin: (data[24] & 1) === 1 };
  };

  it("follows writes and trims, a page at a time", () => {
    const { admin, queue } = start();
    const after = (command) => (queue.command(command), usageOf(admin).nuse);
    expect(usageOf(admin)).toEqual({ nuse: 0, isThin: true });
    expect(after(write(0, noise(8192)))).toBe(16);
    expect(after(write(8, noise(4096)))).toBe(16);
    expect(after(write(1000, noise(512)))).toBe(24);
    expect(after(trim(0, 8))).toBe(16);
    expect(after(ranged(0x08, 0, 2048, DEALLOCATE))).toBe(0);
  });

  it("is the whole capacity where the store cannot tell", () => {
    const store = new MemoryStore(MIB, new PagePool(Infinity));
    store.measureUse = (done) => done(undefined);
    expect(usageOf(start(store).admin)).toEqual({ nuse: 2048, isThin: false });
  });
});
