import { discover, NamespaceChannel, Submission } from "@nvmeof/initiator";
import { Command } from "@nvmeof/nvme";
import { describe, expect, it } from "vitest";
import { GatedStore, MIB, noise, NQN, SECOND } from "../support/lab.js";
import { mixesOf, TRANSPORTS } from "../support/transports.js";
import { World } from "../support/world.js";

const LANE_BYTES = 160 * 1024;
/** On both sides of each transport's limits for a capsule, a packet and a frame. */
const SIZES = [512, 1024, 2560, 4096, 4608, 16_384, 16_896, 66_048, 131_072];

/** Lanes that each write and read at random in a region of their own, checked against a copy. */
function churn(world, session, { lanes = 4, steps = 9 } = {}) {
  const result = { running: lanes, errors: [], mismatches: 0, reads: 0 };
  for (let lane = 0; lane < lanes; lane++) {
    const disk = new NamespaceChannel(session, 1 + (lane % 2), session.namespaces[0]);
    const copy = Buffer.alloc(LANE_BYTES);
    const step = (left) => {
      if (left < 0) return void result.running--;
      const length = left === 0 ? LANE_BYTES : SIZES[world.random.below(SIZES.length)];
      const at = world.random.below((LANE_BYTES - length) / 512 + 1) * 512;
      const part = copy.subarray(at, at + length);
      const isRead = left % 3 === 0;
      const data = isRead ? Buffer.alloc(length, 0xee) : Buffer.from(world.random.fill(part));
      disk[isRead ? "read" : "write"](lane * LANE_BYTES + at, data, (error) => {
        if (error) result.errors.push(error.message);
        if (isRead) result[data.equals(part) ? "reads" : "mismatches"]++;
        // The buffer is the caller's again, so whoever still reads it is found out.
        data.fill(0xdd);
        step(left - 1);
      });
    };
    step(steps);
  }
  return () => {
    world.until(() => result.running === 0);
    const reads = lanes * (Math.floor(steps / 3) + 1);
    expect(result).toEqual({ running: 0, errors: [], mismatches: 0, reads });
  };
}

