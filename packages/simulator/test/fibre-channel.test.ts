import { describe, expect, it } from "vitest";
import { checkSimulation, scenarioOf } from "../dist/index.js";
import { model, NO_DRIVE } from "../../../test/support/model.js";

const expectWithin = (share, actual, expected) =>
  expect(Math.abs(actual / expected - 1)).toBeLessThan(share);

const BULK = { rw: "read", bs: "128k", iodepth: 4, ios: 100, ...NO_DRIVE };
/** A 128 KiB read is 64 frames of data and a response, each with `overhead` bytes around it. */
const payloadShare = (overhead, frames = 64) => 131_072 / (131_072 + 12 + (frames + 1) * overhead);
/** SOF, header, CRC, EOF and six words of gap. */
const FC_SHARE = payloadShare(60);

describe.each(["fc", "fcoe"])("on %s", (transport) => {
  it("Little's law holds, and the legs add up to the mean", () => {
    const keys = { rw: "randrw", bs: "8k", iodepth: 16, numjobs: 3, "host.count": 2, ios: 3000 };
    const { iops, meanUs, legsUs } = model(transport, keys);
    expectWithin(0.01, (iops * meanUs) / 1e6, 96);
    expectWithin(1e-9, legsUs.host + legsUs.network + legsUs.target + legsUs.ssd, meanUs);
    expect(Math.min(...Object.values(legsUs))).toBeGreaterThan(1);
  });

  it.each([
    ["randread", "4k", 1],
    ["randwrite", "512", 2],
    ["randwrite", "32k", 2],
  ])("%s of %s pays 9.8 us a km for each of %i round trips", (rw, bs, roundTrips) => {
    const [near, far] = [1, 101].map((km) =>
      model(transport, { rw, bs, ...NO_DRIVE, ios: 200, "path.metres": km * 1000 }),
    );
    expectWithin(0.002, far.meanUs - near.meanUs, 980 * roundTrips);
    expectWithin(0.002, far.legsUs.network - near.legsUs.network, 980 * roundTrips);
  });

  it("twelve hosts that write to one port are held back, and lose nothing", () => {
    const incast = { rw: "write", iodepth: 2, "host.count": 12, "ethernet.bufferMiB": 2 };
    const { counters, bottleneck } = model(transport, { ...BULK, ...incast });
    expect([counters.drops, bottleneck]).toEqual([0, "link"]);
    expect([counters.creditStalls > 0, counters.pauseFrames > 0]).toEqual(
      transport === "fc" ? [true, false] : [false, true],
    );
  });

  it.each([1, 2, 3])("a damaged frame costs an association, but no data: seed %i", (seed) => {
    const job = { rw: "randwrite", bs: "16k", size: "4m", iodepth: 8, verify: "crc32c" };
    // At half this rate a lucky run loses no frame of a login, and recovers in microseconds.
    const lossy = { ...job, seed, "path.loss": 0.006 };
    const { errors, counters, bottleneck, ios } = model(transport, lossy);
    expect([errors, ios, bottleneck]).toEqual([0, 512, "loss"]);
    expect(counters.drops).toBeGreaterThan(5);
  });
});

