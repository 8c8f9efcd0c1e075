import { VirtualClock } from "@nvmeof/wire";
import { expect, it } from "vitest";
import { Turnarounds } from "../src/emulation/turnarounds.js";

const US = 1000;

/** One queue, whose commands take from 300 to 700 us at the target. */
function watched() {
  const [clock, turnarounds] = [new VirtualClock(), new Turnarounds()];
  const watch = turnarounds.on({});
  /** Sends `count` commands, `depth` at a time, and gives each figure that stood meanwhile. */
  return (depth, count, turnaroundUs, restUs = 0) => {
    const seenUs = new Set();
    let [sent, ended] = [0, 0];
    const send = () => {
      if (sent === count) return;
      const index = sent++;
      watch.onArrival(clock.nowNs());
      if (turnarounds.ns !== undefined) seenUs.add(turnarounds.ns / US);
      clock.after((300 + ((index * 97) % 400)) * US, () => {
        watch.onCompletion(clock.nowNs());
        ended++;
        if (sent < count) clock.after(turnaroundUs(index) * US, send);
      });
    };
    clock.advance(restUs * US);
    for (let slot = 0; slot < depth; slot++) send();
    clock.runUntil(() => ended === count);
    return [...seenUs];
  };
}

it.each([1, 2, 16])("times a host at depth %i", (depth) =>
  expect(watched()(depth, 1000, () => 60)).toEqual([60]),
);

it("takes neither waits for a core nor a bad spell for the path", () => {
  const turnaroundUs = (index) => (index > 800 ? 400 : index % 3 === 0 ? 3000 : 60);
  expect(watched()(1, 1000, turnaroundUs)).toEqual([60]);
});

it("follows a host that has become slower", () =>
  expect(watched()(4, 2000, (index) => (index < 1000 ? 15 : 110)).at(-1)).toBe(110));

it("keeps the figure of a host that has begun to work between its commands", () => {
  const run = watched();
  run(1, 1000, () => 60);
  expect(Math.max(...run(1, 2000, () => 900))).toBeLessThan(250);
});

it.each([
  ["at once", 0, 6000],
  ["after a rest", 10_000, 1000],
])("is not misled by a depth that falls %s", (_, restUs, count) => {
  const run = watched();
  run(4, 1000, () => 60);
  const seenUs = run(1, count, () => 80, restUs);
  expect([Math.min(...seenUs), Math.max(...seenUs), seenUs.at(-1)]).toEqual([60, 80, 80]);
});
