import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { FakeDevice, KIB, readFlags, run } from "../../../test/support/workload.js";
import { ZonedDevice } from "../../../test/support/zoned-device.js";
import { tieAmong } from "@nvmeof/workload";

const ZONE = 64 * KIB;
const inKib = (list) => list.map((bytes) => bytes / KIB);

/** Runs jobs that must not fail. */
function zbd(options, device = new ZonedDevice()) {
  const outcome = run(`zonemode=zbd ioengine=libaio ${options}`, device);
  expect(outcome.failures).toEqual([]);
  return { ...outcome, device, job: outcome.report.jobs[0], jobs: outcome.report.jobs };
}

/** A disk whose zones hold so many KiB each, and which has forgotten how they came there. */
function holding(kibs, options) {
  const device = new ZonedDevice(options);
  kibs.forEach((kib, zone) => kib && device.table.recordWrite((zone * ZONE) / 512, kib * 2));
  return device;
}

describe("writes", () => {
  it("fill each zone to its capacity in turn, one at a time, at any depth", () => {
    const { device, job } = zbd(
      "rw=write bs=16k iodepth=8 size=2z",
      new ZonedDevice({ capacityBytes: 48 * KIB }),
    );
    expect(inKib(device.offsets("write")).sort((a, b) => a - b)).toEqual([0, 16, 32, 64, 80, 96]);
    expect(Math.max(...device.log.map(({ depth }) => depth))).toBe(2);
    expect(job).toMatchObject({ zone_resets: 0, write: { io_bytes: 96 * KIB } });
  });

  it("go on from each write pointer, and reset a zone that is full", () => {
    const { device, job } = zbd("rw=write bs=32k size=3z", holding([32, 64, 0]));
    expect(inKib(device.offsets("write"))).toEqual([32, 64, 96, 128, 160]);
    expect([device.managed, job.zone_resets]).toEqual([["reset 1"], 1]);
  });

  it("finish a zone whose rest is too small, and shorten a write that would not fit", () => {
    const { device } = zbd("rw=write bs=24k size=2z", new ZonedDevice({ maxActive: 1 }));
    expect([inKib(device.offsets("write")), device.managed]).toEqual([
      [0, 24, 64, 88],
      ["finish 0", "finish 1"],
    ]);
    const mixed = zbd("rw=write bsrange=4k-48k");
    expect([mixed.device.managed, inKib(mixed.device.written)]).toEqual([[], Array(8).fill(64)]);
  });

  it("move all of io_size, though a pass holds less than its size", () => {
    const device = new ZonedDevice({ capacityBytes: 16 * KIB });
    const { job } = zbd("rw=write bs=16k size=2z io_size=2z", device);
    expect([job.write.io_bytes, job.zone_resets]).toEqual([2 * ZONE, 6]);
  });

  it("keep to the whole zones inside the region", () => {
    const { device } = zbd("rw=write bs=32k offset=32k size=192k");
    expect(inKib(device.written)).toEqual([0, 64, 64, 0, 0, 0, 0, 0]);
  });

  it.each([
    ["max_open_zones=3", {}, 3],
    ["numjobs=2 job_max_open_zones=2", {}, 4],
    ["numjobs=3", { maxOpen: 2, maxActive: 5 }, 2],
    ["ignore_zone_limits=1 max_open_zones=5", { maxOpen: 2 }, 5],
    ["", {}, 8],
  ])("at random keep within %s on %j", (options, limits, most) => {
    const { device } = zbd(
      `rw=randwrite iodepth=8 io_size=2m ${options}`.trim(),
      new ZonedDevice(limits),
    );
    expect(device.mostActive).toBe(most);
  });

  it("share one open zone fairly between jobs that have a region each", () => {
    const options =
      "rw=write iodepth=4 numjobs=2 size=4z offset_increment=4z time_based runtime=20ms";
    const [a, b] = zbd(options, new ZonedDevice({ maxOpen: 1 })).jobs.map(
      ({ write }) => write.io_bytes,
    );
    expect(Math.abs(a - b)).toBeLessThanOrEqual(ZONE);
  });

  it("are not held up by zones that others left open, unless the disk would be", () => {
    const options = "rw=randwrite offset=2z";
    expect(zbd(options, holding([4, 4], { maxOpen: 2 })).job.write.io_bytes).toBe(6 * ZONE);
    const { failures } = run(`zonemode=zbd ${options}`, holding([4, 4], { maxActive: 2 }));
    expect(failures).toEqual([expect.stringContaining("outside its region use up the limit")]);
  });

  it("reset a zone at every so many, once the threshold has been reached", () => {
    const options =
      "rw=write size=4z zone_reset_threshold=0.5 zone_reset_frequency=0.125 number_ios=48";
    const { device } = zbd(options);
    // 32 writes reach the threshold. The 8th and the 16th after that begin their zone again.
    expect([device.managed, inKib(device.written).slice(0, 4)]).toEqual([
      ["reset 2", "reset 2"],
      [64, 64, 4, 0],
    ]);
  });

  it.each(["before", "after"])(
    "find the write pointer again when one fails %s moving it",
    (when) => {
      const device = new ZonedDevice();
      device.spoil = (io) => (io === device.log[5] ? when : undefined);
      const { report } = run("zonemode=zbd rw=write size=2z continue_on_error=write", device);
      expect(report.jobs[0]).toMatchObject({ total_err: 1, write: { total_ios: 31 } });
    },
  );

  it("do not wait for each other's zones once the namespace has gone", () => {
    const device = new ZonedDevice({ maxOpen: 2 });
    device.spoil = ({ offset }) => {
      if (offset % ZONE === 0) return undefined;
      device.zones.report = (offset, count, done) => done(new Error("gone"));
      return "before";
    };
    const options = "zonemode=zbd rw=write numjobs=2 size=4z offset_increment=4z";
    const { report } = run(`${options} continue_on_error=all`, device);
    expect(report.jobs).toMatchObject([{ error: 5 }, { error: 5 }]);
  });
});

