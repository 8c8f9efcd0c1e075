import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { compare } from "nvmeof";
import { fitBaseline } from "@nvmeof/simulator";
import { describe, expect, it } from "vitest";
import { readFioRuns } from "../../packages/experiment/dist/compare/fio-runs.js";
import { scratchFolder } from "../support/command-line.js";

function saved(...parts) {
  const path = join(scratchFolder(), "drive.json");
  const texts = parts.map((part) =>
    typeof part === "string" ? part : JSON.stringify(part, null, 2),
  );
  writeFileSync(path, texts.join("\n"));
  return path;
}

const side = (iops, kib, us) => ({ iops, bw: iops * kib, lat_ns: { mean: us * 1000 } });

const report = (...jobs) => ({
  "global options": { ioengine: "libaio", direct: "1" },
  jobs: jobs.map((job, groupid) => ({ jobname: `job${groupid}`, groupid, ...job })),
});

/** Where no latency was published, it is the one that Little's law gives. */
function run(rw, kib, numjobs, iodepth, iops, us = (1e6 * numjobs * iodepth) / iops) {
  const options = { rw, bs: `${kib}k`, numjobs: `${numjobs}`, iodepth: `${iodepth}` };
  return { "job options": options, [rw.replace("rand", "")]: side(iops, kib, us) };
}

// Latencies are AnandTech's (P4800X review, 2017), and the P3700's limits are Intel's ratings.
const P4800X = [run("randread", 4, 1, 1, 108_300, 8.9), run("randread", 4, 4, 4, 584_800, 25.5)];
const P3700 = [
  run("randread", 4, 1, 1, 12_800, 77.9),
  run("randread", 4, 4, 4, 167_200, 93.9),
  run("randread", 4, 4, 64, 460_000),
  run("read", 128, 1, 32, 21_360),
  run("randwrite", 4, 4, 32, 90_000),
];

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

  it("finds caps that lie far below the profile's, from its first try", () => {
    // A virtual disk, which slows as its queue grows.
    const runs = [
      run("randread", 4, 1, 1, 1280),
      run("randread", 128, 1, 1, 580),
      run("randread", 4, 1, 8, 3660),
      run("randread", 4, 4, 16, 9700),
      run("randread", 4, 8, 64, 12_300),
      run("randread", 128, 1, 32, 1060),
    ];
    const tried = fitBaseline(readFioRuns(saved(report(...runs))), []).next().value;
    const valueOf = (name) => Number(tried.find(({ key }) => key === name).text);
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
    const options = { transports: ["pcie"], shard: "99/99" };
    const { baseline } = await compare({ ...options, baseline: [saved(report(...runs))] });
    expect(baseline.worstError).toBeGreaterThan(0.3);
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

describe("fio's JSON", () => {
  const shapeOf = ({ streams }) => streams.map(({ numjobs, iodepth }) => `${numjobs}x${iodepth}`);

  it("may lie among notes, several reports to a file", () => {
    const path = saved("note: {both} set", report(P3700[0]), "fio: done", report(P3700[4]), "}");
    expect(readFioRuns(path).map(({ read, write }) => [read?.iops, write?.iops])).toEqual([
      [12_800, undefined],
      [undefined, 90_000],
    ]);
  });

  it("gives one run for clones, and for jobs that ran together", () => {
    const clone = {
      ...run("randread", 4, 2, 8, 40_000, 200),
      jobname: "a",
      groupid: 0,
      sys_cpu: 20,
    };
    const writer = { ...run("write", 128, 1, 2, 5000), jobname: "b", groupid: 0, sys_cpu: 2.5 };
    const runs = readFioRuns(saved(report(clone, clone, writer)));
    expect(runs).toMatchObject([
      { name: "a + b", read: { iops: 80_000, ioBytes: 4096 }, write: { ioBytes: 131_072 } },
    ]);
    expect([shapeOf(runs[0]), Math.round(runs[0].cpuNs)]).toEqual([["2x8", "1x2"], 5000]);
  });

  it("is believed over its options as to the depth, unless a rate held the job back", () => {
    const capped = run("randread", 4, 1, 32, 10_000, 99);
    const paced = { ...capped, "job options": { ...capped["job options"], rate_iops: "10000" } };
    expect(readFioRuns(saved(report(capped, paced))).map(shapeOf)).toEqual([["1x1"], ["1x32"]]);
  });

  it("may be fio 2's, with aliases, and only completion latency", () => {
    const clat = { mean: 95, percentile: { "99.000000": 120 } };
    const job = {
      "job options": { readwrite: "randread" },
      read: { iops: 1e4, bw: 4e4, clat, slat: { mean: 4 } },
    };
    const notes = [];
    expect(readFioRuns(saved({ jobs: [job] }), (note) => notes.push(note))).toMatchObject([
      { read: { meanNs: 99_000, p99Ns: 124_000 }, streams: [{ isRandom: true }] },
    ]);
    expect(notes).toEqual([expect.stringContaining("page cache")]);
  });
});
