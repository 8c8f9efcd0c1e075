import { crc32c, Random } from "@nvmeof/wire";
import fc from "fast-check";
import { expect, it } from "vitest";
import { checkAgainstModel, MODEL_BYTES, storeSteps } from "../../../test/support/store-model.js";
import { MemoryStore, PagePool } from "../src/index.js";

const CAP_PAGES = 16;

it("behaves as an array does, wherever it is written, and gives all its memory back", async () => {
  const pool = new PagePool(CAP_PAGES * 4096);
  const store = new MemoryStore(2 ** 52, pool);
  // The second straddles two leaves of the page table.
  const bases = fc.constantFrom(0, 4 * 2 ** 20 - 20_480, 2 ** 51 + 512);
  await fc.assert(
    fc.asyncProperty(bases, storeSteps, async (base, steps) => {
      await checkAgainstModel(store, base, steps);
      store.deallocate(0, store.sizeBytes, () => {});
      expect(pool.reserve(CAP_PAGES)).toBe(true);
      pool.unreserve(CAP_PAGES);
    }),
  );
});

it("does so after it has been filled, and counts what still shows the fill as in use", async () => {
  const pool = new PagePool(CAP_PAGES * 4096);
  const tile = Buffer.from(Array.from({ length: 520 }, (_, i) => 1 + (i % 251)));
  const store = new MemoryStore(2 ** 40, pool);
  const usedBytes = () => new Promise((resolve) => store.measureUse(resolve));
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(0, 520 * 2 ** 30), storeSteps, async (base, steps) => {
      store.fill(tile, () => {});
      expect(await usedBytes()).toBe(2 ** 40);
      await checkAgainstModel(store, base, steps, Buffer.alloc(MODEL_BYTES, tile));
      store.deallocate(0, store.sizeBytes, () => {});
      expect([await usedBytes(), pool.reserve(CAP_PAGES)]).toEqual([0, true]);
      pool.unreserve(CAP_PAGES);
    }),
  );
});

it("gives a whole page's CRC, whatever has changed it, and no other read's", () => {
  const PAGES = 6;
  const change = fc.record({
    action: fc.constantFrom("write", "write", "writeZeroes", "fill", "borrow"),
    block: fc.nat(8 * PAGES - 1),
    blocks: fc.oneof(fc.constant(8), fc.integer({ min: 1, max: 30 })),
  });
  let known = 0;
  const property = fc.property(fc.array(change, { maxLength: 30, size: "max" }), (changes) => {
    const store = new MemoryStore(PAGES * 4096, new PagePool(Infinity));
    const check = (_, payload) => {
      const crc = payload.crc();
      if (crc !== undefined) expect(crc).toBe(crc32c(Buffer.concat(payload.chunks)));
      if (crc !== undefined) known++;
      payload.release();
    };
    const borrowed = [];
    for (const [i, { action, block, blocks }] of changes.entries()) {
      const offset = block * 512;
      const data = new Random(i).fill(new Uint8Array(Math.min(blocks, 8 * PAGES - block) * 512));
      if (action === "write") store.write(offset, data, () => {});
      else if (action === "fill") store.fill(data, () => {});
      else if (action === "writeZeroes") store.writeZeroes(offset, data.length, () => {});
      else store.read(offset, data.length, (_, payload) => borrowed.push(payload));
      for (let page = 0; page < PAGES; page++) store.read(page * 4096, 4096, check);
    }
    for (const payload of borrowed) check(0, payload);
  });
  fc.assert(property);
  expect(known).toBeGreaterThan(1000);
});

it("charges the cap for the gaps that are cut into a fill", () => {
  const pool = new PagePool(4096);
  const store = new MemoryStore(2 ** 40, pool);
  const statuses = [];
  store.fill(Buffer.from([1]), () => {});
  for (let i = 1; i <= 128; i++) store.deallocate(i * 1024, 512, (each) => statuses.push(each));
  expect(statuses).toEqual([...Array(127).fill(0), 0x81]);
  store.deallocate(0, store.sizeBytes, () => {});
  expect(pool.reserve(1)).toBe(true);
});

it("reuses a page once its loan is back", () => {
  const pool = new PagePool(Infinity);
  const store = new MemoryStore(4096, pool);
  const places = new Set();
  for (let i = 0; i < 100; i++) {
    store.read(0, 4096, (_, payload) => {
      store.write(0, new Uint8Array(4096), () => {});
      if (i > 0) places.add(payload.chunks[0].byteOffset);
      payload.release();
    });
  }
  expect(places.size).toBe(2);
});

it.each([2, 600])("keeps what %i loans show when their pages are overwritten", (count) => {
  const pool = new PagePool(Infinity);
  const store = new MemoryStore(count * 4096, pool);
  store.write(0, new Uint8Array(store.sizeBytes).fill(1), () => {});
  const loans = [];
  for (let page = 0; page < count; page++) {
    store.read(page * 4096, 4096, (_, payload) => loans.push(payload));
  }
  loans.pop().release();
  store.write(0, new Uint8Array(store.sizeBytes).fill(2), () => {});
  expect(new Set(loans.map(({ chunks }) => chunks[0][0]))).toEqual(new Set([1]));
});
