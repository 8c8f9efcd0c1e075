import { parseDhchapSecret } from "@nvmeof/authentication";
import { Capacity } from "@nvmeof/controller";
import { Session } from "@nvmeof/initiator";
import { nodeCryptography } from "@nvmeof/live";
import { runTask } from "@nvmeof/wire";
import { describe, expect, it } from "vitest";
import { HOST_SECRET } from "../fixtures/secrets.js";
import { adminQueue, ioQueue, RawQueue, read } from "../support/raw-host.js";
import { GatedStore, MIB, SECOND } from "../support/lab.js";
import { TRANSPORTS } from "../support/transports.js";
import { World } from "../support/world.js";

function worldWith(limits, options) {
  const world = new World(options);
  const all = { maxConnections: 100, maxBufferedBytes: 64 * MIB, ...limits };
  world.target.settings.capacity = new Capacity(world.clock, world.log, all);
  return world;
}

describe("the limit on buffered bytes", () => {
  const fixtures = TRANSPORTS.filter(([name]) =>
    ["TCP", "iWARP", "InfiniBand", "FC over FCIP"].includes(name),
  );

  it.each(fixtures)("ends the connection that holds the most, on %s", (_, { join }) => {
    const store = new GatedStore();
    const world = worldWith({ maxBufferedBytes: MIB }, { store });
    const [modest, greedy] = [3, 6].map((writes) => ({
      ...world.connect({ transport: join(world) }),
      writes,
      outcomes: [],
    }));
    const write = ({ disk, writes, outcomes }) => {
      for (let i = 0; i < writes; i++) {
        disk.write(0, Buffer.alloc(128 * 1024), (error) => outcomes.push(error));
      }
      world.clock.advance(1.1 * SECOND);
    };
    write(greedy);
    expect(world.warnings).toEqual([]);
    write(modest);
    expect(world.warnings[0]).toMatch(/ended a connection that held \d+ bytes.*maxBufferedSize/);
    const hasItsQueue = (cntlid) => !!world.subsystem.controllers.get(cntlid)?.queues.has(1);
    expect([1, 2].map(hasItsQueue)).toEqual([true, false]);
    store.open();
    world.until(() => greedy.outcomes.length === greedy.writes);
    expect([...modest.outcomes, ...greedy.outcomes]).toEqual(Array(9).fill(undefined));
  });

  it("counts waiting commands, and does not wait for its timer when many come", () => {
    const world = worldWith({ maxBufferedBytes: MIB }, { store: new GatedStore() });
    const queue = ioQueue(adminQueue(world), { sqsize: 4095 });
    queue.post(...Array(900).fill(read(0)));
    expect(queue.isClosed).toBe(false);
    queue.post(...Array(300).fill(read(0)));
    expect(queue.isClosed).toBe(true);
  });
});

describe("a host that has yet to authenticate", () => {
  const dhchap = {
    cryptography: nodeCryptography,
    hostSecret: parseDhchapSecret("secret", HOST_SECRET),
    hashes: ["sha256"],
    groups: ["null"],
  };
  const guardedWorld = () => {
    const world = worldWith({ maxConnections: 2 });
    world.target.settings.dhchapOf = () => dhchap;
    return world;
  };
  const identify = (world, outcomes) => {
    const session = new Session(world.tcpTransport(), { ...world.hostSettings(), dhchap });
    runTask(session.identify(), (outcome) => outcomes.push("error" in outcome ? "refused" : "in"));
  };

  it("takes no place from one that can", () => {
    const world = guardedWorld();
    for (let i = 0; i < 3; i++) expect(new RawQueue(world).connect().status).toBe(0);
    const outcomes = [];
    identify(world, outcomes);
    world.until(() => outcomes.length === 1);
    expect(outcomes).toEqual(["in"]);
  });

  it("is dropped if the last place goes meanwhile", () => {
    const world = guardedWorld();
    const outcomes = [];
    for (let i = 0; i < 3; i++) identify(world, outcomes);
    world.until(() => outcomes.length === 3);
    expect(outcomes.sort()).toEqual(["in", "in", "refused"]);
    expect(world.warnings).toEqual([expect.stringMatching(/has its 2 connections/)]);
  });
});