describe("reads", () => {
  it("in sequence take what is written, and pass over the rest", () => {
    const { device } = zbd("rw=read bs=8k", holding([16, 0, 12]));
    expect(inKib(device.offsets("read"))).toEqual([0, 8, 128]);
  });

  it("at random stay before the write pointers, unless told", () => {
    const { device, job } = zbd("rw=randread", holding([0, 8, 0, 0, 0, 0, 4]));
    expect([new Set(inKib(device.offsets("read"))), job.read.io_bytes]).toEqual([
      new Set([64, 68, 384]),
      8 * ZONE,
    ]);
    expect(zbd("rw=randread read_beyond_wp=1").device.blindReads).toBe(128);
  });

  it("end at once where nothing is written, and wait where a job is about to write", () => {
    expect(zbd("rw=randread time_based runtime=1").device.log).toEqual([]);
    const { jobs } = zbd("name=r rw=randread name=w rw=write startdelay=1ms");
    expect(jobs[0].read.io_bytes).toBe(8 * ZONE);
  });
});

it("a trim resets a zone, and at random only one that holds data", () => {
  expect(zbd("rw=trim bs=64k size=2z", holding([0, 4])).device.managed).toEqual([
    "reset 0",
    "reset 1",
  ]);
  const { device, job } = zbd("rw=randtrim bs=64k", holding([0, 4, 0, 64]));
  expect([device.managed.sort(), job.trim.total_ios]).toEqual([["reset 1", "reset 3"], 2]);
});

describe("verification", () => {
  it("resets the region first, and reads all of it back", () => {
    const { device, job } = zbd(
      "rw=randwrite verify=crc32c iodepth=8 size=3z",
      holding([4, 64, 0, 8]),
    );
    expect(device.managed).toEqual(["reset 0", "reset 1"]);
    expect([job.write.io_bytes, job.read.io_bytes]).toEqual([3 * ZONE, 3 * ZONE]);
  });

  it("catches a lost write, though other jobs would reset its zone", () => {
    const device = new ZonedDevice({ count: 2 });
    device.spoil = (io) => (io === device.log[0] ? "lost" : undefined);
    const jobs = "name=a verify=crc32c rate_iops=100 name=b io_size=4m startdelay=1ms";
    const { failures } = run(`zonemode=zbd rw=randwrite filename=disk ${jobs}`, device);
    expect(failures).toEqual([
      expect.stringMatching(/^job a: verify failed: .* the write was lost/),
    ]);
  });

  it("checks the writes that take the place of failed ones", () => {
    const device = new ZonedDevice({ count: 1 });
    device.spoil = (io) => (io === device.log[5] ? "before" : undefined);
    const options = "rw=write iodepth=4 verify=crc32c continue_on_error=write";
    const [{ read, write }] = run(`zonemode=zbd ioengine=libaio ${options}`, device).report.jobs;
    expect([read.total_ios, write.total_ios]).toEqual([12, 12]);
  });

  it("checks every written block in a later run, and fails if there is none", () => {
    const device = new ZonedDevice({ capacityBytes: 48 * KIB });
    const options = "rw=randwrite verify=crc32c";
    const { failures } = run(`zonemode=zbd ${options} verify_only`, device);
    expect(failures).toEqual([expect.stringContaining("nothing to verify")]);
    zbd(`${options} do_verify=0 number_ios=50`, device);
    expect(zbd(`${options} verify_only`, device).job.read.total_ios).toBe(50);
  });

  it.each([0, 16, 32, 48, 64])(
    "checks the block at %d KiB with verify_only, in a mix too",
    (kib) => {
      const device = new ZonedDevice();
      zbd("rw=write verify=crc32c do_verify=0 number_ios=17", device);
      // The last write is less than one read of the later run.
      const later = "zonemode=zbd rw=rw rwmixread=90 bs=16k verify=crc32c verify_only";
      expect(run(later, device).failures).toEqual([]);
      device.bytes.fill(0, kib * KIB, kib * KIB + 512);
      expect(run(later, device).failures).toEqual([
        expect.stringContaining(`offset ${kib * KIB} `),
      ]);
    },
  );
});

