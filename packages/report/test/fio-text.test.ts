import { expect, test } from "vitest";
import { FakeDevice, run } from "../../../test/support/workload.js";
import { formatFioText } from "../src/fio-text.js";
import { formatBytes, formatCount } from "../src/fio-units.js";

const textOf = (options: string, latencyNs: number): string =>
  formatFioText(run(options, new FakeDevice({ latencyNs })).report, 7);

test.each([
  [49.9, "49"],
  [9999, "9999"],
  [12_856, "12.9k"],
  [256_000, "256k"],
  [2_190_000, "2190k"],
  [31_000_000, "31.0M"],
])("%d IOPS is shown as %s", (count, text) => {
  expect(formatCount(count)).toBe(text);
});

test.each([
  [4096, "4096B", "4096B"],
  [1_048_576, "1024KiB", "1049kB"],
  [52_661_395, "50.2MiB", "52.7MB"],
])("%d bytes are shown as %s and %s", (bytes, binary, decimal) => {
  expect([formatBytes(bytes, 1024), formatBytes(bytes, 1000)]).toEqual([binary, decimal]);
});

test("a group of clones is one block, followed by the group's totals", () => {
  const job = "rw=write numjobs=2 group_reporting runtime=1 time_based percentile_list=50:99.999";
  expect(textOf(job, 250_000)).toMatchInlineSnapshot(`
    "job: (groupid=0, jobs=2): err= 0: pid=7: Thu Jan  1 00:00:01 1970
      write: IOPS=8000, BW=31.3MiB/s (32.8MB/s)(31.3MiB/1000msec); 0 zone resets
        slat (nsec): min=0, max=0, avg= 0.00, stdev= 0.00
        clat (nsec): min=250000, max=250000, avg=250000.00, stdev= 0.00
         lat (nsec): min=250000, max=250000, avg=250000.00, stdev= 0.00
        clat percentiles (usec):
         | 50.000th=[  251], 99.999th=[  251]
       bw (  KiB/s): min=31992, max=32000, per=99.99%, avg=31996.00, stdev= 5.66, samples=4
       iops        : min= 7998, max= 8000, avg=7999.00, stdev= 1.41, samples=4
      lat (usec)   : 500=100.00%
      cpu          : usr=0.00%, sys=0.00%, ctx=0, majf=0, minf=0
      IO depths    : 1=100.0%, 2=0.0%, 4=0.0%, 8=0.0%, 16=0.0%, 32=0.0%, >=64=0.0%
         submit    : 0=0.0%, 4=100.0%, 8=0.0%, 16=0.0%, 32=0.0%, 64=0.0%, >=64=0.0%
         complete  : 0=0.0%, 4=100.0%, 8=0.0%, 16=0.0%, 32=0.0%, 64=0.0%, >=64=0.0%
         issued rwts: total=0,8000,0,0 short=0,0,0,0 dropped=0,0,0,0
         latency   : target=0, window=0, percentile=100.00%, depth=1

    Run status group 0 (all jobs):
      WRITE: bw=31.3MiB/s (32.8MB/s), 31.3MiB/s-31.3MiB/s (32.8MB/s-32.8MB/s), io=31.3MiB (32.8MB), run=1000-1000msec
    "
  `);
});

test("kb_base=1000 puts decimal units first", () => {
  expect(textOf("kb_base=1000", 1e6)).toContain("BW=4096kB/s (4000KiB/s)(1049kB/256msec)");
});

test("each group has its own totals, over its own jobs", () => {
  const text = textOf("size=40k name=a name=b bs=8k name=c rw=trim stonewall", 1e6);
  expect(text.match(/^Run status.*|^ +[A-Z]+: bw=\S+|run=.*/gm)).toEqual([
    "Run status group 0 (all jobs):",
    "   READ: bw=8000KiB/s",
    "run=5-10msec",
    "Run status group 1 (all jobs):",
    "   TRIM: bw=4000KiB/s",
    "run=10-10msec",
  ]);
});
