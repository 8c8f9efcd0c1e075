import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { formatComparison } from "@nvmeof/report/comparison";
import { compare } from "nvmeof";
import { describe, expect, it } from "vitest";
import { inDetail, nvmeof, scratchFolder, start } from "../support/command-line.js";

const words = (text) => text.split(" ");

function scenarioFile(text) {
  const path = join(scratchFolder(), "rack.yaml");
  writeFileSync(path, text);
  return path;
}

describe("compare", () => {
  it("puts no p99 below the mean when a full link makes every latency the same", async () => {
    const { results } = await compare({
      transports: ["fc"],
      jobs: [{ rw: "read", bs: "128k" }],
      set: { "ssd.profile": "none" },
      sweep: { iodepth: [16, 64] },
      ios: 500,
    });
    const ratios = results.map(({ latencyUs }) => latencyUs.p99 / latencyUs.mean);
    expect(Math.min(...ratios)).toBeGreaterThanOrEqual(1);
    expect(Math.max(...ratios)).toBeLessThan(1.02);
  });

  it.each(["", "\ufeff\r\n", "# to do\n", "{}", "path: {}\n"])(
    "refuses the empty scenario %j, as a failed redirection leaves one",
    async (text) => {
      await expect(compare({ scenario: scenarioFile(text) })).rejects.toMatchObject({
        code: "bad-file",
        message: expect.stringMatching(/rack.yaml: it is empty, or sets nothing/),
      });
    },
  );

  it("gives the same bytes for the same seed, whatever the number of workers", async () => {
    const args = words(
      "compare --transports pcie,scsi,tcp --set path.loss=0.001 --rw=randrw --ios 500 --json",
    );
    const [one, three, reseeded] = [
      await nvmeof(...args, "--threads=1"),
      await nvmeof(...args, "--threads=3"),
      await nvmeof(...args, "--seed=2"),
    ];
    expect(JSON.parse(one.stdout).results).toHaveLength(3);
    expect(three).toEqual(one);
    expect(JSON.parse(reseeded.stdout).results).not.toEqual(JSON.parse(one.stdout).results);
  });

  it("says that it modelled, what limits each row, and which figures are thin", async () => {
    const { status, stdout } = await inDetail(
      ...words("compare --transports pcie,tcp,iwarp --rw=randread --ios 2000"),
    );
    expect(status).toBe(0);
    expect(stdout).toMatch(/^Modelled, not measured: 1 kernel host, 1 flash drive, 100G Ethernet/m);
    expect(stdout).toMatch(/ tcp .* \d+% +\+[\d.]+ us +[\d.]+ us +queue-depth /);
    expect(stdout).toMatch(/ tcp .* ~[\d.]+ us /);
    expect(stdout).toMatch(/ iwarp .* uncalibrated$/m);
    expect(stdout).toMatch(/2,000 I\/Os, \d+ ms/);
  });

  it("fits its one table to COLUMNS, or else to 80", async () => {
    const printed = async (COLUMNS) => {
      const args = words("compare --transports pcie,tcp --rw=randrw --ios 200");
      return (await start(args, { env: { ...process.env, COLUMNS } }).ended).stdout;
    };
    const widthOf = (text) => Math.max(...text.split("\n").map(({ length }) => length));
    const [usual, wide] = await Promise.all(["wide", "160"].map(printed));
    expect(usual).toContain("job: 50% reads, 4 KiB, random, depth 1\n");
    expect(widthOf(usual)).toBeLessThanOrEqual(80);
    expect(widthOf(wide)).toBeLessThanOrEqual(160);
    expect([usual, wide].map((text) => text.includes("evidence"))).toEqual([false, true]);
  });

  it("tells the fabrics apart with each built-in job", async () => {
    const { results } = await compare({ transports: ["roce", "tcp"], ios: 2000 });
    const [roce, tcp] = [results.slice(0, 3), results.slice(3)];
    expect(results.map(({ bottleneck }) => bottleneck)).not.toContain("ssd");
    expect(Math.min(...roce.map(({ iops }, job) => iops / tcp[job].iops))).toBeGreaterThan(1.1);
  });

  it.each([
    [{}, 4],
    [{ set: { "ssd.count": 1 } }, 1],
    [{ scenario: { path: { metres: 20 } } }, 1],
    [{ jobs: [{ rw: "read" }] }, 1],
  ])(
    "given %j models %i drives, and so does the command that it prints",
    async (options, count) => {
      const first = await compare({ ...options, transports: ["pcie"], ios: 50 });
      expect(first.scenario.ssd.count).toBe(count);
      const again = await nvmeof(...words(first.command).slice(1), "--json");
      expect(JSON.parse(again.stdout)).toEqual(first);
    },
  );

  it("records each job, under the result that counts it", async () => {
    const { jobs, results } = await compare({
      jobs: [
        { name: "a", rw: "randrw", rwmixread: 70, bs: "8k", iodepth: 4, rate_iops: "700,300" },
        { name: "b", rw: "write", bsrange: "4k-16k", numjobs: 2, fsync: 1, size: "64k" },
        { name: "after", rw: "read", wait_for: "b", size: "64k" },
        { name: "apart", rw: "read", rate: "1m", new_group: true },
      ],
      transports: ["pcie"],
      ios: 50,
    });
    expect(jobs).toMatchObject([
      { name: "a", rw: "randrw", readPercent: 70, blockBytes: 8192, iodepth: 4, rateIops: 1000 },
      { group: "a", readPercent: 0, blockRangeBytes: [4096, 16_384], numjobs: 2, flushes: true },
      { name: "after", readPercent: 100 },
      { name: "apart", rateBytesPerSecond: 2 ** 20 },
    ]);
    expect([...new Set(jobs.map(({ group }) => group))]).toEqual(results.map(({ job }) => job));
  });

  it("lets --set beat the file, and a candidate beat both", async () => {
    const scenario = scenarioFile("ssd: { profile: none }\nethernet:\n  gbps: 1\n  mtu: 1500\n");
    const { stdout } = await nvmeof(
      ...words(
        "compare --rw=read --bs=4k --iodepth=16 --ios=300 --json --set ethernet.gbps=10 --set bs=64k",
      ),
      ...words("--candidate plain=tcp --candidate slow=tcp,ethernet.gbps=2,bs=32k,8k --scenario"),
      scenario,
    );
    const comparison = JSON.parse(stdout);
    expect(comparison).toMatchObject({
      schema: 1,
      mode: "modelled",
      seed: 1,
      scenario: { host: { cores: 8 }, ethernet: { gbps: 10, mtu: 1500 } },
    });
    const figures = comparison.results.map(({ label, iops, bytesPerSecond, bottleneck }) => [
      label,
      Math.round(bytesPerSecond / iops),
      Math.round(bytesPerSecond / 125e6 / 0.94),
      bottleneck,
    ]);
    expect(figures).toEqual([
      ["plain", 65_536, 10, "link"],
      ["slow", 32_768, 2, "link"],
    ]);
  });

  it("takes back the scenario that it prints", async () => {
    const options = { jobs: [{ rw: "randrw" }], transports: ["pcie", "tcp"], ios: 200 };
    const first = await compare({
      ...options,
      set: { "ssd.profile": "optane", "path.metres": 300 },
    });
    expect(
      await compare({ ...options, scenario: scenarioFile(JSON.stringify(first.scenario)) }),
    ).toEqual(first);
    expect(await compare({ ...options, scenario: first.scenario })).toEqual(first);
    const [, { breakdownUs, latencyUs, read, write, iops, tooFewSamples }] = first.results;
    expect(Object.values(breakdownUs).reduce((sum, each) => sum + each)).toBeCloseTo(
      latencyUs.mean,
      2,
    );
    expect(read.iops + write.iops).toBeCloseTo(iops, 2);
    expect(tooFewSamples).toEqual(["p99", "p999"]);
  });

  it("carries data from job to job when they verify, and counts what does not", async () => {
    const region = { size: "2m", verify: "crc32c", stonewall: true };
    const jobs = [
      { ...region, rw: "write", do_verify: 0 },
      { ...region, rw: "randread" },
      { ...region, rw: "read", offset: "1m" },
    ];
    const { results } = await compare({ jobs, transports: ["tcp"], ios: 10 });
    expect(results.map(({ errors }) => errors)).toEqual([0, 0, 256]);
  });

  it("gives a row to each group that runs together", async () => {
    const jobs = [
      { name: "reader", rw: "randread" },
      { name: "writer", rw: "write", bs: "128k", iodepth: 32, new_group: true },
    ];
    const [alone, beside] = await Promise.all(
      [jobs.slice(0, 1), jobs].map((each) =>
        compare({ jobs: each, transports: ["pcie"], ios: 2000 }),
      ),
    );
    expect(beside.results.map(({ job }) => job)).toEqual(["reader", "writer"]);
    expect(beside.results[0].latencyUs.mean).toBeGreaterThan(1.5 * alone.results[0].latencyUs.mean);
  });

  it("reports a group that starts late, and one that is over within the warm-up", async () => {
    const jobs = [
      { iodepth: 8 },
      { size: "16k", new_group: true },
      { startdelay: 60, new_group: true },
    ];
    const { results } = await compare({ jobs, transports: ["pcie"], ios: 900 });
    expect(results.map(({ ios }) => ios)).toEqual([
      expect.any(Number),
      4,
      expect.toSatisfy((ios) => ios > 50),
    ]);
  });

  it("ends early, with what it has, when it is told to", async () => {
    const stop = new AbortController();
    const onProgress = ({ simulations }) => simulations.done > 0 && stop.abort();
    const jobs = [
      { name: "short", size: "4k" },
      { name: "long", time_based: true, runtime: "1d", stonewall: true },
    ];
    const { results } = await compare({
      jobs,
      transports: ["tcp"],
      ios: 1e9,
      signal: stop.signal,
      onProgress,
    });
    expect(results.map(({ job }) => job)).toEqual(["short"]);
  });
});

