import { expect, it } from "vitest";
import { NOTATIONS, textOf, valueOf } from "../src/notations.js";

it.each([
  ["metres", "80km", 80_000, "80 km"],
  ["metres", " 1,000 KM ", 1e6, "1,000 km"],
  ["metres", "1.1\u00a0km", 1100, "1.1 km"],
  ["metres", "0", 0, "0 m"],
  ["bytes", "8k", 8192, "8 KiB"],
  ["bytes", "512", 512, "512 bytes"],
  ["iops", "20k", 20_000, "20,000 IOPS"],
  ["iops", "No limit", 0, "no limit"],
  ["share", "0.001 %", 1e-5, "0.001%"],
  ["gbps", "25GbE", 25, "25 Gb/s"],
  ["microseconds", "1500µs", 1500, "1.5 ms"],
])("reads %s typed as %j, and shows it again", (name, typed, value, shown) => {
  expect(valueOf(typed, NOTATIONS[name])).toBe(value);
  expect(textOf(value, NOTATIONS[name])).toBe(shown);
  expect(valueOf(shown, NOTATIONS[name])).toBe(value);
});

it.each([
  ["metres", "80"],
  ["metres", "1,5 km"],
  ["metres", "0,500 km"],
  ["metres", "-1 m"],
  ["metres", "5 miles"],
  ["share", "0.1"],
  ["microseconds", "200"],
  ["gbps", "10 GB/s"],
  ["count", "${HOME}"],
  ["count", "9".repeat(400)],
])("does not guess what %s %j means", (name, typed) =>
  expect(() => valueOf(typed, NOTATIONS[name])).toThrow(/is not understood; write it like/),
);
