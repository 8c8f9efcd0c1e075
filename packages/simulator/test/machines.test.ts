import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { percentileOf } from "@nvmeof/workload";
import { expectWithin, model, modelTogether, NO_DRIVE } from "../../../test/support/model.js";

describe("a CPU", () => {
  const read = { rw: "randread", ios: 3000, ...NO_DRIVE };

  it("spends less on each I/O under load, until it is full and only latency grows", () => {
    const [idle, busy, swamped] = [1, 64, 256].map((iodepth) => model("tcp", { ...read, iodepth }));
    expect([idle.bottleneck, swamped.bottleneck]).toEqual(["queue-depth", "host-cpu"]);
    expect(busy.hostCpuUs).toBeLessThan(0.75 * idle.hostCpuUs);
    expect(swamped.iops / busy.iops).toBeLessThan(1.15);
    expect(swamped.iops * swamped.hostCpuUs).toBeCloseTo(1e6, -4.5);
  });

  const gainFromFourCores = (stack) => {
    const clones = { ...read, iodepth: 8, numjobs: 4, "host.stack": stack };
    const [one, four] = [1, 4].map((cores) => model("pcie", { ...clones, "host.cores": cores }));
    return four.iops / one.iops;
  };

  it("is shared by the clones that outnumber its cores", () => {
    expect(gainFromFourCores("spdk")).toBeCloseTo(4, 0);
  });

  it("gains less from more cores in the kernel, where they contend", () => {
    expect(gainFromFourCores("kernel")).toBeGreaterThan(3);
    expect(gainFromFourCores("kernel")).toBeLessThan(0.95 * gainFromFourCores("spdk"));
  });

  it("is now and then taken away, which only the far tail shows", () => {
    const { directions, meanUs } = model("pcie", { ...read, ios: 100_000 });
    const tailUs = (percent) => percentileOf(directions[0].latNs.bins, percent) / 1000;
    expect(tailUs(99)).toBeLessThan(1.5 * meanUs);
    expect(tailUs(99.999)).toBeGreaterThan(5 * meanUs);
  });

  it("costs a virtual machine more for a lone I/O, but hardly for a batch", () => {
    const costOfGuest = (iodepth) =>
      model("roce", { ...read, iodepth, "host.virtual": true }).meanUs /
      model("roce", { ...read, iodepth }).meanUs;
    expect(costOfGuest(1)).toBeGreaterThan(1.2);
    expect(costOfGuest(128)).toBeLessThan(1.1);
  });

  it.each(["pcie", "scsi", "tcp", "roce", "fc"])(
    "has all of its time charged to a job on %s",
    (transport) => {
      const cores = { iodepth: 64, numjobs: 2, "host.ghz": 1 };
      const { iops, hostCpuUs } = model(transport, { ...read, ...cores });
      expectWithin(0.05, iops * hostCpuUs, 2e6);
    },
  );

  it.each([8, 1])("charges each job its own work, on %i cores", (cores) => {
    const rig = { ...NO_DRIVE, "host.cores": cores, "target.cores": cores, "ethernet.gbps": 2 };
    const jobs = [{ rw: "randwrite" }, { rw: "read", bs: "1m", rate_iops: 100 }];
    const together = modelTogether("tcp", { ...rig, ios: 3000 }, jobs);
    jobs.forEach((job, index) => {
      const alone = model("tcp", { ...rig, ...job, ios: index === 0 ? 1000 : 20 });
      expectWithin(0.25, together[index].hostCpuUs, alone.hostCpuUs);
      expectWithin(0.25, together[index].targetCpuUs, alone.targetCpuUs);
    });
  });

  it("can be the target's that runs out", () => {
    expect(model("tcp", { ...read, iodepth: 32, numjobs: 8, "target.cores": 1 }).bottleneck).toBe(
      "target-cpu",
    );
  });

  it("answers sooner the more it polls", () => {
    const means = ["spdk", "kernel-polled", "kernel"].map(
      (stack) => model("tcp", { ...read, "host.stack": stack }).meanUs,
    );
    expect(means[0] + 0.5).toBeLessThan(means[1]);
    expect(means[1] + 1).toBeLessThan(means[2]);
  });

  it.each([
    ["hostCpuUs", { "tcp.dataDigest": true }],
    ["hostCpuUs", { "tcp.gro": false }],
    ["targetCpuUs", { "tcp.tso": false }],
    ["hostCpuUs", { "host.numa": "remote" }],
    ["targetCpuUs", { "target.ghz": 2 }],
  ])("has a higher %s with %j", (cost, keys) => {
    const large = { ...read, bs: "128k", iodepth: 8, ios: 300, "ethernet.mtu": 1500 };
    expect(model("tcp", { ...large, ...keys })[cost]).toBeGreaterThan(
      1.15 * model("tcp", large)[cost],
    );
  });
});

