import { describe, expect, it } from "vitest";
import { compare } from "@nvmeof/experiment";

const defaults = { bs: "4k", iodepth: 4, size: "1m" };
const ENDLESS = { time_based: true, runtime: "1h" };
const ON_PCIE = { transports: ["pcie"], threads: 1, defaults };
const countsOf = ({ results }) => results.map(({ job, ios }) => [job, ios]);

describe.each([true, false])("with live %s", (live) => {
  it("a job that waits for another has a row of its own, and verifies what that wrote", async () => {
    const jobs = [
      { name: "fill", rw: "write", verify: "crc32c", do_verify: false },
      { name: "check", rw: "read", verify: "crc32c", wait_for: "fill" },
    ];
    const { results } = await compare({ ...ON_PCIE, live, jobs });
    expect(results).toMatchObject([
      { job: "fill", ios: 256, errors: 0, read: { iops: 0 } },
      { job: "check", ios: 256, errors: 0, write: { iops: 0 } },
    ]);
  });

  it.each([
    ["all", ["first"]],
    ["stonewall", ["first", "second"]],
  ])("exit_what=%s leaves the rows of %j", async (exit_what, names) => {
    const jobs = [
      { name: "first", exitall: true, exit_what },
      { name: "second", stonewall: true },
    ];
    const comparison = await compare({ ...ON_PCIE, live, jobs });
    expect(countsOf(comparison)).toEqual(names.map((name) => [name, 256]));
  });
});

describe("in the model", () => {
  it("a job that waits for an hour's run is measured as if it ran alone", async () => {
    const reads = { name: "reads", rw: "randread", ...ENDLESS };
    const writes = { name: "writes", rw: "write", bs: "128k", ...ENDLESS };
    const iopsOf = async (...jobs) =>
      (await compare({ ...ON_PCIE, ios: 2000, jobs })).results.at(-1).iops;
    const alone = await iopsOf(reads);
    expect(await iopsOf(writes, { ...reads, new_group: true })).toBeLessThan(alone * 0.8);
    expect(await iopsOf(writes, { ...reads, wait_for: "writes" })).toBeGreaterThan(alone * 0.9);
  });

  it.each([
    [{ runtime: "1h" }, false],
    [{ runtime: "2h" }, true],
    [{ time_based: false, runtime: 0, loops: 1e3 }, false],
    [{ time_based: false, runtime: 0, loops: 1e7 }, true],
  ])("a job that waits an hour meets a load with %j only if that lasts", async (end, meets) => {
    const reads = { rw: "randread", ...ENDLESS };
    const jobs = [
      { name: "first", ...reads },
      { name: "load", ...reads, size: "64m", bs: "128k", iodepth: 64, new_group: true, ...end },
      { name: "waiter", ...reads, wait_for: "first" },
    ];
    const [first, , waiter] = (await compare({ ...ON_PCIE, ios: 2000, jobs })).results;
    expect(waiter.iops > 3 * first.iops).toBe(!meets);
  });

  it("a job that waits finds its depth for a latency target", async () => {
    const target = { latency_target: "200us", latency_window: "100ms", latency_percentile: 90 };
    const jobs = [
      { name: "first", rw: "randread", ...ENDLESS },
      { name: "seeker", rw: "randread", ...ENDLESS, ...target, iodepth: 256, wait_for: "first" },
    ];
    const { results } = await compare({ ...ON_PCIE, ios: 500, jobs });
    expect(results[1].latencyDepth).toBeGreaterThan(16);
  });

  it("a long job that only reads is not run to its end for the sake of a later verify", async () => {
    const jobs = [
      { name: "reads", rw: "randread", size: "100g" },
      { name: "verified", rw: "write", verify: "crc32c", stonewall: true },
    ];
    const comparison = await compare({ ...ON_PCIE, ios: 600, jobs });
    expect(countsOf(comparison)).toEqual([
      ["reads", 600],
      ["verified", 512],
    ]);
  });

  it("shards of a run that is called off merge into the whole", async () => {
    const jobs = [
      { name: "first", exitall: true, exit_what: "all" },
      { name: "second", stonewall: true },
    ];
    const options = { ...ON_PCIE, transports: ["pcie", "scsi"], jobs };
    const shards = [];
    for (const shard of ["1/2", "2/2"]) shards.push(await compare({ ...options, shard }));
    expect(await compare({ merge: shards })).toEqual(await compare(options));
  });
});
