import { NullStore } from "@nvmeof/controller";
import { IO_POLICIES } from "@nvmeof/initiator";
import { describe, expect, it } from "vitest";
import {
  CHANGE,
  Fabric,
  INACCESSIBLE,
  NON_OPTIMIZED,
  OPTIMIZED,
  PERSISTENT_LOSS,
} from "./fabric.js";
import { MIB, noise, SECOND } from "../../../test/support/lab.js";

describe("the choice of a path", () => {
  it("goes round the optimized paths, and else round the non-optimized", () => {
    const fabric = new Fabric({ paths: 3 });
    expect(fabric.spread()).toEqual([4, 4, 4]);
    fabric.setAna(NON_OPTIMIZED, OPTIMIZED, OPTIMIZED);
    expect(fabric.spread()).toEqual([0, 6, 6]);
    fabric.setAna(NON_OPTIMIZED, CHANGE, NON_OPTIMIZED);
    expect(fabric.spread()).toEqual([6, 0, 6]);
    fabric.setAna(PERSISTENT_LOSS, OPTIMIZED, INACCESSIBLE);
    expect(fabric.spread()).toEqual([0, 12, 0]);
  });

  it("heeds the states that were there before the host came", () => {
    const fabric = new Fabric({ beforeConnect: (it) => it.setAna(INACCESSIBLE, NON_OPTIMIZED) });
    expect(fabric.spread()).toEqual([0, 12]);
  });

  it("is made for each ANA group", () => {
    const fabric = new Fabric();
    const uuid = "00000000-0000-4000-8000-000000000002";
    const store = new NullStore(MIB);
    fabric.subsystem.addNamespace({ nsid: 2, blockBytes: 512, uuid, anaGroup: 2, store });
    fabric.target.setAnaState(fabric.ports[0], 2, INACCESSIBLE);
    expect(fabric.spread()).toEqual([6, 6]);
    fabric.disk = fabric.diskOf(2);
    expect(fabric.spread()).toEqual([0, 12]);
  });

  it("follows an I/O's status when no event has come", () => {
    const fabric = new Fabric();
    fabric.ports[0].anaStates[1] = INACCESSIBLE;
    expect(fabric.spread()).toEqual([1, 12]);
  });

  it("leaves a lost path out until it is back", () => {
    const fabric = new Fabric();
    fabric.networks[0].cut();
    expect([fabric.spread(), fabric.states]).toEqual([
      [0, 12],
      ["reconnecting", "live"],
    ]);
    fabric.clock.advance(11 * SECOND);
    expect(fabric.spread()).toEqual([6, 6]);
  });

  it("goes on without a path that has failed for good", () => {
    const fabric = new Fabric();
    fabric.fault({ kind: "refusal" }, 0);
    fabric.fault({ kind: "reset" }, 0);
    fabric.clock.advance(700 * SECOND);
    expect([fabric.spread(), fabric.states]).toEqual([
      [0, 12],
      ["failed", "live"],
    ]);
  });
});

describe("the numa policy", () => {
  it("keeps to one path until that is unusable, or another is better", () => {
    const fabric = new Fabric({ paths: 3, iopolicy: "numa" });
    expect(fabric.spread()).toEqual([12, 0, 0]);
    fabric.setAna(NON_OPTIMIZED, OPTIMIZED, OPTIMIZED);
    expect(fabric.spread()).toEqual([0, 12, 0]);
    fabric.setAna(OPTIMIZED);
    expect(fabric.spread()).toEqual([0, 12, 0]);
    fabric.setAna(NON_OPTIMIZED, INACCESSIBLE, CHANGE);
    expect(fabric.spread()).toEqual([12, 0, 0]);
    fabric.setAna(NON_OPTIMIZED, INACCESSIBLE, OPTIMIZED);
    expect(fabric.spread()).toEqual([0, 0, 12]);
  });

  it("stays where it is when a lost path comes back", () => {
    const fabric = new Fabric({ iopolicy: "numa" });
    fabric.networks[0].cut();
    expect(fabric.spread()).toEqual([0, 12]);
    fabric.clock.advance(11 * SECOND);
    expect([fabric.spread(), fabric.states]).toEqual([
      [0, 12],
      ["live", "live"],
    ]);
  });
});

