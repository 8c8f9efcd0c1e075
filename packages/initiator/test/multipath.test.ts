import { NullStore } from "@nvmeof/controller";
import { IO_POLICIES, Multipath, NamespaceChannel, Submission } from "@nvmeof/initiator";
import { Command } from "@nvmeof/nvme";
import { DEFAULT_TCP_TARGET, serveTcp, tcpHostTransport } from "@nvmeof/transport-tcp";
import { Random } from "@nvmeof/wire";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { patchIdentify } from "./patch-identify.js";
import { splitPdus } from "../../../test/support/pdus.js";
import { GatedStore, MIB, noise, Lab, SECOND } from "../../../test/support/lab.js";
import { VirtualNetwork } from "../../../test/support/virtual-network.js";

const [OPTIMIZED, NON_OPTIMIZED, INACCESSIBLE, PERSISTENT_LOSS, CHANGE] = [1, 2, 3, 4, 15];
const DO_NOT_RETRY = 0x4000;

/** A target with several ports, each on a network of its own, and a host with a path to each. */
class Fabric extends Lab {
  constructor({ paths = 2, timers, iopolicy, beforeConnect, ...options } = {}) {
    super(options);
    const { clock, log, target } = this;
    // Keep-alives never run out, so a wait for what will never happen needs another end.
    clock.after(5000 * SECOND, () => expect.fail("it never happened"));
    this.networks = [this.network];
    while (this.networks.length < paths) {
      const bound = { host: "127.0.0.1", port: 4420 + this.networks.length };
      const settings = { ...DEFAULT_TCP_TARGET, clock, log };
      const serve = serveTcp(bound, settings, (port) => target.addPort(port));
      this.networks.push(new VirtualNetwork(clock, serve, bound));
    }
    this.ports = [...target.ports.values()];
    beforeConnect?.(this);
    const transports = this.networks.map(({ dial }, i) =>
      tcpHostTransport({
        name: `path ${i}`,
        dial,
        headerDigest: false,
        dataDigest: false,
        hpda: 0,
      }),
    );
    this.host = new Multipath(transports, { ...this.hostSettings(timers), iopolicy });
    this.run(this.host.identify());
    this.run(this.host.openIoQueues(1, () => [32]));
    this.disk = this.diskOf(1);
  }

  get states() {
    return this.host.paths.map(({ state }) => state);
  }

  diskOf(nsid) {
    const route = this.host.routes.find(({ info }) => info.nsid === nsid);
    return new NamespaceChannel(route, 1, route.info);
  }

  setAna(...states) {
    states.forEach((state, i) => this.target.setAnaState(this.ports[i], 1, state));
  }

  fault(rule, path) {
    return this.target.faults.add({ ...rule, port: this.ports[path]?.description });
  }

  /** Starts an I/O. Its `outcome` is "waiting", "done", or the error's status name or code. */
  start(verb = "read", data = Buffer.alloc(512), disk = this.disk) {
    const io = { outcome: "waiting" };
    disk[verb](0, data, (error) => (io.outcome = error?.statusName ?? error?.code ?? "done"));
    return io;
  }

  outcomeAfter(seconds, io) {
    this.clock.advance(seconds * SECOND);
    return io.outcome;
  }

  /** The commands that the host has sent on a path, by its admin queues or by its others. */
  sent(path, queue) {
    return this.networks[path].connections.flatMap(({ host }) => {
      const capsules = splitPdus(Buffer.concat(host.written)).pdus.filter(({ type }) => type === 4);
      const commands = capsules.map(({ bytes }) => bytes.subarray(8, 72));
      const isAdmin = commands[0]?.readUInt16LE(42) === 0;
      return isAdmin === (queue === "admin") ? commands.slice(1) : [];
    });
  }

  /** How twelve reads are shared among the paths. */
  spread() {
    this.settle();
    const count = () => this.networks.map((_, path) => this.sent(path, "io").length);
    const before = count();
    for (let i = 0; i < 12; i++) this.wait((done) => this.disk.read(0, Buffer.alloc(512), done));
    return count().map((now, path) => now - before[path]);
  }
}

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

