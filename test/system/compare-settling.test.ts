import { formatComparison } from "@nvmeof/report/comparison";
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
    const set = { "path.loss": 5e-4 };
    const results = [];
    for (const seed of [1, 2])
      results.push(await resultOf("tcp", READS, { scenario: "wan", set, seed }));
    for (const [at, { steady, interval }] of results.entries()) {
      const other = results[1 - at].iops;
      expect(steady).toBe(true);
      expect(interval.iops[0]).toBeLessThan(other);
      expect(interval.iops[1]).toBeGreaterThan(other);
      expect(interval.iops[1] / interval.iops[0]).toBeLessThan(1.6);
    }
  });

  it("show as stalls where an incast overruns a switch", async () => {
    const set = { "ethernet.pfc": false, "host.count": 64, "ethernet.gbps": 10 };
    const job = { rw: "write", bs: "128k", iodepth: 4 };
    const result = await resultOf("tcp", job, { scenario: "incast", set });
    expect(result).toMatchObject({ steady: true, bottleneck: "link" });
    expect(result.stalls.ios).toBeGreaterThan(0);
    expect(result.stalls.typicalUs).toBeGreaterThan(196_000);
    expectWithin(0.035, inFlightOf(result), 256);
  });
});

it("a job with no size is not cut short by the end of the model's namespace", async () => {
  const result = await resultOf("pcie", { rw: "read", bs: "8m" });
  expect(result).toMatchObject({ steady: true, endedBy: "steady" });
  expect(result.ios * 2 ** 23).toBeGreaterThan(2 ** 30);
});

describe("a job that flushes", () => {
  const METRO = { scenario: "metro", set: { "path.metres": 80_000 }, ios: 300 };
  /** 80 km of fibre, there and back. */
  const ROUND_TRIP_US = 784;

  it.each([
    { rw: "write", fdatasync: 1 },
    { rw: "randrw", fsync: 4, iodepth: 4 },
  ])("takes two round trips to commit, and misses a budget for one: %j", async (job) => {
    const result = await resultOf("tcp", job, { ...METRO, budget: { p50: "1.2ms" } });
    expect(result.latencyUs.p50).toBeLessThan(1200);
    expectWithin(0.15, result.commitLatencyUs.mean, 2 * ROUND_TRIP_US);
    expect(result.budget).toEqual({ met: false, maxIops: 0 });
  });

  it("misses a budget that only its reads exceed", async () => {
    const job = { rw: "randrw", rwmixread: 90, bs: "1m,4k", fsync: 1 };
    const { commitLatencyUs, budget } = await resultOf("pcie", job, {
      ios: 300,
      budget: { p50: "100us" },
    });
    expect(commitLatencyUs.p50).toBeLessThan(100);
    expect(budget.met).toBe(false);
  });
});

describe("a job with a rate", () => {
  const GUESTS = {
    rw: "randrw",
    rwmixread: 70,
    bs: "32k",
    iodepth: 8,
    numjobs: 4,
    rate_process: "poisson",
  };
  const set = { "host.count": 4, "ssd.count": 4, "ethernet.gbps": 10 };

  it("is limited by a link that cannot carry what it offers", async () => {
    const result = await resultOf(
      "roce",
      { ...GUESTS, rate_iops: "2500,1000" },
      { set, ios: 2000 },
    );
    expect(result).toMatchObject({ offeredIops: 56_000, fallsBehind: true, bottleneck: "link" });
  });
});

describe("a budget that the latency is within", () => {
  const options = { budget: { p99: "1ms" }, ios: 500 };

  it("is missed by a job that falls behind its rate", async () => {
    const job = { rw: "randread", rate_iops: 150_000 };
    const comparison = await compare({ transports: ["tcp"], jobs: [job], ...options });
    expect(comparison.results[0]).toMatchObject({ fallsBehind: true, budget: { met: false } });
    expect(formatComparison(comparison, { details: true, width: 1000 })).toMatch(
      /misses: falls behind[^]*On tcp the offered load is not carried/,
    );
  });

  it("is missed for errors after an event, which do not lower the most IOPS before it", async () => {
    const comparison = await compare({
      ...{ transports: ["tcp"], jobs: [{ rw: "randread", rate_iops: 2000 }], ...options },
      scenario: { events: [{ fail: "switch-1" }] },
    });
    const [{ budget, iops }] = comparison.results;
    expect(budget.met).toBe(false);
    expect(budget.maxIops).toBeGreaterThan(iops);
    expect(formatComparison(comparison, { details: true, width: 1000 })).toMatch(
      /misses: I\/Os fail[^]*I\/Os fail after "fail switch-1"/,
    );
  });

  it("is not met before a commit has been measured", async () => {
    const result = await resultOf("pcie", { rw: "write", fsync: 20_000 }, options);
    expect(result).toMatchObject({ commits: 0, budget: { met: false, maxIops: 0 } });
  });
});

it("goes on until a job that seldom flushes has enough commits for a mean", async () => {
  const result = await resultOf("pcie", { rw: "write", fsync: 1500 });
  expect(result.commits).toBeGreaterThanOrEqual(20);
  expect(result.tooFewCommits).toEqual(["p99", "p999"]);
});
