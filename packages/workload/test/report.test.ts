import fc from "fast-check";
import { expect, test } from "vitest";
import { buildFioReport, planRun } from "../dist/index.js";
import { Histogram, percentileOf } from "../dist/results/histogram.js";
import { pooled, Series, standardDeviation } from "../dist/results/series.js";
import { FakeDevice, NO_CPU, readFlags, run, startOn } from "../../../test/support/workload.js";

const samples = fc.array(fc.integer({ min: 0, max: 2 ** 34 - 1 }), {
  minLength: 2,
  maxLength: 600,
  size: "max",
});

function summaryOf(values: number[]) {
  const series = new Series(true);
  for (const value of values) series.add(value);
  return series.summary();
}

test.each([
  [127, 127],
  [200, 201],
  [2084, 2096],
  [11_682, 11_712],
  [2 ** 40, 17_112_760_320],
])("%i ns falls in fio's bucket %i", (valueNs, bucketNs) => {
  const histogram = new Histogram();
  histogram.add(valueNs);
  expect(histogram.bins()).toEqual([[bucketNs, 1]]);
});

test("a percentile is within half a bucket of the true one", () => {
  fc.assert(
    fc.property(samples, fc.integer({ min: 1, max: 100 }), (values, percent) => {
      const exact = values.toSorted((a, b) => a - b)[
        Math.ceil((percent * values.length) / 100) - 1
      ]!;
      const error = Math.abs(percentileOf(summaryOf(values).bins!, percent) - exact);
      expect(error).toBeLessThanOrEqual(exact / 128);
    }),
  );
});

test("pooling two series gives the figures of all their samples", () => {
  fc.assert(
    fc.property(samples, samples, (a, b) => {
      const all = [...a, ...b];
      const mean = all.reduce((sum, value) => sum + value) / all.length;
      const variance = all.reduce((sum, value) => sum + (value - mean) ** 2, 0) / (all.length - 1);
      const joined = pooled(summaryOf(a), summaryOf(b));
      expect(joined.mean).toBeCloseTo(mean, 2);
      expect(standardDeviation(joined)).toBeCloseTo(Math.sqrt(variance), 1);
      expect(joined.bins).toEqual(summaryOf(all).bins);
    }),
  );
});

const STEADY = "iodepth=4 numjobs=4 runtime=1100ms time_based group_reporting";

test("a steady device gives the figures that Little's law predicts", () => {
  const [job] = run(STEADY, new FakeDevice({ latencyNs: 1e6 })).report.jobs;
  expect(job).toMatchObject({ job_runtime: 4400, latency_depth: 4, latency_ms: { 2: 100 } });
  expect(job!.read).toMatchObject({
    iops: 16_000,
    bw: 64_000,
    runtime: 1100,
    lat_ns: { min: 1e6, max: 1e6, mean: 1e6, stddev: 0, N: 17_600 },
    clat_ns: { percentile: { "99.900000": 1_003_520 }, bins: { 1_003_520: 17_600 } },
    iops_samples: 8,
  });
  expect(job!.read.iops_mean / 16_000).toBeCloseTo(1, 2);
  expect(job!.read.bw_mean / 64_000).toBeCloseTo(1, 2);
});

test("the figures do not depend on how clones are spread over threads", () => {
  const [one, three] = [1, 3].map(
    (threads) => run(STEADY, new FakeDevice({ latencyNs: 1e6 }), threads).report.jobs[0]!,
  );
  const { iops, clat_ns, iops_samples, iops_mean } = one!.read;
  expect(three!.read).toMatchObject({ iops, clat_ns, iops_samples });
  expect(three!.read.iops_mean / iops_mean).toBeCloseTo(1, 2);
  expect(three!.iodepth_level).toEqual(one!.iodepth_level);
});

test("slat is the time in the submit call, and lat runs from there to reaping", () => {
  const device = new FakeDevice();
  let spentNs = 0;
  const nowNs = device.clock.nowNs.bind(device.clock);
  device.clock.nowNs = () => nowNs() + spentNs;
  device.read = (_offset, _into, done) => {
    spentNs += 300;
    device.clock.after(5000, done);
  };
  const { slat_ns, clat_ns, lat_ns } = run("size=16k", device).report.jobs[0]!.read;
  expect([slat_ns.mean, clat_ns.mean, lat_ns.mean]).toEqual([300, 5000, 5300]);
});

test("the job chooses which percentiles appear", () => {
  const { read } = run("clat_percentiles=0 lat_percentiles=1 percentile_list=99.5:50").report
    .jobs[0]!;
  expect(read.clat_ns).not.toHaveProperty("percentile");
  expect(Object.keys(read.lat_ns.percentile!)).toEqual(["50.000000", "99.500000"]);
});

test("writing and reading back are timed apart", () => {
  const [job] = run("rw=write size=400k verify=null fsync=50").report.jobs;
  expect(job).toMatchObject({
    read: { runtime: 10 },
    write: { runtime: 11 },
    sync: { total_ios: 1 },
  });
});

test("CPU time is shared out by I/O, and a phase that never ran is left out", () => {
  const device = new FakeDevice();
  const jobs = readFlags("name=a size=400k name=b size=400k loops=3 name=c stonewall");
  const plan = planRun(jobs, () => device);
  const running = startOn(plan.phases[0], [device]);
  device.clock.advance(1e9);
  const cpu = { ...NO_CPU, userNs: 4e6, contextSwitches: 8 };
  const context = { timestampMs: 0, time: "", bins: false };
  const report = buildFioReport(plan, [{ results: [running.results()], cpu }], context);
  expect(report.jobs).toMatchObject([
    { jobname: "a", usr_cpu: 10, ctx: 2 },
    { jobname: "b", usr_cpu: 10, ctx: 6 },
  ]);
  expect(report.jobs[0]!.read.clat_ns).not.toHaveProperty("bins");
});
