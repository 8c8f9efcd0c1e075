import fc from "fast-check";
import { expect, it } from "vitest";
import { model } from "../../../test/support/model.js";

const pick = (choices) =>
  fc.record(
    Object.fromEntries(
      Object.entries(choices).map(([key, values]) => [key, fc.constantFrom(...values)]),
    ),
  );

const scenario = pick({
  "host.count": [1, 2, 3],
  "host.cores": [1, 8],
  "host.stack": ["kernel", "kernel-polled", "spdk"],
  "host.ioQueues": [1, 64],
  "host.queueSize": [2, 1024],
  "target.cores": [1, 4],
  "target.ports": [1, 2],
  "ssd.profile": ["flash", "optane", "none"],
  "ssd.count": [1, 3],
  "path.switches": [1, 3],
  "path.metres": [1, 50_000],
  "ethernet.gbps": [1, 100],
  "ethernet.mtu": [576, 1500, 9000],
  "tcp.congestion": ["cubic", "dctcp"],
  "tcp.tso": [true, false],
  "tcp.gro": [true, false],
  "tcp.hdrDigest": [true, false],
  "tcp.dataDigest": [true, false],
  "tcp.inCapsuleBytes": [0, 16_384],
});

const faults = pick({
  "path.loss": [0, 0.001, 0.02, 0.08],
  "ethernet.pfc": [true, false],
  "ethernet.ecn": [true, false],
  "ethernet.bufferMiB": [0.05, 16],
  "ethernet.headroom": [0, 1],
  "tcp.windowMiB": [0.05, 6],
});

const job = pick({
  rw: ["write", "randwrite"],
  bs: [512, 4096, 65_536, 2 ** 21],
  iodepth: [1, 5, 32],
  numjobs: [1, 3],
});

it("whatever the hardware, the job and the faults, every I/O completes once with the right data", () => {
  const transport = fc.constantFrom("tcp", "tcp", "tcp", "tcp", "pcie", "scsi");
  fc.assert(
    fc.property(
      transport,
      scenario,
      faults,
      job,
      fc.nat(),
      (name, hardware, trouble, work, seed) => {
        const blocks = work.bs > 65_536 ? 1 : 24;
        const size = blocks * work.bs;
        const verified = {
          ...work,
          iodepth: Math.min(work.iodepth, blocks),
          size,
          offset_increment: size,
          verify: "crc32c",
        };
        const outcome = model(name, { ...hardware, ...trouble, ...verified, seed });
        const each = blocks * work.numjobs * hardware["host.count"];
        expect(outcome).toMatchObject({ failures: [], errors: 0, endedBy: "job" });
        expect(outcome.directions.map(({ latNs }) => latNs.count)).toEqual([each, each, 0]);
      },
    ),
    { numRuns: 60 },
  );
});

it("a verified job that is cut short by --ios still comes back intact under loss", () => {
  const outcome = model("tcp", {
    rw: "randwrite",
    bs: "32k",
    iodepth: 16,
    verify: "crc32c",
    size: "1g",
    ios: 500,
    "path.loss": 0.01,
  });
  expect(outcome).toMatchObject({ ios: 500, errors: 0, endedBy: "ios" });
  expect(outcome.counters.retransmits).toBeGreaterThan(5);
});
