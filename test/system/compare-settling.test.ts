import { compare } from "nvmeof";
import { describe, expect, it } from "vitest";
import { expectWithin } from "../support/model.js";

async function resultOf(transport, job, options = {}) {
  const jobs = [{ ioengine: "libaio", group_reporting: true, ...job }];
  const { results } = await compare({ transports: [transport], jobs, ...options });
  return results[0];
}

const inFlightOf = ({ iops, latencyUs }) => (iops * latencyUs.mean) / 1e6;

describe("a deep queue of large writes", () => {
  it("settles, leaves its first burst out, and tells of its progress", async () => {
    const seen = [];
    const result = await resultOf(
      "roce",
      { rw: "write", bs: "1m", iodepth: 8, numjobs: 4 },
      {
        scenario: {
          host: { count: 8, cores: 32, pcieGen: 5 },
          target: { cores: 16, ports: 2, pcieGen: 5 },
          ssd: { profile: "cm7", count: 24 },
          path: { switches: 3, metres: 100 },
          ethernet: { gbps: 200, targetGbps: 400, bufferMiB: 64 },
        },
        onProgress: ({ simulations }) => seen.push(simulations.oldest),
      },
    );
    expect(result).toMatchObject({ steady: true, endedBy: "steady" });
    expect(result.ios).toBeGreaterThanOrEqual(8 * 256);
    expectWithin(0.03, inFlightOf(result), 256);
    const { ios, budgetShare } = seen.findLast(Boolean);
    expect(ios).toBeGreaterThan(256);
    expect(budgetShare).toBeGreaterThan(0);
    expect(budgetShare).toBeLessThan(1);
  });
});

describe("rare events", () => {
  const READS = { rw: "randread", bs: "32k", iodepth: 32 };

  it("leave seeds of a lossy WAN steady, and within each other's intervals", async () => {
    const set = { "path.loss": 3e-4 };
    const results = [];
    for (const seed of [1, 2, 3]) results.push(await resultOf("tcp", READS, { scenario: "wan", set, seed }));
    const mean = results.reduce((sum, { iops }) => sum + iops, 0) / results.length;
    for (const { steady, interval } of results) {
      expect(steady).toBe(true);
      expect(interval.iops[0]).toBeLessThan(mean);
      expect(interval.iops[1]).toBeGreaterThan(mean);
      expect(interval.iops[1] / interval.iops[0]).toBeLessThan(1.6);
    }
  });

  it("are waited for, though the figures look level without them", async () => {
    const run = (loss) => resultOf("roce", READS, { scenario: "wan", set: { "path.loss": loss } });
    const [clean, lossy] = [await run(0), await run(5e-5)];
    expect(clean.counters.frames * 5e-5).toBeLessThan(20);
    expect(lossy.steady).toBe(true);
    expect(lossy.counters.frames * 5e-5).toBeGreaterThanOrEqual(12);
  });

  it("keep a result unsteady if they matter and are too rare to meet", async () => {
    const run = (loss) => resultOf("fc", { ...READS, bs: "128k" }, { set: { "path.loss": loss } });
    expect(await run(2e-8)).toMatchObject({ steady: false, endedBy: "budget", counters: { drops: 0 } });
    expect(await run(1e-12)).toMatchObject({ steady: true });
  });

  it("include a job's pauses for thought", async () => {
    const thinking = { rw: "randread", thinktime: "1s", thinktime_blocks: 14_000 };
    const [busy, result] = [await resultOf("pcie", { rw: "randread" }), await resultOf("pcie", thinking)];
    expect(result.steady).toBe(true);
    expectWithin(0.1, result.iops, 14_000 / (14_000 / busy.iops + 1));
  });

  it("show as stalls where an incast overruns a switch", async () => {
    const set = { "ethernet.pfc": false, "host.count": 64, "ethernet.gbps": 10 };
    const job = { rw: "write", bs: "128k", iodepth: 4 };
    const result = await resultOf("tcp", job, { scenario: "incast", set });
    expect(result).toMatchObject({ steady: true, bottleneck: "link" });
    expect(result.stalls.ios).toBeGreaterThan(0);
    expect(result.stalls.typicalUs).toBeGreaterThan(196_000);
    expectWithin(0.035, inFlightOf(result), 256);

    const lossless = { ...set, "ethernet.pfc": true };
    expect((await resultOf("tcp", job, { scenario: "incast", set: lossless, ios: 500 })).stalls).toBeUndefined();
  });
});

describe("a job that flushes", () => {
  const METRO = { scenario: "metro", set: { "path.metres": 80_000 }, ios: 300 };
  /** 80 km of fibre, there and back. */
  const ROUND_TRIP_US = 784;

  it.each([
    { rw: "write", fdatasync: 1 },
    { rw: "write", fsync: 8 },
    { rw: "write", fsync: 1, iodepth: 8 },
    { rw: "randrw", fsync: 1 },
  ])("takes two round trips to commit, and misses a budget for one: %j", async (job) => {
    const result = await resultOf("tcp", job, { ...METRO, budget: { p50: "1.2ms" } });
    expect(result.latencyUs.p50).toBeLessThan(1200);
    expectWithin(0.15, result.commitLatencyUs.mean, 2 * ROUND_TRIP_US);
    expect(result.budget).toEqual({ met: false, maxIops: 0 });
  });

  it("misses a budget that only its reads exceed", async () => {
    const job = { rw: "randrw", rwmixread: 90, bs: "1m,4k", fsync: 1 };
    const { commitLatencyUs, budget } = await resultOf("pcie", job, { ios: 300, budget: { p50: "100us" } });
    expect(commitLatencyUs.p50).toBeLessThan(100);
    expect(budget.met).toBe(false);
  });

  it("has no commits if it flushes only at its end", async () => {
    const result = await resultOf("tcp", { rw: "write", size: "64k", end_fsync: 1 });
    expect(result.commitLatencyUs).toBeUndefined();
  });
});

describe("a job with a rate", () => {
  const GUESTS = { rw: "randrw", rwmixread: 70, bs: "32k", iodepth: 8, numjobs: 4, rate_process: "poisson" };
  const set = { "host.count": 4, "ssd.count": 4, "ethernet.gbps": 10 };

  it("is limited by a link that cannot carry what it offers", async () => {
    const result = await resultOf("roce", { ...GUESTS, rate_iops: "2500,1000" }, { set, ios: 4000 });
    expect(result).toMatchObject({ offeredIops: 56_000, fallsBehind: true, bottleneck: "link" });
  });

  it("is limited by its rate otherwise, which may be in bytes", async () => {
    const result = await resultOf("roce", { ...GUESTS, rate: "32m,16m" }, { set, ios: 4000 });
    expect(result).toMatchObject({ offeredIops: 16 * (1024 + 512), bottleneck: "rate" });
    expect(result.fallsBehind).toBeUndefined();
  });

  it("offers no figure if one of its directions has no limit", async () => {
    const result = await resultOf("pcie", { rw: "randrw", rate_iops: "1000," }, { ios: 100 });
    expect(result.offeredIops).toBeUndefined();
  });
});
