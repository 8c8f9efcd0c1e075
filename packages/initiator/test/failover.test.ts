import { Random } from "@nvmeof/wire";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { DO_NOT_RETRY, Fabric, INACCESSIBLE, NON_OPTIMIZED, OPTIMIZED } from "./fabric.js";
import { patchIdentify } from "./patch-identify.js";
import { noise, SECOND } from "../../../test/support/lab.js";

describe("a failed command", () => {
  it.each([
    ["with Do Not Retry is not sent again", 0x281 | DO_NOT_RETRY, 1],
    ["without it is sent five more times", 0x281, 6],
    ["with a path error fails over, but not for ever", 0x300, 33],
    ["with an ANA status that the log denies does likewise", 0x302, 33],
  ])("%s", (_, status, tries) => {
    const fabric = new Fabric();
    const fault = fabric.fault({ kind: "status", status });
    expect(fabric.outcomeAfter(1, fabric.start())).not.toMatch(/done|waiting/);
    expect(fault.hits).toBe(tries);
  });

  it("is retried on another path", () => {
    const fabric = new Fabric();
    const fault = fabric.fault({ kind: "status", status: 0x6 }, 0);
    const reads = Array.from({ length: 20 }, () => fabric.start());
    fabric.settle();
    expect([reads.filter(({ outcome }) => outcome === "done").length, fault.hits]).toEqual([
      20, 10,
    ]);
  });

  it.each([{ count: 1 }, {}])("that shows a fatal controller brings a reset: %o", (rule) => {
    const fabric = new Fabric({ paths: 1 });
    fabric.fault({ kind: "fatal", durationNs: 5 * SECOND, ...rule });
    if (!rule.count) fabric.clock.advance(3 * SECOND);
    const write = rule.count ? fabric.start("write") : undefined;
    fabric.settle();
    expect(fabric.warnings.join()).toContain("path 0 reports a fatal error; reconnecting");
    expect(fabric.outcomeAfter(11, write ?? fabric.start())).toBe("done");
  });

  it("waits for the delay that its status names", () => {
    const fabric = new Fabric({ paths: 1, beforeConnect: patchIdentify(1, 128, [10, 0, 25, 0]) });
    expect(fabric.sent(0, "admin").some((it) => it[0] === 9 && it[40] === 0x16)).toBe(true);
    fabric.fault({ kind: "status", status: 0x82 | (2 << 11), count: 1 });
    const read = fabric.start();
    expect([fabric.outcomeAfter(2.4, read), fabric.outcomeAfter(0.2, read)]).toEqual([
      "waiting",
      "done",
    ]);
  });
});

describe("a command that times out", () => {
  const recoveryOf = (fabric) =>
    fabric.sent(0, "admin").flatMap((command) => {
      const isReset = command[0] === 0x7f && command[4] === 0 && (command[48] & 1) === 0;
      return command[0] === 8 ? ["abort"] : isReset ? ["reset"] : [];
    });

  it("is aborted and retried, with no reset", () => {
    const fabric = new Fabric({ paths: 1 });
    fabric.fault({ kind: "stall", count: 3 });
    const writes = [fabric.start("write"), fabric.start("write"), fabric.start("write")];
    expect(fabric.outcomeAfter(29.9, writes[0])).toBe("waiting");
    fabric.clock.advance(2 * SECOND);
    expect(writes.map(({ outcome }) => outcome)).toEqual(Array(3).fill("done"));
    expect([recoveryOf(fabric), fabric.warnings]).toEqual([Array(3).fill("abort"), []]);
  });

  it("brings a reset if it cannot be aborted", () => {
    const fabric = new Fabric({ paths: 1 });
    fabric.fault({ kind: "lost-completion", count: 1 });
    const write = fabric.start("write");
    expect([fabric.outcomeAfter(32, write), fabric.states]).toEqual(["waiting", ["reconnecting"]]);
    expect([fabric.outcomeAfter(10, write), recoveryOf(fabric)]).toEqual([
      "done",
      ["abort", "reset"],
    ]);
  });

  it("goes to another path as soon as the reset is done", () => {
    const fabric = new Fabric();
    fabric.fault({ kind: "lost-completion", count: 1 });
    expect(fabric.outcomeAfter(32, fabric.start("write"))).toBe("done");
  });

  it("fails as a timeout when it has no tries left", () => {
    const fabric = new Fabric({ paths: 1 });
    const fault = fabric.fault({ kind: "stall" });
    expect([fabric.outcomeAfter(200, fabric.start()), fault.hits]).toEqual(["timeout", 6]);
  });
});

