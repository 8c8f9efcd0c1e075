import { describe, expect, it } from "vitest";
import { expectWithin, model, NO_DRIVE } from "../../../test/support/model.js";

describe.each(["pcie", "scsi", "tcp", "roce", "iwarp", "ib"])("on %s", (transport) => {
  it.each([
    [{ rw: "randread", iodepth: 1 }, 1],
    [{ rw: "randrw", bs: "32k", iodepth: 16, numjobs: 3, "host.count": 2 }, 96],
    [{ rw: "write", bs: "3m", iodepth: 2, ios: 200, ...NO_DRIVE }, 2],
  ])("Little's law holds, and the legs add up to the mean: %j", (keys, depth) => {
    const { iops, meanUs, legsUs } = model(transport, { ios: 3000, ...keys });
    expectWithin(0.01, (iops * meanUs) / 1e6, depth);
    expectWithin(
      1e-9,
      Object.values(legsUs).reduce((sum, each) => sum + each),
      meanUs,
    );
  });
});

describe("distance", () => {
  it.each([
    ["a read", { rw: "randread" }, 1],
    ["a write in the capsule", { rw: "randwrite", bs: "16k" }, 1],
    ["a larger write", { rw: "randwrite", bs: "20k" }, 2],
    ["a small write with no capsule", { rw: "randwrite", "tcp.inCapsuleBytes": 0 }, 2],
  ])("costs %s 9.8 us a km for each of its round trips", (_, job, roundTrips) => {
    const [near, far] = [1, 101].map((km) =>
      model("tcp", { ...job, ...NO_DRIVE, ios: 1000, "path.metres": km * 1000 }),
    );
    expectWithin(0.001, far.meanUs - near.meanUs, 980 * roundTrips);
    expectWithin(0.001, far.legsUs.network - near.legsUs.network, 980 * roundTrips);
  });

  it("costs a forwarding delay and a frame's time at each switch", () => {
    const [one, five] = [1, 5].map((count) =>
      model("tcp", { rw: "randread", ...NO_DRIVE, ios: 1000, "path.switches": count }),
    );
    const framesBytes = 72 + (4096 + 48) + 2 * 90;
    expectWithin(
      0.01,
      five.legsUs.network - one.legsUs.network,
      4 * (2 * 0.23 + (framesBytes * 8) / 100e3),
    );
  });

  it("limits one connection to its window in each round trip", () => {
    const keys = {
      rw: "read",
      bs: "128k",
      iodepth: 64,
      ios: 1000,
      "path.metres": 1e6,
      "tcp.windowMiB": 2,
    };
    const { gbps, bottleneck } = model("tcp", { ...keys, ...NO_DRIVE });
    expectWithin(0.05, gbps, (2 * 2 ** 20 * 8) / 9.8e6);
    expect(bottleneck).toBe("credits");
  });
});

describe("large reads from no drive", () => {
  const job = { rw: "read", bs: "128k", iodepth: 8, numjobs: 8, ios: 2000, ...NO_DRIVE };

  it.each([
    [100, 9000],
    [25, 1500],
  ])("fill %i Gb/s at MTU %i, to just what the headers leave", (rate, mtu) => {
    const { gbps, bottleneck } = model("tcp", {
      ...job,
      "ethernet.gbps": rate,
      "ethernet.mtu": mtu,
    });
    // Two PDU headers for each read; IP and TCP inside the MTU, and Ethernet's framing outside it.
    expectWithin(0.003, gbps, (rate * (131_072 / (131_072 + 48)) * (mtu - 52)) / (mtu + 38));
    expect(bottleneck).toBe("link");
  });

  it("stop at a narrow slot", () => {
    const { gbps, bottleneck } = model("tcp", { ...job, "host.pcieGen": 3, "host.pcieLanes": 8 });
    expectWithin(0.02, gbps, (8 * 8 * (128 / 130) * 256) / 280);
    expect(bottleneck).toBe("adapter");
  });

  it("use every port of the target", () => {
    expectWithin(
      0.02,
      model("tcp", { ...job, "ethernet.targetGbps": 10, "target.ports": 4 }).gbps,
      39.6,
    );
  });

  it.each([
    [5, 0.5, 20],
    [30, 0.5, 12.5],
    [30, 0.8, 20],
  ])(
    "beside %i Gb/s of other traffic, with a share of %d, get %d of 25",
    (background, share, left) => {
      const keys = {
        "ethernet.gbps": 25,
        "ethernet.backgroundGbps": background,
        "ethernet.storageShare": share,
      };
      expectWithin(0.02, model("tcp", { ...job, ...keys }).gbps, left * 0.99);
    },
  );
});

