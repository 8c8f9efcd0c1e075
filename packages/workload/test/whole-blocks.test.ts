import fc from "fast-check";
import { expect, test } from "vitest";
import { FakeDevice, KIB, run } from "../../../test/support/workload.js";

const extentsOf = (options: string) =>
  run(options).device.log.map(({ offset, length }) => [offset, offset + length]);

test("an I/O runs on the blocks that it touches, and counts as the job's own bytes", () => {
  const options = "rw=write bs=2300 size=8k";
  expect(extentsOf(options)).toEqual([
    [0, 2560],
    [2048, 4608],
    [4608 - 512, 7168],
  ]);
  expect(run(options).report.jobs[0].write).toMatchObject({ total_ios: 3, io_bytes: 6900 });
});

test("a block that the region cuts is left out", () => {
  expect(extentsOf("rw=write bs=2300 offset=100 size=4600")).toEqual([
    [512, 2560],
    [2048, 4608],
  ]);
});

test("a rate is that of the job's own bytes", () => {
  const { write } = run("rw=write bs=100 size=100000 rate=100000").report.jobs[0];
  expect(write.bw_bytes / 100_000).toBeCloseTo(1, 2);
});

test("a job of any shape verifies, and changes nothing outside its region", () => {
  const jobs = fc.record({
    rw: fc.constantFrom("write", "randwrite", "randrw", "rw", "trimwrite", "randtrimwrite"),
    sizes: fc.constantFrom("bs=2300", "bs=100", "bs=4097", "bsrange=700-7000", "bssplit=4k:999"),
    verify: fc.constantFrom("verify=crc32c", "verify=pattern verify_pattern=0x010203%o"),
    more: fc.constantFrom(
      "loops=2",
      "norandommap",
      "verify_backlog=3",
      "trim_percentage=30",
      "zonemode=strided zonesize=8000 zoneskip=333",
      "numjobs=2",
      "nrfiles=2",
    ),
    offset: fc.nat(9000),
    size: fc.integer({ min: 16_000, max: 50_000 }),
    blockBytes: fc.constantFrom(512, 4096),
  });
  fc.assert(
    fc.property(jobs, ({ rw, sizes, verify, more, offset, size, blockBytes }) => {
      const device = new FakeDevice({
        sizeBytes: 64 * KIB,
        blockBytes,
        stores: true,
        latencyNs: "jitter",
      });
      const options = `rw=${rw} ${sizes} ${verify} ${more} offset=${offset} size=${size} iodepth=4`;
      expect(run(options, device).failures).toEqual([]);
      expect(device.offsets("read").length + device.offsets("trim").length).toBeGreaterThan(0);
      const strays = device.log.filter(
        (io) => io.offset < offset || io.offset + io.length > offset + size,
      );
      expect(strays).toEqual([]);
    }),
  );
});

test("a lost write is found, though the next one covers its last block", () => {
  const device = new FakeDevice({ stores: true });
  device.tamper = ({ kind, offset }) => (kind === "write" && offset === 2048 ? "skip" : undefined);
  const { failures } = run("rw=write bs=2300 size=8k verify=crc32c", device);
  expect(failures).toEqual([expect.stringContaining("the block at offset 2048 is stale")]);
});

test("a later job verifies what an earlier one wrote", () => {
  const options = "bs=2300 size=50000 verify=crc32c name=w rw=randwrite name=r stonewall rw=read";
  const { failures, report } = run(options, new FakeDevice({ stores: true }));
  expect([failures, report.jobs[1].read.io_bytes]).toEqual([[], 21 * 2300]);
});
