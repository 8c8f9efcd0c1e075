import { describe, expect, it, vi } from "vitest";
import { Dcqcn } from "../dist/rdma/dcqcn.js";
import { PacketFrame } from "../dist/rdma/packet-frame.js";
import { checkSimulation, scenarioOf, singleJob } from "../dist/index.js";
import { expectWithin, model, modelTogether, NO_DRIVE } from "../../../test/support/model.js";

const large = { rw: "read", bs: "128k", iodepth: 8, numjobs: 2, ios: 400, ...NO_DRIVE };

describe.each(["roce", "roce-v1", "iwarp", "ib"])("on %s, distance", (transport) => {
  it.each([
    ["a read", { rw: "randread" }, 1],
    ["a write in the capsule", { rw: "randwrite" }, 1],
    ["a larger write", { rw: "randwrite", bs: "8k" }, 2],
  ])("costs %s 9.8 us a km for each of its round trips", (_, job, roundTrips) => {
    const [near, far] = [1, 101].map((km) =>
      model(transport, { ...job, ...NO_DRIVE, size: "2m", "path.metres": km * 1000 }),
    );
    expectWithin(0.002, far.meanUs - near.meanUs, 980 * roundTrips);
    expectWithin(0.002, far.legsUs.network - near.legsUs.network, 980 * roundTrips);
  });
});

describe("large reads fill the link, to just what the headers leave", () => {
  // Ethernet's own framing takes 38 bytes. A BTH takes 12, and the ICRC 4.
  it.each([
    ["roce", { "ethernet.gbps": 100 }, (100 * 4096) / (4096 + 38 + 20 + 8 + 16)],
    ["roce", { "ethernet.gbps": 25, "ethernet.mtu": 1500 }, (25 * 1024) / (1024 + 38 + 28 + 16)],
    ["roce-v1", { "ethernet.gbps": 25, "ethernet.mtu": 1500 }, (25 * 1024) / (1024 + 38 + 40 + 16)],
    ["iwarp", { "ethernet.gbps": 25, "ethernet.mtu": 1500 }, (25 * (1448 - 20)) / (1500 + 38)],
    ["ib", { "infiniband.gbps": "qdr" }, (32 * 4096) / (4096 + 8 + 16 + 2 + 2)],
    ["ib", { "infiniband.gbps": "HDR" }, (200 * 4096) / (4096 + 8 + 16 + 2 + 2)],
  ])("%s with %j", (transport, keys, expected) => {
    const { gbps, bottleneck } = model(transport, { ...large, ...keys });
    expectWithin(0.004, gbps, expected);
    expect(bottleneck).toBe("link");
  });
});

describe("twelve hosts writing to one target", () => {
  const rack = { "host.count": 12, "ethernet.gbps": 25, "ethernet.bufferMiB": 2, ...NO_DRIVE };
  const writes = { rw: "write", bs: "128k", iodepth: 16, size: "24m" };
  const incast = (transport, pfc, ecn) =>
    model(transport, { ...rack, ...writes, "ethernet.pfc": pfc, "ethernet.ecn": ecn });
  let paused;
  const withPfc = () => (paused ??= incast("roce", true, false));

  it("drop nothing with PFC", () => {
    const { counters, gbps } = withPfc();
    expect([counters.drops, counters.retransmits]).toEqual([0, 0]);
    expect(counters.pauseFrames).toBeGreaterThan(1000);
    expect(gbps).toBeGreaterThan(24);
  });

  it("drop frames and slow down without it", () => {
    const { counters, gbps, errors } = incast("roce", false, false);
    expect([counters.pauseFrames, errors]).toEqual([0, 0]);
    expect(counters.drops).toBeGreaterThan(1000);
    expect(gbps).toBeLessThan(0.9 * withPfc().gbps);
  });

  it("cause far fewer pauses under DCQCN", () => {
    const { counters } = incast("roce", true, true);
    expect([counters.drops, counters.ecnMarks > 0]).toEqual([0, true]);
    expect(counters.pauseFrames).toBeLessThan(withPfc().counters.pauseFrames / 3);
  });

  it("wait for credits on InfiniBand, and drop nothing", () => {
    const { counters, bottleneck } = model("ib", { ...rack, ...writes, size: "8m" });
    expect([counters.drops, counters.creditStalls > 0, bottleneck]).toEqual([0, true, "link"]);
  });

  it("stall, through PFC, a flow to a port that is idle", () => {
    const innocentUs = (keys) => {
      const shared = { ...rack, "target.ports": 2, ios: 3000, ...keys };
      const light = { rw: "randread", rate_iops: 2000 };
      return modelTogether("roce", shared, [{ ...writes, time_based: 1, runtime: "1d" }, light])[1]
        .meanUs;
    };
    const paused = innocentUs({ "ethernet.ecn": false });
    // The same queue builds at the busy port, but in a buffer so deep that nobody is paused.
    const unpaused = innocentUs({ "ethernet.ecn": false, "ethernet.bufferMiB": 128 });
    expect(paused).toBeGreaterThan(3 * unpaused);
  });
});

