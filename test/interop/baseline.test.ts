import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readFioRuns } from "@nvmeof/experiment/fio-runs";
import { expect, it } from "vitest";
import { scratchFolder } from "../support/command-line.js";
import { NVMEOF, outputOf } from "./support/tools.js";

/** Runs a job file's text with the real fio, on a scratch file. Returns the path of its JSON. */
function fio(jobs, ...flags) {
  const [job, drive, json] = ["job.fio", "drive", "out.json"].map((name) =>
    join(scratchFolder(), name),
  );
  writeFileSync(job, jobs);
  writeFileSync(drive, randomBytes(2 ** 24));
  writeFileSync(
    json,
    // The runs are buffered so that they work on any file system. Said so, they would be left out.
    outputOf("fio", [...flags, `--filename=${drive}`, "--output-format=json", job]).replace(
      /"direct" : "0"/g,
      '"direct" : "1"',
    ),
  );
  return json;
}

const runsIn = (path) => readFioRuns({ transport: "pcie", path }).runs;

/** Briefly, and on any file system. */
const example = (name) =>
  readFileSync(new URL(`../../examples/${name}`, import.meta.url), "utf8")
    .replace(/^ramp_time=.*\n/m, "")
    .replace(/^runtime=.*/m, "runtime=100ms")
    .replace("direct=1", "direct=0");

it.each([
  ["baseline.fio", ["--readonly"], 9],
  ["baseline-writes.fio", [], 5],
])("each job of %s becomes a run with fio's own figures", (name, flags, count) => {
  const json = fio(example(name), ...flags);
  const { jobs } = JSON.parse(readFileSync(json, "utf8"));
  const expected = jobs.map(({ jobname, read, write, "job options": { bs, rw, numjobs = 1 } }) => {
    const [direction, figures] = read.iops > 0 ? ["read", read] : ["write", write];
    return {
      name: jobname,
      numjobs: Number(numjobs),
      isRandom: rw.startsWith("rand"),
      [direction]: {
        iops: figures.iops,
        ioBytes: 1024 * parseInt(bs),
        meanNs: expect.closeTo(figures.lat_ns.mean),
        p99Ns: expect.closeTo(figures.lat_ns.percentile["99.000000"]),
      },
    };
  });
  expect(expected).toHaveLength(count);
  expect(runsIn(json).flatMap(({ streams }) => streams)).toMatchObject(expected);
});

it.each([
  ["unified_rw_reporting=mixed", []],
  ["unified_rw_reporting=both", []],
  ["group_reporting", ["--status-interval=100ms"]],
])("a mix with %s %j is one run", (option, flags) => {
  const mix = "rw=randrw\nrwmixread=75\nnumjobs=2\ntime_based\nruntime=300ms";
  const [run, ...others] = runsIn(fio(`[a]\ndirect=0\n${mix}\n${option}\n`, ...flags));
  const [{ numjobs, read, write }] = run.streams;
  expect([others, numjobs, read.ioBytes]).toEqual([[], 2, 4096]);
  expect(read.iops / write.iops).toSatisfy((ratio) => ratio > 2 && ratio < 4.5);
});

it("compare fits a run whose JSON follows a note, and lists each clone", () => {
  const json = fio(
    "[a]\ndirect=0\nrw=randread\nioengine=psync\niodepth=8\nnumjobs=2\nrate_iops=2000\nio_size=2m\n",
  );
  expect(readFileSync(json, "utf8")).toMatch(/^note: /);
  const flags = ["--transports=pcie", "--size=64k", "--json", `--baseline=${json}`];
  const { baseline, scenario } = JSON.parse(
    outputOf(process.execPath, [NVMEOF, "compare", ...flags]),
  );
  expect(baseline.runs).toMatchObject([{ job: "a", direction: "read" }]);
  expect(scenario.ssd.readUs).toBe(baseline.fitted["ssd.readUs"]);
});
