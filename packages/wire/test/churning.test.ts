import fc from "fast-check";
import { expect, it } from "vitest";
import { ChurningMap } from "../src/churning.js";
import { Random } from "../src/random.js";

it("a churning map holds what a Map would, in its order, through its renewals", () =>
  fc.assert(
    fc.property(fc.nat(), fc.integer({ min: 1, max: 300 }), (seed, keys) => {
      const [random, churning, plain] = [new Random(seed), new ChurningMap(), new Map()];
      for (let step = 0; step < 8000; step++) {
        const [key, isAdded] = [random.below(keys), random.below(2)];
        for (const map of [churning, plain]) {
          if (isAdded) map.set(key, step);
          else map.delete(key);
        }
      }
      expect(churning.values()).toEqual([...plain.values()]);
      expect([churning.size, churning.oldest()]).toEqual([plain.size, [...plain.values()][0]]);
    }),
    { numRuns: 10 },
  ));
