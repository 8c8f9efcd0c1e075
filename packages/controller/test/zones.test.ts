// The Zoned Namespace Command Set, byte by byte. `zone-table.test.ts` covers the states and limits.

import { MemoryStore, PagePool } from "@nvmeof/controller";
import { describe, expect, it } from "vitest";
import { GatedStore, Lab, MIB, noise } from "../../../test/support/lab.js";
import { packed } from "../../../test/support/pdus.js";
import { adminQueue, ioQueue, read, write } from "../../../test/support/raw-host.js";

const UUID = "00000000-0000-4000-8000-000000000002";
/** Eight zones of 32 blocks, of which 24 can be written. */
const ZONING = { zoneBytes: 16_384, capacityBytes: 12_288 };
const SIZE_BYTES = 8 * ZONING.zoneBytes;
const ALL_COMMAND_SETS = 0x460061;
const [CLOSE, FINISH, OPEN, RESET, ALL] = [1, 2, 3, 4, 0x100];

/** Namespace 1 is zoned, and namespace 2 plain. */
function start({ zoning, pool = new PagePool(Infinity), cc = ALL_COMMAND_SETS, ...options } = {}) {
  const lab = new Lab();
  lab.subsystem.removeNamespace(lab.subsystem.namespaces.get(1), () => undefined);
  lab.addNamespace(2);
  const store = new MemoryStore((SIZE_BYTES / 512) * (512 + (options.metadataBytes ?? 0)), pool);
  const given = { nsid: 1, blockBytes: 512, uuid: UUID, store, zoning: { ...ZONING, ...zoning } };
  lab.subsystem.addNamespace({ ...given, ...options });
  const admin = adminQueue(lab, { cc });
  const io = ioQueue(admin);
  const statuses = (...commands) => commands.map((each) => io.command(each).status);
  /** Each zone's state and write pointer. */
  const zones = (count = 1) => {
    const { data } = io.command(report(0, count));
    const at = (zone) => 64 * (zone + 1);
    return Array.from({ length: count }, (_, i) => [
      data[at(i) + 1] >> 4,
      data.readUInt32LE(at(i) + 24),
    ]);
  };
  return { lab, admin, io, statuses, zones };
}

const blocks = (count) => noise(count * 512);
const append = (zslba, data) => ({ ...write(zslba, data), opcode: 0x7d });
const zeroes = (slba, count) => ({ opcode: 0x08, nsid: 1, cdw10: slba, cdw12: count - 1 });
const send = (cdw13, slba = 0) => ({ opcode: 0x79, nsid: 1, cdw10: slba, cdw13 });
function report(slba, count, cdw13 = 0, length = 64 * (count + 1)) {
  return { opcode: 0x7a, nsid: 1, cdw10: slba, cdw12: length / 4 - 1, cdw13, length };
}

describe("what a host learns", () => {
  const identify = (admin, cns, nsid) =>
    admin.command({ opcode: 0x06, nsid, cdw10: cns, cdw11: 2 << 24, length: 4096 });

  it("gives the limits from zero, and the zone size in blocks", () => {
    const { data } = identify(start({ zoning: { maxOpen: 2, maxActive: 3 } }).admin, 5, 1);
    expect(data.toString("hex", 0, 12)).toBe("0000" + "0100" + "02000000" + "01000000");
    expect(data.readBigUInt64LE(2816)).toBe(32n);
    expect(identify(start().admin, 5, 1).data.toString("hex", 4, 12)).toBe("ff".repeat(8));
  });

  it("names the command set of each namespace, and has Zone Append in that set's effects", () => {
    const { admin } = start();
    expect([1, 2].map((nsid) => admin.identify(3, nsid).data.toString("hex", 40, 45))).toEqual([
      "0401000002",
      "0401000000",
    ]);
    expect(identify(admin, 7, 0).data.toString("hex", 0, 8)).toBe("0100000000000000");
    expect(identify(admin, 5, 2).status).toBe(0x02);
    const effectsIn = (csi) => {
      const { data } = admin.command({
        opcode: 0x02,
        cdw10: 0x3ff0005,
        cdw14: csi << 24,
        length: 4096,
      });
      return [0x01, 0x79, 0x7a, 0x7d].map((opcode) => data[1024 + 4 * opcode]);
    };
    expect([0, 2].map(effectsIn)).toEqual([
      [3, 0, 0, 0],
      [3, 3, 1, 3],
    ]);
  });

  it("keeps zone commands from a plain namespace, and zones from a host that has not enabled them", () => {
    expect(start().statuses({ ...send(RESET), nsid: 2 })).toEqual([0x01]);
    const { admin, statuses } = start({ cc: 0x460001 });
    expect([statuses(read(0)), admin.identify(2).data.toString("hex", 0, 8)]).toEqual([
      [0x0b],
      "0200000000000000",
    ]);
  });
});

