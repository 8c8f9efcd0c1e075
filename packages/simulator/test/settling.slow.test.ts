import { describe, expect, it } from "vitest";
import { model } from "../../../test/support/model.js";

describe("random loss", () => {
  it("is measured on RoCE until repairs have been lost too, as those wait for the timer", () => {
    const keys = { rw: "randread", bs: "64k", iodepth: 16, "ssd.count": 8, "path.loss": 0.0015 };
    const { isSteady, counters } = model("roce", keys);
    expect(isSteady).toBe(true);
    expect(counters.frames * 2 * 0.0015 ** 2).toBeGreaterThan(2.9);
  });

  it("is waited for, though the figures look level without it", () => {
    const wan = { rw: "randread", bs: "4k", iodepth: 128, "path.metres": 1e6 };
    const [clean, lossy] = [0, 1e-4].map((loss) => model("roce", { ...wan, "path.loss": loss }));
    expect(clean.counters.frames * 1e-4).toBeLessThan(12);
    expect(lossy.isSteady).toBe(true);
    expect(lossy.counters.frames * 1e-4).toBeGreaterThan(11.9);
  });

  it("leaves a result unsteady if it is too rare to meet, unless it cannot matter", () => {
    const run = (loss) => model("fc", { rw: "read", bs: "1m", iodepth: 2, "path.loss": loss });
    expect(run(1e-8)).toMatchObject({ isSteady: false, endedBy: "budget" });
    expect(run(1e-12)).toMatchObject({ isSteady: true, endedBy: "steady" });
  });
});

it("a job that pauses for thought is not steady until it has", () => {
  const run = (blocks) =>
    model("pcie", { rw: "randread", thinktime: "1ms", thinktime_blocks: blocks, ios: 2000 });
  expect([run(100).isSteady, run(10_000).isSteady]).toEqual([true, false]);
});

it("a flush at a job's end is no commit", () => {
  const job = { rw: "write", size: "64k", end_fsync: 1 };
  expect(model("pcie", job).commitNs).toBeUndefined();
  expect(model("pcie", { ...job, fsync: 3 }).commitNs.count).toBeGreaterThanOrEqual(5);
});

describe("an offered load", () => {
  const MIX = { rw: "randrw", bs: "32k", numjobs: 2, "host.count": 2, ios: 2000 };

  it("may be in bytes, and is the bottleneck where it is met", () => {
    expect(model("pcie", { ...MIX, rate: "32m,16m", rate_process: "poisson" })).toMatchObject({
      offeredIops: 4 * (1024 + 512),
      fallsBehind: false,
      bottleneck: "rate",
    });
  });

  it("has no figure if one direction has no limit", () => {
    expect(model("pcie", { ...MIX, rate_iops: "1000," }).offeredIops).toBeUndefined();
  });
});
