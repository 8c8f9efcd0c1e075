import { describe, expect, it } from "vitest";
import { expectWithin, model, modelTogether, NO_DRIVE } from "../../../test/support/model.js";

const FABRICS = ["tcp", "roce", "roce-v1", "iwarp", "ib", "fc", "fcoe"];
const SLOW_LINKS = { "ethernet.gbps": 10, "infiniband.gbps": 10, "fc.gfc": 8 };
/**
 * PFC alone keeps a link full, where DCQCN swings for longer than these runs last. So do machines that
 * poll, where a kernel's held interrupts leave gaps.
 */
const BULK = {
  "host.stack": "spdk",
  "target.stack": "spdk",
  rw: "write",
  bs: "64k",
  iodepth: 8,
  ios: 600,
  "ethernet.ecn": false,
  ...NO_DRIVE,
  ...SLOW_LINKS,
};

const linkGbps = new Map();

function oneLinkGbps(transport) {
  if (!linkGbps.has(transport))
    linkGbps.set(transport, model(transport, { ...BULK, "host.count": 4 }).gbps);
  return linkGbps.get(transport);
}

describe.each(FABRICS)("on %s", (transport) => {
  it("throughput grows with targets", () => {
    const link = oneLinkGbps(transport);
    for (const targets of [2, 4]) {
      const outcome = model(transport, { ...BULK, "host.count": 8, "target.count": targets });
      expectWithin(0.05, outcome.gbps, targets * link);
      expect(outcome.bottleneck).toBe("link");
      expect(outcome.bottleneckAt).toMatch(/^target-\d-port-1$/);
    }
  });

  it("a leaf's uplink caps it at its hosts' rate over the oversubscription", () => {
    const leaf = { "host.count": 8, "target.count": 8, "path.spines": 1, "path.hostsPerLeaf": 8 };
    const outcome = model(transport, { ...BULK, ...leaf, "path.oversubscription": 4 });
    expectWithin(0.05, outcome.gbps, 2 * oneLinkGbps(transport));
    expect(outcome.bottleneckAt).toBe("leaf-1-spine-1");
  });

  it("a host has the rate of both its ports, and of one under the numa policy", () => {
    const dual = { ...BULK, numjobs: 2, "host.ports": 2, "target.ports": 2, "path.fabrics": 2 };
    const link = oneLinkGbps(transport);
    expectWithin(0.05, model(transport, dual).gbps, 2 * link);
    expectWithin(0.05, model(transport, { ...dual, "host.iopolicy": "numa" }).gbps, link);
  });

  it("a mirror adds a round trip to each write, and nothing to a read", () => {
    const meanUs = (rw, km) =>
      model(transport, { rw, ios: 200, ...NO_DRIVE, "mirror.metres": km * 1000 }).meanUs;
    expectWithin(0.005, meanUs("write", 80) - meanUs("write", 0), 784);
    expectWithin(0.02, meanUs("read", 80), meanUs("read", 0));
  });
});

