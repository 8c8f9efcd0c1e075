import { Random } from "@nvmeof/wire";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Shuffle } from "../dist/engine/shuffle.js";
import { planRun } from "../dist/index.js";
import { FakeDevice, KIB, readFlags, run, startOn } from "../../../test/support/workload.js";

/** The I/Os of a job in brief: "r4" is a read at 4 KiB, and "f" a flush. */
const trace = (options: string): string =>
  run(options)
    .device.log.map(({ kind, offset }) => (kind === "flush" ? "f" : `${kind[0]}${offset / KIB}`))
    .join(" ");

function start(options: string, device: FakeDevice) {
  const state = { ends: 0 };
  const clones = planRun(readFlags(options), () => device).phases[0]!;
  return { state, running: startOn(clones, [device], () => state.ends++) };
}

describe("patterns", () => {
  test.each([
    ["size=18k", "r0 r4 r8 r12"],
    ["size=16k offset=8k rw=write:4k", "w8 w16 w8 w16"],
    ["size=20k rw=read:-8k", "r0 r12 r8 r4 r0"],
    ["size=8k rw=trimwrite", "t0 w0 t4 w4"],
    ["size=8k io_size=20k rw=trim", "t0 t4 t0 t4 t0"],
    ["size=16k loops=2 number_ios=3", "r0 r4 r8 r12 r0 r4"],
    ["size=16k rw=write fsync=2", "w0 w4 f w8 w12"],
    ["size=8k rw=write end_fsync=1 verify=null loops=2", "w0 w4 f r0 r4 w0 w4 f r0 r4"],
  ])("%s issues %s", (options, expected) => {
    expect(trace(options)).toBe(expected);
  });

  test("a shuffle deals each number once", () => {
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 3000 }), fc.nat(), (count, seed) => {
        const shuffle = new Shuffle(count, new Random(seed));
        const dealt = Array.from({ length: count }, () => shuffle.next());
        expect(dealt.sort((a, b) => a - b)).toEqual([...dealt.keys()]);
        expect(shuffle.next()).toBe(-1);
      }),
    );
  });

  test("random I/O covers its region exactly once in each loop, whatever the sizes", () => {
    const sizes = fc.constantFrom("bs=512", "bsrange=512-8k", "bssplit=512/10:4k/60:16k/30");
    const rw = fc.constantFrom("randread", "randrw", "randwrite:3", "randtrim");
    fc.assert(
      fc.property(sizes, rw, fc.integer({ min: 32, max: 2000 }), (bs, mode, blocks) => {
        const { log } = run(`rw=${mode} ${bs} offset=4k size=${blocks * 512} loops=2`).device;
        const visits = new Uint8Array(blocks);
        for (const { offset, length } of log) {
          for (let at = offset; at < offset + length; at += 512) visits[at / 512 - 8]!++;
        }
        expect(new Set(visits)).toEqual(new Set([2]));
      }),
    );
  });

  test("norandommap draws with replacement", () => {
    const distinct = new Set(run("rw=randread norandommap").device.offsets("read")).size;
    expect(distinct / 256).toBeCloseTo(1 - 1 / Math.E, 1);
  });

  test.each(["", " norandommap"])("offsets spread evenly over 8 PiB%s", (option) => {
    const device = new FakeDevice({ sizeBytes: 2 ** 53 });
    const offsets = run(`rw=randread bs=512 number_ios=8000${option}`, device).device.offsets(
      "read",
    );
    for (const eighthOf of [
      (at: number) => Math.floor(at / 2 ** 50),
      (at: number) => (at / 512) % 8,
    ]) {
      for (let eighth = 0; eighth < 8; eighth++) {
        const count = offsets.filter((offset) => eighthOf(offset) === eighth).length;
        expect(Math.abs(count - 1000)).toBeLessThan(120);
      }
    }
  });

  test.each(["rw=rw", "rw=randrw", "rw=randrw norandommap"])("%s keeps its shares", (mode) => {
    const options = `${mode} rwmixread=70 bssplit=4k/80:64k/20 number_ios=10000`;
    const { log } = run(options, new FakeDevice({ sizeBytes: 2 ** 40 })).device;
    const shareOf = (ios: unknown[]) => ios.length / log.length;
    expect(Math.abs(shareOf(log.filter((io) => io.kind === "read")) - 0.7)).toBeLessThan(0.02);
    expect(Math.abs(shareOf(log.filter((io) => io.length === 4096)) - 0.8)).toBeLessThan(0.02);
  });

  test.each(["", " norandommap"])("randread:4 reads runs of four%s", (option) => {
    const device = new FakeDevice({ sizeBytes: 2 ** 30 });
    const offsets = run(`rw=randread:4 number_ios=12${option}`, device).device.offsets("read");
    const follows = offsets.map((offset, index) => Number(offset - 4096 === offsets[index - 1]));
    expect(follows.join("")).toBe("011101110111");
  });

  test("offsets repeat from run to run unless the job says otherwise", () => {
    const offsets = (options: string, startNs: number) => {
      const device = new FakeDevice();
      device.clock.advance(startNs);
      return run(`rw=randread ${options}`, device).device.offsets("read");
    };
    expect(offsets("loops=1", 1)).toEqual(offsets("loops=1", 2));
    expect(offsets("randseed=1", 1)).not.toEqual(offsets("randseed=2", 1));
    expect(offsets("randrepeat=0", 1)).not.toEqual(offsets("randrepeat=0", 2));
  });

  test("reads in a mix do not replace the random data that is written", () => {
    const { device } = run("rw=randrw iodepth=4", new FakeDevice({ stores: true }));
    for (const offset of device.offsets("write")) {
      expect(new Set(device.bytes!.subarray(offset, offset + 4096)).size).toBeGreaterThan(200);
    }
  });

  test.each([
    ["zero_buffers", 1],
    ["iodepth=2", 2],
    ["refill_buffers", 4],
  ])("%s writes %i different blocks of four", (option, expected) => {
    const { bytes } = run(`rw=write size=16k ${option}`, new FakeDevice({ stores: true })).device;
    const blocks = [0, 1, 2, 3].map((block) =>
      bytes!
        .subarray(block * 4096)
        .slice(0, 16)
        .join(),
    );
    expect(new Set(blocks).size).toBe(expected);
  });
});

