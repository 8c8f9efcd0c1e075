import { describe, expect, it } from "vitest";
import {
  evidenceOf,
  extrapolationsOf,
  simulate,
  singleJob,
  transportShareOf,
} from "../dist/index.js";

function run(transport, keys) {
  const simulation = { ...singleJob(transport, { rw: "randread", ...keys }), ios: 400 };
  return [simulation, simulate(simulation)[0]];
}

describe("the transport's share of a result", () => {
  const shareOf = (transport, keys) => transportShareOf(...run(transport, keys));
  const meanOf = ([, { legsNs }]) => legsNs.reduce((sum, each) => sum + each);
  const BULK = { bs: "128k", iodepth: 16, numjobs: 2, "ssd.count": 8 };

  it.each([
    ["a drive's latency", "tcp", {}],
    ["one core", "tcp", { iodepth: 64, "ssd.profile": "optane", "ssd.count": 4 }],
    ["light", "roce", { "path.metres": 80_000 }],
    ["a mirror", "roce", { rw: "write", "mirror.metres": 50_000 }],
    ["a link", "roce", { ...BULK, "ethernet.gbps": 25 }],
    ["an adapter's slot", "roce", { ...BULK, "host.pcieGen": 3, "host.pcieLanes": 4 }],
    ["credits", "fc", { bs: "32k", iodepth: 16, "path.metres": 80_000 }],
  ])("is about what dearer CPUs change, behind %s", (_, transport, keys) => {
    const dearer = run(transport, { ...keys, "host.cpuFactor": 1.5, "target.cpuFactor": 1.5 });
    const given = run(transport, keys);
    const change = (meanOf(dearer) / meanOf(given) - 1) / 0.5;
    const share = transportShareOf(...given);
    expect(Math.abs(share - change)).toBeLessThan(0.05 + 0.4 * share);
  });

  it("grows as the drive gets faster", () =>
    expect(shareOf("tcp", { "ssd.profile": "optane" })).toBeGreaterThan(2 * shareOf("tcp", {})));
});

describe("a result is extrapolated", () => {
  const study = (...runs) => ({
    rig: {},
    runs: runs.map((each) => ({ transport: "tcp", published: {}, fit: "iops", ...each })),
  });
  const READS = study({ keys: {} }, { keys: { iodepth: 16 } });
  const gapsOf = (keys, ...studies) => extrapolationsOf(...run("tcp", keys), [READS, ...studies]);

  it("in nothing, between the fitted runs", () => expect(gapsOf({ iodepth: 4 })).toEqual([]));

  const FAILING = { "path.fabrics": 2, "host.ports": 2, "target.ports": 2 };
  it.each([
    ["writes", { rw: "write" }],
    ["size", { bs: "64k" }],
    ["depth", { iodepth: 64 }],
    ["link-rate", { "ethernet.gbps": 400 }],
    ["distance", { "path.metres": 1_000_000 }],
    ["loss", { "path.loss": 0.001 }],
    ["congestion", { "ethernet.backgroundGbps": 10 }],
    ["hosts", { "host.count": 4 }],
    ["failover", { ...FAILING, "events.1.fail": "fabric-b" }],
  ])("in %s, until a run like it is fitted", (gap, keys) => {
    const others = study({ keys, fit: undefined }, { keys, transport: "roce" });
    const result = run("tcp", keys);
    expect(extrapolationsOf(...result, [READS, others])).toEqual([gap]);
    expect(extrapolationsOf(...result, [READS, study({ keys })])).toEqual([]);
  });

  it("in a link's rate, if only the other direction was measured at it", () => {
    const apart = study({ keys: { "ethernet.gbps": 400 } }, { keys: { rw: "write" } });
    expect(gapsOf({ rw: "write", "ethernet.gbps": 400 }, apart)).toEqual(["link-rate"]);
  });

  it("not in a depth that a rate limit keeps it from", () =>
    expect(gapsOf({ iodepth: 512, rate_iops: 20_000 })).toEqual([]));

  it("in an incast, unless a run had enough throughput to fill a queue too", () => {
    const keys = { rw: "write", bs: "128k", iodepth: 8, "host.count": 4, "ethernet.gbps": 10 };
    const measured = (iops) => study({ keys, published: { iops } });
    expect(gapsOf(keys, measured(2000))).toEqual(["congestion"]);
    expect(gapsOf(keys, measured(9000))).toEqual([]);
  });
});

it("a transport with no measurement borrows the worst fabric's error", () => {
  const worst = Math.max(...["tcp", "roce"].map((each) => evidenceOf(each).typicalError));
  expect(evidenceOf("fcoe").isCalibrated).toBe(false);
  expect(evidenceOf("fcoe").typicalError).toBeGreaterThanOrEqual(worst);
});