describe("a drive", () => {
  const deep = { iodepth: 64, numjobs: 8, ios: 8000 };

  it.each([
    ["flash", "randread", "4k", "iops", 900_000],
    ["flash", "randwrite", "4k", "iops", 200_000],
    ["flash", "write", "128k", "gbps", 28],
    ["optane", "read", "128k", "gbps", 19.2],
    ["p3700", "randread", "4k", "iops", 460_000],
  ])("%s, with %s of %s, reaches its rated %s and no more", (profile, rw, bs, figure, rated) => {
    const outcome = model("pcie", { ...deep, rw, bs, "ssd.profile": profile });
    expect(outcome[figure] / rated).toBeGreaterThan(0.95);
    expect(outcome[figure] / rated).toBeLessThan(1.02);
    expect(outcome.bottleneck).toBe("ssd");
  });

  it("is held to its link, and adds to the others of its stripe", () => {
    const large = { ...deep, rw: "randread", bs: "128k", ios: 3000 };
    expect(model("pcie", { ...large, "ssd.pcieGen": 3, "ssd.pcieLanes": 2 }).gbps).toBeCloseTo(
      14.4,
      0,
    );
    expect(model("pcie", { ...large, "ssd.count": 4 }).gbps).toBeGreaterThan(3.7 * 52);
  });

  it("buffers light writes, and makes reads wait behind heavy ones", () => {
    const readUs = (keys) =>
      model("pcie", { rw: "randrw", ios: 4000, ...keys }).directions.map(
        ({ latNs }) => latNs.mean / 1000,
      );
    const [lightRead, lightWrite] = readUs({ iodepth: 1 });
    expect(lightWrite).toBeLessThan(lightRead / 3);
    expect(readUs({ iodepth: 16, numjobs: 4 })[0]).toBeGreaterThan(1.5 * lightRead);
  });

  it("reads a page once for the small reads that want it together", () => {
    const [inOrder, atRandom] = ["read", "randread"].map(
      (rw) => model("pcie", { rw, iodepth: 4, ios: 2000 }).iops,
    );
    expect(inOrder / atRandom).toBeGreaterThan(0.9);
  });

  it("takes the same time inside a target as inside a host", () => {
    const [local, remote] = ["pcie", "tcp"].map(
      (transport) => model(transport, { rw: "randread", ios: 4000 }).legsUs,
    );
    expect(remote.ssd / local.ssd).toBeCloseTo(1, 1.5);
    expect([local.network, local.target]).toEqual([0, 0]);
  });
});

describe("one locked queue", () => {
  const many = { rw: "randread", iodepth: 32, numjobs: 8, ios: 6000, "ssd.count": 4 };

  it("keeps no more than 64 commands at the drives", () => {
    const { iops, legsUs } = model("scsi", many);
    expect((iops * legsUs.ssd) / 1e6).toSatisfy((atDrives) => atDrives > 32 && atDrives <= 64);
    expect(model("pcie", many).iops).toBeGreaterThan(2 * iops);
  });

  it("gains nothing from more cores once its lock is busy", () => {
    const [eight, sixteen] = [8, 16].map((cores) =>
      model("scsi", { ...many, ...NO_DRIVE, numjobs: cores, "host.cores": cores }),
    );
    expect(sixteen.iops / eight.iops).toBeLessThan(1.1);
    expect(sixteen.hostCpuUs).toBeGreaterThan(1.3 * eight.hostCpuUs);
  });
});

describe("a simulation", () => {
  it("of a day's job stops when it is steady, close to what a long one gives", () => {
    const job = { rw: "randrw", iodepth: 8 };
    const short = model("pcie", job);
    expect(short).toMatchObject({ endedBy: "steady", isSteady: true });
    expect(short.measuredNs).toBeLessThan(2e9);
    expect(short.iops / model("pcie", { ...job, ios: 60_000, seed: 2 }).iops).toBeCloseTo(1, 1.5);
  });

  it("reports all of a job that ends by itself", () => {
    expect(model("tcp", { rw: "read", size: "1m", "host.count": 3 })).toMatchObject({
      ios: 768,
      endedBy: "job",
      isSteady: false,
    });
  });

  it("keeps to a rate, and names it", () => {
    const { iops, bottleneck } = model("tcp", {
      rw: "randread",
      iodepth: 8,
      rate_iops: 500,
      ios: 500,
    });
    expect([Math.round(iops), bottleneck]).toEqual([500, "rate"]);
  });
});

it("every figure in a profile has a unit and a source", () => {
  const folder = new URL("../src/profiles/", import.meta.url);
  const leavesOf = (node) =>
    Object.values(node).every((child) => typeof child === "object")
      ? Object.values(node).flatMap(leavesOf)
      : [node];
  const figures = readdirSync(folder).flatMap((name) =>
    leavesOf(JSON.parse(readFileSync(new URL(name, folder), "utf8"))),
  );
  expect(figures.length).toBeGreaterThan(100);
  const text = expect.stringMatching(/\w\w/);
  for (const figure of figures)
    expect(figure).toEqual({ value: expect.any(Number), unit: text, source: text });
});
