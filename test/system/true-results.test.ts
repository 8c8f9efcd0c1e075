import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compare, runJobs } from "nvmeof";
import { describe, expect, it, vi } from "vitest";
import { connect, startTarget } from "../support/closing.js";
import { nvmeof, scratchFolder, start, targetProcess } from "../support/command-line.js";
import { MIB } from "../support/lab.js";

const MISMATCH = 84;
const PATIENCE = { timeout: 30_000 };
const VERIFIED = { verify: "crc32c", size: "256k" };

async function errorsOf(target, jobs, options) {
  const result = await runJobs({ target: target.url, jobs, ...options });
  return result.jobs.map(({ error }) => error);
}

describe("verify", () => {
  const beside = (other) => [
    { ...VERIFIED, rw: "write", filename: "a" },
    { size: "256k", ...other },
  ];
  const CASES = [
    ["two clones that trim and write", [{ ...VERIFIED, rw: "trimwrite", numjobs: 2 }]],
    ["a trim of another namespace", beside({ rw: "trim", filename: "b" })],
    ["a trim of one block of its own", beside({ rw: "trim", filename: "a", number_ios: 1 })],
  ];

  it.each(CASES)("fails a namespace that loses every write, with %s", async (_, jobs) => {
    const target = await startTarget({ namespaces: ["null,size=1m", "size=1m"] });
    for (const threads of [1, 2]) {
      expect((await errorsOf(target, jobs, { threads }))[0]).toBe(MISMATCH);
    }
  });

  it.each(CASES)("passes a sound one, with %s", async (_, jobs) => {
    const target = await startTarget({ namespaces: ["size=1m", "size=1m"] });
    expect(await errorsOf(target, jobs)).toEqual([0, 0]);
  });

  it("fails lost writes that a later mixed job reads, on any number of threads", async () => {
    const target = await startTarget({ namespaces: ["null,size=1m"] });
    const jobs = [{ rw: "write" }, { rw: "randrw", rwmixread: 90, numjobs: 2, stonewall: true }];
    const options = { defaults: { ...VERIFIED, do_verify: 0 }, threads: 2 };
    expect(await errorsOf(target, jobs, options)).toEqual([0, MISMATCH, MISMATCH]);
  });

  it("takes an earlier run's data only where this run has not written", async () => {
    const target = await startTarget();
    const write = { ...VERIFIED, rw: "write", do_verify: 0 };
    const read = { ...VERIFIED, rw: "read", stonewall: true };
    await errorsOf(target, [write]);
    expect(await errorsOf(target, [read])).toEqual([0]);

    // The old blocks come back between the two jobs, as if the writes had been lost.
    const [disk] = (await connect(target.url)).namespaces;
    const old = await disk.read(0, 512);
    const { id } = await target.addFault("kind=stall,opcode=read");
    const running = errorsOf(target, [write, read]);
    await vi.waitUntil(async () => (await target.listFaults())[0].hits, PATIENCE);
    await disk.write(0, old);
    await target.clearFaults(id);
    expect(await running).toEqual([0, MISMATCH]);
    expect(await errorsOf(target, [write, read])).toEqual([0, 0]);
  });
});

