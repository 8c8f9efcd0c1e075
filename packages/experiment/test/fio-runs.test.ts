import { describe, expect, it } from "vitest";
import { P3700, report, run, saved } from "../../../test/support/fio-reports.js";
import { readFioRuns } from "@nvmeof/experiment/fio-runs";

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