describe("Fibre Channel", () => {
  it.each([
    [8, 8.5 * (8 / 10)],
    [16, 14.025 * (64 / 66)],
    [32, 27.2],
    [64, 54.4],
  ])("fills %iGFC to just what its encoding and its frames leave", (gfc, dataGbps) => {
    const { gbps, bottleneck, counters } = model("fc", { ...BULK, "fc.gfc": gfc });
    expectWithin(0.002, gbps, dataGbps * FC_SHARE);
    expect([bottleneck, counters.creditStalls]).toEqual(["link", 0]);
  });

  it("has no speed between those", () => {
    expect(() => model("fc", { "fc.gfc": 24 })).toThrow(/fc.gfc must be one of 8, 16, 32, 64/);
  });

  it.each([
    ["read", 0, 40],
    ["write", 0, 200],
    ["read", 1, 40],
    ["read", 4, 40],
  ])(
    "over 50 km moves a frame for each credit and round trip: %s, %i switches, %i credits",
    (rw, switches, credits) => {
      const far = { rw, "path.metres": 50_000, "path.switches": switches, "fc.credits": credits };
      const { gbps, bottleneck, counters } = model("fc", {
        ...BULK,
        ...far,
        iodepth: 16,
        ios: 400,
      });
      // One frame in 65 is a command or a response. The length lies on one link, whatever the switches.
      const roundTripNs = 2 * 50_000 * 4.9;
      expectWithin(0.01, gbps, (credits * 2048 * (64 / 65) * 8) / roundTripNs);
      expect([bottleneck, counters.drops, counters.creditStalls > 0]).toEqual(["credits", 0, true]);
    },
  );

  it.each([
    ["128k", 2, 100, 0],
    ["128k", 2, 100, 2],
    ["4k", 40, 1000, 0],
  ])("says how many credits would fill the link with reads of %s", (bs, iodepth, ios, switches) => {
    const keys = {
      ...BULK,
      bs,
      numjobs: 4,
      iodepth,
      ios,
      "fc.gfc": 16,
      "path.metres": 20_000,
      "path.switches": switches,
    };
    const { creditsToFillLink } = model("fc", { ...keys, "fc.credits": 8 }).findings;
    const [enough, fewer] = [1, 0.8].map((share) =>
      model("fc", { ...keys, "fc.credits": Math.round(creditsToFillLink * share) }),
    );
    expect(enough.utilisation.link).toBeGreaterThan(0.99);
    expectWithin(0.04, fewer.gbps / enough.gbps, 0.8);
  });

  it("costs a forwarding delay at each switch, which cuts through", () => {
    const [none, four] = [0, 4].map((count) =>
      model("fc", { rw: "randread", ...NO_DRIVE, ios: 200, "path.switches": count }),
    );
    expectWithin(0.001, four.legsUs.network - none.legsUs.network, 4 * 2 * 0.46);
  });

  it("deals hosts out to the target's ports, through a switch or point to point", () => {
    for (const [hosts, switches] of [
      [4, 1],
      [2, 0],
    ]) {
      const keys = { "host.count": hosts, "target.ports": 2, "path.switches": switches };
      expectWithin(0.01, model("fc", { ...BULK, ...keys }).gbps, 2 * 54.4 * FC_SHARE);
    }
  });

  it("spends no CPU on frames, and less with each leaner stack", () => {
    const cpuUs = (keys) =>
      model("fc", { rw: "randwrite", ...NO_DRIVE, ios: 300, ...keys }).targetCpuUs;
    expectWithin(0.05, cpuUs({ bs: "64k" }), cpuUs({ bs: "2k" }));
    const [kernel, polled, spdk] = ["kernel", "kernel-polled", "spdk"].map((stack) =>
      cpuUs({ "target.stack": stack }),
    );
    expect([kernel > polled, polled > spdk, spdk > 0]).toEqual([true, true, true]);
  });

  it("is limited by its HBA's engine when I/Os are tiny", () => {
    const fast = { "host.stack": "spdk", "target.stack": "spdk", numjobs: 8, iodepth: 16 };
    const { iops, bottleneck } = model("fc", {
      rw: "randread",
      bs: 512,
      ios: 4000,
      ...fast,
      ...NO_DRIVE,
    });
    expectWithin(0.02, iops, 2.5e6);
    expect(bottleneck).toBe("adapter");
  });
});

describe("FCoE", () => {
  it.each([
    [9000, 64],
    [1500, 128],
  ])("fills Ethernet at MTU %i with %i frames for each 128 KiB", (mtu, frames) => {
    const { gbps } = model("fcoe", { ...BULK, "ethernet.gbps": 25, "ethernet.mtu": mtu });
    expectWithin(0.002, gbps, 25 * payloadShare(38 + 18 + 28, frames));
  });

  it.each([
    ["ethernet.pfc", "false", /FCoE needs PFC: it has no credits/],
    ["path.routed", "true", /FCoE has no IP header/],
  ])("is refused with %s=%s", (key, text, reason) => {
    const check = (transport) =>
      checkSimulation({ transport, scenario: scenarioOf([{ key, text }]), phases: [] });
    expect(() => check("fcoe")).toThrow(reason);
    expect(() => check("fc")).not.toThrow();
  });
});
