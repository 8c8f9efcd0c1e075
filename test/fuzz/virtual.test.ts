import { setImmediate } from "node:timers/promises";
import { IoOpcode } from "@nvmeof/nvme";
import { describe, expect, it } from "vitest";
import { BYSTANDER_NSID, MARK } from "./support/bystander.js";
import { Campaign } from "./support/campaign.js";
import { NSID } from "./support/script.js";
import { expectOutcomes, IS_FULL_RUN, seeds } from "./support/seeds.js";
import { TRANSPORTS } from "../support/transports.js";

const fixtures = Object.fromEntries(TRANSPORTS);

/** What lies above the transports is the same on all of them, and has subjects of its own. */
const TRANSPORT_SITES = /^(?!.*(authentication|log|identify data|completions))/;
const above = (name, sites, more) => [name, fixtures.TCP, { sites, ...more }, 2];
const multipath = (name) => [`multipath by ${name}`, fixtures[name], { isMultipath: true }, 4];

/** Each with the fewest ways in which its cases should end. Damage that died early would have few. */
const SUBJECTS = [
  ...TRANSPORTS.map(([name, fixture]) => [name, fixture, { sites: TRANSPORT_SITES }, 8]),
  above("authentication", /authentication/, { isGuarded: true }),
  above("discovery", /discovery log/),
  above("identify data", /identify data/, { isMultipath: true }),
  above("the ANA log", /ANA log/, { isMultipath: true, times: 3 }),
  above("statuses and events", /completions/, { isMultipath: true }),
  above("management", /host command/, { mayManage: true }),
  above("subsystem resets", /host commands|completions/, { mayReset: true }),
  ...["TCP", "InfiniBand", "FC over FCIP"].map(multipath),
];

describe.each(SUBJECTS)("%s", (name, fixture, focus, fewestOutcomes) => {
  it("survives damage to what either side sends", { timeout: 0 }, async () => {
    const campaign = new Campaign(name, fixture, focus);
    for (const seed of seeds(focus.times)) {
      campaign.run(seed);
      await setImmediate();
    }
    expectOutcomes(name, campaign.outcomes, fewestOutcomes);
    if (IS_FULL_RUN && focus.sites === TRANSPORT_SITES) {
      expect(campaign.sites.size).toBeGreaterThanOrEqual(3);
    }
  });
});

describe("the fuzzer", () => {
  const [name, tcp] = TRANSPORTS.find(([each]) => each === "TCP");
  const storeOf = (world, nsid) => world.subsystem.namespaces.get(nsid).store;
  const ignore = () => {};
  const kept = [];

  /** Each is a bug, which is planted at the damaged host's first write. */
  const BUGS = {
    "outside buffer bounds|out of range": () => Buffer.alloc(1).readUInt32LE(0),
    "a command never ends": (world, pair) => {
      pair.onCompletion = ignore;
      pair.close = () => ({ qid: pair.qid, sent: [], unsent: [] });
    },
    "a timer outlives": function tick(world) {
      world.clock.after(1e9, () => tick(world));
    },
    "memory has grown": () => kept.push(new ArrayBuffer(2 ** 30)),
    "data has changed": (world) => storeOf(world, BYSTANDER_NSID).writeZeroes(512, 1, ignore),
    "data has leaked": (world) =>
      storeOf(world, NSID).write(256 * 1024 - 16, Buffer.from(MARK), ignore),
    "bystander: .* reconnecting": (world) => world.subsystem.controllers.get(1).destroy("a bug"),
  };

  it.each(Object.entries(BUGS))("notices a bug, and names its seed: %s", (complaint, bug) => {
    const join = (world) => {
      const transport = tcp.join(world);
      let isPlanted = false;
      const openQueue = (settings, events) => {
        const queue = transport.openQueue(settings, events);
        const submit = queue.submit.bind(queue);
        queue.submit = (command, data) => {
          submit(command, data);
          if (isPlanted || command.opcode !== IoOpcode.write || command.nsid !== NSID) return;
          isPlanted = true;
          bug(world, events);
        };
        return queue;
      };
      return { ...transport, openQueue };
    };
    const run = () => new Campaign(name, { join }).run(7);
    expect(run).toThrow(new RegExp(`(${complaint}).*\nto repeat it: FUZZ_SEED=7 `));
    kept.length = 0;
  });

  it("gets a self-test, write protection and a subsystem reset past their checks", () => {
    const done = new Set();
    const commandEnded = ({ command: { opcode, cdw10, cdw11 }, isIo, status }) => {
      if (isIo && (status & 0x7ff) === 0x20) done.add("a write is refused");
      if (isIo || status !== 0) return;
      if (opcode === 0x14) done.add(`self-test ${cdw10}`);
      if (opcode === 0x7f && cdw11 === 0x20) done.add("reset");
    };
    const join = (world) => {
      world.target.commandWatcher = { commandArrived() {}, commandEnded };
      return tcp.join(world);
    };
    const campaign = new Campaign(name, { join }, { mayReset: true });
    const wanted = ["a write is refused", "reset", "self-test 1", "self-test 2", "self-test 15"];
    const missing = () => wanted.filter((each) => !done.has(each));
    for (let seed = 0; seed < 1024 && missing().length > 0; seed += 16) campaign.run(seed);
    expect(missing()).toEqual([]);
  });

  it("gets namespace management, attachment and sanitize past their checks", () => {
    const done = new Set();
    const commandEnded = ({ command: { opcode, cdw10 }, isIo, status }) => {
      if (!isIo && status === 0) done.add(`${opcode.toString(16)}h, action ${cdw10 & 7}`);
    };
    const join = (world) => {
      world.target.commandWatcher = { commandArrived() {}, commandEnded };
      return tcp.join(world);
    };
    const campaign = new Campaign(name, { join }, { mayManage: true });
    const wanted = Object.entries({ d: [0, 1], 15: [0, 1], 84: [1, 2, 3] }).flatMap(
      ([opcode, actions]) => actions.map((action) => `${opcode}h, action ${action}`),
    );
    const missing = () => wanted.filter((each) => !done.has(each));
    for (let seed = 0; seed < 1024 && missing().length > 0; seed += 16) campaign.run(seed);
    expect(missing()).toEqual([]);
  });

  it("does the same again from the same seed", () => {
    const [first, second] = [0, 1].map(() => {
      const campaign = new Campaign(name, tcp);
      for (let seed = 0; seed < 4; seed++) campaign.run(seed);
      return [...campaign.outcomes];
    });
    expect(first).not.toEqual([]);
    expect(second).toEqual(first);
  });
});
