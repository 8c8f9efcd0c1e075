import { NullStore } from "@nvmeof/controller";
import { NamespaceChannel } from "@nvmeof/initiator";
import { AdminOpcode } from "@nvmeof/nvme";
import { describe, expect, it } from "vitest";
import { RawQueue } from "../support/raw-host.js";
import { MIB, SECOND } from "../support/lab.js";
import { TRANSPORTS } from "../support/transports.js";
import { World } from "../support/world.js";

const CONNECTIONS = 1000;
const MS = SECOND / 1000;
const KEEP_ALIVE_NS = 500 * MS;
const fixtures = Object.fromEntries(TRANSPORTS);

/** Each command takes a while, so that the queues compete for the controller's places. */
function slowStore(world) {
  const store = new NullStore(MIB);
  const write = store.write.bind(store);
  store.write = (at, data, done) =>
    write(at, data, (status) => world.clock.after(400 * MS, () => done(status)));
  return store;
}

/** Keeps each I/O queue busy until all have done `rounds` writes on average. Returns their counts. */
function load(world, name, { hosts, bytes, rounds }) {
  const queues = Array(CONNECTIONS / hosts - 1).fill(4);
  const sessions = Array.from({ length: hosts }, () => {
    const transport = fixtures[name].join(world);
    return world.connect({ transport, queues, timers: { keepAliveNs: KEEP_ALIVE_NS } }).session;
  });
  const startNs = world.clock.nowNs();
  const data = Buffer.alloc(bytes);
  let total = 0;
  const tallies = sessions.flatMap((session) =>
    queues.map((_, index) => {
      const disk = new NamespaceChannel(session, index + 1, session.namespaces.at(-1));
      const tally = { writes: 0 };
      const write = () =>
        disk.write(0, data, (error) => {
          if (error) throw error;
          tally.writes++;
          total++;
          write();
        });
      write();
      return tally;
    }),
  );
  world.until(() => total >= rounds * tallies.length || world.warnings.length > 0);

  // Either end warns of a keep-alive that it misses.
  expect(world.warnings).toEqual([]);
  expect(world.clock.nowNs() - startNs).toBeGreaterThan(2 * KEEP_ALIVE_NS);
  const open = world.target.controllers.reduce((sum, { queues }) => sum + queues.size, 0);
  expect(open).toBe(CONNECTIONS);
  return tallies.map(({ writes }) => writes);
}

describe("with 1,000 connections, no queue starves and keep-alives hold", () => {
  it.each([
    ["TCP", 1],
    ["TCP", 100],
    ["iWARP", 1],
    ["FC over FCIP", 1],
  ])("on %s, from %i hosts, at a slow store", (name, hosts) => {
    const world = new World();
    world.addNamespace(2, slowStore(world));
    const counts = load(world, name, { hosts, bytes: 512, rounds: 3 });
    expect(Math.min(...counts)).toBeGreaterThanOrEqual(2);
  });

  it("on RoCE, whose queue pairs wait long for a window that they share", () => {
    const world = new World({ store: new NullStore(MIB) });
    let [inFlight, mostInFlight] = [0, 0];
    world.carry = (bytes, deliver) => {
      const isData = Number(bytes.length > 4096);
      mostInFlight = Math.max(mostInFlight, (inFlight += isData));
      world.clock.after(MS, () => {
        inFlight -= isData;
        deliver(bytes);
      });
    };
    const counts = load(world, "RoCEv2 with small windows", { hosts: 1, bytes: 24_576, rounds: 2 });
    expect(Math.min(...counts)).toBeGreaterThanOrEqual(1);
    // The window of 8 packets, less one, and a Read of 6; and the admin queue's own.
    expect(mostInFlight).toBeLessThanOrEqual(14);
  });
});

describe("a bring-up that a busy machine slows down", () => {
  it("does not put off the host's first Keep Alive", () => {
    const world = new World();
    const opcode = { isAdmin: true, code: AdminOpcode.identify };
    world.target.faults.add({ kind: "delay", durationNs: 4 * SECOND, opcode, count: 1 }, 1);
    world.connect();
    world.clock.advance(20 * SECOND);
    expect(world.warnings).toEqual([]);
  });

  it("has the whole timeout again once the controller is enabled", () => {
    const world = new World();
    const admin = new RawQueue(world);
    admin.connect({ kato: 1000 });
    world.clock.advance(900 * MS);
    admin.setProperty(0x14, 0x460001);
    world.clock.advance(900 * MS);
    expect(admin.isClosed).toBe(false);
    world.clock.advance(300 * MS);
    expect(admin.isClosed).toBe(true);
  });
});
