// Reports in fio's JSON, from which a baseline is fitted.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "./command-line.js";

export function saved(...parts) {
  const path = join(scratchFolder(), "drive.json");
  const texts = parts.map((part) =>
    typeof part === "string" ? part : JSON.stringify(part, null, 2),
  );
  writeFileSync(path, texts.join("\n"));
  return path;
}

export const side = (iops, kib, us) => ({ iops, bw: iops * kib, lat_ns: { mean: us * 1000 } });

export const report = (...jobs) => ({
  "global options": { ioengine: "libaio", direct: "1" },
  jobs: jobs.map((job, groupid) => ({ jobname: `job${groupid}`, groupid, ...job })),
});

/** Where no latency was published, it is the one that Little's law gives. */
export function run(rw, kib, numjobs, iodepth, iops, us = (1e6 * numjobs * iodepth) / iops) {
  const options = { rw, bs: `${kib}k`, numjobs: `${numjobs}`, iodepth: `${iodepth}` };
  return { "job options": options, [rw.replace("rand", "")]: side(iops, kib, us) };
}

// Latencies are AnandTech's (P4800X review, 2017), and the P3700's limits are Intel's ratings.
export const P4800X = [
  run("randread", 4, 1, 1, 108_300, 8.9),
  run("randread", 4, 4, 4, 584_800, 25.5),
];
export const P3700 = [
  run("randread", 4, 1, 1, 12_800, 77.9),
  run("randread", 4, 4, 4, 167_200, 93.9),
  run("randread", 4, 4, 64, 460_000),
  run("read", 128, 1, 32, 21_360),
  run("randwrite", 4, 4, 32, 90_000),
];
