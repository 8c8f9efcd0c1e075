import { describe, expect, test } from "vitest";
import {
  FakeDevice,
  KIB,
  type LoggedIo,
  MIB,
  readText,
  run,
} from "../../../test/support/workload.js";

const MS = 1e6;
const timesMs = (device: FakeDevice) => device.log.map(({ atNs }) => atNs / MS);
/** A job file, written with spaces for line ends. */
const file = (text: string) => readText(`[global] ${text}`.replaceAll(" ", "\n"));
const reads = ({ report }: ReturnType<typeof run>) => report.jobs.map((job) => job.read.total_ios);

describe("pauses", () => {
  const device = () => new FakeDevice({ latencyNs: MS });

  test.each([
    ["number_ios=3 iodepth=4 thinktime=5ms", [0, 6, 12]],
    ["number_ios=5 iodepth=2 thinktime=5000 thinktime_blocks=3", [0, 0, 1, 7, 7]],
    ["number_ios=5 thinktime=5ms thinktime_iotime=2ms", [0, 1, 2, 8, 9]],
    ["number_ios=4 thinktime=9ms thinktime_blocks=2 rate_iops=250", [0, 4, 14, 15]],
    [
      "number_ios=4 thinktime=9ms thinktime_blocks=2 rate_iops=250 rate_ignore_thinktime=1",
      [0, 4, 17, 21],
    ],
  ])("%s issues at %j ms", (options, expected) => {
    expect(timesMs(run(options, device()).device)).toEqual(expected);
  });

  test("a pause does not outlast the runtime", () => {
    expect(run("thinktime=1h runtime=1", device()).report.jobs[0]!.job_runtime).toBe(1000);
  });

  test("Poisson gaps have the rate's mean, and are exponential", () => {
    const options = "rate_iops=1000 rate_process=poisson iodepth=64 time_based runtime=10";
    const times = timesMs(run(options).device);
    const gaps = times.slice(1).map((time, index) => time - times[index]!);
    expect(gaps.length / 10_000).toBeCloseTo(1, 1);
    for (const ms of [0.1, 1, 3]) {
      expect(gaps.filter((gap) => gap > ms).length / gaps.length).toBeCloseTo(Math.exp(-ms), 1.5);
    }
  });

  test("with iodepth_low a full queue drains to the mark, and is filled again", () => {
    const { log } = run(
      "iodepth=4 iodepth_low=1 number_ios=10",
      new FakeDevice({ latencyNs: "jitter" }),
    ).device;
    expect(log.map(({ depth }) => depth)).toEqual([1, 2, 3, 4, 2, 3, 4, 2, 3, 4]);
  });

  test("with serialize_overlap two I/Os to one block are never in flight together", () => {
    const options = "size=4k rw=randwrite norandommap io_size=40k iodepth=8";
    expect(run(options).maxInFlight).toBe(8);
    expect(run(`${options} serialize_overlap=1`).maxInFlight).toBe(1);
  });
});

describe("latency_target", () => {
  /** Each I/O takes 100 us for each one in flight. */
  const queueing = () => new FakeDevice({ latencyNs: ({ depth }) => depth * 1e5 });
  const search = (options: string) => run(`iodepth=64 latency_window=100ms ${options}`, queueing());

  test.each([
    [150, 1],
    [1150, 11],
    [3250, 32],
    [6350, 63],
    [9999, 64],
  ])("of %d us finds depth %d, and reports that depth alone", (target, depth) => {
    const { report, failures } = search(
      `latency_target=${target} latency_percentile=99 io_size=1t`,
    );
    expect(failures).toEqual([]);
    expect(report.jobs[0]).toMatchObject({
      latency_depth: depth,
      latency_target: target * 1000,
      latency_window: 100_000,
    });
    expect(report.jobs[0]!.read.lat_ns.mean / 1e5 / depth).toBeGreaterThan(0.9);
    expect(report.jobs[0]!.read.runtime).toBeLessThan(110);
  });

  test("that cannot be met fails the job, unless some I/Os may miss it", () => {
    const strict = search("latency_target=50");
    expect([strict.report.jobs[0]!.error, strict.failures]).toEqual([
      110,
      [expect.stringContaining("even at depth 1")],
    ]);
    expect(search("latency_target=50 latency_percentile=90").report.jobs[0]).toMatchObject({
      error: 0,
      latency_depth: 1,
    });
  });

  test("fits its search into the runtime", () => {
    const { device, report } = search("latency_target=1150 latency_window=1h time_based runtime=1");
    expect(report.jobs[0]!.latency_depth).toBe(11);
    expect(device.clock.nowNs()).toBeLessThan(2000 * MS);
  });

  test("with latency_run follows a device that changes", () => {
    const device = new FakeDevice({
      latencyNs: ({ depth, atNs }) => depth * (atNs < 1e9 ? 2e5 : 1e5),
    });
    const { report } = run(
      "iodepth=64 latency_target=1150 latency_window=50ms latency_run=1 time_based runtime=4",
      device,
    );
    expect(report.jobs[0]).toMatchObject({
      latency_depth: 11,
      job_runtime: expect.closeTo(4000, -1),
    });
  });

  test("ends on a device that fails every I/O", () => {
    const device = queueing();
    device.tamper = () => new Error("gone");
    const { report } = run("latency_target=500 continue_on_error=all", device);
    // One for the search, and the job's own 256.
    expect(report.jobs[0]!.total_err).toBe(257);
  });
});

