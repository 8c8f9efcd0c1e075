import { MemoryStore, PagePool, VolatileCache } from "@nvmeof/controller";
import { Random, runTask } from "@nvmeof/wire";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { GatedStore, MIB, noise } from "../../../test/support/lab.js";

const BLOCK = 512;
const PAGE = 4096;
/** A pool takes long to make, so the cases that need no cap share one. */
const UNCAPPED = new PagePool(Infinity);

function cacheOver(store, { sizeBytes = MIB, pool = UNCAPPED } = {}) {
  const cache = new VolatileCache(store, { sizeBytes, blockBytes: BLOCK, pool });
  /** For a store that answers at once. */
  const call = (name, ...args) => {
    let results;
    cache[name](...args, (...given) => (results = given));
    return results;
  };
  const read = (offset, length) => {
    const [, payload] = call("read", offset, length);
    const data = Buffer.concat(payload.chunks);
    payload.release();
    return data;
  };
  const losePower = (seed) => {
    const losses = { unflushedChanges: 0, lostChanges: 0, lostBytes: 0 };
    cache.cutPower();
    runTask(cache.recover(new Random(seed), losses), (outcome) =>
      expect(outcome).toEqual({ value: undefined }),
    );
    return losses;
  };
  return { cache, call, read, losePower };
}

function inMemory({ pool = UNCAPPED, ...options } = {}) {
  const store = new MemoryStore(2 ** 40, pool);
  return { pool, store, ...cacheOver(store, { pool, ...options }) };
}

/** What a case comes to with each of many seeds. */
const outcomesOf = (run) => new Set(Array.from({ length: 100 }, (_, seed) => run(seed)));
const filled = (value, length = BLOCK) => Buffer.alloc(length, value);

it("leaves each block as it was last made durable, or as a later change had it", () => {
  const BLOCKS = 48;
  const actions = ["write", "write", "write", "write", "fua", "writeZeroes", "deallocate"];
  const step = fc.record({
    action: fc.constantFrom(...actions, "flush", "flushRange", "lose"),
    block: fc.nat(BLOCKS - 1),
    blocks: fc.integer({ min: 1, max: 20 }),
  });
  let lost = 0;
  const steps = fc.array(step, { maxLength: 60, size: "max" });
  const property = fc.property(steps, fc.integer({ min: 1, max: 40 }), (given, pages) => {
    const { call, read, losePower, pool, cache } = inMemory({ sizeBytes: pages * PAGE });
    const holders = pool.spareHolders.size;
    // For each block, the versions that may survive, of which the last is the one that reads give.
    const model = Array.from({ length: BLOCKS }, () => [0]);
    const contents = () =>
      model.map((_, block) => {
        const data = read(block * BLOCK, BLOCK);
        return data.equals(filled(data[0])) ? data[0] : "torn";
      });
    for (const [i, { action, block, blocks }] of [...given, { action: "lose" }].entries()) {
      const covered = action === "flush" ? model : model.slice(block, block + blocks);
      const [offset, length] = [block * BLOCK, covered.length * BLOCK];
      if (action === "lose") {
        expect(contents()).toEqual(model.map((versions) => versions.at(-1)));
        const { lostBytes } = losePower(i + block);
        let changed = 0;
        const left = contents();
        expect(left.filter((found, at) => !model[at].includes(found))).toEqual([]);
        left.forEach((found, at) => {
          changed += Number(found !== model[at].at(-1));
          model[at] = [found];
        });
        expect(lostBytes).toBeGreaterThanOrEqual(changed * BLOCK);
        lost += changed;
        continue;
      }
      if (action === "write" || action === "fua") {
        expect(call("write", offset, filled(i + 1, length))).toEqual([0]);
        for (const versions of covered) versions.push(i + 1);
      } else if (!action.startsWith("flush")) {
        expect(call(action, offset, length)).toEqual([0]);
        for (const versions of covered) versions.push(0);
      }
      if (action === "flush") call("flush");
      else if (action === "fua" || action === "flushRange") call("flushRange", offset, length);
      else continue;
      for (const versions of covered) versions.splice(0, versions.length - 1);
    }
    cache.forgetOldData();
    expect(pool.spareHolders.size).toBe(holders);
  });
  fc.assert(property, { numRuns: 60 });
  expect(lost).toBeGreaterThan(100);
});

