import { describe, expect, test } from "vitest";
import { FakeDevice, MIB, run } from "../../../test/support/workload.js";

describe("queues", () => {
  test("65,535 I/Os are in flight in one queue", () => {
    const options = "rw=randread bs=512 norandommap iodepth=65535 number_ios=200000";
    const { maxInFlight, report } = run(options, new FakeDevice({ sizeBytes: 1024 * MIB }));
    expect([maxInFlight, report.jobs[0]!.read.total_ios]).toEqual([65535, 200_000]);
  });

  test("65,535 clones run at once", () => {
    const options = "rw=randread bs=512 norandommap group_reporting numjobs=65535 number_ios=2";
    const { maxInFlight, report } = run(options);
    expect([maxInFlight, report.jobs[0]!.read.total_ios]).toEqual([65535, 131_070]);
  });
});

test("a pass too large to remember is read back in parts", () => {
  const device = new FakeDevice({ sizeBytes: 2 ** 40, latencyNs: "inline" });
  const { log } = run("rw=write:252k number_ios=270000 verify=null", device).device;
  expect(log.findIndex(({ kind }) => kind === "read")).toBe(2 ** 18);
  expect(device.offsets("read").join()).toBe(device.offsets("write").join());
});