it.each([
  ["four hosts write", { rw: "write", "host.count": 4, iodepth: 4, "path.switches": 2 }],
  ["a slow host reads", { rw: "read", iodepth: 16, "ethernet.gbps": 25 }],
])("where %s, trains give what single packets do", (_, keys) => {
  const congested = { bs: "512k", ios: 60, "ethernet.ecn": false, "ethernet.bufferMiB": 4 };
  const run = (loss) => {
    const { deliver } = PacketFrame.prototype;
    let longest = 0;
    const spy = vi.spyOn(PacketFrame.prototype, "deliver").mockImplementation(function () {
      longest = Math.max(longest, this.packet.count);
      deliver.call(this);
    });
    const path = { "ethernet.targetGbps": 100, "path.loss": loss };
    const result = model("roce", { ...NO_DRIVE, ...congested, ...path, ...keys });
    spy.mockRestore();
    return { ...result, longest };
  };
  // A path that can lose a packet has no trains.
  const [trains, singles] = [0, 1e-15].map(run);
  expect([trains.longest > 4, singles.longest]).toEqual([true, 1]);
  expect([trains.counters.drops, trains.counters.retransmits, trains.errors]).toEqual([0, 0, 0]);
  expectWithin(0.01, trains.meanUs, singles.meanUs);
  expectWithin(0.02, trains.counters.frames, singles.counters.frames);
  expectWithin(0.1, trains.counters.pauseFrames, singles.counters.pauseFrames);
});

it("with the same random loss, go-back-N resends far more than iWARP", () => {
  const lossy = { ...large, iodepth: 16, "path.loss": 0.002, "path.metres": 2000 };
  const [roce, iwarp] = ["roce", "iwarp"].map((transport) =>
    model(transport, { ...lossy, "ethernet.mtu": 4200 }),
  );
  expect(iwarp.counters.retransmits).toBeLessThanOrEqual(iwarp.counters.drops);
  expect(roce.counters.retransmits).toBeGreaterThan(10 * iwarp.counters.retransmits);
  expect(iwarp.counters.retransmits).toBeGreaterThan(10);
});

it.each(["read", "write"])("a large %s costs the host far less CPU than kernel TCP", (rw) => {
  const tcpUs = model("tcp", { ...large, rw }).hostCpuUs;
  for (const transport of ["roce", "iwarp", "ib"]) {
    expect(model(transport, { ...large, rw }).hostCpuUs).toBeLessThan(0.6 * tcpUs);
  }
});

it("throughput falls once the queue pairs outgrow the adapter's cache", () => {
  const [fits, outgrows] = [48, 192].map((numjobs) =>
    model("roce", {
      ...{ rw: "randread", numjobs, iodepth: 384 / numjobs, ios: 3000, ...NO_DRIVE },
      ...{ "host.cores": 48, "target.cores": 48, "rdma.cachedQueuePairs": 64 },
    }),
  );
  expect([fits.bottleneck, outgrows.bottleneck]).toEqual(["link", "adapter"]);
  expect(outgrows.iops).toBeLessThan(0.7 * fits.iops);
});

it("a long InfiniBand link carries its buffer in each round trip, and says what would fill it", () => {
  const far = { ...large, iodepth: 64, "path.metres": 10_000, "path.switches": 0 };
  const { gbps, bottleneck, findings } = model("ib", far);
  expectWithin(0.05, gbps, (128 * 1024 * 8) / 98_000);
  expect(bottleneck).toBe("credits");
  const bufferKiB = Math.ceil(findings.creditsToFillLink / 16);
  expect(model("ib", { ...far, "infiniband.bufferKiB": bufferKiB }).gbps).toBeGreaterThan(99);
  expect(model("ib", { ...far, "infiniband.bufferKiB": bufferKiB >> 1 }).gbps).toBeLessThan(55);
});

it("an iWARP adapter must keep what is in flight, and so more on a longer path", () => {
  const bytesOf = (transport, metres) =>
    model(transport, { ...large, iodepth: 32, "path.metres": metres }).findings
      .adapterBytesPerConnection;
  expect(bytesOf("iwarp", 50_000)).toBeGreaterThan(3 * bytesOf("iwarp", 10));
  expect(bytesOf("iwarp", 10)).toBeGreaterThan(10 * bytesOf("roce", 10));
});

it("only RoCEv1 is refused a routed path", () => {
  const check = (transport) => () => checkSimulation(singleJob(transport, { "path.routed": true }));
  expect(check("roce-v1")).toThrow(/no IP header, so it cannot cross a router/);
  expect(check("roce")).not.toThrow();
});

it("an unknown InfiniBand rate gets the names of the known ones", () => {
  expect(() => scenarioOf([{ key: "infiniband.gbps", text: "xdr" }])).toThrow(/qdr, fdr, edr/);
});

it("DCQCN halves a rate at the first CNP, and wins it back by halves", () => {
  const rate = new Dcqcn(100);
  rate.onNotification(0);
  expect([0, 55_000, 110_000, 1e7].map((ns) => rate.gbpsAt(ns))).toEqual([50, 75, 87.5, 100]);
  rate.onNotification(1e9);
  expect(rate.gbpsAt(1e9)).toBeGreaterThan(99.9);
});