describe("a leaf-spine", () => {
  const leaves = { "host.count": 8, "target.count": 8, "path.hostsPerLeaf": 8 };

  it.each(["tcp", "roce", "ib", "fc"])(
    "caps a leaf at the sum of its uplinks, on %s",
    (transport) => {
      const narrow = { ...leaves, "path.spines": 4, "path.oversubscription": 4 };
      const { gbps, bottleneckAt } = model(transport, {
        ...BULK,
        ...narrow,
        numjobs: 6,
        iodepth: 2,
        ios: 1000,
      });
      const share = gbps / (2 * oneLinkGbps(transport));
      // With credits, a frame for a full uplink holds up those behind it, so the others idle a little.
      expect(share).toBeGreaterThan(transport === "fc" ? 0.8 : 0.93);
      expect(share).toBeLessThan(1.03);
      expect(bottleneckAt).toMatch(/^leaf-1-spine-\d$/);
    },
  );

  it.each(["tcp", "roce"])(
    "loses to ECMP's collisions what the arithmetic says, on %s",
    (transport) => {
      const permutation = {
        ...BULK,
        ...leaves,
        "path.spines": 8,
        iodepth: 32,
        bs: "16k",
        ios: 1500,
      };
      const link = model(transport, { ...permutation, "host.count": 1, "path.spines": 0 }).gbps;
      const used = Array.from(
        { length: 20 },
        (_, seed) => model(transport, { ...permutation, seed }).gbps / link,
      );
      // Each uplink that some flow has chosen is full, and the others are idle.
      for (const uplinks of used) expect(Math.abs(uplinks - Math.round(uplinks))).toBeLessThan(0.2);
      // The number chosen has a standard deviation of 0.9, and so this mean one of 0.2.
      const mean = used.reduce((sum, each) => sum + each) / used.length;
      expect(Math.abs(mean - 8 * (1 - (7 / 8) ** 8))).toBeLessThan(0.5);
    },
  );

  it("lets PFC hold up a host whose own target is idle, and says where", () => {
    const jobs = [
      { name: "flood", rw: "write", bs: "64k", iodepth: 16 },
      { name: "victim", rw: "write", bs: "4k" },
    ];
    // The flood fills the first target's link. The victim goes to the second, by the same uplinks.
    const shared = {
      ios: 600,
      ...NO_DRIVE,
      ...SLOW_LINKS,
      "ethernet.ecn": false,
      "target.count": 2,
      "path.spines": 1,
      "ethernet.bufferMiB": 0.5,
      "groups.a.jobs": "flood",
      "groups.b.jobs": "victim",
    };
    const victimAt = (gbps) =>
      modelTogether("roce", { ...shared, "links.target-1.gbps": gbps }, jobs)[1];
    const [free, held] = [10, 2].map(victimAt);
    expect(held.meanUs / free.meanUs).toBeGreaterThan(5);
    expect([held.worstHost.name, held.counters.pauseFrames > 0]).toEqual(["b-1", true]);
    expect([held.bottleneck, held.bottleneckAt]).toEqual([
      "pauses",
      expect.stringMatching(/leaf-1-spine-1$/),
    ]);
  });

  it("has no collisions on InfiniBand, whose routes go by destination", () => {
    const { gbps } = model("ib", { ...BULK, ...leaves, "path.spines": 8 });
    expectWithin(0.03, gbps, 8 * oneLinkGbps("ib"));
  });

  it("spreads one Fibre Channel host over all the uplinks, exchange by exchange", () => {
    const thin = { ...BULK, iodepth: 64, "path.spines": 4 };
    expect(model("fc", { ...thin, bs: "4k", ios: 2000 }).gbps / oneLinkGbps("fc")).toBeGreaterThan(
      0.8,
    );
    // A TCP connection keeps to one of the four.
    expectWithin(0.05, model("tcp", thin).gbps, oneLinkGbps("tcp") / 4);
  });
});

