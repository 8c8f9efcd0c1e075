import { deflateRawSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { planRun } from "../dist/index.js";
import { FakeDevice, KIB, MIB, readFlags, run, startOn } from "../../../test/support/workload.js";

const newDevice = () => new FakeDevice({ stores: true });
const written = (options: string) =>
  Buffer.from(run(`rw=write ${options}`, newDevice()).device.bytes!);
const trace = (options: string) =>
  run(options, newDevice())
    .device.log.map(({ kind, offset }) => `${kind[0]}${offset / KIB}`)
    .join(" ");

describe("offsets", () => {
  test("any distribution stays aligned and within the region", () => {
    const distribution = fc.constantFrom(
      ...["zipf:0", "zipf:0.99:1", "zipf:9", "pareto:0.01", "pareto:0.9:0", "normal", "normal:99"],
      ...["zoned:99/1:1/99", "zoned:50/:50/,100/100", "zoned_abs:60/512:40/7k"],
    );
    const sizes = fc.constantFrom("bs=512", "bs=8k", "bsrange=1k-8k", "bs=4k ba=1536");
    const property = fc.property(
      distribution,
      sizes,
      fc.integer({ min: 16, max: 400 }),
      (name, bs, blocks) => {
        const options = `rw=randrw offset=4k size=${blocks * 512} io_size=256k ${bs} random_distribution=${name}`;
        const outside = run(options).device.log.filter(
          ({ offset, length }) => !(offset >= 4 * KIB && offset + length <= 4 * KIB + blocks * 512),
        );
        expect(outside).toEqual([]);
      },
    );
    fc.assert(property);
  });

  test("zipf has its hottest block at its centre, for reads and writes, on a device of any size", () => {
    const device = new FakeDevice({ sizeBytes: 2 ** 52 });
    run("rw=randrw number_ios=2000 random_distribution=zipf:1.2:0.25", device);
    for (const offsets of [device.offsets("read"), device.offsets("write")]) {
      // The first term of zeta(1.2), which is 5.59.
      expect(offsets.filter((offset) => offset === 2 ** 50).length / offsets.length).toBeCloseTo(
        1 / 5.59,
        1,
      );
    }
  });

  test.each([
    ["size=24k nrfiles=3", "r0 r8 r16 r4 r12 r20"],
    ["filesize=12k nrfiles=2 file_service_type=roundrobin:2", "r0 r4 r12 r16 r8 r20"],
    ["size=16k nrfiles=2 file_service_type=sequential loops=2", "r0 r4 r8 r12 r0 r4 r8 r12"],
    ["size=8k offset=1% offset_align=64k", "r64 r68"],
    ["size=16k rw=randread percentage_random=0", "r0 r4 r8 r12"],
  ])("%s issues %s", (options, expected) => expect(trace(options)).toBe(expected));

  test("files in a random order are still covered once", () => {
    const offsets = run("rw=randread nrfiles=8 file_service_type=random").device.offsets("read");
    expect([offsets.length, new Set(offsets).size]).toEqual([256, 256]);
  });

  test("several filenames share one depth, and each is verified and flushed", () => {
    const devices = [newDevice(), newDevice()];
    const options = "filename=a:b size=16k rw=write verify=md5 end_fsync=1";
    const [clones] = planRun(readFlags(options), (_, device) => devices[device]!).phases;
    const running = startOn(clones, devices);
    devices[1]!.tamper = ({ kind, offset }) =>
      kind === "write" && offset > 0 ? "skip" : undefined;
    for (let turn = 0; turn < 10; turn++)
      for (const { clock } of devices) clock.runUntil(() => false);
    for (const { log } of devices) {
      expect(log.map(({ kind, offset }) => `${kind[0]}${offset / KIB}`).join(" ")).toBe(
        "w0 w4 f0 r0 r4",
      );
    }
    expect(running.results()).toMatchObject({
      maxInFlight: 1,
      failures: [expect.stringContaining("offset 4096")],
    });
  });
});

describe("written data", () => {
  test.each([0, 25, 60, 100])("compresses by buffer_compress_percentage=%d", (percent) => {
    const data = written(`refill_buffers buffer_compress_percentage=${percent}`);
    expect(1 - deflateRawSync(data).length / MIB).toBeCloseTo(percent / 100, 1);
  });

  test("repeats by dedupe_percentage", () => {
    const data = written("bs=512 dedupe_percentage=70");
    const blocks = Array.from({ length: 2048 }, (_, block) =>
      data.toString("hex", block * 512, block * 512 + 512),
    );
    expect(1 - new Set(blocks).size / 2048).toBeCloseTo(0.7, 1);
  });

  test("begins its buffer_pattern anew in each write", () => {
    const block = "abc".repeat(171).slice(0, 512);
    expect(
      written('bs=512 size=1k iodepth=2 buffer_pattern="abc"').toString("latin1", 0, 1024),
    ).toBe(block + block);
  });
});

describe("verification", () => {
  test.each([
    ["verify_backlog=2", "w0 w4 r0 r4 w8 w12 r8 r12 w16 r16"],
    ["verify_backlog=3 verify_backlog_batch=1", "w0 w4 w8 r0 w12 r4 w16 r8 r12 r16"],
    ["size=8k trim_percentage=100", "w0 w4 t0 r0 t4 r4"],
    ["size=8k trim_percentage=100 trim_verify_zero=0 verify_backlog=1", "w0 t0 w4 t4"],
  ])("%s issues %s", (options, expected) => {
    expect(trace(`rw=write size=20k verify=md5 ${options}`)).toBe(expected);
  });

  test.each([
    [undefined, []],
    ["skip", [expect.stringContaining("was trimmed, and does not read as zeros")]],
  ] as const)("a trim whose outcome is %s gives %j", (outcome, expected) => {
    const device = newDevice();
    device.tamper = ({ kind }) => (kind === "trim" ? outcome : undefined);
    const options = "rw=randwrite verify=md5 verify_fatal=1 trim_percentage=30 verify_backlog=8";
    expect(run(options, device).failures).toEqual(expected);
  });

  test.each(["pattern", "md5"])("verify=%s tells one verify_pattern from another", (method) => {
    const device = newDevice();
    const failures = (options: string) =>
      run(`size=4k verify=${method} ${options}`, device).failures;
    expect(failures("rw=write verify_pattern=0x1234")).toEqual([]);
    expect(failures("rw=read verify_pattern=0x1234")).toEqual([]);
    expect(failures("rw=read verify_pattern=0x1235")).toHaveLength(1);
    device.bytes![4095]! ^= 1;
    expect(failures("rw=write verify_only verify_pattern=0x1234")).toHaveLength(1);
  });

  test("a read that transfers nothing does not pass for a pattern of zeros", () => {
    const device = newDevice();
    device.tamper = () => "skip";
    expect(run("size=4k verify=pattern verify_pattern=0", device).failures).toHaveLength(1);
  });
});
