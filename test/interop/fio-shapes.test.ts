import { deflateRawSync } from "node:zlib";
import { expect, test } from "vitest";
import { FakeDevice, MIB } from "../support/workload.js";
import { issuedBy, ON_A_FILE, runBoth } from "./support/fio.js";

const BLOCKS = 1024;
const IOS = 40_960;

/** The numbers of the blocks that the engine read, and those that fio did. */
function blocksRead(options: string): number[][] {
  const job = `size=4m io_size=160m rw=randread ${options}`;
  const { ours, issued } = runBoth(job, new FakeDevice({ sizeBytes: 4 * MIB }));
  const both = [issuedBy(ours), issued];
  expect(both.map(({ length }) => length)).toEqual([IOS, IOS]);
  return both.map((lines) => lines.map((line) => Number(line.split(" ")[1]) / 4096));
}

function hitsOf(blocks: number[]): number[] {
  const hits = Array<number>(BLOCKS).fill(0);
  for (const block of blocks) hits[block]!++;
  return hits;
}

/** The greatest distance between the running totals, as a share of all I/Os. */
function distance([ours, theirs]: number[][]): number {
  let gap = 0;
  return Math.max(...ours!.map((hits, index) => Math.abs((gap += hits - theirs![index]!)))) / IOS;
}

test.each(["zipf:1.2", "zipf:0.6", "pareto:0.2", "pareto:0.9", "normal", "normal:40"])(
  "%s makes its hot blocks as hot as fio's",
  (name) => {
    const both = blocksRead(`random_distribution=${name}`);
    expect(distance(both.map((blocks) => hitsOf(blocks).sort((a, b) => b - a)))).toBeLessThan(0.02);
  },
);

test("zipf has its hottest block where fio has it", () => {
  const both = blocksRead("random_distribution=zipf:1.2:0.75").map(hitsOf);
  expect(both.map((hits) => hits.indexOf(Math.max(...hits)))).toEqual([768, 768]);
});

test.each(["zoned:50/5:30/15:20/80", "zoned_abs:60/256k:10/1m:30/2m"])(
  "%s spreads over the region as in fio",
  (name) => {
    expect(distance(blocksRead(`random_distribution=${name}`).map(hitsOf))).toBeLessThan(0.02);
  },
);

test("percentage_random lets as many I/Os follow on as in fio", () => {
  const [ours, theirs] = blocksRead("norandommap percentage_random=30").map(
    (blocks) => blocks.filter((block, index) => block === blocks[index - 1]! + 1).length / IOS,
  );
  expect(Math.abs(ours! - theirs!)).toBeLessThan(0.02);
});

test.each([
  "verify=pattern verify_pattern=0xdeadface",
  'verify=pattern verify_pattern="ab"0x0102%o-16',
  "verify=pattern verify_pattern=0x123 bs=12k",
  "buffer_pattern=123456",
  "zero_buffers",
])("%s writes fio's very bytes", (options) => {
  const { ours, files } = runBoth(`${ON_A_FILE} size=96k rw=write ${options}`);
  expect(files.disk!.equals(ours.device.bytes!)).toBe(true);
});

test("buffer_compress_percentage compresses as far as in fio", () => {
  const { ours, files } = runBoth(`${ON_A_FILE} rw=write buffer_compress_percentage=60`);
  const [mine, real] = [ours.device.bytes!, files.disk!].map((data) => deflateRawSync(data).length);
  expect(mine! / real!).toBeCloseTo(1, 1);
});

const LOGS = "write_lat_log write_bw_log=x write_iops_log=x";

/** Each log's lines as numbers, for the engine and for fio. */
function logsOf(options: string): Record<string, number[][]>[] {
  const { ours, files } = runBoth(options);
  const theirs = Object.entries(files).filter(([name]) => name.endsWith(".log"));
  const rowsOf = (text: string) =>
    text
      .trim()
      .split("\n")
      .map((line) => line.split(", ").map(Number));
  // fio has no submission latency to log with its null engine.
  return [Object.entries(ours.logs), theirs].map((logs) =>
    Object.fromEntries(
      logs.flatMap(([name, text]) => (name.includes("slat") ? [] : [[name, rowsOf(String(text))]])),
    ),
  );
}

const mapRows = (logs: Record<string, number[][]>, change: (rows: number[][]) => unknown) =>
  Object.fromEntries(Object.entries(logs).map(([name, rows]) => [name, change(rows)]));

test.each(["numjobs=2", "log_offset=1 offset=8k", "per_job_logs=0 log_prio=1"])(
  "logs with %s have fio's names, and but for the times its lines",
  (options) => {
    const [ours, theirs] = logsOf(`size=32k rw=trimwrite ${LOGS} ${options}`).map((logs) =>
      mapRows(logs, (rows) => rows.map((row) => row.slice(2))),
    );
    expect(Object.keys(theirs!).length).toBeGreaterThanOrEqual(4);
    expect(ours).toEqual(theirs);
  },
);

test("logs of windows and histograms have fio's columns", () => {
  const windows = "log_avg_msec=500 write_hist_log log_hist_msec=500 log_hist_coarseness=3";
  const [ours, theirs] = logsOf(`size=1m rw=write rate_iops=200 ${LOGS} ${windows}`).map((logs) =>
    mapRows(logs, ([row]) => (row!.length > 6 ? [row!.length, row![1], row![2]] : row!.slice(2))),
  );
  expect(Object.keys(theirs!)).toHaveLength(5);
  expect(ours).toEqual(theirs);
});
