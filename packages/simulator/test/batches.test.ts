import { Random } from "@nvmeof/wire";
import { describe, expect, it } from "vitest";
import { Batches } from "../src/measure/batches.js";

const IOS = 2000;

/** Of a series of I/Os, one at a time. */
function summaryOf(latencyOf) {
  const batches = new Batches();
  for (let index = 0; index < IOS; index++) {
    const latencyNs = latencyOf(index);
    batches.add(batches.latencyNs + latencyNs, latencyNs);
  }
  return { mean: batches.latencyNs / IOS, ...batches.scatters().latency };
}

describe("batch means", () => {
  it.each([1, 100])("hold the true mean 19 times in 20, in spells of %i alike", (spell) => {
    const random = new Random(spell);
    const runs = Array.from({ length: 400 }, () => {
      let level = 0;
      return summaryOf((index) =>
        index % spell === 0 ? (level = 50 + 100 * random.fraction()) : level,
      );
    });
    const held = runs.filter(({ mean, margin }) => Math.abs(mean - 100) <= margin * mean);
    expect(held.length / runs.length).toBeGreaterThan(0.92);
    expect(held.length / runs.length).toBeLessThan(0.99);
    expect(runs.filter(({ drift }) => drift > 0).length / runs.length).toBeLessThan(0.02);
  });

  it.each([
    ["a slow rise", (index) => (10 * index) / IOS],
    ["a start-up", (index) => (index < IOS / 20 ? 40 : 0)],
  ])("see %s through the noise", (_name, extraOf) => {
    const random = new Random(1);
    expect(
      summaryOf((index) => 90 + 20 * random.fraction() + extraOf(index)).drift,
    ).toBeGreaterThan(0.03);
  });
});