describe("a long path", () => {
  const far = {
    rw: "read",
    bs: "128k",
    iodepth: 64,
    ios: 200,
    ...NO_DRIVE,
    "fc.gfc": 32,
    "path.metres": 80_000,
  };

  it("needs as many credits as the vendors' tables say, and gives the same whatever the switches", () => {
    const outcomes = [1, 2, 5].map((switches) =>
      model("fc", { ...far, "path.switches": switches }),
    );
    for (const { findings, gbps } of outcomes) {
      expectWithin(0.02, findings.creditsToFillLink, 1280);
      expectWithin(0.01, gbps, outcomes[0].gbps);
    }
    expect(outcomes.map(({ bottleneckAt }) => bottleneckAt)).toEqual([
      "target-1-port-1",
      "isl",
      "isl",
    ]);
  });

  it("is filled by credits on the long link alone", () => {
    const outcome = model("fc", {
      ...far,
      ios: 600,
      "path.switches": 2,
      "links.isl.credits": 1300,
    });
    expect(outcome.utilisation.link).toBeGreaterThan(0.97);
    expect(outcome.findings.spareCredits).toBeGreaterThan(0);
  });

  const incast = {
    ...{ rw: "write", bs: "128k", iodepth: 64, ios: 1000, ...NO_DRIVE },
    ...{ "host.count": 8, "path.switches": 2, "path.metres": 80_000 },
  };

  it("is not lossless through a switch that cannot hold its headroom, and says what would be", () => {
    const small = model("roce", { ...incast, "ethernet.bufferMiB": 1 });
    expect(small.counters.drops).toBeGreaterThan(0);
    expect(small.findings.switchesWithoutPfc).toBe(2);
    // 784 us of 100G are 9.3 MiB.
    const neededMiB = small.findings.bufferBytesForPfc / 2 ** 20;
    expectWithin(0.05, neededMiB, 9.3 / 0.75);
    const enough = model("roce", {
      ...incast,
      "ethernet.bufferMiB": neededMiB,
      "ethernet.ecn": false,
    });
    expect([enough.counters.drops, enough.counters.pauseFrames > 0]).toEqual([0, true]);
    expect(enough.findings.switchesWithoutPfc).toBeUndefined();
  });

  it("is lossless through that switch once the long link has a buffer of its own", () => {
    const { counters } = model("roce", {
      ...incast,
      "ethernet.bufferMiB": 1,
      "links.isl.bufferMiB": 16,
    });
    expect(counters.drops).toBe(0);
  });
});

describe("one link", () => {
  const pair = { ...BULK, iodepth: 32, "host.count": 2, "target.count": 2 };

  it.each([
    ["tcp", "gbps", 2.5, 0.25],
    ["ib", "gbps", 2.5, 0.25],
    ["fc", "gfc", 8, 0.25],
  ])("has its own rate on %s, which makes its host the worst", (transport, key, value, share) => {
    const { iops, worstHost } = model(transport, {
      ...pair,
      "fc.gfc": 32,
      [`links.host-2.${key}`]: value,
    });
    expect(worstHost.name).toBe("host-2");
    expectWithin(0.05, worstHost.iops / (iops - worstHost.iops), share);
    expect(worstHost.maxNs).toBeGreaterThanOrEqual(worstHost.p99Ns);
  });

  it("has its own length and its own loss", () => {
    const serial = { rw: "read", ios: 200, ...NO_DRIVE };
    const added =
      model("roce", { ...serial, "links.host-1.metres": 10_005 }).meanUs -
      model("roce", serial).meanUs;
    expectWithin(0.01, added, 98);
    const { counters } = model("tcp", { ...BULK, "links.hosts.loss": 0.01 });
    expectWithin(0.3, counters.drops / counters.frames, 0.01);
  });

  it("is passed over by the queue-depth policy when it is slow, where round-robin waits for it", () => {
    const uneven = {
      ...BULK,
      iodepth: 32,
      "host.ports": 2,
      "target.ports": 2,
      "path.fabrics": 2,
      "links.host-1-port-2.gbps": 1,
    };
    const [byDepth, inTurn] = ["queue-depth", "round-robin"].map(
      (policy) => model("tcp", { ...uneven, "host.iopolicy": policy }).gbps / oneLinkGbps("tcp"),
    );
    expectWithin(0.05, byDepth, 1.1);
    expectWithin(0.05, inTurn, 0.2);
  });
});

describe("an array", () => {
  it("has both controllers at work, each for half of the hosts", () => {
    const reads = {
      rw: "randread",
      iodepth: 32,
      ios: 4000,
      ...NO_DRIVE,
      "host.count": 8,
      "target.ports": 2,
    };
    const [one, two] = [1, 2].map((count) =>
      model("tcp", { ...reads, "target.controllers": count, "target.cores": count }),
    );
    expectWithin(0.1, two.iops / one.iops, 2);
    expect(two.bottleneckAt).toMatch(/^target-1-controller-[ab]$/);
  });

  it("writes no faster than its mirror's link", () => {
    const { gbps, bottleneckAt } = model("roce", { ...BULK, "mirror.gbps": 2 });
    expectWithin(0.03, gbps, 2);
    expect(bottleneckAt).toBe("mirror");
  });

  it("lends a host that stripes over all targets the rate of them all", () => {
    const wide = {
      ...BULK,
      rw: "randwrite",
      iodepth: 64,
      ios: 2000,
      "ethernet.gbps": 100,
      "ethernet.targetGbps": 10,
      "target.count": 4,
    };
    const [one, all] = ["one", "all"].map((targets) =>
      model("roce", { ...wide, "host.targets": targets }),
    );
    expectWithin(0.08, all.gbps / one.gbps, 4);
  });
});

