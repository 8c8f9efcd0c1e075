// Kinds of real runs that are easy to misread. The figures are rounded from published ones.

import { fileURLToPath } from "node:url";
import { readFioRuns } from "@nvmeof/experiment/fio-runs";
import { formatComparison } from "@nvmeof/report/comparison";
import { compare } from "nvmeof";
import { describe, expect, it } from "vitest";

const pathOf = (name) =>
  fileURLToPath(new URL(`../fixtures/baselines/${name}.json`, import.meta.url));

const fitted = (name, options = {}) =>
  compare({
    baseline: [pathOf(name)],
    jobs: [{ rw: "randread", bs: "4k", iodepth: 1 }],
    transports: ["pcie"],
    ios: 500,
    threads: 1,
    ...options,
  });

describe("a baseline", () => {
  it("of eight drives describes one of them, and claims no peak for it", async () => {
    const deep = { ioengine: "libaio", rw: "randread", iodepth: 64, numjobs: 8, size: "16g" };
    const comparison = await fitted("eight-drives", {
      jobs: [deep],
      ios: 5000,
      sweep: { "ssd.count": [1] },
    });
    const { baseline, scenario, results } = comparison;
    expect(baseline.worstError).toBeLessThan(0.1);
    expect([baseline.runs[0].drives, scenario.ssd.count]).toEqual([8, 8]);
    // The real one peaks at 790,000.
    expect(results[0].iops).toSatisfy((iops) => iops > 400_000 && iops < 1_000_000);
    expect(formatComparison(comparison)).toMatch(/ran\s+on\s+8\s+drives\s+together/);
  });

  it("takes a writer that flow holds back for its latency", async () => {
    const { baseline } = await fitted("flow");
    expect(baseline.worstError).toBeLessThan(0.1);
    expect(baseline.runs.map(({ limitedBy }) => limitedBy)).toEqual([undefined, "flow"]);
  });

  it("leaves out a clat that is above lat", async () => {
    const { baseline } = await fitted("sqpoll-clat");
    expect(baseline.worstError).toBeLessThan(0.1);
    expect(baseline.runs.map(({ p99Us }) => p99Us)).toEqual([undefined, undefined, undefined]);
    expect(baseline.notes).toContainEqual(expect.stringContaining("clat is above lat"));
  });

  it("fits mixed runs as well with a polling thread's 100%, or with percentiles", async () => {
    const polled = await fitted("mixed-polled");
    expect(polled.baseline.worstError).toBeLessThan(0.1);
    // A fit sees only the runs, so it is the same as that of the file without polling.
    const runsIn = (name) =>
      readFioRuns({ transport: "pcie", path: pathOf(name) }).runs.map((run) => ({
        ...run,
        path: "",
      }));
    expect(runsIn("mixed-polled")).toEqual(runsIn("mixed-depths"));
    expect(polled.results[0].cpuUsPerIo.host).toBeGreaterThan(1);
    expect((await fitted("mixed-p99")).baseline.worstError).toBeLessThan(0.1);
  });

  it("follows three sizes, and names each row by its size and depth", async () => {
    const { baseline } = await fitted("sizes");
    expect(baseline.worstError).toBeLessThan(0.1);
    expect(baseline.runs.map(({ job }) => job)).toEqual(
      [1, 128].flatMap((depth) => [4, 16, 64].map((kib) => `same (${kib} KiB, depth ${depth})`)),
    );
  });

  it("follows the peaks of reads, writes and a mix, from a profile with a small buffer", async () => {
    const { baseline } = await fitted("three-peaks", { set: { "ssd.profile": "optane" } });
    expect(baseline.worstError).toBeLessThan(0.1);
  });

  it("may come from fio --client", async () => {
    const { baseline } = await fitted("client-stats");
    expect(baseline.worstError).toBeLessThan(0.1);
    expect(baseline.runs).toMatchObject([{ iops: { measured: 95_000 } }]);
  });
});
