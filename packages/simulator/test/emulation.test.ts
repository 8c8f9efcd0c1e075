import { IoOpcode, Status } from "@nvmeof/nvme";
import { describe, expect, it } from "vitest";
import { EmulatedLab } from "../../../test/support/emulated-lab.js";
import { noise } from "../../../test/support/lab.js";
import { expectWithin, model } from "../../../test/support/model.js";
import { adminQueue, copy, ioQueue, read, write } from "../../../test/support/raw-host.js";

const [MS, SECOND] = [1e6, 1e9];
const IOS = 1000;
const READS = { rw: "randread" };
const FAR = { "path.metres": 80_000 };
const TWO_FABRICS = { "host.ports": 2, "target.ports": 2, "path.fabrics": 2 };

function expectAsCompared(transport, keys, options, hosts = 1) {
  const lab = new EmulatedLab(transport, keys, options);
  const [emulated, compared] = [lab.measure(IOS, hosts), model(transport, { ...keys, ios: IOS })];
  expectWithin(0.03, emulated.meanUs, compared.meanUs);
  expectWithin(0.03, emulated.iops, compared.iops);
  expect(lab.warnings).toEqual([]);
  expect(lab.status.total.lateBecause).toBeUndefined();
}

/** Starts one host's job, and lets it run for a while. */
function running(lab, job, options) {
  const host = lab.run(lab.connect(job, options));
  host.start(0, () => {});
  lab.clock.advance(5 * MS);
  return host;
}

describe("an emulated target has the latency and the IOPS of compare", () => {
  describe.each(["tcp", "roce", "iwarp", "ib", "fc"])("on %s", (transport) => {
    it("for a flash drive, behind a live path of 40 us", () =>
      expectAsCompared(transport, { ...READS, iodepth: 4 }, { livePathUs: 40 }));

    it("for writes over 80 km", () =>
      expectAsCompared(transport, { rw: "randwrite", bs: "8k", iodepth: 4, ...FAR }));
  });

  it.each([
    ["a local drive", "pcie", { ...READS, iodepth: 8 }],
    ["a full 1G link", "tcp", { rw: "randrw", iodepth: 16, "ethernet.gbps": 1 }],
    ["too few credits", "fc", { ...READS, ...FAR, bs: "16k", iodepth: 8, "fc.credits": 8 }],
    ["writes that each are flushed", "roce", { rw: "write", fsync: 1, ...FAR }],
    ["a link that is shared", "tcp", { ...READS, "ethernet.backgroundGbps": 15 }],
  ])("for %s", (_, transport, keys) => expectAsCompared(transport, keys, { livePathUs: 30 }));

  it.each([5000, 20_000])(
    "for a host that sends %i a second, whatever has completed",
    (rate_iops) =>
      expectAsCompared("tcp", { ...READS, iodepth: 32, rate_iops }, { livePathUs: 40 }),
  );

  it("for hosts that contend for the target's link", () => {
    const keys = { ...READS, iodepth: 4, "host.count": 3, "ethernet.targetGbps": 1 };
    expectAsCompared("roce", keys, { livePathUs: 40 }, 3);
  });

  it("and its tail, where lost frames wait for a timeout", () => {
    const keys = { ...READS, "path.loss": 0.01 };
    const lab = new EmulatedLab("tcp", keys);
    const { p99Us } = lab.measure(IOS);
    expect(p99Us).toBeGreaterThan(20 * new EmulatedLab("tcp", READS).measure(100).p99Us);
  });
});

