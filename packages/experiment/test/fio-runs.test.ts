import { readFioRuns } from "@nvmeof/experiment/fio-runs";
import { describe, expect, it } from "vitest";
import { P3700, report, run, saved, side } from "../../../test/support/fio-reports.js";

const read = (...parts) => readFioRuns({ transport: "pcie", path: saved(...parts) });
const runsOf = (...jobs) => read(report(...jobs)).runs;
const shapeOf = ({ streams }) => streams.map(({ numjobs, iodepth }) => `${numjobs}x${iodepth}`);

/** 40,000 reads a second at a depth of 8, with these options and keys besides. */
function job(options = {}, rest = {}) {
  const plain = run("randread", 4, 1, 8, 40_000);
  return { ...plain, "job options": { ...plain["job options"], ...options }, ...rest };
}

const busy = (...names) => names.map((name) => ({ name, read_ios: 1000, write_ios: 0 }));

describe("fio's JSON", () => {
  it("may lie among notes and other JSON, several reports to a file", () => {
    const parts = ["note: {both} set", report(P3700[0]), { host: "a" }, report(P3700[4]), "}"];
    expect(read(...parts).runs).toMatchObject([
      { streams: [{ read: { iops: 12_800 }, write: undefined }] },
      { streams: [{ read: undefined, write: { iops: 90_000 } }] },
    ]);
  });

  it("may be fio 2's, with aliases, and only completion latency", () => {
    const clat = { mean: 95, percentile: { "99.000000": 120 } };
    const old = {
      "job options": { readwrite: "randread" },
      read: { iops: 1e4, bw: 4e4, clat, slat: { mean: 4 } },
    };
    expect(read({ jobs: [old] })).toMatchObject({
      runs: [{ streams: [{ isRandom: true, read: { meanNs: 99_000, p99Ns: 124_000 } }] }],
      notes: [expect.stringContaining("page cache")],
    });
  });

  it("may repeat filename for each drive, and have a nan", () => {
    const text = JSON.stringify(report(job({ filename: "/dev/sda" }, { usr_cpu: 1 })), null, 2)
      .replace('"/dev/sda"', '"/dev/sda",\n "filename" : "/dev/sdb",\n "filename" : "/dev/sdc"')
      .replace('"usr_cpu": 1', '"usr_cpu" : -nan');
    expect(read(text).runs).toMatchObject([{ driveNames: ["sda", "sdb", "sdc"] }]);
  });

  it("counts running totals once, and a repeat of the run twice", () => {
    const at = (timestamp, elapsed, iops) => ({
      timestamp,
      ...report({ ...run("randread", 4, 1, 8, iops), elapsed }),
    });
    const { runs } = read(at(110, 10, 1000), at(120, 20, 2000), at(150, 20, 3000));
    expect(runs.map(({ streams }) => streams[0].read.iops)).toEqual([2000, 3000]);
  });

  it("has a run for each client's own drive, but one for clients of a target", () => {
    const client = (hostname, jobname = "a") => job({}, { jobname, groupid: 0, hostname });
    const clients = [client("one"), client("two"), client("two", "All clients")];
    const path = saved({ "global options": { direct: "1" }, client_stats: clients });
    const runsOver = (transport) => readFioRuns({ transport, path }).runs;
    expect(runsOver("pcie")).toMatchObject([{ hosts: 1 }, { hosts: 1 }]);
    expect(runsOver("tcp")).toMatchObject([
      { hosts: 2, streams: [{ numjobs: 1, read: { iops: 80_000 } }] },
    ]);
  });

  it("splits a unified report as its options say", () => {
    const unified = (options) => job(options, { read: undefined, mixed: side(40_000, 4, 200) });
    const [writes, mix] = runsOf(unified({ rw: "write" }), unified({ rw: "rw", rwmixwrite: "25" }));
    expect(writes.streams).toMatchObject([{ read: undefined, write: { meanNs: 200_000 } }]);
    expect(mix.streams).toMatchObject([{ read: { iops: 30_000 }, write: { iops: 10_000 } }]);
    expect(mix.streams[0].read.meanNs).toBeUndefined();
  });

  it("keeps lat's own percentile where clat is faulty, and no mean where that was the only one", () => {
    const clat_ns = { mean: 25e9, percentile: { "99.000000": 17_112_760_320 } };
    const lat_ns = { mean: 200_000, percentile: { "99.000000": 300_000 } };
    const figures = { iops: 40_000, bw: 160_000, runtime: 50_000, clat_ns };
    const runs = runsOf(job({}, { read: { ...figures, lat_ns } }), job({}, { read: figures }));
    expect(runs.map(({ streams: [{ read }] }) => [read.meanNs, read.p99Ns])).toEqual([
      [200_000, 300_000],
      [undefined, undefined],
    ]);
  });
});