describe("a result that was cut short says so", () => {
  const FOR_LONG = ["--rw=randread", "--time_based", "--runtime=1h"];

  it.each(["SIGINT", "SIGTERM", "SIGHUP"])("in a run's JSON, after %s", async (signal) => {
    const target = await startTarget();
    const output = join(scratchFolder(), "result.json");
    const run = start(["run", `--target=${target.url}`, ...FOR_LONG, "--json", "--output", output]);
    const reads = async () => (await target.status()).subsystems[0].counters.readCommands;
    await vi.waitUntil(async () => (await reads()) > 10, PATIENCE);
    run.child.kill(signal);
    expect((await run.ended).status).toBe(130);
    const { nvmeof: ours, jobs } = JSON.parse(readFileSync(output));
    expect([ours.interrupted, jobs[0].read.total_ios > 0]).toEqual([true, true]);
  });

  it("in a comparison's text and page", async () => {
    const target = await startTarget();
    const html = join(scratchFolder(), "result.html");
    const run = start([
      "compare",
      "--live",
      "--transports=tcp",
      `--target=${target.url}`,
      ...FOR_LONG,
      "--html",
      html,
    ]);
    const reads = async () => (await target.status()).subsystems[0].counters.readCommands;
    await vi.waitUntil(async () => (await reads()) > 10, PATIENCE);
    run.child.kill("SIGHUP");
    expect(await run.ended).toMatchObject({
      status: 130,
      stdout: expect.stringMatching(/interrupted/i),
    });
    expect(readFileSync(html, "utf8")).toContain("Interrupted, and incomplete.");
  });

  it("at the top of a sweep, and a whole one does not", async () => {
    const stop = new AbortController();
    const options = { transports: ["pcie"], defaults: { rw: "randread" }, ios: 200 };
    const sweep = { iodepth: [1, 2, 4, 8] };
    let calls = 0;
    const onProgress = () => ++calls === 2 && stop.abort();
    const cut = await compare({ ...options, sweep, signal: stop.signal, onProgress });
    expect([cut.interrupted, cut.results.length < 4]).toEqual([true, true]);
    expect(await compare({ ...options, sweep })).not.toHaveProperty("interrupted");
    expect((await runJobs({ jobs: [{ size: "4k" }] })).nvmeof).not.toHaveProperty("interrupted");
  });
});

it("latency_target is reported in ns, as fio does", async () => {
  const job = { size: "64k", latency_target: "500ms", latency_window: "10ms" };
  expect((await runJobs({ jobs: [job] })).jobs[0]).toMatchObject({
    latency_target: 500e6,
    latency_window: 10_000,
  });
});

it("a rate holds in a job that verifies in loops, however long reading back takes", async () => {
  const target = await startTarget();
  await target.addFault("kind=delay,opcode=read,duration=5ms");
  const job = { ...VERIFIED, rw: "write", rate_iops: 500, loops: 3 };
  const [{ write }] = (await runJobs({ target: target.url, jobs: [job] })).jobs;
  expect([write.total_ios, write.iops < 520]).toEqual([192, true]);
});

it("a least rate is not missed for the time that reading back takes", async () => {
  const job = { ...VERIFIED, rw: "write", rate_iops: 200, rate_iops_min: ",20", loops: 3 };
  const target = await startTarget();
  await target.addFault("kind=delay,opcode=read,duration=500ms");
  expect(await errorsOf(target, [{ ...job, size: "16k", rate_cycle: 100 }])).toEqual([0]);
});

it("an empty scenario is refused", async () => {
  const scenario = join(scratchFolder(), "scenario.yaml");
  writeFileSync(scenario, "");
  expect(await nvmeof("compare", "--scenario", scenario)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/scenario.yaml: it is empty/),
  });
});

it("trimmed memory goes back to the system", async () => {
  const target = await targetProcess();
  const residentMib = () =>
    /VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${target.child.pid}/status`, "utf8"))[1] / 1024;
  await errorsOf(target, [{ rw: "write", bs: "1m", size: 256 * MIB }]);
  const full = residentMib();
  await errorsOf(target, [{ rw: "trim", bs: "1m", size: 256 * MIB }]);
  await vi.waitFor(() => expect(full - residentMib()).toBeGreaterThan(200), PATIENCE);
});

describe("in 4 GiB of address space", () => {
  async function limited(line) {
    const wrapper = ["sh", "-c", 'ulimit -v 4194304 && exec "$@"', "sh"];
    return JSON.parse((await start(`${line} --json`.split(" "), { wrapper }).ended).stdout);
  }

  it.each([1, 2])("pcie:// runs a small job on %i threads", async (threads) => {
    const line = `run --rw=write --size=4m --verify=crc32c --numjobs=2 --threads=${threads}`;
    expect((await limited(line)).jobs).toMatchObject(
      Array(2).fill({ error: 0, read: { io_bytes: 4 * MIB } }),
    );
  });

  it("a run refuses more threads than fit, and a comparison makes do with fewer", async () => {
    expect((await limited("run --size=4m --numjobs=32 --threads=32")).error.code).toBe(
      "out-of-memory",
    );
    const sweep = "compare --rw=read --ios=100 --sweep=iodepth=1,2,3 --threads=16";
    expect((await limited(sweep)).results).toHaveLength(18);
  });
});