describe("lateness", () => {
  /** What the target says of its lateness must be what its host sees beyond the model. */
  function expectLate(lab, lateBecause, explanation) {
    const { meanUs } = lab.measure(200);
    const { total, lateSeconds } = lab.status;
    expect(total.lateBecause).toBe(lateBecause);
    expect(lateSeconds).toBeGreaterThan(0);
    expectWithin(0.03, total.modelledUs + total.lateUs.mean, meanUs);
    lab.run(lab.target.close());
    expect(lab.warnings).toEqual([expect.stringMatching(explanation)]);
  }

  it("is blamed on a live path that is longer than the modelled latency", () =>
    expectLate(new EmulatedLab("roce", READS, { livePathUs: 200 }), "live-path", /below what/));

  it("is blamed on a slow store", () => {
    const wrapStore = (store, clock) => ({
      sizeBytes: store.sizeBytes,
      measureUse: (done) => store.measureUse(done),
      read: (...given) => clock.after(MS, () => store.read(...given)),
    });
    expectLate(new EmulatedLab("tcp", READS, { store: "", wrapStore }), "store", /real store/);
  });

  it("is blamed on a machine that runs the model too slowly", () => {
    const lab = new EmulatedLab("tcp", READS, { timerLagUs: 300 });
    expectLate(lab, "machine", /\d+ us late on average.*cannot run the model fast enough/);
  });

  it("is made up for, where the machine's own delays are short", () => {
    const keys = { rw: "randwrite", iodepth: 8, ...FAR };
    expectAsCompared("roce", keys, { livePathUs: 100, timerLagUs: 100 });
  });

  it("does not last after a burst, which the model draws apart as it does in compare", () => {
    const keys = { rw: "randwrite", bs: "8k", iodepth: 16, ...FAR };
    const lab = new EmulatedLab("tcp", { ...keys, thinktime: "1ms", thinktime_blocks: 800 });
    expectWithin(0.02, lab.measure(IOS).meanUs, model("tcp", { ...keys, ios: IOS }).meanUs);
  });

  it("does not grow from commands that a busy thread has read together", () => {
    const keys = { rw: "randwrite", bs: "8k", iodepth: 16, ...FAR };
    expectAsCompared("tcp", keys, { livePathUs: 70, timerLagUs: 30 });
  });

  it.each([1, 4])(
    "is not hidden by allowing for more than a turnaround, at depth %i",
    (iodepth) => {
      const keys = { ...READS, iodepth };
      const lab = new EmulatedLab("tcp", keys, { livePathUs: 20, allowedUs: 70 });
      expectWithin(0.03, lab.measure(300).meanUs, model("tcp", { ...keys, ios: IOS }).meanUs);
      expect(lab.status).toMatchObject({ livePathUs: 20, turnaroundUs: 20 });
      expect(lab.status.excessTurnaroundUs).toBeUndefined();
    },
  );

  it.each([1, 4])(
    "is told, with the figure that mends it, for a far host at depth %i",
    (iodepth) => {
      const lab = new EmulatedLab("tcp", { ...READS, iodepth }, { livePathUs: 80, allowedUs: 20 });
      const { meanUs } = lab.measure(300);
      const { excessTurnaroundUs, total } = lab.status;
      expectWithin(0.03, excessTurnaroundUs, meanUs - total.modelledUs);
      lab.run(lab.target.close());
      expect(lab.warnings).toEqual([expect.stringMatching(/60 us later .* `livePathUs` as 80$/)]);
    },
  );
});

describe("a failure in the model", () => {
  const paced = { ...READS, rate_iops: 100 };
  const longestOf = ({ ios }) => Math.max(...ios.map(({ latencyNs }) => latencyNs));

  it("stalls a host until its twin has failed over, with no error", () => {
    const lab = new EmulatedLab("tcp", { ...TWO_FABRICS, "host.iopolicy": "round-robin" });
    const host = running(lab, paced);
    expect(lab.run(lab.target.verbs.failInModel("fabric-a")).failed).not.toEqual([]);
    lab.clock.advance(20 * SECOND);
    // Its Keep Alive finds the dead path.
    expect(longestOf(host) / SECOND).toSatisfy((stall) => stall > 2.5 && stall < 10);
    expect(host.ios.filter(({ error }) => error)).toEqual([]);
    expect(host.ios.at(-1).endNs).toBeGreaterThan(19.9 * SECOND);
    expect(lab.warnings).toEqual([]);
  });

  it("fails I/O once the twin has given up, and serves it again after the repair", () => {
    const lab = new EmulatedLab("roce", { "host.ctrlLossTmo": 4, "host.reconnectDelay": 1 });
    const host = running(lab, { ...paced, continue_on_error: "all" });
    lab.run(lab.target.verbs.failInModel("target-1"));
    lab.clock.advance(20 * SECOND);
    expect(host.ios.at(-1).error.message).toMatch(/internal-path-error/);
    expect(lab.run(lab.target.verbs.restoreInModel("target-1")).failed).toEqual([]);
    lab.clock.advance(10 * SECOND);
    expect(host.ios.at(-1).error).toBeUndefined();
  });

  it("outlasts a host that times out and reconnects", () => {
    const lab = new EmulatedLab("tcp");
    const host = running(lab, paced, { ioTimeout: 2, reconnectDelay: 1 });
    lab.run(lab.target.verbs.failInModel("target-1-port-1"));
    lab.clock.advance(4 * SECOND);
    lab.run(lab.target.verbs.restoreInModel("target-1-port-1"));
    lab.clock.advance(20 * SECOND);
    expect(lab.network.connections.length).toBeGreaterThan(2);
    expect(host.ios.filter(({ error }) => error)).toEqual([]);
    expect(host.ios.at(-1).endNs).toBeGreaterThan(23.9 * SECOND);
  });

  it("keeps no more than 256 MiB of reads waiting, and reads the rest when they are due", () => {
    let reads = 0;
    const wrapStore = (store) => ({
      sizeBytes: store.sizeBytes,
      measureUse: (done) => store.measureUse(done),
      // The bytes are of no interest, and would take long to send.
      read: (_offset, _length, done) => (reads++, done(Status.unrecoveredReadError)),
    });
    const lab = new EmulatedLab("roce", { "host.fastIoFailTmo": 1 }, { store: "", wrapStore });
    lab.run(lab.target.verbs.failInModel("target-1"));
    const job = { rw: "read", bs: "1m", iodepth: 300 };
    const host = running(lab, job);
    expect(reads).toBe(256);
    lab.clock.advance(20 * SECOND);
    expect([reads, host.ios.length]).toEqual([300, 300]);
  });

  it.each([
    ["tcp", "failInModel", "target-2", /no fabric, .* called "target-2"; did you mean target-1/],
    ["tcp", "restoreInModel", "target-1", /target-1 has not failed/],
    ["pcie", "failInModel", "target-1", /pcie has no network to fail/],
  ])("on %s refuses %s of %s", (transport, verb, name, message) => {
    const lab = new EmulatedLab(transport);
    expect(() => lab.run(lab.target.verbs[verb](name))).toThrow(message);
  });
});

