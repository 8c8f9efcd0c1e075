import { expect, it } from "vitest";
import { searchLoads } from "../src/compare/load-search.js";

const NO_RATE = [0, 0, 0];
const JOB = {
  ...{ rw: "randread", readPercent: 100, iodepth: 1, numjobs: 1 },
  ...{ iosPerSecond: NO_RATE, bytesPerSecond: NO_RATE },
};

/** A drive that takes 100 us and does at most 320,000 I/Os a second. */
function figuresOf([{ iodepth, iosPerSecond }]) {
  const iops = Math.min(iodepth * 10_000, 320_000, iosPerSecond[0] || Infinity);
  const us = iops < 320_000 ? 100 : (iodepth * 1e6) / iops;
  return { iops, ios: 1000, errors: 0, latencyUs: { mean: us, p50: us, p99: us, p999: us } };
}

const search = (tryJobs) =>
  searchLoads({ jobs: [JOB], figures: figuresOf([JOB]), hosts: 1 }, { mean: 200 }, tryJobs);
const mostIopsIn = (loads) => loads.findLast(({ met }) => met).iops;

it("finds the most that a drive does within a budget", async () =>
  expect(mostIopsIn(await search(async (jobs) => figuresOf(jobs)))).toBe(320_000));

it("counts no load that cannot be judged, and searches on below it", async () => {
  const loads = await search(async (jobs) => {
    const figures = figuresOf(jobs);
    return figures.iops > 100_000 ? { ...figures, unjudged: true } : figures;
  });
  expect(mostIopsIn(loads)).toBe(100_000);
  expect(loads.at(-1)).toMatchObject({ unjudged: true, met: false });
});
