import { MemoryStore, PagePool, VolatileCache } from "@nvmeof/controller";
import { describe, expect, it } from "vitest";
import { GatedStore, Lab, MIB, SECOND } from "../../../test/support/lab.js";
import { packed } from "../../../test/support/pdus.js";
import { adminQueue, ioQueue, RawQueue, read, write } from "../../../test/support/raw-host.js";

const BLOCKS = 40;
const FUA = 1 << 30;
const FLUSH = { opcode: 0, nsid: 1 };
const POWER_LOSS = { kind: "power-loss" };
const ALL = [...Array(BLOCKS).keys()];

const filled = (value, blocks = 1) => Buffer.alloc(blocks * 512, value);
const withFua = (command) => ({ ...command, cdw12: command.cdw12 | FUA });
const trim = (slba) => ({
  ...{ opcode: 0x09, nsid: 1, cdw11: 4 },
  data: packed(16, [4, 4, 1], [8, 4, slba]),
});

const pool = new PagePool(Infinity);

function cached(store = new MemoryStore(MIB, pool)) {
  return new VolatileCache(store, { sizeBytes: MIB, blockBytes: 512, pool });
}

function start(store) {
  const lab = new Lab({ store: cached(store) });
  const admin = adminQueue(lab);
  const queue = ioQueue(admin);
  const writeAll = (value, nsid = 1) =>
    queue.post(...ALL.map((slba) => ({ ...write(slba, filled(value)), nsid })));
  /** The first byte of each block, as a host that connects anew finds it. */
  const contents = (nsid = 1) => {
    const { data } = ioQueue(adminQueue(lab)).command({ ...read(0, BLOCKS), nsid });
    return ALL.map((block) => data[block * 512]);
  };
  return { lab, admin, queue, faults: lab.target.faults, writeAll, contents };
}