describe("a write whose path is lost", () => {
  function twoPathsWithOneInUse(options) {
    const fabric = new Fabric(options);
    fabric.setAna(OPTIMIZED, NON_OPTIMIZED);
    fabric.settle();
    return fabric;
  }

  it("is retried at once if the target ended the association", () => {
    const fabric = twoPathsWithOneInUse();
    fabric.fault({ kind: "reset", count: 1 });
    expect(fabric.outcomeAfter(0.001, fabric.start("write"))).toBe("done");
  });

  // Linux's target ends an association, and clears RDY, while its writes are still on their way.
  it.each([
    ["ends the association", { kind: "reset", count: 1 }],
    ["is reset after a timeout", { kind: "lost-completion", count: 1 }],
  ])("waits out the keep-alive timer if a target that is not ours %s", (_, fault) => {
    const secondsTaken = (beforeConnect) => {
      const fabric = twoPathsWithOneInUse({ beforeConnect });
      fabric.fault(fault);
      const write = fabric.start("write");
      fabric.clock.runUntil(() => write.outcome === "done");
      return fabric.clock.nowNs() / SECOND;
    };
    const longerWith = (ctratt) => {
      const patch = patchIdentify(1, 24, Buffer.from("Linux"), [96, [ctratt]]);
      const disguise = ({ networks }) => networks.forEach((network) => patch({ network }));
      return secondsTaken(disguise) - secondsTaken();
    };
    // Two timeouts, or three if the timer is traffic-based.
    expect(longerWith(0x01)).toBeCloseTo(10, 1);
    expect(longerWith(0x41)).toBeCloseTo(15, 1);
  });

  it("waits out two keep-alive timeouts of silence, which a read need not", () => {
    const fabric = twoPathsWithOneInUse();
    fabric.networks[0].isSilent = true;
    const [read, write] = [fabric.start("read"), fabric.start("write")];
    fabric.clock.runUntil(() => read.outcome === "done");
    expect([fabric.outcomeAfter(9.9, write), fabric.outcomeAfter(0.2, write)]).toEqual([
      "waiting",
      "done",
    ]);
  });

  // The target hears the host to the end, but cannot answer; and the first copy is held up in it.
  it.each([8.5, 9.5, 10.5, 11.5, 12.5, 20])("never lands %d s late on a newer one", (seconds) => {
    const fabric = twoPathsWithOneInUse();
    for (const { host, target } of fabric.networks[0].connections) {
      target.write = host.close = () => {};
    }
    fabric.networks[0].isRefusing = true;
    fabric.fault({ kind: "delay", durationNs: seconds * SECOND }, 0);
    fabric.wait((done) => fabric.disk.write(0, noise(512, 1), done));
    fabric.wait((done) => fabric.disk.write(0, noise(512, 2), done));
    fabric.clock.advance(30 * SECOND);
    const found = Buffer.alloc(512);
    fabric.wait((done) => fabric.disk.read(0, found, done));
    expect(found.equals(noise(512, 2))).toBe(true);
  });
});

it("verified I/O sees no error and no stale data, whatever befalls one path after another", () => {
  const troubles = {
    ana: (fabric, path) => {
      fabric.target.setAnaState(fabric.ports[path], 1, INACCESSIBLE);
      fabric.clock.after(9 * SECOND, () => fabric.setAna(OPTIMIZED, OPTIMIZED));
    },
    reset: (fabric, path) => fabric.fault({ kind: "reset" }, path),
    silence: (fabric, path) => fabric.fault({ kind: "silence", durationNs: 12 * SECOND }, path),
    stall: (fabric, path) => fabric.fault({ kind: "stall", count: 2 }, path),
    loss: (fabric, path) => fabric.fault({ kind: "lost-completion", count: 1 }, path),
    fatal: (fabric, path) => fabric.fault({ kind: "fatal", count: 1 }, path),
    cable: (fabric, path) => {
      fabric.networks[path].isSilent = true;
      fabric.clock.after(12 * SECOND, () => (fabric.networks[path].isSilent = false));
    },
  };
  const trouble = fc.tuple(fc.constantFrom(...Object.keys(troubles)), fc.nat(1), fc.nat(20));
  const survives = fc.property(fc.array(trouble, { minLength: 2, maxLength: 4 }), (plan) => {
    const fabric = new Fabric({ timers: { ioTimeoutNs: 8 * SECOND } });
    const { clock, disk } = fabric;
    // Each I/O takes a while, so that every trouble finds some in flight.
    fabric.fault({ kind: "delay", durationNs: SECOND });
    const [problems, random] = [[], new Random(plan.length)];
    let [busy, isEnding] = [4, false];
    const writeAndCheck = (offset) => {
      const [data, found] = [random.fill(Buffer.alloc(512)), Buffer.alloc(512)];
      disk.write(offset, data, (writeError) =>
        disk.read(offset, found, (error = writeError) => {
          if (error || !found.equals(data)) problems.push(error?.message ?? "stale data");
          if (isEnding || problems.length > 0) busy--;
          else writeAndCheck(offset);
        }),
      );
    };
    for (let i = 0; i < busy; i++) writeAndCheck(i * 512);
    for (const [name, path, seconds] of plan) {
      clock.advance((seconds + 0.5) * SECOND);
      troubles[name](fabric, path);
    }
    clock.advance(60 * SECOND);
    isEnding = true;
    clock.advance(5 * SECOND);
    expect([problems, busy, fabric.states]).toEqual([[], 0, ["live", "live"]]);
  });
  fc.assert(survives, { numRuns: 25, endOnFailure: true });
});