describe("compare refuses", () => {
  it.each([
    [
      "host:\n  coers: 4\n",
      /rack.yaml:2: a scenario has no key host.coers; did you mean host.cores\?/,
    ],
    ["ssd: {}\nmetres: 5\n", /rack.yaml:2: .*did you mean path.metres\?/],
    ["path:\n  switches: 1\n  metres: -5\n", /rack.yaml:3: path.metres must be a number from 0 to/],
    [
      "host: { count: 1000000000 }",
      /rack.yaml:1: host.count must be a whole number from 1 to 1024/,
    ],
    ["ethernet:\n  gbps: 100G\n", /rack.yaml:2: ethernet.gbps must be a number/],
    ["host:\n  cores:\n", /rack.yaml:2: host.cores (needs a value|must be)/],
  ])("the scenario %j", async (text, message) => {
    await expect(compare({ scenario: scenarioFile(text) })).rejects.toMatchObject({
      code: "bad-file",
      message: expect.stringMatching(message),
    });
  });

  it.each([
    [{ set: { gbps: 25 } }, /did you mean ethernet.gbps/],
    [{ set: { iodpeth: 2 } }, /iodepth/],
    [{ set: { "path.switches": 0, "host.count": 2 } }, /set target.ports=2/],
    [{ set: { "host.count": 1024, iodepth: 4096 } }, /I\/Os in flight over all hosts/],
    [{ transports: ["tpc"] }, /did you mean tcp/],
    [
      { transports: ["tcp"], candidates: [{ label: "tcp", transport: "tcp" }] },
      /two candidates are called tcp/,
    ],
    [{ targets: ["tcp://127.0.0.1"] }, /`targets` needs `live`/],
    [{ tlsKey: "env:KEY" }, /`tlsKey` needs `live`/],
    [{ dhchapSecret: "env:KEY" }, /`dhchapSecret` needs `live`/],
    [{ live: true, seed: 3 }, /`seed` is for the model/],
  ])("%j", (options, message) => expect(compare(options)).rejects.toThrow(message));

  it("to wait for a fabric that loses everything", async () => {
    const { status, stderr } = await nvmeof(
      ...words("compare --transports pcie,tcp --rw=read --ios=10 --set path.loss=1"),
    );
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(/^nvmeof: tcp: the modelled fabric makes no progress .*path.loss.*\n$/),
    ]);
  });
});

it("gives a job's trims figures and a line of their own", async () => {
  const jobs = [{ rw: "trimwrite", bs: "4k", size: "1m" }];
  const comparison = await compare({ jobs, transports: ["tcp"] });
  const [{ iops, write, trim }] = comparison.results;
  expect((write.iops + trim.iops) / iops).toBeCloseTo(1);
  expect(trim.iops / write.iops).toBeCloseTo(1, 1);
  expect(formatComparison(comparison)).toMatch(/├ writes +\d.*\n +└ trims +\d/);
});