describe("steadystate", () => {
  /** Slows from 1000 IOPS to 250 over six seconds, and stays there. */
  const settling = () =>
    new FakeDevice({ latencyNs: ({ atNs }) => MS + Math.min(atNs, 6e9) / 2000 });
  const steady = (options: string) =>
    run(`time_based runtime=30 ${options}`, settling()).report.jobs[0]!;

  test.each(["iops:1%", "iops:3", "bw:10k", "iops_slope:0.5%", "bw_slope:4k"])(
    "%s ends the job when a whole window has settled",
    (criterion) => {
      const job = steady(`ss=${criterion} ss_dur=3`);
      expect(job.job_runtime / 1000).toBeCloseTo(9, 1);
      expect(job.steadystate).toMatchObject({
        attained: 1,
        duration: 3,
        data: { iops: [250, 250, 250] },
      });
    },
  );

  test("waits for its ramp, and sums a group", () => {
    const job = steady("ss=iops:1% ss_dur=2 ss_ramp=10 numjobs=3 group_reporting");
    expect(job.read.runtime / 1000).toBeCloseTo(12, 1);
    expect(job.steadystate!.data.iops_mean).toBeCloseTo(750, -1);
  });

  test("leaves a verifying job to read back at its own depth", () => {
    const options =
      "rw=write verify=md5 iodepth=4 iodepth_low=1 thinktime=1 thinktime_blocks=4 ss=iops:99% ss_dur=1ms ss_interval=1ms";
    const { failures, report } = run(
      options,
      new FakeDevice({ stores: true, latencyNs: ({ depth }) => depth * 3e5 }),
    );
    expect([failures, report.jobs[0]!.steadystate!.attained]).toEqual([[], 1]);
    expect(report.jobs[0]!.read.total_ios).toBe(report.jobs[0]!.write.total_ios);
  });

  test("that is not attained lets the runtime end the job, and gives the trend", () => {
    const { steadystate, job_runtime } = steady("ss=iops_slope:1 ss_dur=2 runtime=2500ms");
    const [first, second] = steadystate!.data.iops;
    expect(steadystate).toMatchObject({
      attained: 0,
      slope: expect.closeTo(second! - first!, -0.5),
    });
    expect(job_runtime).toBeGreaterThanOrEqual(2500);
  });
});

describe("errors", () => {
  function flaky(kind: LoggedIo["kind"]) {
    const device = new FakeDevice({ sizeBytes: 64 * KIB, stores: true });
    device.tamper = (io) =>
      io.kind === kind && io.offset % (16 * KIB) === 0 ? new Error("bad") : undefined;
    return device;
  }

  test.each([
    ["rw=read continue_on_error=read", "read", 12, 4],
    ["rw=read ignore_error=EIO", "read", 12, 4],
    ["rw=read continue_on_error=write", "read", 0, 1],
    ["rw=write continue_on_error=io verify=md5", "write", 12, 4],
  ] as const)(
    "%s, where %ss fail, reads %d blocks and counts %d errors",
    (options, kind, blocks, errors) => {
      expect(run(options, flaky(kind)).report.jobs[0]).toMatchObject({
        error: 5,
        first_error: 5,
        total_err: errors,
        read: { total_ios: blocks },
      });
    },
  );

  test("continue_on_error=verify goes on to the next loop, even with verify_fatal", () => {
    const device = new FakeDevice({ sizeBytes: 8 * KIB, stores: true });
    device.tamper = ({ kind }) => (kind === "write" ? "skip" : undefined);
    const { report } = run(
      "rw=write verify=md5 verify_fatal=1 loops=3 continue_on_error=verify",
      device,
    );
    expect(report.jobs[0]).toMatchObject({ error: 84, total_err: 6 });
  });

  test.each([
    ["max_latency=99", 110, "took 100 us, more than max_latency's 99"],
    ["max_latency=100,1", 0, undefined],
    ["rate_iops=100 rate_iops_min=120", 5, "rate_iops_min=120 is not met: reads fell to 10"],
    ["rate=1m rate_min=2m rate_cycle=100", 5, "rate_min=2097152 is not met"],
    ["rate_iops=100 rate_iops_min=90", 0, undefined],
  ])("%s gives error %d", (options, error, failure) => {
    const { report, failures } = run(`time_based runtime=5 ${options}`);
    expect(report.jobs[0]!.error).toBe(error);
    expect(failures).toEqual(failure ? [expect.stringContaining(failure)] : []);
  });
});