describe("a loss of power", () => {
  it("ends controllers, loses a choice that the seed repeats, and says how much", () => {
    const run = (seed) => {
      const { lab, admin, queue, faults, writeAll, contents } = start();
      writeAll(1);
      const fault = faults.add(POWER_LOSS, seed);
      lab.settle();
      expect([admin.isClosed, queue.isClosed, faults.isArmed]).toEqual([true, true, false]);
      const lostChanges = contents().filter((value) => value === 0).length;
      expect(Math.abs(lostChanges - BLOCKS / 2)).toBeLessThan(BLOCKS / 3);
      const losses = { unflushedChanges: BLOCKS, lostChanges, lostBytes: lostChanges * 512 };
      expect(fault).toMatchObject({ hits: 1, isActive: false, losses });
      // Power Cycles, and Unsafe Shutdowns.
      const health = adminQueue(lab).getLog(2, 512).data;
      expect([health[112], health[144]]).toEqual([1, 1]);
      return contents();
    };
    expect(run(7)).toEqual(run(7));
    expect(run(7)).not.toEqual(run(8));
  });

  it.each([
    ["a flush", ({ queue }) => queue.command(FLUSH)],
    ["a flush of all namespaces", ({ queue }) => queue.command({ ...FLUSH, nsid: 0xffffffff })],
    ["a shutdown", ({ admin }) => admin.setProperty(0x14, 0x464001)],
  ])("spares all that came before %s", (_, act) => {
    const world = start();
    world.writeAll(1);
    act(world);
    world.faults.add(POWER_LOSS);
    expect(world.contents()).toEqual(Array(BLOCKS).fill(1));
  });

  it.each([
    ["a FUA write", 2, (slba) => withFua(write(slba, filled(2)))],
    ["a FUA Write Zeroes", 0, (slba) => withFua({ ...read(slba), opcode: 0x08, length: 0 })],
    ["a FUA read", 3, (slba) => withFua(read(slba))],
    ["a FUA Verify", 3, (slba) => withFua({ ...read(slba), opcode: 0x0c, length: 0 })],
    ["a write with the cache off", 2, (slba) => write(slba, filled(2)), 0],
    ["a deallocation with the cache off", 0, trim, 0],
  ])("spares the blocks of %s, and no others", (_, value, commandFor, isCacheOn = 1) => {
    const { admin, queue, faults, writeAll, contents } = start();
    writeAll(1);
    queue.command(FLUSH);
    writeAll(3);
    admin.setFeature(0x06, isCacheOn);
    queue.post(...ALL.slice(0, 20).map(commandFor));
    faults.add(POWER_LOSS);
    expect(contents().slice(0, 20)).toEqual(Array(20).fill(value));
    expect(new Set(contents().slice(20))).toEqual(new Set([1, 3]));
  });

  it("may bring deallocated blocks back", () => {
    const { queue, faults, writeAll, contents } = start();
    writeAll(1);
    queue.post(FLUSH, ...ALL.map(trim));
    faults.add(POWER_LOSS);
    expect(new Set(contents())).toEqual(new Set([0, 1]));
  });

  it("never tears the write of a fused pair", () => {
    const outcomes = new Set();
    for (let seed = 0; seed < 30; seed++) {
      const { queue, faults, contents } = start();
      const compare = { ...write(0, filled(0, 8)), opcode: 0x05, flags: 0x41 };
      queue.post(compare, { ...write(0, filled(1, 8)), flags: 0x42 });
      faults.add(POWER_LOSS, seed);
      outcomes.add(contents().slice(0, 8).join(""));
    }
    expect(outcomes).toEqual(new Set(["00000000", "11111111"]));
  });

  it("lets nothing from before it, nor its own repairs, land on a returning host's writes", () => {
    const store = new GatedStore();
    const { lab, queue, faults, writeAll, contents } = start(store);
    store.open();
    writeAll(1);
    store.isOpen = false;
    queue.post(FLUSH, write(0, filled(2, 20)));
    const fault = faults.add(POWER_LOSS);
    const returned = ioQueue(adminQueue(lab));
    returned.post(write(0, filled(3, 20)));
    while (fault.isActive) {
      expect(returned.post()).toEqual([]);
      store.step();
    }
    store.open();
    expect(returned.post()).toMatchObject([{ status: 0 }]);
    expect(contents().slice(0, 20)).toEqual(Array(20).fill(3));
    // The flush had not completed, so it saved nothing.
    expect(new Set(contents().slice(20))).toEqual(new Set([0, 1]));
  });

  it("can wait for a command, which does not run, and then keeps every host out for a time", () => {
    const { lab, queue, faults, writeAll, contents } = start();
    const opcode = { isAdmin: false, code: 0 };
    const hostnqn = [...lab.subsystem.controllers.values()][0].path.hostnqn;
    const fault = faults.add({
      ...POWER_LOSS,
      opcode,
      hostnqn,
      skip: 1,
      count: 1,
      durationNs: SECOND,
    });
    const early = new RawQueue(lab);
    lab.clock.advance(5 * SECOND);
    writeAll(1);
    expect(queue.post(FLUSH)).toHaveLength(1);
    writeAll(2);
    expect(queue.post(FLUSH)).toEqual([]);
    for (const each of [early, new RawQueue(lab)]) {
      expect(() => each.connect({ hostnqn: "nqn.other" })).toThrow();
      expect(each.isClosed).toBe(true);
    }
    lab.clock.advance(SECOND);
    expect(new Set(contents())).toEqual(new Set([1, 2]));
    expect(fault).toMatchObject({ hits: 1, isActive: false });
  });

  it("keeps to the subsystem and the namespace that it names", () => {
    const { lab, queue, faults, writeAll, contents } = start();
    lab.addNamespace(2, cached());
    for (const nsid of [1, 2]) writeAll(1, nsid);
    faults.add({ ...POWER_LOSS, subnqn: "nqn.other", durationNs: SECOND });
    expect(queue.command(read(0)).status).toBe(0);
    faults.add({ ...POWER_LOSS, nsid: 2 });
    expect([contents(1).includes(0), contents(2).includes(0)]).toEqual([false, true]);
  });

  it.each([
    [false, 0],
    [true, 0x83],
  ])("ends a reservation unless it persists: %s", (persists, status) => {
    const { lab, queue, faults } = start();
    const data = packed(16, [0, 1, 1], [8, 1, 1]);
    const stranger = () => ioQueue(adminQueue(lab, { hostid: 8 })).command(read(0)).status;
    queue.post({ opcode: 0x0d, nsid: 1, data }, { opcode: 0x11, nsid: 1, cdw10: 0x200, data });
    lab.subsystem.namespaces.get(1).reservation.persists = persists;
    expect(stranger()).toBe(0x83);
    faults.add(POWER_LOSS);
    expect(stranger()).toBe(status);
  });
});