describe("random loss", () => {
  it.each([0.0003, 0.001, 0.003])(
    "of %d holds a flow within a fifth of the square-root law",
    (loss) => {
      const keys = { "path.loss": loss, "path.metres": 100_000, "ethernet.mtu": 1500 };
      const { gbps, bottleneck, counters } = model("tcp", {
        rw: "read",
        bs: "256k",
        iodepth: 8,
        ios: 1000,
        ...NO_DRIVE,
        ...keys,
      });
      const roundTripNs = 990_000;
      expectWithin(0.2, gbps, ((1448 * 8) / roundTripNs) * Math.sqrt(1.5 / loss));
      expect(bottleneck).toBe("loss");
      expect(counters.retransmits).toBeLessThan(counters.drops);
    },
  );

  it("costs a lone segment a timeout, and the tail of a burst only a probe", () => {
    const worstUs = (keys) => {
      const { bins } = model("tcp", {
        rw: "randread",
        ios: 4000,
        "path.loss": 0.002,
        ...NO_DRIVE,
        ...keys,
      }).directions[0].latNs;
      return bins.map(([ns]) => ns / 1000).filter((us) => us > 1000);
    };
    expect(Math.min(...worstUs({ bs: "4k" }))).toBeGreaterThan(195_000);
    // A probe needs two segments unanswered at a burst's end, which is rare at the rate above.
    const bursts = worstUs({ bs: "64k", iodepth: 2, "path.loss": 0.02 });
    expect(bursts.filter((us) => us > 2000 && us < 2500).length).toBeGreaterThan(2);
  });

  it("of everything ends with a message", () => {
    expect(() => model("tcp", { rw: "read", "path.loss": 1 })).toThrow(/makes no progress/);
  });
});

describe("twelve hosts writing to one target", () => {
  const incast = (keys) =>
    model("tcp", {
      ...{ rw: "write", bs: "128k", iodepth: 16, ios: 2000, ...NO_DRIVE },
      ...{ "host.count": 12, "target.cores": 12, "ethernet.gbps": 25, "ethernet.bufferMiB": 2 },
      ...keys,
    });

  it("are paused, and lose nothing, with PFC", () => {
    const { counters, bottleneck } = incast({ "ethernet.ecn": false });
    expect([counters.drops, counters.retransmits, bottleneck]).toEqual([0, 0, "link"]);
    expect(counters.pauseFrames).toBeGreaterThan(100);
  });

  it("lose frames with no PFC, or with too little headroom for the distance", () => {
    expect(incast({ "ethernet.ecn": false, "ethernet.pfc": false }).counters).toSatisfy(
      ({ drops, pauseFrames }) => drops > 20 && pauseFrames === 0,
    );
    const far = { "ethernet.ecn": false, "path.metres": 20_000 };
    expect(
      [1, 0.1].map(
        (headroom) => incast({ ...far, "ethernet.headroom": headroom }).counters.drops > 0,
      ),
    ).toEqual([false, true]);
  });

  it.each(["cubic", "dctcp"])("need neither pauses nor drops when %s heeds ECN", (congestion) => {
    const { counters, gbps } = incast({ "ethernet.pfc": false, "tcp.congestion": congestion });
    expect([counters.drops, counters.ecnMarks > 0]).toEqual([0, true]);
    expect(gbps).toBeGreaterThan(24);
  });
});