describe("a run", () => {
  it("holds a job's clones, and the jobs that ran beside it", () => {
    const clone = { ...run("randread", 4, 2, 8, 40_000, 200), jobname: "a", sys_cpu: 20 };
    const writer = { ...run("write", 128, 1, 2, 5000), jobname: "b", sys_cpu: 2.5 };
    const [only, ...others] = runsOf(
      ...[clone, clone, writer].map((each) => ({ ...each, groupid: 0 })),
    );
    expect(only.streams).toMatchObject([
      { name: "a", read: { iops: 80_000, ioBytes: 4096 } },
      { name: "b", write: { ioBytes: 131_072 } },
    ]);
    expect([shapeOf(only), Math.round(only.cpuNs), others]).toEqual([["2x8", "1x2"], 5000, []]);
  });

  it("goes on across new_group, and ends at stonewall and at wait_for", () => {
    const waiter = job({ wait_for: "job2" }, { groupid: 2 });
    const runs = runsOf(job(), job({ new_group: "" }), job({ stonewall: "" }), waiter);
    expect(runs.map(shapeOf)).toEqual([["2x8"], ["1x8"], ["1x8"]]);
  });

  it.each([
    ["the depth that it really kept", {}, 25, { iodepth: 1, restraint: undefined }],
    ["a rate that held it back", { rate_iops: "40000" }, 25, { iodepth: 8, restraint: "rate" }],
    ["no rate that it never met", { rate_iops: "90000" }, 200, { restraint: undefined }],
    ["thinktime", { thinktime: "100" }, 50, { restraint: "thinktime" }],
    ["a pause that no option shows", { iodepth: "1" }, 10, { restraint: "pauses" }],
  ])("has %s", (_, options, us, expected) => {
    const [{ streams }] = runsOf(job(options, { read: side(40_000, 4, us) }));
    expect({ restraint: undefined, ...streams[0] }).toMatchObject(expected);
  });

  it.each([
    ["a full core limits it", {}, 100, { isCpuBound: true, cpuNs: 25_000 }],
    ["half a core does not", {}, 50, { isCpuBound: false, cpuNs: 12_500 }],
    ["hipri spins", { hipri: "" }, 100, { isCpuBound: false, stack: "kernel-polled" }],
    ["sqthread_poll spins", { sqthread_poll: "1" }, 100, { isCpuBound: false, stack: "kernel" }],
    ["two clones fill one core", { numjobs: "2", cpus_allowed: "3" }, 50, { isCpuBound: true }],
  ])("shows that %s", (_, options, percent, expected) => {
    expect(runsOf(job(options, { usr_cpu: percent }))).toMatchObject([expected]);
  });

  it.each([
    ["/dev/nvme0n1:/dev/nvme1n1:/dev/sdb", [], 3],
    ["/dev/nvme0n1p1:/dev/nvme0n1p2:/dev/nvme0n2", [], 1],
    ["/dev/disk/by-path/pci-0000\\:01\\:00.0-nvme-1", [], 1],
    ["/mnt/a:/mnt/b", [], 1],
    ["/dev/sda", busy("sda", "sdb"), 2],
    ["/a/file:/b/file", busy("nvme0n1", "nvme1n1"), 2],
    ["/a/file:/b/file", busy("nvme0n1"), 1],
    ["/dev/md0", [{ ...busy("md0")[0], aggr_util: 90 }, ...busy("sda", "sdb")], 1],
  ])("on %s, with %j busy, spans %i drives", (filename, disk_util, drives) => {
    expect(read({ ...report(job({ filename })), disk_util }).runs).toMatchObject([{ drives }]);
  });

  it("spans the drives of jobs that are alike, while unlike jobs on their own drives are apart", () => {
    const on = (filename, rw = "randread") => job({ filename, rw }, { groupid: 0 });
    expect(runsOf(on("/dev/sda"), on("/dev/sdb"))).toMatchObject([{ drives: 2 }]);
    expect(runsOf(on("/dev/sda"), on("/dev/sdb", "read"))).toMatchObject([
      { drives: 1 },
      { drives: 1 },
    ]);
  });

  const joined = job(
    { filename: "/dev/sda" },
    { read: { ...side(120_000, 4, 200), runtime: 1000 }, job_runtime: 3000 },
  );

  it("counts the jobs and the drives that group_reporting hides", () => {
    const { runs } = read({ ...report(joined), disk_util: busy("sda", "sdb", "sdc") });
    expect(runs).toMatchObject([{ drives: 3, streams: [{ numjobs: 3, iodepth: 8 }] }]);
  });

  const lasting = (runtime, rw) =>
    job({ rw }, { groupid: 0, read: { ...side(4e4, 4, 200), runtime } });

  it.each([
    ["its drives cannot be counted", [joined]],
    ["how many drives", [job({ filename: "/a/file:/b/file" })]],
    ["reads and writes no drive", [job({ ioengine: "null" })]],
    ["is memory", [job({ filename: "/dev/nullb0" })]],
    ["as in tcp=FILE", [job({ ioengine: "spdk", filename: "trtype=TCP ns=1" })]],
    ["it trims", [job({}, { trim: side(10, 4, 100) })]],
    ["it verifies", [job({ rw: "write", verify: "md5" }, { write: side(10, 4, 100) })]],
    [
      "writes ended in the page cache",
      [job({ rw: "write", direct: "0" }, { write: side(1, 4, 5) })],
    ],
    ["reads came from the page cache", [job({ direct: "0" }, { read: side(4e5, 4, 2) })]],
    ["different times", [lasting(1000, "read"), lasting(60_000, "randread")]],
    ["only 4 I/Os", [lasting(0.1, "read")]],
  ])("is left out with the reason: %s", (reason, jobs) => {
    expect(read(report(...jobs))).toMatchObject({
      runs: [],
      leftOut: [{ reason: expect.stringContaining(reason) }],
    });
  });
});