describe("time", () => {
  test("runtime is a ceiling, and time_based makes it the length", () => {
    expect(run("runtime=1").report.jobs[0]!.read.total_ios).toBe(256);
    expect(run("runtime=10ms").report.jobs[0]!.read.total_ios).toBe(100);
    expect(run("runtime=1 time_based").report.jobs[0]!.read.total_ios).toBe(10_000);
  });

  test("the delay and the ramp are added to the runtime and left out of the figures", () => {
    const { device, report } = run("startdelay=2 ramp_time=1 runtime=1 time_based rate_iops=100");
    expect([device.log[0]!.atNs, device.log.length]).toEqual([2e9, 200]);
    expect(report.jobs[0]!.read).toMatchObject({ total_ios: 100, runtime: 1000, iops: 100 });
  });

  test("a rate holds for each clone and each direction", () => {
    const options = "rw=randrw rate_iops=500,100 numjobs=2 iodepth=4 runtime=1 time_based";
    const { read, write } = run(`${options} group_reporting`).report.jobs[0]!;
    expect([read.total_ios, write.total_ios]).toEqual([1000, 200]);
  });

  test("rate spaces I/Os by their size", () => {
    const { log } = run("rate=1m bs=256k iodepth=4").device;
    expect(log.map(({ atNs }) => atNs)).toEqual([0, 0.25e9, 0.5e9, 0.75e9]);
  });

  test("a stonewall waits for all that came before", () => {
    const { log } = run("size=8k name=a rate_iops=1 name=b name=c rw=write stonewall").device;
    expect(log.find(({ kind }) => kind === "write")!.atNs).toBe(1e9 + 1e5);
  });
});

describe("queues", () => {
  test("a device that completes at once neither overflows the stack nor starves timers", () => {
    const device = new FakeDevice({ latencyNs: "inline" });
    const { state, running } = start("iodepth=4 numjobs=2 runtime=1000 time_based", device);
    device.clock.after(1.5e6, () => running.stop());
    expect(device.clock.runUntil(() => state.ends > 0)).toBe(true);
    expect(running.progress().readIos).toBeGreaterThan(50_000);
  });

  test("a device may complete one clone's I/O inside another's submit call", () => {
    const device = new FakeDevice();
    let waiting: (() => void) | undefined;
    device.read = (_offset, _into, done) => {
      const earlier = waiting;
      waiting = done;
      earlier?.();
    };
    const { running } = start("numjobs=20000 number_ios=1", device);
    device.clock.advance(1e9);
    expect(running.progress().readIos).toBe(19_999);
  });

  test("done comes once, and after startClones has returned", () => {
    const device = new FakeDevice({ latencyNs: "inline" });
    const { state, running } = start("size=4k", device);
    expect(state.ends).toBe(0);
    running.stop();
    device.clock.advance(1e9);
    expect(state.ends).toBe(1);
  });

  test("stop waits for the I/Os in flight, and not for timers", () => {
    const device = new FakeDevice();
    const { state, running } = start("name=a iodepth=8 name=b startdelay=100", device);
    running.stop();
    device.clock.advance(1e5 - 1);
    expect(state.ends).toBe(0);
    device.clock.advance(1);
    expect([state.ends, device.log.length]).toEqual([1, 8]);
    expect(running.progress()).toMatchObject({ readIos: 8, readBytes: 32 * KIB, writeIos: 0 });
  });

  test("results can be had while I/Os hang", () => {
    const device = new FakeDevice({ latencyNs: 1e18 });
    const { running } = start("iodepth=3", device);
    device.clock.advance(2e9);
    expect(running.results()).toMatchObject({ maxInFlight: 3, entries: [{ totalRuntimeNs: 2e9 }] });
  });

  test("an error stops its own clone only, and is listed once", () => {
    const device = new FakeDevice();
    device.tamper = (io) =>
      io.kind === "write" && io.offset >= 8192 ? new Error("worn") : undefined;
    const { report, failures } = run("name=a rw=write iodepth=2 name=b", device);
    expect(failures).toEqual(["job a: write of 4096 bytes at offset 8192 failed: worn"]);
    expect(report.jobs).toMatchObject([
      { error: 5, write: { total_ios: 2 } },
      { error: 0, read: { total_ios: 256 } },
    ]);
  });
});
