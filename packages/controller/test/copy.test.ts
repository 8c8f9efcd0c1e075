import { describe, expect, it } from "vitest";
import { addFormattable, GUARD, guarded, PRACT, REFTAG } from "../../../test/support/formats.js";
import { GatedStore, Lab, MIB, noise } from "../../../test/support/lab.js";
import { adminQueue, copy, ioQueue, read, write } from "../../../test/support/raw-host.js";

const LAST_LBA = (64 * MIB) / 512 - 1;

function start(options) {
  const lab = new Lab(options);
  const admin = adminQueue(lab);
  return { lab, admin, queue: ioQueue(admin) };
}

describe("Copy", () => {
  const data = noise(4096);
  const blocks = (first, count) => data.subarray(first * 512, (first + count) * 512);

  it("is offered with Descriptor Format 0, and with its limits", () => {
    const { admin } = start();
    const controller = admin.identify(1).data;
    expect([controller.readUInt16LE(520) & 0x100, controller.readUInt16LE(534)]).toEqual([
      0x100, 1,
    ]);
    const disk = admin.identify(0, 1).data;
    expect([disk.readUInt16LE(74), disk.readUInt32LE(76), disk[80]]).toEqual([2048, 2048, 127]);
    expect(admin.getLog(5, 4096).data.readUInt32LE(4 * (256 + 0x19)) & 3).toBe(3);
  });

  it("lays its sources end to end, and leaves the blocks around them alone", () => {
    const { queue } = start();
    queue.command(write(10, data));
    expect(queue.command(copy(101, ["16 2", "10 1", "500 1", "10 3"])).status).toBe(0);
    const hole = Buffer.alloc(512);
    const expected = [hole, blocks(6, 2), blocks(0, 1), hole, blocks(0, 3), hole];
    expect(queue.command(read(100, 9)).data).toEqual(Buffer.concat(expected));
  });

  it("copies what its sources held before it, where they overlap the destination", () => {
    const { queue } = start();
    queue.command(write(0, data));
    queue.command(copy(0, ["4 4", "0 4"]));
    expect(queue.command(read(0, 8)).data).toEqual(Buffer.concat([blocks(4, 4), blocks(0, 4)]));
  });

  it.each([
    ["a source past the end", copy(0, ["8 1", `${LAST_LBA} 2`]), 0x80],
    ["a destination that its sources take past the end", copy(LAST_LBA, ["0 1", "1 1"]), 0x80],
    ["a source above MSSRL", copy(0, ["8 2049"]), 0x183],
    ["sources above MCL", copy(0, ["8 2048", "8 1"]), 0x183],
    ["more sources than MSRC", copy(0, Array(129).fill("8 1")), 0x183],
    ["Descriptor Format 1", copy(0, ["8 1"], 1 << 8), 0x02],
  ])("refuses %s, and writes nothing", (_, command, status) => {
    const { queue } = start();
    queue.command(write(0, data));
    expect(queue.command(command)).toMatchObject({ status, doNotRetry: true, dw0: 0 });
    expect(queue.command(read(0, 8)).data).toEqual(data);
  });

  it("fails at an uncorrectable source, and names it in the error log", () => {
    const { admin, queue } = start();
    queue.command(write(0, data));
    queue.command({ opcode: 0x04, nsid: 1, cdw10: 21 });
    expect(queue.command(copy(0, ["8 1", "20 4"])).status).toBe(0x281);
    expect(admin.getLog(1, 64).data.readBigUInt64LE(16)).toBe(21n);
    expect(queue.command(read(0, 8)).data).toEqual(data);
  });

  it("flushes for Force Unit Access", () => {
    const store = new GatedStore();
    store.open();
    start({ store }).queue.command(copy(8, ["0 1"], 1 << 30));
    expect(store.calls.map(([name]) => name)).toEqual(["read", "write", "flush"]);
  });

  it("writes nothing once its queue has gone", () => {
    const store = new GatedStore();
    const { lab, queue } = start({ store });
    queue.post(copy(8, ["0 1"]));
    [...lab.subsystem.controllers.values()][0].destroy("the test ends it");
    store.open();
    expect(store.calls).toEqual([["read", 0]]);
  });
});

describe("Copy, with protection information", () => {
  const data = noise(512);
  const CHECKS = GUARD | REFTAG;
  /** PRINFOR lies 14 bits below the PRINFO of the write. */
  const forReads = (prinfo) => prinfo >>> 14;

  /** Copies block 5, whose reference tag is 5, to block 9, and gives the status and what is there. */
  function copied(protection, flags, { sourceTag = 5, destinationTag = 9 } = {}) {
    const lab = new Lab();
    addFormattable(lab, 2, { metadataBytes: 8, protection });
    const queue = ioQueue(adminQueue(lab));
    queue.command({ opcode: 0x01, nsid: 2, cdw10: 5, data: guarded(data, { ref: 5 }) });
    const rest = { nsid: 2, cdw14: destinationTag };
    const { status } = queue.command(copy(9, [`5 1 ${sourceTag}`], flags, rest));
    return [status, queue.command({ opcode: 0x02, nsid: 2, cdw10: 9, length: 520 }).data];
  }

  it("makes it anew for the destination with PRACT", () => {
    const flags = forReads(PRACT | CHECKS) | PRACT;
    expect(copied(1, flags)).toEqual([0, guarded(data, { ref: 9 })]);
  });

  it("carries it over without PRACT, and checks it at both ends", () => {
    const flags = forReads(CHECKS) | CHECKS;
    expect(copied(2, flags, { destinationTag: 5 })).toEqual([0, guarded(data, { ref: 5 })]);
    expect(copied(2, flags)[0]).toBe(0x284);
    expect(copied(2, flags, { sourceTag: 6, destinationTag: 5 })[0]).toBe(0x284);
  });

  it("refuses PRACT at one end alone, and a type 1 tag that is not the source's LBA", () => {
    expect(copied(1, PRACT)[0]).toBe(0x02);
    expect(copied(1, forReads(CHECKS), { sourceTag: 6 })[0]).toBe(0x181);
  });
});
