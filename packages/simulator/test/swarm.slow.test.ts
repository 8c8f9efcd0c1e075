import fc from "fast-check";
import { expect, it } from "vitest";
import { singleJob, topologyFor } from "@nvmeof/simulator";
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

const shape = pick({
  "host.count": [1, 2, 3],
  "host.ports": [1, 2],
  "host.targets": ["one", "all"],
  "host.iopolicy": ["round-robin", "numa", "queue-depth"],
  "host.keepAliveTmo": [0.5, 5],
  "host.stack": ["kernel", "spdk"],
  "target.count": [1, 3],
  "target.controllers": [1, 2],
  "target.ports": [4, 5],
  "ssd.profile": ["flash", "none"],
  "mirror.metres": [undefined, 20_000],
  "path.fabrics": [1, 2],
  "path.switches": [1, 3],
  "path.spines": [0, 0, 1, 3],
  "path.hostsPerLeaf": [1, 2],
  "path.oversubscription": [1, 4],
  "path.metres": [10, 10_000],
  "ethernet.gbps": [10, 100],
});

/** Which of the network's parts, when it fails in microseconds, and for how many milliseconds. */
const outage = fc.tuple(
  fc.nat(),
  fc.integer({ min: 0, max: 400 }),
  fc.constantFrom(0.01, 30, 300, 3000, 25_000),
);

/** Outages of different parts, which may overlap. Each part comes back. */
function eventsFor(keys, outages) {
  const { switches, links, targets, mirror } = topologyFor(singleJob("tcp", keys));
  const parts = [
    ...switches,
    ...links,
    ...targets.flatMap(({ controllers }) => controllers),
    mirror ?? [],
  ].flat();
  // A target's name stands for its links as well, and they may be drawn by themselves.
  const nameOf = ({ name, aliases }) => (/^target-\d$/.test(name) ? aliases[1] : name);
  const byName = new Map(
    outages.map(([which, ...times]) => [nameOf(parts[which % parts.length]), times]),
  );
  const events = [...byName]
    .flatMap(([name, [atUs, forMs]]) => [
      ["fail", name, atUs],
      ["restore", name, atUs + forMs * 1000],
    ])
    .sort((a, b) => a[2] - b[2]);
  return Object.fromEntries(
    events.flatMap(([verb, name, atUs], index) => [
      [`events.${index + 1}.${verb}`, name],
      [`events.${index + 1}.at`, `${atUs}us`],
    ]),
  );
}

it("whatever the shape and whatever fails in it, every I/O completes once with the right data", () => {
  const transport = fc.constantFrom("tcp", "roce", "roce-v1", "iwarp", "ib", "fc", "fcoe");
  const outages = fc.array(outage, { minLength: 1, maxLength: 3 });
  let stalled = 0;
  fc.assert(
    fc.property(transport, shape, job, outages, fc.nat(), (name, drawn, work, trouble, seed) => {
      const keys = Object.fromEntries(
        Object.entries(drawn).filter(([, value]) => value !== undefined),
      );
      const blocks = work.bs > 65_536 ? 1 : 24;
      const size = blocks * work.bs;
      const iodepth = Math.min(work.iodepth, blocks);
      // The second pass writes over the first, which a write that landed late would spoil.
      const verified = {
        ...work,
        iodepth,
        size,
        offset_increment: size,
        loops: 2,
        verify: "crc32c",
      };
      const outcome = model(name, {
        ...keys,
        ...verified,
        ...eventsFor(keys, trouble),
        seed,
        ios: 1e6,
      });
      const each = 2 * blocks * work.numjobs * keys["host.count"];
      expect(outcome).toMatchObject({ failures: [], errors: 0, endedBy: "job" });
      expect(outcome.directions.map(({ latNs }) => latNs.count)).toEqual([each, each, 0]);
      if (outcome.stages.some(({ stallNs }) => stallNs > 5e7)) stalled++;
    }),
    { numRuns: Number(process.env.RUNS ?? 100) },
  );
  expect(stalled).toBeGreaterThan(30);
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
