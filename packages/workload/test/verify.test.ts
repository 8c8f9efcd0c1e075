import fc from "fast-check";
import { expect, test } from "vitest";
import { planRun } from "../dist/index.js";
import {
  FakeDevice,
  KIB,
  type LoggedIo,
  readFlags,
  run,
  startOn,
} from "../../../test/support/workload.js";

const newDevice = (blockBytes = 512) =>
  new FakeDevice({ sizeBytes: 128 * KIB, blockBytes, stores: true, latencyNs: "jitter" });

const anyJob = (...modes: string[]) =>
  fc
    .tuple(
      fc.constantFrom(...modes).map((rw) => `verify=crc32c rw=${rw}`),
      fc.constantFrom("bs=4k", "bs=1k,8k", "bsrange=512-16k", "bssplit=1k/50:1536/30:12k/20"),
      fc.constantFrom("norandommap", "norandommap=0", "blockalign=512"),
      fc.constantFrom("loops=1", "loops=3", "io_size=300k", "time_based runtime=3ms"),
      fc.constantFrom("fsync=0", "fsync=3 end_fsync=1", "ramp_time=1ms", "offset=7k"),
      fc.constantFrom("nrfiles=1", "nrfiles=3", "percentage_random=50", "random_distribution=zipf"),
      fc.constantFrom("verify=md5", "verify_pattern=0xabcdef%o"),
      fc.constantFrom(
        "verify_backlog=0",
        "verify_backlog=1",
        "verify_backlog=9 verify_backlog_batch=4",
      ),
      fc.integer({ min: 1, max: 32 }).map((depth) => `iodepth=${depth}`),
      fc.nat().map((seed) => `randseed=${seed}`),
    )
    .map((options) => options.join(" "));

const WRITING = ["write", "write:2k", "write:-16k", "randwrite", "randwrite:3", "rw", "randrw"];

test("a sound device passes, however I/Os overlap and clones are spread over threads", () => {
  const extra = fc.constantFrom("", " verify=pattern verify_pattern=7%o", " trim_percentage=20");
  const jobs = fc
    .tuple(anyJob(...WRITING, "trimwrite", "randtrimwrite"), extra)
    .map((parts) => parts.join(""));
  const upToThree = fc.integer({ min: 1, max: 3 });
  const property = fc.property(jobs, upToThree, upToThree, (job, clones, threads) => {
    const { failures, report } = run(`${job} numjobs=${clones}`, newDevice(), threads);
    expect(failures).toEqual([]);
    expect(report.jobs[0]!.read.total_ios).toBeGreaterThan(0);
  });
  fc.assert(property, { numRuns: 300 });
});

test("a job that is made to expire still reads back all that it wrote", () => {
  const device = newDevice();
  const [clones] = planRun(readFlags("verify=crc32c rw=randwrite bs=1k"), () => device).phases;
  let hasEnded = false;
  const running = startOn(clones, [device], () => (hasEnded = true));
  device.clock.runUntil(() => device.log.length === 10);
  running.expire();
  device.clock.runUntil(() => hasEnded);
  expect(running.progress()).toMatchObject({ writeIos: 10, readIos: 10 });
});

test("losing the last write is always caught", () => {
  fc.assert(
    fc.property(anyJob(...WRITING), (job) => {
      const lost = run(job, newDevice()).device.log.findLastIndex(({ kind }) => kind === "write");
      const device = newDevice();
      device.tamper = (io) => (io === device.log[lost] ? "skip" : undefined);
      const { failures, report } = run(job, device);
      expect(failures[0]).toMatch(/stale|lost/);
      expect(report.jobs[0]!.error).toBe(84);
    }),
  );
});

test("any flipped bit is caught by a later run that only reads", () => {
  fc.assert(
    fc.property(fc.nat(128 * KIB - 1), fc.nat(7), fc.constantFrom(512, 4096), (at, bit, block) => {
      const { device } = run(
        "rw=randwrite bsrange=4k-32k verify=md5 do_verify=0",
        newDevice(block),
      );
      expect(device.offsets("read")).toEqual([]);
      expect(run("rw=read bs=8k verify=md5", device).failures).toEqual([]);
      device.bytes![at]! ^= 1 << bit;
      expect(run("rw=randread verify=md5", device).failures).toEqual([
        expect.stringContaining(`the block at offset ${at - (at % block)} `),
      ]);
    }),
  );
});

test("a read from the wrong place is named as misplaced", () => {
  const device = newDevice();
  device.tamper = (io) => {
    if (io.kind === "read" && io.offset === 8192) io.offset = 0;
  };
  expect(run("rw=write verify=md5", device).failures).toEqual([
    "job job: verify failed: the block at offset 8192 is misplaced: it was written to offset 0",
  ]);
});

test("a read that transfers nothing does not pass on what its buffer held", () => {
  const device = newDevice();
  device.tamper = (io) => (io.kind === "read" ? "skip" : undefined);
  expect(run("rw=write size=4k verify=md5", device).failures).toHaveLength(1);
});

test.each([1, 3])("%i clones notice that they read what the same job wrote last time", (clones) => {
  const job = `rw=randwrite verify=md5 numjobs=${clones}`;
  const { device } = run(job, newDevice());
  device.tamper = (io) => (io.kind === "write" ? "skip" : undefined);
  expect(run(job, device).failures[0]).toContain("an earlier job or run");
});

test("verify_only checks the blocks that the job would write, and writes nothing", () => {
  const job = "rw=randwrite io_size=32k verify=md5";
  const { device } = run(job, newDevice());
  const written = device.offsets("write");
  device.log.length = 0;
  expect(run(`${job} verify_only`, device).failures).toEqual([]);
  expect(device.log.map(({ kind, offset }: LoggedIo) => [kind, offset])).toEqual(
    written.map((offset) => ["read", offset]),
  );
  expect(run(`${job} verify_only`, newDevice()).failures).toHaveLength(8);
});

test("a mismatch ends the job after its pass, or at once with verify_fatal", () => {
  const patient = run("verify=md5 loops=5", newDevice());
  expect(patient.device.log).toHaveLength(32);
  expect(patient.failures.slice(20)).toEqual(["and 12 more"]);
  expect(run("verify=md5 verify_fatal=1", newDevice()).device.log).toHaveLength(1);
});

test("verify=null reads back and compares nothing", () => {
  const { failures, report } = run("rw=write verify=null", new FakeDevice());
  expect([failures, report.jobs[0]!.read.total_ios]).toEqual([[], 256]);
});

test("a mix with no writes in it expects nothing of the disk", () => {
  expect(run("rw=randrw rwmixread=100 verify=md5", newDevice()).failures).toEqual([]);
});