describe("writing", () => {
  it("goes only at the write pointer, and up to the capacity", () => {
    const { statuses, zones } = start();
    expect(statuses(write(1, blocks(1)), write(0, blocks(8)), write(0, blocks(1)))).toEqual([
      0x1bc, 0, 0x1bc,
    ]);
    expect(statuses(zeroes(9, 1), zeroes(8, 17), zeroes(8, 8), write(16, blocks(9)))).toEqual([
      0x1bc, 0x1b8, 0, 0x1b8,
    ]);
    expect(zones()).toEqual([[2, 16]]);
    expect(statuses(write(16, blocks(8)), write(24, blocks(1)), append(0, blocks(1)))).toEqual([
      0, 0x1b9, 0x1b9,
    ]);
    expect(zones()).toEqual([[0xe, 24]]);
  });

  it("appends say where they landed, and reads cross zones", () => {
    const { io, statuses } = start();
    const [first, second] = [blocks(2), blocks(3)];
    const landed = io.post(append(32, first), append(32, second));
    expect(landed.map(({ status, dw0, dw1 }) => [status, dw0, dw1])).toEqual([
      [0, 32, 0],
      [0, 34, 0],
    ]);
    const gap = Buffer.alloc(512);
    expect(io.command(read(31, 7)).data).toEqual(Buffer.concat([gap, first, second, gap]));
    expect(statuses(append(37, first), append(256, first), append(32, blocks(20)))).toEqual([
      0x02, 0x80, 0x1b8,
    ]);
  });

  it("an append beyond 2^32 blocks has its LBA in both dwords", () => {
    const zoning = { zoneBytes: 2 ** 40, capacityBytes: 2 ** 40 };
    const { io } = start({ zoning, store: new MemoryStore(2 ** 42, new PagePool(Infinity)) });
    io.command({ ...append(2 ** 31, blocks(1)), cdw11: 1 });
    expect(io.command({ ...append(2 ** 31, blocks(1)), cdw11: 1 })).toMatchObject({
      dw0: 2 ** 31 + 1,
      dw1: 1,
    });
  });

  it("takes one change at a time to a slow store", () => {
    const store = new GatedStore(SIZE_BYTES);
    const { io } = start({ store });
    io.post(append(0, blocks(1)), append(0, blocks(2)), write(0, blocks(1)));
    expect(store.calls).toEqual([["write", 0]]);
    store.open();
    expect(io.post().map(({ status, dw0 }) => [status, dw0])).toEqual([
      [0, 0],
      [0, 1],
      [0x1bc, 0],
    ]);
  });

  it("at the memory cap changes no zone, until a reset has freed memory", () => {
    // Three pages of data, and one of the page table.
    const { statuses, zones } = start({ pool: new PagePool(4 * 4096), zoning: { maxOpen: 1 } });
    expect(statuses(write(0, blocks(20)), write(32, blocks(1)), append(32, blocks(1)))).toEqual([
      0, 0x81, 0x81,
    ]);
    expect(zones(2)).toEqual([
      [2, 20],
      [1, 32],
    ]);
    expect(statuses(send(RESET), write(32, blocks(24)))).toEqual([0, 0]);
  });

  it("holds a fused pair to the same rule, and a failed Compare moves nothing", () => {
    const { io, zones } = start();
    const pair = (slba, expected) =>
      io
        .post(
          { ...write(slba, expected), opcode: 0x05, flags: 0x41 },
          { ...write(slba, blocks(1)), flags: 0x42 },
        )
        .sort((a, b) => a.cid - b.cid)
        .map(({ status }) => status);
    expect([pair(1, Buffer.alloc(512)), pair(0, blocks(1)), pair(0, Buffer.alloc(512))]).toEqual([
      [0x09, 0x1bc],
      [0x285, 0x09],
      [0, 0],
    ]);
    expect(zones()).toEqual([[2, 1]]);
  });

  it("holds a Copy's destination to the rule, and lets its sources lie anywhere", () => {
    const { io, statuses, zones } = start();
    const data = blocks(2);
    const copy = (slba, count) => ({
      opcode: 0x19,
      nsid: 1,
      cdw10: slba,
      data: packed(32, [8, 4, 31], [16, 2, count - 1]),
    });
    expect(statuses(write(32, data), copy(65, 3), copy(64, 25), copy(64, 3))).toEqual([
      0, 0x1bc, 0x1b8, 0,
    ]);
    expect([zones(3)[2], io.command(read(65, 2)).data]).toEqual([[2, 67], data]);
  });

  it("moves the pointer over uncorrectable blocks, which a reset mends", () => {
    const { statuses, zones } = start();
    const spoil = (slba) => ({ ...zeroes(slba, 2), opcode: 0x04 });
    expect([statuses(spoil(1), spoil(0), read(1)), zones()]).toEqual([[0x1bc, 0, 0x281], [[2, 2]]]);
    expect(statuses(send(RESET), read(1))).toEqual([0, 0]);
  });

  it("deallocates without moving a pointer", () => {
    const { io, statuses, zones } = start();
    const trim = { opcode: 0x09, nsid: 1, cdw11: 4, data: packed(16, [4, 4, 64]) };
    expect(statuses(write(0, blocks(8)), trim)).toEqual([0, 0]);
    expect([zones(2), io.command(read(0)).data]).toEqual([
      [
        [2, 8],
        [1, 32],
      ],
      Buffer.alloc(512),
    ]);
  });
});

