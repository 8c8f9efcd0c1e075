import { CHECKS, chooseChecks, Suite } from "@nvmeof/check";
import {
  AdminOpcode,
  DISCOVERY_NQN,
  FabricsStatus,
  FabricsType,
  FeatureId,
  IoOpcode,
  propertySetCommand,
  Register,
  Status,
  SUBSYSTEM_RESET,
} from "@nvmeof/nvme";
import { Random } from "@nvmeof/wire";
import { describe, expect, test } from "vitest";
import { GatedStore, NQN, SECOND } from "../../../test/support/lab.js";
import { PAST_FIRST_PAGE } from "./breakages/discovery.js";
import { BrokenTarget, identifiesAs, isAdmin, isFabrics, isIo } from "./broken-target.js";

const made = (run, rest) => ({
  id: "test.it",
  title: "",
  rule: "",
  severity: "warn",
  run,
  ...rest,
});
const idsWith = ({ checks }, result) =>
  checks.flatMap((each) => (each.result === result ? each.id : []));

function suiteOn(world, checks, { subnqn = NQN, ...changes } = {}) {
  const endpoint = { ...world.subject.discovery, subnqn: subnqn ?? undefined };
  const notes = [];
  const request = { ...world.subject, endpoint, onNote: (note) => notes.push(note), ...changes };
  return Object.assign(new Suite(request, checks), { notes });
}
const runAll = (world, checks, changes) => world.run(suiteOn(world, checks, changes).run());

describe("without leave to write", () => {
  test("the whole suite leaves the stores, the subsystem and another host as they were", () => {
    const store = new GatedStore();
    store.open();
    const world = new BrokenTarget();
    world.subsystem.removeNamespace(world.subsystem.namespaces.get(1), () => {});
    world.settle();
    world.addNamespace(1, store);
    const { session } = world.connect();
    const [bystander] = world.target.controllers;
    const seen = new Set();
    world.target.commandWatcher = {
      commandArrived: ({ command, isIo }) =>
        command.isFabrics || seen.add(`${isIo ? "io" : "admin"} ${command.opcode}`),
      commandEnded() {},
    };
    const report = runAll(world, CHECKS, { allowWrites: false });

    expect(idsWith(report, "fail")).toEqual([]);
    const writers = CHECKS.filter(({ writes }) => writes).map(({ id }) => id);
    expect(idsWith(report, "skip")).toEqual(expect.arrayContaining(writers));
    expect(new Set(store.calls.map(([name]) => name))).toEqual(new Set(["read", "flush"]));
    world.clock.advance(SECOND);
    expect(world.target.controllers).toEqual([bystander]);
    expect(session.state).toBe("live");
    const admin = [0x02, 0x06, 0x08, 0x09, 0x0a, 0x0c, 0x18, 0x5c].map(
      (opcode) => `admin ${opcode}`,
    );
    const io = [0x00, 0x02, 0x05, 0x0c, 0x0e, 0x5c, 0x7a].map((opcode) => `io ${opcode}`);
    expect([...seen].filter((each) => ![...admin, ...io].includes(each))).toEqual([]);
    expect(seen).toContain("io 2");
  });

  test.each([
    ["a Write", 1, { opcode: IoOpcode.write, nsid: 1 }],
    ["a Reservation Register", 1, { opcode: IoOpcode.reservationRegister, nsid: 1 }],
    ["a vendor's command", 0, { opcode: 0xc0 }],
    ["a Format NVM", 0, { opcode: AdminOpcode.formatNvm, nsid: 1 }],
    ["a self-test", 0, { opcode: AdminOpcode.deviceSelfTest, cdw10: 1 }],
    [
      "a shared feature",
      0,
      { opcode: AdminOpcode.setFeatures, cdw10: FeatureId.volatileWriteCache },
    ],
    [
      "a saved feature",
      0,
      { opcode: AdminOpcode.setFeatures, cdw10: 2 ** 31 + FeatureId.keepAliveTimer },
    ],
    ["a subsystem reset", 0, propertySetCommand(Register.nssr, SUBSYSTEM_RESET)],
  ])("a check that has not said that it writes cannot send %s", (_, qid, command) => {
    const world = new BrokenTarget();
    let sentBefore;
    const check = made(function* (probe) {
      const controller = yield* probe.controller();
      const queue = qid === 0 ? controller.admin : yield* controller.ioQueue();
      sentBefore = world.exchanges.length;
      yield* queue.send(command);
    });
    expect(() => world.check(check)).toThrow(/only a check that writes/);
    expect(world.exchanges).toHaveLength(sentBefore);
  });
});