it("any mix of jobs keeps the zones' rules, verifies, and ends", () => {
  const one = (...choices) => fc.constantFrom(...choices);
  const job = fc
    .tuple(
      one(
        "write",
        "randwrite",
        "randwrite",
        "rw",
        "randrw",
        "read",
        "randread",
        "randtrim",
        "trim",
      ).map((rw) => `rw=${rw}`),
      one("bs=4k,4k,64k", "bs=20k,20k,64k", "bsrange=2k-32k,2k-32k,64k-64k"),
      one("iodepth=1", "iodepth=7"),
      one("numjobs=1", "numjobs=3"),
      one("size=8z", "size=1z", "offset=3z"),
      one("loops=1", "loops=2", "io_size=600k", "time_based runtime=3ms", "ramp_time=1ms"),
      one(
        "fsync=0",
        "fsync=3",
        "job_max_open_zones=1",
        "zone_reset_frequency=0.1",
        "stonewall",
        "verify_backlog=3",
      ),
      fc.boolean(),
    )
    .map(([rw, ...rest]) =>
      [
        rw,
        ...rest.slice(0, -1),
        ...(rest.at(-1) && /write|=rw|drw/.test(rw) ? ["verify=crc32c"] : []),
      ].join(" "),
    );
  const disk = fc.record({
    capacityBytes: one(64 * KIB, 44 * KIB),
    maxOpen: one(1, 3, Infinity),
    latencyNs: one("jitter", "jitter", 1e5),
  });
  const holds = fc.property(
    fc.array(job, { minLength: 1, maxLength: 3 }),
    disk,
    (jobs, options) => {
      const sections = jobs.map((each, index) => `name=j${index} ${each}`).join(" ");
      const { device } = zbd(`filename=disk ${sections}`, holding([0, 6], options));
      expect(device.blindReads).toBe(0);
    },
  );
  fc.assert(holds, { numRuns: Number(process.env.ZONE_RUNS ?? 60) });
});

describe("on a plain disk", () => {
  it("zones are imagined: they start empty, take writes side by side, and reset without a command", () => {
    const device = new FakeDevice({ stores: true, latencyNs: "jitter" });
    const options = "zonesize=64k zonecapacity=32k size=2z bs=16k iodepth=4 verify=crc32c";
    const { jobs } = zbd(`${options} name=w rw=write loops=2 name=r rw=read stonewall`, device);
    expect(inKib(device.offsets("write"))).toEqual([0, 16, 64, 80, 0, 16, 64, 80]);
    expect(device.log[3].depth).toBe(4);
    expect([device.offsets("trim"), jobs[0].zone_resets, jobs[1].read.io_bytes]).toEqual([
      [],
      2,
      64 * KIB,
    ]);
  });

  it.each([
    ["zonemode=zbd", "is not zoned, so zonemode=zbd needs a zonesize"],
    ["zonemode=zbd zonesize=1000", "must be multiples of the 512-byte block size"],
    ["zonemode=zbd zonesize=64k zonecapacity=128k", "zonecapacity cannot be larger"],
    ["zonemode=zbd name=a zonesize=64k name=b zonesize=128k", "another zonesize"],
    ["zonesize=64k", "zonesize needs zonemode=zbd"],
    ["size=2z", "in zones needs zonemode=zbd"],
    ["zonemode=zbd zonesize=64k bs=1000", "block size, which zonemode=zbd needs"],
  ])("%s is refused", (options, message) => expect(() => run(options)).toThrow(message));
});

it.each([
  [
    "zonemode=none rw=randwrite",
    "its namespace is zoned, and takes writes only at each zone's write pointer; add zonemode=zbd",
  ],
  ["zonesize=1m", "the namespace's zones have 65536"],
  ["rw=trim", "bs must be 65536"],
  ["bs=128k", "a zone of 64 KiB cannot hold an I/O of 131072 bytes"],
  ["offset=4k size=64k", "holds no whole zone"],
  ["max_open_zones=5", "passes the namespace's limit of 4"],
  ["name=a max_open_zones=2 name=b max_open_zones=3", "an earlier one has 2"],
  ["rw=trimwrite", "rw=trimwrite is not supported with zonemode=zbd"],
  ["flow=1", "flow is not supported"],
  ["rw=trim verify=crc32c verify_only", "verify_only with rw=trim is not supported"],
  ["nrfiles=2", "nrfiles is not supported"],
  ["zoneskip=64k", "zoneskip is not supported with zonemode=zbd"],
  ["zone_append=1", "zone_append=1: this way of using zones is not supported"],
])("%s is refused before any I/O", (options, message) => {
  const device = new ZonedDevice({ maxOpen: 4 });
  expect(() => run(`zonemode=zbd ${options}`, device)).toThrow(message);
  expect(device.log).toEqual([]);
});

it("jobs that change zones share one thread", () => {
  const tieOf = (rw) => tieAmong(readFlags(`zonemode=zbd rw=${rw}`).jobs);
  expect(["write", "trim", "read"].map(tieOf)).toEqual(["zonemode=zbd", "zonemode=zbd", undefined]);
});