describe.each(TRANSPORTS)("%s in virtual time", (name, { join, suffers }) => {
  function start({ queues = [16, 16], timers, ...options } = {}) {
    const world = new World(options);
    const transport = join(world);
    return { world, transport, ...world.connect({ transport, queues, timers }) };
  }

  it("keeps every byte of mixed I/O on two queues, and warns of nothing", () => {
    const { world, session } = start();
    churn(world, session)();
    expect(world.warnings).toEqual([]);
  });

  it("does so with queues that hold one command", () => {
    const { world, session } = start({ queues: [2, 2] });
    churn(world, session, { steps: 3 })();
  });

  it.each(mixesOf(suffers))("does so under %s", (_, faults) => {
    const { world, session } = start({ seed: faults.join().length });
    world.faults = Object.fromEntries(faults.map((fault) => [fault, 0.005]));
    churn(world, session, { steps: 24 })();
    for (const fault of faults) expect(world.struck[fault], fault).toBeGreaterThan(0);
  });

  it("moves the most that one command can, and trims part of it", () => {
    const { world, disk } = start();
    const [data, back] = [noise(MIB), Buffer.alloc(MIB)];
    world.wait((done) => disk.write(512, data, done));
    world.wait((done) => disk.trim(1024, 8192, done));
    world.wait((done) => disk.read(512, back, done));
    expect(back.equals(data.fill(0, 512, 8704))).toBe(true);
  });

  it("refuses a bad command with its status, moves none of its data, and goes on", () => {
    const { world, session, disk } = start();
    const buffer = Buffer.alloc(65_536, 7);
    for (const verb of ["read", "write"]) {
      for (const data of [buffer, buffer.subarray(0, 512)]) {
        expect(() => world.wait((done) => disk[verb](64 * MIB, data, done))).toThrow(
          /out-of-range/,
        );
      }
    }
    const unknown = Command.of({ opcode: 0x81, nsid: 1 });
    expect(() =>
      world.wait((done) => session.submit(1, new Submission(unknown, buffer, done))),
    ).toThrow(/invalid-opcode/);
    expect(buffer.every((byte) => byte === 7)).toBe(true);
    churn(world, session, { lanes: 2, steps: 3 })();
  });

  it("has a deep queue's commands at the store together, and completes them in any order", () => {
    const store = new GatedStore();
    const limits = { maxActiveCommands: Infinity };
    const { world, disk } = start({ store, limits, queues: [513] });
    const ended = [];
    for (let i = 0; i < 512; i++) {
      disk.write(i * 512, Buffer.alloc(512, i), (error) => ended.push(error ?? i));
    }
    world.until(() => store.waiting.length === 512);
    store.waiting.reverse();
    store.open();
    world.until(() => ended.length === 512);
    expect(ended).toEqual([...ended.keys()].reverse());
    const back = Buffer.alloc(512 * 512);
    world.wait((done) => disk.read(0, back, done));
    expect(back.every((byte, at) => byte === ((at >> 9) & 0xff))).toBe(true);
  });

  it("stays up through a minute of idleness", () => {
    const { world, session } = start();
    world.clock.advance(60 * SECOND);
    churn(world, session, { lanes: 2, steps: 3 })();
    expect(world.warnings).toEqual([]);
  });

  describe.skipIf(name === "PCIe")("as a fabric", () => {
    it("is listed by discovery", () => {
      const { world, transport } = start();
      const { entries } = world.run(discover(transport, world.hostSettings()));
      const { trtype, trsvcid } = world.port;
      expect(entries).toContainEqual(expect.objectContaining({ trtype, trsvcid, subnqn: NQN }));
    });

    it("lists its referrals, and then discovery itself as a service to stay connected to", () => {
      const { world, transport } = start();
      const referral = { trtype: 3, adrfam: 1, traddr: "127.0.0.2", trsvcid: "8009" };
      world.target.directory.setReferrals([referral]);
      const { entries } = world.run(discover(transport, world.hostSettings()));
      const { trtype, trsvcid } = world.port;
      expect(entries.slice(-2)).toMatchObject([
        { ...referral, subtype: 1, eflags: 0 },
        { trtype, trsvcid, subtype: 3, eflags: 3 },
      ]);
    });

    it("loses no I/O when its limit of queues falls", () => {
      const { world, session } = start();
      const finish = churn(world, session);
      world.clock.advance(5000);
      world.target.setQueueLimit(world.subsystem, 1);
      finish();
      expect([...world.subsystem.controllers.values()].map(({ queues }) => queues.size)).toEqual([
        2,
      ]);
    });

    it("loses no I/O while its cable is pulled for a minute", () => {
      const { world, session } = start();
      const finish = churn(world, session);
      world.clock.advance(5000);
      world.isSilent = true;
      world.clock.advance(60 * SECOND);
      expect(world.subsystem.controllers.size).toBe(0);
      world.isSilent = false;
      finish();
      expect(world.warnings).toContainEqual(expect.stringMatching(/^reconnected/));
    });

    it("loses no I/O when the target drops its controller", () => {
      const { world, session } = start();
      const finish = churn(world, session);
      world.clock.advance(5000);
      for (const controller of world.subsystem.controllers.values()) controller.destroy("a test");
      finish();
      expect(world.warnings).toContainEqual(expect.stringMatching(/^reconnected/));
    });

    it("leaves no controller and no timer behind once it has closed", () => {
      const { world, session } = start();
      world.run(session.close());
      world.clock.advance(SECOND);
      expect(world.subsystem.controllers.size).toBe(0);
      const horizonNs = world.clock.nowNs() + 600 * SECOND;
      expect(world.clock.runUntil(() => world.clock.nowNs() > horizonNs)).toBe(false);
    });
  });
});