describe("Zone Management Send", () => {
  it("acts on one zone or on all, and a reset erases", () => {
    const { io, statuses, zones } = start();
    const data = blocks(1);
    expect(
      statuses(write(0, data), write(32, data), send(OPEN, 64), send(FINISH, 96), send(CLOSE, 32)),
    ).toEqual([0, 0, 0, 0, 0]);
    expect(zones(5).map(([state]) => state)).toEqual([2, 4, 3, 0xe, 1]);
    // Select All ignores the LBA.
    expect(statuses(send(FINISH | ALL, 999), send(RESET, 0))).toEqual([0, 0]);
    expect(zones(5).map(([state]) => state)).toEqual([1, 0xe, 0xe, 0xe, 1]);
    expect([0, 32].map((slba) => io.command(read(slba)).data)).toEqual([Buffer.alloc(512), data]);
    expect(statuses(send(RESET | ALL))).toEqual([0]);
    expect([zones(2), io.command(read(32)).data]).toEqual([
      [
        [1, 0],
        [1, 32],
      ],
      Buffer.alloc(512),
    ]);
  });

  it("has a twin in write protection, which finishes the active zones", () => {
    const { admin, statuses, zones } = start();
    expect(statuses(write(0, blocks(1)))).toEqual([0]);
    expect(admin.setFeature(0x84, 1, { nsid: 1 }).status).toBe(0);
    expect(zones(2).map(([state]) => state)).toEqual([0xe, 1]);
  });

  it("refuses what names no zone or no action", () => {
    const commands = [send(RESET, 1), send(RESET, 256), send(0), send(0x10), send(CLOSE), send(5)];
    expect(start().statuses(...commands)).toEqual([0x02, 0x80, 0x02, 0x02, 0x1bf, 0x1bf]);
  });

  it("is a write, to write protection and to reservations, and a report is a read", () => {
    const commands = [send(OPEN), append(0, blocks(1)), report(0, 1)];
    expect(start({ readOnly: true }).statuses(...commands)).toEqual([0x20, 0x20, 0]);
    const under = (type) => {
      const { lab, statuses } = start();
      ioQueue(adminQueue(lab, { hostid: 2, cc: ALL_COMMAND_SETS }), { hostid: 2 }).post(
        { opcode: 0x0d, nsid: 1, data: packed(16, [8, 4, 7]) },
        { opcode: 0x11, nsid: 1, cdw10: type << 8, data: packed(16, [0, 4, 7]) },
      );
      return statuses(...commands);
    };
    expect([1, 2].map(under)).toEqual([
      [0x83, 0x83, 0],
      [0x83, 0x83, 0x83],
    ]);
  });
});

describe("Zone Management Receive", () => {
  it("lays out a header and descriptors, from the zone that has the LBA", () => {
    const { io } = start();
    io.command(write(224, blocks(3)));
    const descriptor = packed(64, [0, 1, 2], [1, 1, 0x20], [8, 4, 24], [16, 4, 224], [24, 4, 227]);
    expect(io.command(report(255, 2)).data).toEqual(
      Buffer.concat([packed(64, [0, 1, 1]), descriptor], 192),
    );
  });

  it("counts all the zones that match, or with Partial Report those that fit", () => {
    const { io } = start();
    io.post(send(FINISH, 32), send(FINISH, 96), send(FINISH, 160));
    const found = (command) => {
      const { data } = io.command(command);
      return [data[0], data[64 + 16]];
    };
    const [full, partial] = [5 << 8, 1 << 16];
    expect(
      [
        report(0, 1),
        report(0, 1, full),
        report(64, 1, full),
        report(0, 2, full | partial),
        report(0, 5, full | partial),
      ].map(found),
    ).toEqual([
      [8, 0],
      [3, 32],
      [2, 96],
      [2, 32],
      [3, 32],
    ]);
    expect([0, partial].map((flags) => io.command(report(0, 0, flags, 8)).data[0])).toEqual([8, 0]);
  });

  it("refuses an LBA, an action, a filter or a length that it does not have", () => {
    const commands = [
      report(256, 1),
      report(0, 1, 1),
      report(0, 1, 8 << 8),
      report(0, 0, 0, 2 * MIB),
    ];
    expect(start().statuses(...commands)).toEqual([0x80, 0x02, 0x02, 0x02]);
  });
});