describe("a loss of power", () => {
  it("may leave any version of a block that was written again and again", () => {
    const outcomes = outcomesOf((seed) => {
      const { call, read, losePower } = inMemory();
      for (const version of [1, 2, 3]) call("write", 0, filled(version));
      losePower(seed);
      return read(0, 1)[0];
    });
    expect(outcomes).toEqual(new Set([0, 1, 2, 3]));
  });

  it.each([
    [false, ["0,0", "0,1", "1,0", "1,1"]],
    [true, ["0,0", "1,1"]],
  ])("tears a write between blocks, unless it is to be kept whole: %s", (isWhole, expected) => {
    const outcomes = outcomesOf((seed) => {
      const { cache, call, read, losePower } = inMemory();
      call("write", 0, filled(1, 2 * BLOCK));
      if (isWhole) cache.keepLastChangeWhole();
      losePower(seed);
      return `${read(0, 1)[0]},${read(BLOCK, 1)[0]}`;
    });
    expect(outcomes).toEqual(new Set(expected));
  });

  it("spares what had completed when a flush was submitted, and nothing later", () => {
    const store = new GatedStore();
    const { cache, call, read, losePower } = cacheOver(store);
    const outcomes = outcomesOf((seed) => {
      store.open();
      store.deallocate(0, PAGE, () => {});
      call("write", 0, filled(1));
      store.isOpen = false;
      cache.flush(() => {});
      store.isOpen = true;
      call("write", BLOCK, filled(2));
      store.open();
      losePower(seed);
      return `${read(0, 1)[0]},${read(BLOCK, 1)[0]}`;
    });
    expect(outcomes).toEqual(new Set(["1,0", "1,2"]));
  });

  it("puts nothing back beyond the end of a store that has shrunk", () => {
    const outcomes = outcomesOf((seed) => {
      const { cache, store, call, read, losePower } = inMemory();
      call("write", 0, filled(1, 2 * BLOCK));
      call("flush");
      call("write", 0, filled(2, 2 * BLOCK));
      store.deallocate(BLOCK, BLOCK, () => {});
      for (const size of [BLOCK, MIB]) {
        store.sizeBytes = size;
        cache.resized();
      }
      losePower(seed);
      return `${read(0, 1)[0]},${read(BLOCK, 1)[0]}`;
    });
    expect(outcomes).toEqual(new Set(["1,0", "2,0"]));
  });
});

describe("a cache's memory", () => {
  it("is bounded, by making the oldest changes durable", () => {
    const { call, read, losePower } = inMemory({ sizeBytes: 16 * PAGE });
    const data = noise(100 * PAGE);
    for (let at = 0; at < data.length; at += PAGE) call("write", at, data.subarray(at, at + PAGE));
    expect(losePower(1).unflushedChanges).toBe(16);
    expect(read(0, 84 * PAGE).equals(data.subarray(0, 84 * PAGE))).toBe(true);
    expect(read(0, 100 * PAGE).equals(data)).toBe(false);
  });

  it("is not spent on a deallocation of a terabyte, which earlier writes do not outlive", () => {
    const { call, read, losePower } = inMemory();
    for (let version = 1; version < 20; version++) call("write", 0, filled(version));
    call("deallocate", 0, 2 ** 40);
    expect(losePower(1).lostChanges).toBe(0);
    expect(read(0, BLOCK)).toEqual(filled(0));
  });

  it("counts against the memory cap, and gives way to the data of any namespace", () => {
    const { pool, call, losePower } = inMemory({ pool: new PagePool(32 * PAGE) });
    for (let i = 0; i < 100; i++) call("write", 0, filled(i, PAGE));
    // Each store has a page for its table as well.
    new MemoryStore(MIB, pool).write(0, noise(20 * PAGE), (status) => expect(status).toBe(0));
    expect(losePower(1).unflushedChanges).toBe(32 - 2 - 21);
    expect(call("write", PAGE, noise(9 * PAGE))).toEqual([0]);
    expect(call("write", 10 * PAGE, noise(PAGE))).toEqual([0x81]);
  });
});
