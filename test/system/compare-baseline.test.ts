import { join } from "node:path";
import { formatComparison } from "@nvmeof/report/comparison";
import { compare } from "nvmeof";
import { describe, expect, it } from "vitest";
import { scratchFolder } from "../support/command-line.js";
import { P3700, P4800X, report, run, saved, side } from "../support/fio-reports.js";

describe("a baseline", () => {
  it.each([
    ["an Optane P4800X", P4800X],
    ["a P3700", P3700],
  ])("makes pcie reproduce %s, from the printed scenario alone", async (_, runs) => {
    const options = {
      jobs: runs.map((each) => ({ ...each["job options"], stonewall: true, size: "64g" })),
      transports: ["pcie"],
      ios: 3000,
    };
    const files = [saved(report(runs[0])), saved(report(...runs.slice(1)))];
    const { baseline, scenario } = await compare({ ...options, baseline: files, shard: "99/99" });
    expect(baseline).toMatchObject({ worstError: expect.toSatisfy((error) => error < 0.1) });
    expect(baseline.outside).toEqual([]);

    const { results } = await compare({ ...options, scenario });
    const errors = results.flatMap(({ iops, latencyUs }, index) => {
      const measured = runs[index].read ?? runs[index].write;
      return [iops / measured.iops - 1, (1000 * latencyUs.mean) / measured.lat_ns.mean - 1];
    });
    expect(errors).toHaveLength(2 * runs.length);
    expect(Math.max(...errors.map(Math.abs))).toBeLessThan(0.1);
  });

  it("reproduces a mixed run whose writes are slow, but not for want of room", async () => {
    const mixed = {
      "job options": { rw: "randrw", rwmixread: "70", bs: "8k", numjobs: "4", iodepth: "16" },
      read: side(140_000, 8, 420),
      write: side(60_000, 8, 84),
    };
    const { results } = await compare({
      jobs: [{ ...mixed["job options"], size: "64g", group_reporting: true }],
      transports: ["pcie"],
      baseline: [saved(report(mixed))],
    });
    const { read, write } = results[0];
    for (const share of [read.latencyUs.mean / 420, write.latencyUs.mean / 84, read.iops / 140_000])
      expect(Math.abs(share - 1)).toBeLessThan(0.1);
  });

  it("finds caps that lie far below the profile's", async () => {
    // A virtual disk, which slows as its queue grows.
    const runs = [
      run("randread", 4, 1, 1, 1280),
      run("randread", 128, 1, 1, 580),
      run("randread", 4, 1, 8, 3660),
      run("randread", 4, 4, 16, 9700),
      run("randread", 4, 8, 64, 12_300),
      run("randread", 128, 1, 32, 1060),
    ];
    const options = { transports: ["pcie"], shard: "99/99" };
    const { baseline } = await compare({ ...options, baseline: [saved(report(...runs))] });
    const valueOf = (name) => baseline.fitted[name];
    expect(valueOf("ssd.readIops") / 12_300).toBeCloseTo(1, 1);
    expect(valueOf("ssd.readMBps") / 139).toBeCloseTo(1, 1);
  });

  it("takes the host's CPU cost from runs that show it, and says what they do not cover", async () => {
    const busy = { ...run("randread", 4, 1, 1, 10_000), usr_cpu: 4, sys_cpu: 8 };
    const { baseline, results } = await compare({
      jobs: [
        { name: "same", rw: "randread" },
        { name: "other", rw: "randrw", bs: "64k", iodepth: 8, stonewall: true },
      ],
      transports: ["pcie"],
      baseline: [saved(report(busy))],
      ios: 500,
    });
    expect(results[0].cpuUsPerIo.host).toSatisfy((us) => us > 10 && us < 13);
    expect(baseline.outside).toEqual([
      "other: random reads of 64 KiB (those measured are at most 4 KiB)",
      "other: random reads at a depth of 8 a drive (measured: at most 1)",
      "other: no writes were measured",
    ]);
  });

  it("does not hide runs that no one drive could give", async () => {
    const runs = [run("randread", 4, 1, 1, 10_000), run("randread", 4, 1, 1, 20_000)];
    const options = {
      ...{ jobs: [{ rw: "randread", size: "400k" }], transports: ["pcie", "tcp"] },
      baseline: [saved(report(...runs))],
    };
    const shards = await Promise.all(["1/2", "2/2"].map((shard) => compare({ ...options, shard })));
    const merged = await compare({ merge: shards });
    const { worstError } = merged.baseline;
    expect(worstError).toBeGreaterThan(0.3);
    const mark = { poorFit: true, baselineError: worstError, typicalError: worstError };
    expect(merged.results).toMatchObject([mark, mark]);
    expect(formatComparison(merged)).toMatch(/^Confidence: low\.[^]*^Poor fit: /m);
  });

  it("does not take a full core for a full drive, and says what it left out", async () => {
    const full = { ...run("randread", 4, 1, 128, 250_000), usr_cpu: 35, sys_cpu: 65 };
    const failed = saved(report({ ...P3700[0], error: 5 }));
    const comparison = await compare({
      jobs: [{ ...full["job options"], ioengine: "libaio", numjobs: 4, size: "16g" }],
      ...{ transports: ["pcie"], ios: 5000 },
      baseline: [saved(report(full)), failed],
    });
    const { baseline, results } = comparison;
    expect(baseline.runs).toMatchObject([{ limitedBy: "cpu" }]);
    expect(results[0].iops).toBeGreaterThan(2 * 250_000);
    expect(results[0].poorFit).toBeUndefined();
    expect(baseline.notes).toEqual([expect.stringContaining("at least 250,000 a second")]);
    expect(baseline.leftOut).toEqual([
      { file: failed, job: "job0", reason: "it failed with error 5" },
    ]);
    expect(formatComparison(comparison)).toMatch(/Left\s+out[^]*error\s+5/);
  });

  it("does not explain runs that disagree by a core that fio saw half idle", async () => {
    const busy = (each, percent) => ({ ...each, usr_cpu: 0, sys_cpu: percent });
    const runs = [
      busy(run("randread", 4, 1, 1, 12_500), 6),
      busy(run("randread", 4, 4, 32, 600_000), 60),
      busy(run("randread", 4, 4, 32, 540_000), 54),
    ];
    const options = { transports: ["pcie"], shard: "99/99", threads: 1 };
    const { baseline } = await compare({ ...options, baseline: [saved(report(...runs))] });
    expect(baseline.worstError).toBeLessThan(0.1);
    expect(baseline.fitted["ssd.readIops"] / 570_000).toBeCloseTo(1, 1);
    expect(baseline.runs[1].cpuUsPerIo.error).toBeLessThan(0.3);
  });

  it.each([
    [/holds no JSON object/, () => ({ baseline: [saved("read: IOPS=12.8k")] })],
    [/drive.json:2: .*cut short/, () => ({ baseline: [saved("note", '{"jobs": [')] })],
    [/jobs is missing or wrong/, () => ({ baseline: [saved({ schema: 1 })] })],
    [
      /jobs.0.read.iops is missing or wrong/,
      () => ({ baseline: [saved(report({ read: { iops: -1 } }))] }),
    ],
    [
      /no run to fit to; job job0 .* error 5/,
      () => ({ baseline: [saved(report({ ...P3700[0], error: 5 }))] }),
    ],
    [/cannot read the baseline/, () => ({ baseline: [join(scratchFolder(), "none.json")] })],
    [/ssd.profile cannot vary/, () => ({ baseline: ["x"], sweep: { "ssd.profile": ["optane"] } })],
  ])("is refused with %s", (message, options) =>
    expect(compare(options())).rejects.toThrow(message),
  );
});