describe("every zone is empty", () => {
  it("after a Format, and has its size in the new blocks", () => {
    const lbaFormats = [512, 4096].map((blockBytes) => ({ blockBytes, metadataBytes: 0 }));
    const { admin, statuses, zones } = start({ lbaFormats, zoning: { maxOpen: 1, maxActive: 1 } });
    expect(statuses(write(32, blocks(1)))).toEqual([0]);
    expect(admin.command({ opcode: 0x80, nsid: 1, cdw10: 1 }).status).toBe(0);
    expect(zones(2)).toEqual([
      [1, 0],
      [1, 4],
    ]);
    expect(statuses(zeroes(0, 4), zeroes(0, 3))).toEqual([0x1b8, 0]);
    const { data } = admin.command({
      opcode: 0x06,
      nsid: 1,
      cdw10: 5,
      cdw11: 2 << 24,
      length: 4096,
    });
    expect([data[2816], data[2832]]).toEqual([32, 4]);
  });

  it("after a Sanitize", () => {
    const { lab, admin, statuses, zones } = start();
    expect(statuses(write(0, blocks(1)), send(FINISH, 32))).toEqual([0, 0]);
    expect(admin.command({ opcode: 0x84, cdw10: 2 }).status).toBe(0);
    lab.clock.advance(5e9);
    expect(zones(2)).toEqual([
      [1, 0],
      [1, 32],
    ]);
  });
});

describe("with protection information", () => {
  const [PIREMAP, CHECK_REFERENCE, CHECK_GUARD, PRACT] = [25, 26, 28, 29].map((bit) => 1 << bit);
  /** A block of zeroes, whose guard is zero too. */
  const tagged = (tag, guard = 0) => {
    const block = Buffer.alloc(520);
    block.writeUInt16BE(guard, 512);
    block.writeUInt32BE(tag, 516);
    return block;
  };
  const appendOf = (flags, cdw14, ...all) => ({
    opcode: 0x7d,
    nsid: 1,
    cdw10: 32,
    cdw12: flags | (all.length - 1),
    cdw14,
    data: Buffer.concat(all),
  });
  const tagsIn = (io, count) => {
    const { data } = io.command({ ...read(32, count), length: count * 520 });
    return Array.from({ length: count }, (_, i) => data.readUInt32BE(520 * i + 516));
  };

  it("moves the reference tags of an append along with its blocks", () => {
    const { io, statuses } = start({ metadataBytes: 8, protection: 1 });
    const own = appendOf(PIREMAP | CHECK_REFERENCE, 32, tagged(32), tagged(33));
    expect(statuses(own, own, appendOf(PIREMAP | PRACT, 32, blocks(1)))).toEqual([0, 0, 0]);
    expect(tagsIn(io, 5)).toEqual([32, 33, 34, 35, 36]);
  });

  it("leaves them as they are without PIREMAP, which only type 2 may choose", () => {
    const outcomes = [1, 2, 3].map((protection) => {
      const { io, statuses } = start({ metadataBytes: 8, protection });
      const commands = [0, PIREMAP, 0].map((flags) => appendOf(flags, 7, tagged(7)));
      return [statuses(...commands), tagsIn(io, protection === 2 ? 3 : 1)];
    });
    expect(outcomes).toEqual([
      [[0x181, 0, 0x181], [7]],
      [
        [0, 0, 0],
        [7, 8, 7],
      ],
      [[0, 0x181, 0], [7]],
    ]);
  });

  it("leaves the zone empty after a bad guard", () => {
    const { statuses, zones } = start({ metadataBytes: 8, protection: 1 });
    const bad = appendOf(PIREMAP | CHECK_GUARD, 32, tagged(32), tagged(33, 1));
    expect(statuses(bad, { ...bad, opcode: 0x01, cdw12: CHECK_GUARD | 1 })).toEqual([0x282, 0x282]);
    expect(zones(2)[1]).toEqual([1, 32]);
  });
});
