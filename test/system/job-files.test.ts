import {
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { scratchFolder, start, targetProcess } from "../support/command-line.js";

const words = (text) => text.split(" ");

/** A working folder with a job file in it, a temporary folder, and a third that is neither. */
function workplace(job) {
  const root = scratchFolder();
  const [cwd, temporary, elsewhere] = ["work", "temporary", "elsewhere"].map((name) =>
    join(root, name),
  );
  for (const folder of [cwd, temporary, elsewhere]) mkdirSync(folder);
  writeFileSync(join(cwd, "job.fio"), job);
  const env = { ...process.env, TMPDIR: temporary, ROOT: root };
  return {
    cwd,
    temporary,
    elsewhere,
    read: (name) => readFileSync(join(cwd, name), "utf8"),
    nvmeof: (...args) => start(args, { cwd, env }).ended,
  };
}

describe("logs", () => {
  it("go only where a job file may put them, or where the user does", async () => {
    const job = `[global]\nsize=8k
      [a]\nwrite_iops_log=../elsewhere/a
      [b]\nwrite_iops_log=link/b
      [c]\nwrite_iops_log=\${ROOT}/temporary/c`;
    const { cwd, temporary, elsewhere, read, nvmeof } = workplace(job);
    symlinkSync(elsewhere, join(cwd, "link"));
    writeFileSync(join(cwd, "a_iops.1.log"), "9, 1, 0, 512, 0\n");
    const { status, stderr } = await nvmeof(
      "run",
      "job.fio",
      "--threads=2",
      "--write_bw_log=link/x",
    );
    expect(status).toBe(0);
    expect(stderr).toMatch(/job.fio:4: the logs go to the working folder/);
    expect(read("a_iops.1.log")).toMatch(/^(\d+, 1, 0, 4096, 0\n){2}$/);
    expect(readdirSync(cwd)).toContain("b_iops.2.log");
    expect(readdirSync(temporary)).toEqual(["c_iops.3.log"]);
    expect(readdirSync(elsewhere)).toEqual([1, 2, 3].map((n) => `x_bw.${n}.log`));
  });

  it.each([
    ["another file", (_, path) => writeFileSync(path, "notes\n")],
    ["a symbolic link", symlinkSync],
    ["a hard link", linkSync],
  ])("do not replace %s, and then replace nothing", async (_, make) => {
    const { cwd, read, nvmeof } = workplace("[a]\nsize=8k\nwrite_lat_log");
    const earlier = "1, 2, 0, 4096, 0\n";
    for (const name of ["kept", "a_lat.1.log"]) writeFileSync(join(cwd, name), earlier);
    make(join(cwd, "kept"), join(cwd, "a_clat.1.log"));
    const { status, stderr } = await nvmeof("run", "job.fio");
    expect([status, read("kept"), read("a_lat.1.log")]).toEqual([2, earlier, earlier]);
    expect(stderr).toMatch(/a_clat.1.log: something other than a log is there/);
  });
});

describe("fio's flags", () => {
  it("pick a section, and put its result in a file", async () => {
    const { read, nvmeof } = workplace("[a]\nrw=write\n[b]\nsize=8k");
    const flags =
      "--section=b --output out.json --output-format=json+ --readonly --eta=never --max-jobs 4";
    const { status, stdout } = await nvmeof("run", "job.fio", ...words(flags));
    expect([status, stdout]).toEqual([0, ""]);
    expect(JSON.parse(read("out.json")).jobs).toMatchObject([{ jobname: "b" }]);
  });

  it.each([
    ["--readonly", /job.fio:1: job a: rw=write changes data/],
    ["--output=job.fio", /cannot write the output job.fio: it looks like a job file/],
    ["--output=missing/out", /cannot write the output missing\/out: no such file/],
    ["--parse-only", /use nvmeof run --dry-run/],
    ["--target-from-job", /needs a filename like trtype=TCP/],
  ])("%s is refused, and nothing is lost", async (flags, message) => {
    const { read, nvmeof } = workplace("[a]\nrw=write");
    const { status, stderr } = await nvmeof("run", "job.fio", ...words(flags));
    expect([status, stderr, read("job.fio")]).toEqual([
      2,
      expect.stringMatching(message),
      "[a]\nrw=write",
    ]);
  });
});

describe("filenames", () => {
  it("each get a namespace that is large enough, or the one that --map gives", async () => {
    const { nvmeof } = workplace(
      "[a]\ndirectory=/mnt\nfilename=x:y\nsize=6g\n[b]\ndirectory=/other",
    );
    const { stdout } = await nvmeof(...words("run job.fio --dry-run --json --map y=7"));
    expect(JSON.parse(stdout).jobs).toMatchObject([
      { name: "a", nsid: 1, namespaceSize: 3 * 2 ** 30 },
      { name: "a", nsid: 7, namespaceSize: 3 * 2 ** 30 },
      { name: "b", nsid: 2, namespaceSize: 2 ** 30 },
    ]);
  });

  it("keep apart what is written to each", async () => {
    const { nvmeof } = workplace(`[global]\nverify=crc32c
      [other]\nfilename=z\nsize=64k\nrw=write\nverify_pattern=1
      [both]\nfilename=x:y\nsize=128k\nrw=write\nsync=1
      [second]\nstonewall\nfilename=y\nsize=64k
      [beyond]\nfilename=x\noffset=64k\nsize=4k`);
    const { stdout } = await nvmeof("run", "job.fio", "--json");
    expect(JSON.parse(stdout).jobs.map(({ error }) => error)).toEqual([0, 0, 0, 84]);
  });

  it("in SPDK's form give the target only when asked", async () => {
    const { url, ready } = await targetProcess("--namespace=size=1m", "--namespace=size=2m");
    const subnqn = ready.subsystems[0].replace(":", "\\:");
    const address = `trtype=TCP adrfam=IPv4 traddr=127.0.0.1 trsvcid=${new URL(url).port}`;
    const { nvmeof } = workplace(
      `[a]\nioengine=spdk\nbs=1m\nfilename=${address} subnqn=${subnqn} ns=2`,
    );
    const unasked = await nvmeof("run", "job.fio", "--json", "--number_ios=1");
    expect(JSON.parse(unasked.stdout).nvmeof.transport).toBe("pcie");
    expect(unasked.stderr).toContain("--target-from-job connects to it");
    expect(
      JSON.parse((await nvmeof("run", "job.fio", "--json", "--target-from-job")).stdout),
    ).toMatchObject({
      jobs: [{ read: { total_ios: 2 } }],
      nvmeof: { transport: "tcp" },
    });
  });
});

it("a job that calls the run off ends those on other threads, and those to come", async () => {
  const { nvmeof } = workplace(`[global]\nexitall\nexit_what=all
    [short]\nsize=8k\nthinktime=100
    [endless]\ntime_based\nruntime=1h
    [later]\nstonewall`);
  const { stdout, stderr } = await nvmeof("run", "job.fio", "--json", "--threads=2");
  expect(JSON.parse(stdout).jobs.map(({ jobname }) => jobname)).toEqual(["short", "endless"]);
  expect(stderr).toContain("exitall ties the jobs together");
});

it("the model seeks a latency target, over two namespaces, and logs for each candidate", async () => {
  const { read, nvmeof } = workplace(`[a]\nrw=randread\nfilename=x:y\niodepth=64\nwrite_lat_log
    latency_target=100\nlatency_percentile=50`);
  const { stdout } = await nvmeof(...words("compare job.fio --transports=pcie --ios=500 --json"));
  const [{ latencyDepth, latencyUs }] = JSON.parse(stdout).results;
  expect([latencyDepth > 1, latencyDepth < 64]).toEqual([true, true]);
  expect(latencyUs.p50 / 100).toBeCloseTo(1, 0.7);
  expect(read("a-pcie_lat.1.log").match(/^\d+, \d+, 0, 4096, 0$/gm).length).toBeGreaterThan(500);
});
