import { renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { baselineSourceOf } from "@nvmeof/experiment";
import { compare } from "nvmeof";
import { describe, expect, it, onTestFinished } from "vitest";
import { report, run, saved, side } from "../support/fio-reports.js";

const LOADS = [
  { rw: "randread", bs: "4k", iodepth: "1" },
  { rw: "randread", bs: "4k", iodepth: "128" },
  // Several jobs, so that it is the link that they fill and not one core.
  { rw: "randread", bs: "128k", iodepth: "8", numjobs: "4" },
];

const options = {
  jobs: LOADS.map((load) => ({
    ...load,
    ioengine: "libaio",
    size: "16g",
    offset_increment: "16g",
    stonewall: true,
  })),
  ios: 2000,
  threads: 1,
};

/** Slow machines, a slow link, a long way, and another drive than the default. */
const HIDDEN = {
  ...{ "host.ghz": 2, "host.cpuFactor": 1.4, "target.ghz": 2, "target.cpuFactor": 1.4 },
  ...{ "ssd.profile": "optane", "ethernet.gbps": 10, "path.metres": 20_000 },
};

function fioFileOf(rows) {
  const jobs = rows.map(({ iops, bytesPerSecond, latencyUs, cpuUsPerIo }, index) => ({
    "job options": LOADS[index],
    read: side(iops, bytesPerSecond / iops / 1024, latencyUs.mean),
    sys_cpu: (iops * cpuUsPerIo.host) / 1e4 / (LOADS[index].numjobs ?? 1),
  }));
  return saved(report(...jobs));
}

describe("a baseline over a fabric", () => {
  it("predicts another fabric, with local runs beside it or without", async () => {
    const candidates = [
      ...["pcie", "tcp", "roce"].map((transport) => ({ label: transport, transport, set: HIDDEN })),
      { label: "defaults", transport: "roce" },
    ];
    const { results } = await compare({ ...options, candidates });
    const rowsOf = (wanted) => results.filter(({ label }) => label === wanted);
    const worstErrorOf = (rows) =>
      Math.max(...rows.map(({ iops }, i) => Math.abs(iops / rowsOf("roce")[i].iops - 1)));
    const [local, tcp] = ["pcie", "tcp"].map((label) => fioFileOf(rowsOf(label)));

    const roce = (more) => compare({ ...options, transports: ["roce"], ...more });
    const both = await roce({ baseline: [local, `tcp=${tcp}`] });
    const alone = await roce({ baseline: [`tcp=${tcp}`] });
    expect(worstErrorOf(rowsOf("defaults"))).toBeGreaterThan(0.5);
    expect(worstErrorOf(both.results)).toBeLessThan(0.15);
    expect(worstErrorOf(alone.results)).toBeLessThan(0.25);
    for (const { baseline } of [both, alone]) expect(baseline.worstError).toBeLessThan(0.1);
    expect(both.baseline.fitted).toMatchObject({ "ethernet.gbps": 10 });
    expect(alone.baseline.notes).toContainEqual(expect.stringContaining("no local run"));

    // The command has the fitted keys, and so needs no baseline.
    const pairs = [...both.command.matchAll(/--set ([\w.]+)=(\S+)/g)];
    const set = Object.fromEntries(pairs.map(([, key, text]) => [key, text]));
    expect((await roce({ set, shard: "99/99" })).scenario).toEqual(both.scenario);
  });

  describe("whose link is stated", () => {
    const roceAfter = (gbps, tcpIops) => {
      const fileAt = (iops) => saved(report(run("read", 128, 1, 16, iops)));
      return compare({
        baseline: [fileAt(25_000), `tcp=${fileAt(tcpIops)}`],
        set: { "ethernet.gbps": gbps },
        jobs: [{ ioengine: "libaio", rw: "read", bs: "128k", iodepth: 16, size: "16g" }],
        ...{ transports: ["roce"], ios: 500, threads: 1 },
      });
    };

    it("does not slow other fabrics to a ceiling far below it, and names that ceiling", async () => {
      const { baseline, results } = await roceAfter(100, 8900);
      expect(baseline.fitted).not.toHaveProperty(["ethernet.usableShare"]);
      expect(results[0].iops).toBeGreaterThan(2 * 8900);
      expect(baseline.notes).toContainEqual(expect.stringMatching(/9.33 Gb.s .* 100G.* 10G hop/));
    });

    it("says so if only a part of it can be used", async () => {
      const { baseline } = await roceAfter(10, 7000);
      expect(baseline.worstError).toBeLessThan(0.1);
      expect(baseline.notes).toContainEqual(expect.stringMatching(/only 7\d% of the 10G link/));
    });
  });

  it("has keys of which a driver's slow only its own transports, and the path's slow all", async () => {
    const transports = ["pcie", "tcp", "roce", "fc"];
    const sets = [
      {},
      { "path.delayUs": 100, "fc.delayUs": 50 },
      { "tcp.hostCpuFactor": 3, "rdma.targetCpuFactor": 3 },
    ];
    const candidates = sets.flatMap((set, index) =>
      transports.map((transport) => ({ label: `${transport}-${index}`, transport, set })),
    );
    const jobs = [{ ...LOADS[0], size: "400k" }];
    const { results } = await compare({ jobs, candidates, threads: 1 });
    const meansIn = (index) =>
      results.slice(4 * index, 4 * index + 4).map(({ latencyUs }) => latencyUs.mean);
    const addedIn = (index) => meansIn(index).map((us, i) => us - meansIn(0)[i]);
    const about = (wanted) => expect.toSatisfy((us) => Math.abs(us / wanted - 1) < 0.1);
    const some = expect.toSatisfy((us) => us > 2);
    expect(addedIn(1)).toEqual([0, about(100), about(100), about(150)]);
    expect(addedIn(2)).toEqual([0, some, some, 0]);
  });

  it("is told from a file with = in its name", () => {
    const path = saved("{}");
    renameSync(path, join(dirname(path), "tcp=a.json"));
    const before = process.cwd();
    process.chdir(dirname(path));
    onTestFinished(() => process.chdir(before));
    expect(
      ["tcp=a.json", "tcp=b.json", "roce=tcp=a.json", "runs/qd=1.json"].map(baselineSourceOf),
    ).toEqual([
      { transport: "pcie", path: "tcp=a.json" },
      { transport: "tcp", path: "b.json" },
      { transport: "roce", path: "tcp=a.json" },
      { transport: "pcie", path: "runs/qd=1.json" },
    ]);
    expect(() => baselineSourceOf("rocev=b.json")).toThrow(/no file .* no fabric "rocev".*roce/);
    expect(() => baselineSourceOf("tcp=")).toThrow("needs a file");
  });
});