describe("the queue-depth policy", () => {
  const loads = ({ host }) => host.paths.map(({ outstandingIos }) => outstandingIos);

  it("takes the first of the least busy paths in the best state", () => {
    const fabric = new Fabric({ paths: 3, iopolicy: "queue-depth" });
    expect(fabric.spread()).toEqual([12, 0, 0]);
    fabric.setAna(NON_OPTIMIZED);
    fabric.settle();
    // This is more than the queues hold, so those that wait for a place must count too.
    for (let i = 0; i < 101; i++) fabric.start();
    expect(loads(fabric)).toEqual([0, 51, 50]);
    fabric.settle();
    expect(loads(fabric)).toEqual([0, 0, 0]);
  });

  it("counts the commands of other namespaces, and forgets those of a lost controller", () => {
    const fabric = new Fabric({ iopolicy: "queue-depth" });
    const uuid = "00000000-0000-4000-8000-000000000002";
    fabric.subsystem.addNamespace({ nsid: 2, blockBytes: 512, uuid, store: new NullStore(MIB) });
    fabric.settle();
    fabric.networks[0].isSilent = true;
    const stuck = fabric.start("read", Buffer.alloc(512), fabric.diskOf(2));
    expect([fabric.spread(), stuck.outcome]).toEqual([[0, 12], "waiting"]);
    fabric.networks[0].isSilent = false;
    fabric.networks[0].cut();
    expect(fabric.outcomeAfter(11, stuck)).toBe("done");
    expect(fabric.spread()).toEqual([12, 0]);
  });
});

it.each(IO_POLICIES)("%s finds the one path of three that does not fail a command", (iopolicy) => {
  const fabric = new Fabric({ paths: 3, iopolicy });
  for (const path of [0, 1]) fabric.fault({ kind: "status", status: 0x300 }, path);
  expect(fabric.spread()[2]).toBe(12);
});

describe("with no path that serves, an I/O", () => {
  it("waits for one", () => {
    const fabric = new Fabric();
    fabric.setAna(INACCESSIBLE, CHANGE);
    const read = fabric.start();
    expect(fabric.outcomeAfter(599, read)).toBe("waiting");
    fabric.setAna(NON_OPTIMIZED);
    expect(fabric.outcomeAfter(0.001, read)).toBe("done");
  });

  it.each([
    [{}, 600],
    [{ fastIoFailNs: 20 * SECOND }, 20],
  ])("fails in the end, with timers %o after %i s", (timers, seconds) => {
    const fabric = new Fabric({ timers });
    fabric.setAna(INACCESSIBLE, INACCESSIBLE);
    const read = fabric.start();
    expect(fabric.outcomeAfter(seconds - 1, read)).toBe("waiting");
    expect(fabric.outcomeAfter(2, read)).toBe("asymmetric-access-inaccessible");
    fabric.setAna(OPTIMIZED);
    expect(fabric.spread()).toEqual([12, 0]);
  });

  it("fails at once if the loss is persistent", () => {
    const fabric = new Fabric();
    fabric.setAna(PERSISTENT_LOSS, PERSISTENT_LOSS);
    expect(fabric.outcomeAfter(0.001, fabric.start())).toBe("asymmetric-access-persistent-loss");
  });

  describe.each(["refusal", "silence"])("in a %s on every path", (kind) => {
    it.each([
      [599, 600, "done"],
      [700, 600, "controller-lost"],
      [2000, Infinity, "done"],
    ])("of %i s, with a loss timeout of %d s, ends as %s", (seconds, limit, outcome) => {
      const fabric = new Fabric({ timers: { controllerLossNs: limit * SECOND } });
      fabric.fault({ kind, durationNs: seconds * SECOND });
      if (kind === "refusal") fabric.fault({ kind: "reset" });
      const write = fabric.start("write", noise(512));
      expect(fabric.outcomeAfter(Math.min(seconds, limit) - 1, write)).toBe("waiting");
      expect(fabric.outcomeAfter(130, write)).toBe(outcome);
    });
  });

  it("ends with close, which leaves no timer behind", () => {
    const fabric = new Fabric();
    fabric.networks[0].isSilent = true;
    const writes = [fabric.start("write"), fabric.start("write")];
    fabric.setAna(OPTIMIZED, INACCESSIBLE);
    fabric.clock.advance(12 * SECOND);
    fabric.run(fabric.host.close());
    expect(writes.map(({ outcome }) => outcome)).toEqual(["closed", "closed"]);
    fabric.clock.advance(10 * SECOND);
    expect(() => fabric.clock.runUntil(() => fabric.clock.nowNs() > 30 * SECOND)).toThrow(
      "never happened",
    );
  });
});
