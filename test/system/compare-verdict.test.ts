import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { compare } from "nvmeof";
import { expect, it } from "vitest";
import { inDetail, scratchFolder } from "../support/command-line.js";

const printed = async (flags) =>
  (await inDetail("compare", "--ioengine=libaio", "--threads=1", ...flags.split(" "))).stdout;

it("names no winner on an assumed CPU cost", async () => {
  const text = await printed("--rw=randread --bs=4k --iodepth=32 --transports tcp,roce,fc");
  expect(text).toContain("rests on costs that are assumed for fc, not measured");
  expect(text).not.toContain("wins");
});

it("counts a lead over a transport whose link is all but full, though a core limits it", async () => {
  const text = await printed(
    "--rw=randread --bs=16k --iodepth=32 --set ethernet.gbps=10 --transports tcp,ib --ios 2000",
  );
  expect(text).toMatch(/^ {2}tcp .* host-cpu/m);
  expect(text).toContain("ib (uncalibrated) wins");
});

it("counts RoCE's lead over TCP on flash, though the drive takes most of the time", async () => {
  const text = await printed("--rw=randread --transports tcp,roce");
  expect(text).toContain("roce wins");
  expect(text.match(/ {2}calibrated$/gm)).toHaveLength(2);
});

it("counts an uncalibrated transport's further round trip, and judges the commit", async () => {
  const text = await printed(
    "--scenario metro --set path.metres=80000 --rw=write --fdatasync=1 --transports tcp,fc --budget p99=1ms --ios 300",
  );
  expect(text).toMatch(/tcp wins, with a mean commit of 1\.[67]\d? ms/);
  expect(text).toContain("is met by no candidate.");
  expect(text).toMatch(/judges its commits, whose p99 is ~1\.[678]\d? ms on tcp/);
});

it("calls 400G writes over 1,000 km extrapolated, and still does after a merge", async () => {
  const comparison = await compare({
    transports: ["tcp", "roce"],
    jobs: [{ rw: "write" }],
    set: { "ethernet.gbps": 400, "path.metres": 1_000_000, "ethernet.pfc": false },
    ios: 100,
    threads: 1,
  });
  for (const { evidence, extrapolatedIn } of comparison.results) {
    expect(evidence).toBe("extrapolated");
    expect(extrapolatedIn).toEqual(expect.arrayContaining(["link-rate", "distance"]));
  }
  const path = join(scratchFolder(), "far.json");
  writeFileSync(path, JSON.stringify(comparison));
  expect((await inDetail("merge", path)).stdout).toMatch(/ extrapolated {2}.*link-rate, distance/);

  comparison.results[0].interval.iops = [1];
  await expect(compare({ merge: [comparison] })).rejects.toThrow(/interval.iops/);
});
