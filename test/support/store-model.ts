import { Random } from "@nvmeof/wire";
import fc from "fast-check";
import { expect } from "vitest";

const BLOCKS = 96;
export const MODEL_BYTES = BLOCKS * 512;

const step = fc.record({
  action: fc.constantFrom("read", "read", "write", "write", "writeZeroes", "deallocate", "release"),
  block: fc.nat(BLOCKS - 1),
  blocks: fc.oneof(fc.constant(8), fc.integer({ min: 1, max: 50 })),
});

export const storeSteps = fc.array(step, { maxLength: 40, size: "max" });

/** Checks a store against an array, from `base` on. What a read lends must not change. */
export async function checkAgainstModel(store, base, steps, model = Buffer.alloc(MODEL_BYTES)) {
  const loans = [];
  const call = (name, ...args) =>
    new Promise((resolve) => store[name](...args, (...results) => resolve(results)));
  const giveBack = ({ payload, expected }) => {
    expect(Buffer.concat(payload.chunks).equals(expected)).toBe(true);
    payload.release();
  };
  const finalRead = { action: "read", block: 0, blocks: BLOCKS };
  for (const [i, { action, block, blocks }] of [...steps, finalRead].entries()) {
    const part = model.subarray(block * 512, (block + blocks) * 512);
    const offset = base + block * 512;
    if (action === "release") {
      loans.splice(block % (loans.length || 1), 1).forEach(giveBack);
    } else if (action === "read") {
      const [, payload] = await call("read", offset, part.length);
      loans.push({ payload, expected: Buffer.from(part) });
    } else if (action === "write") {
      const data = Buffer.from(new Random(i).fill(part));
      const written = call("write", offset, data);
      data.fill(0xee);
      expect(await written).toEqual([0]);
    } else {
      expect(await call(action, offset, part.fill(0).length)).toEqual([0]);
    }
  }
  loans.forEach(giveBack);
}