describe("a target that misbehaves", () => {
  const some = chooseChecks(["properties", "keep-alive.supported", "queues"]);

  test.each([
    ["hangs", (x) => x.drop(), /received: nothing in 5 s/],
    ["drops the connection", (x) => x.disconnect(), /received: lost/],
  ])("and %s fails that check alone", (_, act, detail) => {
    const world = new BrokenTarget({
      onCommand: (x) => isAdmin(x, AdminOpcode.keepAlive) && act(x),
    });
    const { checks } = runAll(world, some);
    const others = checks.filter(({ result }) => result !== "pass");
    expect(others).toMatchObject([
      { id: "keep-alive.supported", result: "fail", detail: expect.stringMatching(detail) },
    ]);
  });

  test("and hangs fails even a check that otherwise only warns", () => {
    const world = new BrokenTarget({
      onCommand: (x) => x.sent.cdw11 === Register.crto && x.drop(),
    });
    expect(world.check("properties.ready-timeouts").result).toBe("fail");
  });

  test("and goes silent is not waited for in every check", () => {
    const world = new BrokenTarget();
    const report = world.run(suiteOn(world, some).run(() => (world.isSilent = true)));
    expect(idsWith(report, "fail")).toHaveLength(3);
    expect(report.checks.at(-1)).toMatchObject({
      result: "skip",
      detail: expect.stringMatching(/stopped taking/),
    });
  });

  test("and drips its answers cannot keep a check for ever", () => {
    const endless = made(function* (probe) {
      const controller = yield* probe.controller();
      for (;;) {
        yield* controller.property(Register.vs);
        yield* probe.sleep(SECOND);
      }
    });
    expect(new BrokenTarget().check(endless)).toMatchObject({
      result: "fail",
      detail: expect.stringMatching(/ran out/),
    });
  });

  test("and ends the association of a host that has stalled has broken no rule", () => {
    const world = new BrokenTarget();
    const { clock } = world;
    const stalling = {
      nowNs: () => clock.nowNs(),
      defer: (callback) => clock.defer(callback),
      after: (delayNs, callback) => clock.after(delayNs * 10, callback),
    };
    const platform = { ...world.subject.platform, clock: stalling };
    expect(world.check("keep-alive.holds", { platform })).toMatchObject({
      result: "skip",
      detail: expect.stringContaining("too slow"),
    });
  });

  test("and has no room for a controller has broken no rule", () => {
    const onCommand = (x) =>
      isFabrics(x, FabricsType.connect) && x.answer({ status: FabricsStatus.controllerBusy });
    expect(new BrokenTarget({ onCommand }).check("connect.distinct-controllers").result).toBe(
      "skip",
    );
  });

  test.each(PAST_FIRST_PAGE)("past its log's first page gets one warning (%#)", (breakage) => {
    const report = runAll(new BrokenTarget(breakage), chooseChecks(["discovery"]));
    expect([idsWith(report, "warn"), idsWith(report, "fail")]).toEqual([
      ["discovery.past-first-page"],
      [],
    ]);
  });

  test("cannot put a control character in a detail", () => {
    const quoting = made(function* (probe) {
      const { identity } = yield* probe.controller();
      probe.expect(false, { sent: "", expected: "", received: identity.sn.trim() });
    });
    const { detail } = new BrokenTarget(identifiesAs({ sn: "\x1b[2J\u202e\uffff" })).check(quoting);
    expect(detail).toMatch(/received: \?\[2J\?\?$/);
  });

  test("with random bytes in its answers gets a result for each check", () => {
    const random = new Random(1 + Number(process.env.TEST_SEED ?? 0));
    const onReply = ({ sent, data, completion }) => {
      if (sent.direction === 2 && data && random.below(3) === 0) {
        data.fill(0xff * random.below(2));
        if (random.below(2) === 0) random.fill(data);
      }
      if (!sent.isFabrics && random.below(8) === 0) completion.dw0 = random.below(2 ** 32);
    };
    for (const { id } of CHECKS)
      expect(new BrokenTarget({ onReply }).check(id).detail, id).not.toBe("");
  });
});

describe("what a check changed", () => {
  const block = (byte) => new Uint8Array(512).fill(byte);
  function* write(probe, byte) {
    const queue = yield* (yield* probe.controller()).ioQueue();
    probe.expectStatus(
      yield* queue.send({ opcode: IoOpcode.write, nsid: 1 }, block(byte)),
      Status.success,
    );
  }
  const writing = made(
    function* (probe) {
      probe.undo("put block 0 back", (fresh) => write(fresh, 0));
      yield* write(probe, 7);
      yield* write(probe, 8);
    },
    { writes: true },
  );
  const written = ({ exchanges }) =>
    exchanges.flatMap((x) => (isIo(x, IoOpcode.write) ? x.data[0] : []));

  test("is undone after an interruption, once the write in flight has ended", () => {
    const world = new BrokenTarget({ onCommand: (x) => isIo(x, IoOpcode.write) && suite.stop() });
    const suite = suiteOn(world, [writing, writing]);
    expect(world.run(suite.run())).toMatchObject({
      checks: [{ result: "skip" }],
      interrupted: true,
    });
    expect(written(world)).toEqual([7, 0]);
  });

  test("is undone after the target has dropped the connection", () => {
    const world = new BrokenTarget({
      onReply: (x) => x.data?.[0] === 7 && isIo(x, IoOpcode.write) && x.disconnect(),
    });
    expect(world.check(writing).result).toBe("fail");
    expect(written(world)).toEqual([7, 0]);
  });

  test("is not taken from a read that came damaged", () => {
    let reads = 0;
    const world = new BrokenTarget({
      // The first read only tries the namespace.
      onReply: (x) => isIo(x, IoOpcode.read) && x.sent.cdw12 > 0 && ++reads === 1 && x.data[0]++,
    });
    expect(world.check("data.round-trip")).toMatchObject({
      result: "fail",
      detail: expect.stringContaining("the same data twice"),
    });
    expect(written(world)).toEqual([]);
  });

  test("is in doubt while a write has had no answer", () => {
    const world = new BrokenTarget({
      onCommand: (x) => isIo(x, IoOpcode.write) && x.data[0] === 8 && x.drop(),
    });
    expect(world.check(writing).detail).toContain("if the target still carries this out");
  });

  test("is named if it cannot be undone", () => {
    const world = new BrokenTarget({
      onCommand: (x) => isIo(x, IoOpcode.write) && x.data[0] === 0 && x.drop(),
    });
    expect(world.check(writing)).toMatchObject({
      result: "fail",
      detail: expect.stringContaining("could not put block 0 back"),
    });
  });
});

describe("a URL", () => {
  const two = chooseChecks(["discovery.header", "connect.controller-id"]);
  const results = ({ checks }) => checks.map(({ result }) => result);

  test("with no subsystem leads to the first, unless it may be written to", () => {
    const world = new BrokenTarget();
    const suite = suiteOn(world, two, { subnqn: null, allowWrites: false });
    expect(results(world.run(suite.run()))).toEqual(["pass", "pass"]);
    expect(suite.notes).toEqual([expect.stringContaining("taking the first")]);
    expect(() => runAll(world, two, { subnqn: null })).toThrow(/pick one/);
  });

  test("of the discovery service checks that alone", () => {
    expect(results(runAll(new BrokenTarget(), two, { subnqn: DISCOVERY_NQN }))).toEqual([
      "pass",
      "skip",
    ]);
  });

  test("at which discovery's log cannot be read checks discovery alone", () => {
    const world = new BrokenTarget({
      onCommand: (x) =>
        isAdmin(x, AdminOpcode.getLogPage) && x.answer({ status: Status.invalidField }),
    });
    expect(results(runAll(world, two, { subnqn: null }))).toEqual(["fail", "skip"]);
  });

  test("with no discovery service skips that family", () => {
    const world = new BrokenTarget({
      onCommand: (x) => x.queue.subnqn === DISCOVERY_NQN && x.answer({ status: 0x182 }),
    });
    expect(results(runAll(world, two))).toEqual(["skip", "pass"]);
  });

  test("of a subsystem that is not there is an error", () => {
    expect(() => runAll(new BrokenTarget(), two, { subnqn: "nqn.none" })).toThrow(
      /has no subsystem nqn.none/,
    );
  });
});

test("a target with the fewest and smallest queues fails no check", () => {
  const world = new BrokenTarget({ limits: { maxIoQueues: 1, maxQueueEntries: 2 } });
  expect(idsWith(runAll(world, CHECKS), "fail")).toEqual([]);
});

test("`only` takes checks and families, and names the nearest to a slip", () => {
  const ids = chooseChecks(["keep-alive", "connect.twice", "keep-alive.holds"]).map(({ id }) => id);
  expect(ids).toEqual([
    "connect.twice",
    ...CHECKS.map(({ id }) => id).filter((id) => id.startsWith("keep-alive.")),
  ]);
  expect(() => chooseChecks(["conect.twice"])).toThrow(/did you mean connect.twice\?/);
  expect(() => chooseChecks(["everything"])).toThrow(/use one of discovery, connect, /);
});