describe("namespaces", () => {
  const sizesOf = (fabric) => {
    fabric.settle();
    return fabric.host.routes.map(({ info, paths }) => [
      info.nsid,
      info.sizeBytes / MIB,
      paths.length,
    ]);
  };
  const remove = ({ subsystem }, nsid) =>
    subsystem.removeNamespace(subsystem.namespaces.get(nsid), () => {});

  it("show as they are added, resized and removed, time after time", () => {
    const fabric = new Fabric();
    const store = new NullStore(MIB);
    fabric.addNamespace(7, store);
    expect(sizesOf(fabric)).toEqual([
      [1, 64, 2],
      [7, 1, 2],
    ]);
    store.sizeBytes = 3 * MIB;
    fabric.subsystem.namespaceChanged({ nsid: 7 });
    expect(sizesOf(fabric)).toEqual([
      [1, 64, 2],
      [7, 3, 2],
    ]);
    remove(fabric, 1);
    expect(sizesOf(fabric)).toEqual([[7, 3, 2]]);
  });

  it("show after a reconnect, and after a look that the controller failed", () => {
    const fabric = new Fabric({ paths: 1 });
    fabric.network.cut();
    fabric.addNamespace(2, new NullStore(MIB));
    fabric.clock.advance(11 * SECOND);
    expect(sizesOf(fabric)).toHaveLength(2);
    fabric.fault({ kind: "status", status: 6, opcode: { isAdmin: true, code: 6 }, count: 1 });
    remove(fabric, 2);
    expect(sizesOf(fabric)).toHaveLength(2);
    fabric.clock.advance(SECOND);
    expect(sizesOf(fabric)).toHaveLength(1);
  });

  it("that take over an NSID get none of the old one's I/O", () => {
    const fabric = new Fabric();
    fabric.setAna(INACCESSIBLE, INACCESSIBLE);
    fabric.settle();
    const waiting = fabric.start("write");
    const store = new GatedStore();
    remove(fabric, 1);
    fabric.addNamespace(1, store);
    fabric.settle();
    fabric.setAna(OPTIMIZED, OPTIMIZED);
    expect(fabric.outcomeAfter(1, fabric.start("write"))).toBe("invalid-namespace");
    expect([waiting.outcome, store.calls]).toEqual(["invalid-namespace", []]);
    store.open();
    expect(fabric.outcomeAfter(1, fabric.start("write", noise(512), fabric.diskOf(1)))).toBe(
      "done",
    );
  });

  it.each([
    [false, "failed"],
    [true, "live"],
  ])(
    "are not reached by a path that came back to another disk (scratch: %s)",
    (isScratch, state) => {
      const fabric = new Fabric({ isScratch });
      patchIdentify(0, 104, [1, 2, 3])(fabric);
      fabric.networks[1].cut();
      fabric.clock.advance(11 * SECOND);
      expect([fabric.states, fabric.spread()]).toEqual([
        ["live", state],
        [12, 0],
      ]);
    },
  );

  it.each([
    [8, "blocks of 256 bytes"],
    [0, "blocks of 1 bytes"],
    [21, "blocks of 2097152 bytes, and moves at most 1048576 in a command"],
    [20, undefined],
  ])("with an LBADS of %i have the flaw: %s", (lbads, flaw) => {
    const beforeConnect = patchIdentify(0, 130, [lbads]);
    expect(new Fabric({ paths: 1, beforeConnect }).host.routes[0].info.flaw).toBe(flaw);
  });

  it("still tell a user's own event request of their changes", () => {
    const fabric = new Fabric();
    const results = [];
    const request = () => {
      const done = (_, completion) => results.push(completion.dw0);
      fabric.host.submitOnce(0, new Submission(Command.of({ opcode: 0x0c }), undefined, done));
    };
    request();
    fabric.clock.advance(600 * SECOND);
    fabric.addNamespace(2);
    fabric.settle();
    request();
    expect([results, fabric.warnings]).toEqual([[0x04_00_02, 0x0c_03_02], []]);
  });
});

it.each([
  [patchIdentify(1, 768, [65]), /they have nqn.* and Aqn/],
  [patchIdentify(0, 104, [1, 2, 3]), /namespace 1 is another disk on each/],
  [patchIdentify(1, 78, [1, 0]), /each has its own controller 1/],
])("paths to different subsystems are refused: %#", (beforeConnect, how) => {
  expect(() => new Fabric({ beforeConnect })).toThrow(how);
});