describe("ties between jobs", () => {
  test("flow shares the I/Os out by weight, and lets the last one run free", () => {
    const timed = run(
      file("time_based runtime=100ms iodepth=8 [a] flow=1 [b] flow=3 [c] flow=1 flow_id=1"),
    );
    const [a, b, c] = reads(timed);
    expect(b! / a!).toBeCloseTo(3, 1);
    expect(c).toBe(8000);
    expect(reads(run(file("[a] flow=1 [b] flow=3 number_ios=4")))).toEqual([256, 4]);
  });

  test("wait_for holds a job until every clone of another has ended", () => {
    const { device } = run(
      file("number_ios=2 [a] numjobs=2 startdelay=1ms-9ms [b] wait_for=a rw=write [c] rw=trim"),
    );
    expect(device.log.map(({ kind }) => kind[0]).join("")).toBe("ttrrrrww");
  });

  test.each([
    ["exitall", [10, 10, 256]],
    ["exitall exit_what=stonewall", [10, 10, 10]],
    ["exitall_on_error", [10, 256, 256]],
  ])("%s leaves the jobs with %j I/Os", (options, counts) => {
    expect(reads(run(file(`${options} [a] number_ios=10 [b] [c] new_group`)))).toEqual(counts);
  });

  test("exitall_on_error ends the others when one fails, and those that wait", () => {
    const device = new FakeDevice();
    device.tamper = ({ kind }) => (kind === "write" ? new Error("bad") : undefined);
    expect(reads(run(file("exitall_on_error [a] rw=write [b] [c] wait_for=b"), device))).toEqual([
      0, 1, 0,
    ]);
  });
});

describe("logs", () => {
  const device = () =>
    new FakeDevice({ latencyNs: ({ offset }) => (offset % (8 * KIB) ? 3 : 1) * MS });
  const logsOf = (options: string) => run(`name=j ${options}`, device()).logs;

  test("have a line for each I/O after the ramp", () => {
    expect(logsOf("ramp_time=2ms number_ios=1 write_lat_log write_bw_log=x log_offset=1")).toEqual({
      "j_lat.1.log": "2, 3000000, 0, 4096, 4096, 0\n3, 1000000, 0, 4096, 8192, 0\n",
      "j_clat.1.log": "2, 3000000, 0, 4096, 4096, 0\n3, 1000000, 0, 4096, 8192, 0\n",
      "j_slat.1.log": "2, 0, 0, 4096, 4096, 0\n3, 0, 0, 4096, 8192, 0\n",
      "x_bw.1.log": "2, 1365, 0, 4096, 4096, 0\n3, 4096, 0, 4096, 8192, 0\n",
    });
  });

  test("or for each window, with the mean or the maximum", () => {
    const windowed =
      "rw=write startdelay=1 time_based runtime=250ms log_avg_msec=100 write_lat_log";
    const logs = logsOf(`${windowed} write_iops_log write_bw_log`);
    expect(logs["j_iops.1.log"]).toBe("100, 490, 1, 0, 0\n200, 500, 1, 0, 0\n");
    expect(logs["j_bw.1.log"]).toBe("100, 1960, 1, 0, 0\n200, 2000, 1, 0, 0\n");
    expect(logs["j_lat.1.log"]).toMatch(/\n200, 2000000, 1, 0, 0\n252, \d+, 1, 0, 0\n$/);
    expect(
      logsOf(`${windowed} log_max_value=1 log_unix_epoch=1 log_prio=1`)["j_lat.1.log"],
    ).toMatch(/^1000000001100, 3000000, 1, 0, 0x0000\n/);
  });

  test("are numbered by clone over the whole run, unless they are shared", () => {
    const names = (options: string) =>
      Object.keys(run(file(`size=4k write_iops_log=x ${options}`)).logs);
    expect(names("[a] numjobs=2 [b] stonewall")).toEqual([1, 2, 3].map((n) => `x_iops.${n}.log`));
    expect(names("per_job_logs=0 [a] numjobs=2")).toEqual(["x_iops.log"]);
  });

  test("of histograms count each window's I/Os", () => {
    const log = logsOf(
      "time_based runtime=200ms write_hist_log log_hist_msec=100 log_hist_coarseness=6",
    );
    const second = log["j_clat_hist.1.log"]!.split("\n")[1]!.split(", ").map(Number);
    expect(second.slice(0, 3)).toEqual([200, 0, 4096]);
    expect(second.slice(3).filter(Boolean)).toEqual([25, 25]);
  });
});

test("unified_rw_reporting adds the directions up, and stats=0 leaves a job out", () => {
  const { jobs } = run(file("rw=randrw unified_rw_reporting=1 [a] stats=0 [b]")).report;
  expect(jobs).toMatchObject([{ jobname: "b", mixed: { total_ios: 256, io_bytes: MIB } }]);
});
