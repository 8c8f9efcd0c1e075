import fc from "fast-check";
import { expect, test } from "vitest";
import { bytesNeeded, planRun } from "../dist/index.js";
import { KIB, MIB, readFlags } from "../../../test/support/workload.js";

const plan = (options: string, sizeBytes = MIB) =>
  planRun(readFlags(options), () => ({ sizeBytes, blockBytes: 512 }));

test.each([
  ["rw=read", [[0, 1024]]],
  ["offset=512k", [[512, 512]]],
  ["size=3% offset=33%", [[340, 28]]],
  ["size=150%", [[0, 1024]]],
  ["filesize=32k size=16k offset=24k", [[24, 8]]],
  [
    "size=16k offset=8k offset_increment=25% numjobs=2",
    [
      [8, 16],
      [264, 16],
    ],
  ],
])("%s covers the regions %j, in KiB", (options, regions) => {
  const clones = plan(options).phases[0]!;
  expect(clones.map((clone) => [clone.startBytes / KIB, clone.sizeBytes / KIB])).toEqual(regions);
});

test.each([
  ["bs=100 size=500", "its region of 500 bytes at 0 holds no whole block of 512 bytes"],
  [
    "zonemode=strided zonesize=4k zoneskip=100",
    "zonerange plus zoneskip is 4196 bytes, not a multiple",
  ],
  ["offset=100", "offset is 100 bytes"],
  ["rw=read:8", "the skip after rw is 8 bytes"],
  ["size=2m", "it reaches to byte 2097152, but the device has 1048576"],
  ["size=512k offset_increment=512k numjobs=3", "it reaches to byte 1572864"],
  ["filesize=2m", "filesize asks for 2097152 bytes"],
  ["size=2k", "cannot hold an I/O of 4096 bytes"],
  ["bs=1m iodepth=4096", "limit of 2 GiB"],
  ["bs=1m numjobs=10000", "limit of 8 GiB"],
])("%s does not fit", (options, problem) => {
  expect(() => plan(options)).toThrow(problem);
});

test("stonewall starts a phase and a group, and new_group only a group", () => {
  const { phases, entries } = plan("name=a name=b stonewall numjobs=2 name=c name=d new_group");
  expect(phases.map((clones) => clones.map(({ job }) => job.name).join(""))).toEqual(["a", "bbcd"]);
  expect(entries.map(({ groupId }) => groupId)).toEqual([0, 1, 1, 1, 2]);
});

test("group_reporting joins a group under its first job's name", () => {
  const { entries } = plan("group_reporting name=a numjobs=2 name=b name=c stonewall");
  expect(entries.map(({ job, cloneCount }) => [job.name, cloneCount])).toEqual([
    ["a", 3],
    ["c", 1],
  ]);
});

test("only a clone whose region another writes to expects company", () => {
  const options = "verify=md5 rw=write size=8k name=a name=b offset=4k name=c offset=12k";
  expect(plan(options).phases[0]!.map((clone) => clone.othersWrite[0])).toEqual([
    true,
    true,
    false,
  ]);
});

test("bytesNeeded is exact for absolute sizes, and one I/O for a job that adapts", () => {
  const needed = (options: string) => bytesNeeded(readFlags(options).jobs[0]!);
  expect(needed("size=1m offset=1m offset_increment=2m numjobs=3")).toBe(6 * MIB);
  expect(needed("size=50%")).toBe(4096);
});

test("a device of bytesNeeded holds the job", () => {
  const amount = fc.oneof(
    fc.nat(300).map((blocks) => `${blocks * 4}k`),
    fc.nat(20).map((percent) => `${percent}%`),
  );
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 99 }), amount, amount, (blocks, offset, increment) => {
      const options = `size=${blocks * 4}k offset=${offset} offset_increment=${increment} numjobs=4`;
      const clones = plan(options, bytesNeeded(readFlags(options).jobs[0]!)).phases[0]!;
      expect(clones.map(({ sizeBytes }) => sizeBytes)).toEqual(Array(4).fill(blocks * 4 * KIB));
    }),
  );
});
