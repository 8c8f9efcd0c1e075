import { describe, expect, it } from "vitest";
import { expectWithin, model, NO_DRIVE } from "../../../test/support/model.js";

const LOAD = {
  ...{ rw: "randread", bs: "32k", iodepth: 16, ios: 500, ...NO_DRIVE },
  ...{ "ethernet.gbps": 10, "infiniband.gbps": 10, "fc.gfc": 8 },
};
const DUAL = { "host.count": 2, "host.ports": 2, "target.ports": 2, "path.fabrics": 2 };

/** Each event is such as "fail fabric-b" or "restore isl 2s". */
function drill(transport, keys, ...events) {
  const settings = events.flatMap((event, index) => {
    const [verb, name, at] = event.split(" ");
    return [[`events.${index + 1}.${verb}`, name], ...(at ? [[`events.${index + 1}.at`, at]] : [])];
  });
  const outcome = model(transport, { ...LOAD, ...keys, ...Object.fromEntries(settings) });
  const stages = outcome.stages.map(({ settled, ...stage }) => ({
    ...stage,
    stall: stage.stallNs / 1e9,
    readStall: stage.readStallNs / 1e9,
    recovery: stage.recoveryNs === undefined ? undefined : stage.recoveryNs / 1e9,
    share: settled.ios / (settled.directions[0].runtimeNs / 1e9) / outcome.iops,
    bottleneckAt: settled.bottleneckAt,
  }));
  return { ...outcome, stages };
}

const expectBetween = (value, low, high) => {
  expect(value).toBeGreaterThanOrEqual(low);
  expect(value).toBeLessThanOrEqual(high);
};

/** The least and the most that a read waits, in seconds. */
const STALLS = [
  // A Keep Alive goes every 2.5 s and is given 5, by a watchdog that ticks once a second.
  ["tcp", 5, 8.6],
  ["iwarp", 5, 8.6],
  // Eight timeouts that double from 4.2 ms; or first a Keep Alive, if nothing awaited an ACK.
  ["roce", 1.07, 3.6],
  ["roce-v1", 1.07, 3.6],
  ["ib", 1.07, 3.6],
  // The link has failed after R_T_TOV, and the fabric says so at once.
  ["fc", 0.1, 0.11],
  ["fcoe", 0.1, 0.11],
];

describe.each(STALLS)("on %s", (transport, least, most) => {
  it("losing one of two full fabrics halves the throughput, with no I/O failed, until it is back", () => {
    const { stages, errors } = drill(transport, DUAL, "fail fabric-b", "restore fabric-b");
    const [start, failed, restored] = stages;
    expect([errors, ...stages.map((stage) => stage.errors)]).toEqual([0, 0, 0, 0]);
    expect(start.stall).toBeLessThan(0.005);
    expectWithin(0.03, failed.share, 0.5);
    expectBetween(failed.stall, least, most);
    expectWithin(0.02, failed.recovery, failed.stall);
    expectWithin(0.03, restored.share, 1);
    expect(restored.stall).toBeLessThan(0.005);
    // An attempt to reconnect may be under way, and the next follows it by the reconnect delay.
    expectBetween(restored.recovery, 0.05, 21);
  });
});

// One for each kind of signal.
describe.each(STALLS.filter(([name]) => ["tcp", "roce", "fc"].includes(name)))(
  "on %s",
  (transport, least, most) => {
    it("a controller's hosts go over to the other, and come back", () => {
      const array = { ...DUAL, numjobs: 2, "target.controllers": 2, "target.ports": 4 };
      const { stages, errors } = drill(
        transport,
        array,
        "fail controller-b",
        "restore controller-b",
      );
      expect(errors).toBe(0);
      expectWithin(0.03, stages[1].share, 0.5);
      expect(stages[1].bottleneckAt).toMatch(/^target-1-port-[13]$/);
      expectBetween(stages[1].stall, least, 2 * most);
      expectWithin(0.03, stages[2].share, 1);
    });

    it("a broken link between switches is found, though both ends keep their carrier", () => {
      const { stages, errors } = drill(transport, { ...DUAL, "path.switches": 2 }, "fail isl-a");
      expect(errors).toBe(0);
      expectWithin(0.03, stages[1].share, 0.5);
      expectBetween(stages[1].stall, least, most);
    });

    it("a write that is in doubt waits for two keep-alive timeouts more than a read", () => {
      const [, failed] = drill(transport, { ...DUAL, rw: "randrw" }, "fail host-1-port-1").stages;
      expectWithin(0.01, failed.stall - failed.readStall, 10);
    });
  },
);

describe("a host's timers", () => {
  it.each([1, 20])("decide TCP's stall: a keep-alive timeout of %i s", (seconds) => {
    const [, failed] = drill(
      "tcp",
      { ...DUAL, "host.keepAliveTmo": seconds },
      "fail fabric-a",
    ).stages;
    expectBetween(failed.stall, seconds, 1.8 * seconds);
  });

  it("leave it to the I/O timeout where there is no Keep Alive", () => {
    const timers = { "host.keepAliveTmo": 0, "host.ioTimeout": 4 };
    const [, failed] = drill("tcp", { ...DUAL, ...timers }, "fail fabric-a").stages;
    // The read times out, and then so does its Abort.
    expectBetween(failed.stall, 8, 10.1);
  });

  it.each([
    [{ "host.ctrlLossTmo": 30 }, 30, 50],
    [{ "host.fastIoFailTmo": 3 }, 8, 12],
  ])("fail the I/O of a host that has no path left: %j", (timers, least, most) => {
    const { stages, errors, iops } = drill("tcp", timers, "fail switch-1");
    expect([errors, stages[1].errors, stages[1].recovery]).toEqual([16, 16, undefined]);
    expect(stages[1].share).toBe(0);
    expectBetween(stages[1].stall, least, most);
    expect(iops).toBeGreaterThan(30_000);
  });

  it("let it wait for ever if it is never to give up", () => {
    const { stages, errors } = drill("fc", { "host.ctrlLossTmo": -1 }, "fail host-1");
    expect([errors, stages[1].share, stages[1].recovery]).toEqual([0, 0, undefined]);
    expect(stages[1].stall).toBeGreaterThan(3599);
  });
});