describe("groups of hosts", () => {
  const jobs = [
    { name: "log", rw: "write", bs: "4k" },
    { name: "backup", rw: "read", bs: "128k", iodepth: 4 },
  ];
  const shared = {
    ios: 1500,
    "ethernet.gbps": 25,
    "groups.db.jobs": "log",
    "mirror.metres": 80_000,
  };

  it("run their own jobs on their own hardware, and each has its own limit", () => {
    const [log, backup] = modelTogether(
      "tcp",
      { ...shared, "host.count": 3, "groups.db.cpuFactor": 4 },
      jobs,
    );
    expect([log.hosts, log.worstHost.name, log.bottleneck]).toEqual([1, "db-1", "queue-depth"]);
    expect([backup.hosts, backup.bottleneck, backup.bottleneckAt]).toEqual([
      3,
      "link",
      "target-1-port-1",
    ]);
    const [quicker] = modelTogether("tcp", { ...shared, "host.count": 3 }, jobs);
    expect(log.legsUs.host / quicker.legsUs.host).toBeGreaterThan(2);
  });
});

describe("a job of a fixed size", () => {
  const sized = { ...BULK, ios: undefined, "host.count": 4, "target.count": 2 };
  const seconds = (keys) => model("roce", { ...sized, ...keys }).completionNs / 1e9;
  const exactly = (keys) => seconds({ ...keys, ios: 1e6 });

  it.each([
    ["even hosts", {}],
    ["one slow host", { "links.host-1.gbps": 1 }],
    ["hosts that speed up as others end", { "links.host-1.gbps": 4, "links.host-2.gbps": 3 }],
    ["ECMP's collisions", { "host.count": 8, "target.count": 8, "path.spines": 8 }],
  ])("is done when a whole run of a thousandth of it says: %s", (_, keys) => {
    expectWithin(
      0.06,
      seconds({ ...keys, size: "32000m" }),
      1000 * exactly({ ...keys, size: "32m" }),
    );
  });

  it("is done when its bytes have crossed the link", () => {
    expectWithin(
      0.02,
      seconds({ size: "10g" }),
      (2 * 10 * 2 ** 30 * 8) / (oneLinkGbps("roce") * 1e9),
    );
  });

  it("is not done until its deep queues have drained", () => {
    const deep = { iodepth: 64, size: "192m" };
    const estimate = model("roce", { ...sized, ...deep, ios: 2000 });
    expect(estimate.endedBy).toBe("ios");
    expectWithin(0.01, estimate.completionNs / 1e9, exactly(deep));
  });

  it("has no estimate that would leave out its pauses or its delay", () => {
    for (const keys of [{ thinktime: "2s", thinktime_blocks: 10_000 }, { startdelay: 10 }]) {
      expect(
        model("roce", { ...sized, size: "10g", ios: 200, ...keys }).completionNs,
      ).toBeUndefined();
    }
  });

  it("has no end if another job's exitall stops it", () => {
    const [short, long] = modelTogether("roce", { rw: "read", bs: "64k", ...NO_DRIVE }, [
      { name: "short", size: "1m", exitall: 1 },
      { name: "long", size: "1g" },
    ]);
    expect([short.completionNs > 0, long.completionNs]).toEqual([true, undefined]);
  });

  it("has no end if its runtime cuts it short, or only time ends it", () => {
    for (const keys of [
      { size: "10g", runtime: "1s" },
      { size: "10g", runtime: "1s", time_based: 1 },
      {},
    ]) {
      expect(model("roce", { ...sized, ...keys }).completionNs).toBeUndefined();
    }
  });
});