it("seats real hosts on the model's, frees a seat that is left, and warns when two must share", () => {
  const lab = new EmulatedLab("tcp", { ...READS, "host.count": 2 });
  const [first] = [running(lab), running(lab)];
  lab.run(first.stop());
  lab.run(first.close());
  running(lab);
  expect(lab.warnings).toEqual([]);
  running(lab);
  expect(lab.status.hosts).toEqual([
    { name: "host-1", hostnqns: ["nqn.2026-12.test:3", "nqn.2026-12.test:4"] },
    { name: "host-2", hostnqns: ["nqn.2026-12.test:2"] },
  ]);
  expect(lab.warnings).toEqual([expect.stringMatching(/shares .* of host-1; raise host.count/)]);
});

it("keeps the hosts' data in the real store", () => {
  const lab = new EmulatedLab("fc", {}, { store: "" });
  const job = { rw: "randwrite", bsrange: "512-256k", size: "8m", iodepth: 8, verify: "crc32c" };
  const host = lab.run(lab.connect(job));
  lab.run(host.run(0));
  expect(lab.run(host.results()).failures).toEqual([]);
  expect(lab.status.total.commands).toBe(host.ios.length);
});

it("completes a fused Compare before its Write, though the model is quicker to write", () => {
  const lab = new EmulatedLab("tcp", {}, { store: "" });
  const io = ioQueue(adminQueue(lab));
  const second = { ...write(0, noise(512)), flags: 0x42 };
  const completions = io.post({ ...second, opcode: IoOpcode.compare, flags: 0x41 }, second);
  expect(completions.map(({ status }) => status)).toEqual([
    Status.compareFailure,
    Status.abortedByFailedFused,
  ]);
});

describe("a Copy", () => {
  /** Each command's latency in the model, in microseconds. */
  function timed(keys, commands) {
    const lab = new EmulatedLab("tcp", keys);
    const io = ioQueue(adminQueue(lab));
    return commands.map((command) => {
      const before = lab.status.total;
      io.post(command);
      lab.clock.advance(50 * MS);
      const { commands, modelledUs } = lab.status.total;
      expect(commands).toBe(before.commands + 1);
      return commands * modelledUs - before.commands * before.modelledUs;
    });
  }

  it("takes the drive's time for each source and for its destination", () => {
    const [one, three, plainRead] = timed({}, [
      copy(0, ["8000 8"]),
      copy(16, ["16000 8", "24000 8", "32000 8"]),
      read(40_000, 8),
    ]);
    expect(one).toBeGreaterThan(0.8 * plainRead);
    expect(three).toBeGreaterThan(2 * plainRead);
  });

  it("sends no blocks over the link, which it crosses once each way", () => {
    const keys = { ...FAR, "ssd.profile": "none" };
    const [copied, flushed, wasRead] = timed(keys, [
      copy(0, ["8000 2048"]),
      { opcode: IoOpcode.flush, nsid: 1 },
      read(8000, 2048),
    ]);
    expectWithin(0.05, copied, flushed);
    expect(copied).toBeLessThan(wasRead);
  });

  it("moves the real data, however long it is, and keeps the controller's refusals", () => {
    const lab = new EmulatedLab("tcp", {}, { store: "", limits: { maxTransferSize: "4m" } });
    const io = ioQueue(adminQueue(lab));
    lab.settle = () => lab.clock.advance(50 * MS);
    const data = noise(4096);
    io.command(write(2047, data));
    expect(io.command(copy(20_000, ["100 1", "0 3000", "9000 3000"])).status).toBe(Status.success);
    expect(io.command(read(22_048, 8)).data).toEqual(data);
    expect(io.command(copy(0, Array(129).fill("8 1"))).status).toBe(
      Status.commandSizeLimitExceeded,
    );
    expect(io.command(copy(0, [`${2 ** 21} 1`])).status).toBe(Status.lbaOutOfRange);
  });
});

it("adds a fault's delay to the modelled latency", () => {
  const lab = new EmulatedLab("tcp", { ...READS, ...FAR });
  const before = lab.measure(100).meanUs;
  lab.run(lab.target.verbs.addFault("kind=delay,duration=500us"));
  expectWithin(0.02, lab.measure(100).meanUs, before + 500);
});