describe("events", () => {
  it.each(["tcp", "roce", "ib", "fc"])(
    "come at their times, and a host with one path rides them out, on %s",
    (transport) => {
      const { stages, errors } = drill(
        transport,
        { ios: 2000 },
        "fail target-1-port-1 2s",
        "restore target-1-port-1 15s",
      );
      expect(stages.map(({ atNs }) => Math.round(atNs / 1e6))).toEqual([0, 2000, 15_000]);
      expect([errors, stages[1].share]).toEqual([0, 0]);
      expectWithin(0.01, stages[1].stall, 13);
      expectWithin(0.01, stages[2].stall, 13 + stages[2].recovery);
      expectWithin(0.03, stages[2].share, 1);
    },
  );

  it.each(["tcp", "roce", "ib"])(
    "cost a leaf-spine a spine's share, and no path, on %s",
    (transport) => {
      const shape = {
        numjobs: 8,
        iodepth: 2,
        "host.count": 4,
        "target.count": 4,
        "path.spines": 2,
        "path.oversubscription": 2,
        "ethernet.ecn": false,
      };
      const [, failed] = drill(transport, shape, "fail spine-2").stages;
      expectWithin(0.05, failed.share, 0.5);
      expectBetween(failed.stall, 0.05, 1);
    },
  );

  it("move a path to the target's other port", () => {
    for (const transport of ["tcp", "fc"]) {
      const { stages, errors } = drill(
        transport,
        { "host.count": 2, "target.ports": 2 },
        "fail target-1-port-2",
      );
      expect([errors, stages[1].bottleneckAt]).toEqual([0, "target-1-port-1"]);
      expectWithin(0.03, stages[1].share, 0.5);
    }
  });

  it("let writes go on without a mirror that has failed", () => {
    const [, failed] = drill(
      "roce",
      { rw: "write", bs: "4k", iodepth: 1, "mirror.metres": 50_000 },
      "fail mirror",
    ).stages;
    expect(failed.share).toBeGreaterThan(10);
  });

  it.each([
    [4000, 1],
    [30_000, 0.62],
  ])("show whether a load of %i IOPS a host still fits, with no arrears in it", (rate, share) => {
    const [, failed] = drill(
      "tcp",
      { ...DUAL, ios: 2000, rate_iops: rate },
      "fail fabric-b",
    ).stages;
    expectWithin(0.03, failed.share, share);
  });

  it("have a timeline that shows the stall, and most of it is not simulated", () => {
    const { timeline, stages } = drill("tcp", DUAL, "fail fabric-b");
    const iopsAt = (seconds) => timeline.findLast(({ atNs }) => atNs <= seconds * 1e9).iops;
    const failedAt = stages[1].atNs / 1e9;
    expect(timeline.map(({ atNs }) => atNs)).toEqual(
      timeline.map(({ atNs }) => atNs).sort((a, b) => a - b),
    );
    expect(iopsAt(failedAt + stages[1].stall - 0.1)).toBe(0);
    expectWithin(0.1, iopsAt(failedAt + stages[1].stall + 0.2), iopsAt(failedAt / 2) / 2);
    expectWithin(0.01, Math.max(...timeline.map(({ p99Ns }) => p99Ns)), stages[1].stallNs);
    expect(timeline.filter(({ isSkipped }) => !isSkipped).length).toBeLessThan(20);
  });

  it("delay the end of a job of a fixed size by their stall", () => {
    const sized = { ...DUAL, size: "64m", ios: 1e6 };
    const { completionNs, stages, endedBy } = drill("tcp", sized, "fail fabric-b 10ms");
    const whole = model("tcp", { ...LOAD, ...sized }).completionNs / 1e9;
    expect(endedBy).toBe("job");
    expectBetween(completionNs / 1e9 - stages[1].stall, whole, 2 * whole);
  });

  it("delay the end of a job that is far too long to simulate, and do not come after its end", () => {
    const sized = { ...DUAL, size: "50g", numjobs: 2, bs: "128k" };
    const whole = model("roce", { ...LOAD, ...sized }).completionNs / 1e9;
    const { completionNs, stages } = drill(
      "roce",
      sized,
      "fail fabric-b 20s",
      "restore fabric-b 3000s",
    );
    expect(stages).toHaveLength(2);
    // What is left after 20 s goes at half the rate.
    expectWithin(0.03, completionNs / 1e9, 20 + stages[1].stall + 2 * (whole - 20));
  });

  it("keep a job with a rate going past its size, at that rate", () => {
    const { completionNs, stages } = drill(
      "tcp",
      { ...DUAL, size: "20m", rate: "10m" },
      "fail fabric-b 1s",
    );
    expect(completionNs).toBeUndefined();
    expectWithin(0.02, stages[1].share, 1);
  });

  it("leave local drives alone", () => {
    expect(model("pcie", { ...LOAD, ...DUAL, "events.1.fail": "fabric-a" }).stages).toBeUndefined();
  });
});
