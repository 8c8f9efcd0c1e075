import { PagePool } from "@nvmeof/controller";
import { describe, expect, it } from "vitest";
import { addFormattable, formatDword, guarded, PRACT } from "../../../test/support/formats.js";
import { GatedStore, HOST_NQN, Lab, MIB, noise, SECOND } from "../../../test/support/lab.js";
import { packed } from "../../../test/support/pdus.js";
import { adminQueue, ioQueue, read, write } from "../../../test/support/raw-host.js";

const [INVALID_FIELD, INVALID_NAMESPACE, INVALID_FORMAT] = [0x02, 0x0b, 0x10a];
const ALL = 0xffffffff;
const DATA = noise(512);

const format = (fields, nsid = 2) => ({ opcode: 0x80, nsid, cdw10: formatDword(fields) });
const on2 = (command) => ({ ...command, nsid: 2 });
const zeroes = on2({ opcode: 0x08, cdw10: 1 });

function connect(lab, identity) {
  const admin = adminQueue(lab, identity);
  return { admin, queue: ioQueue(admin, identity) };
}
const other = (lab) => connect(lab, { hostnqn: `${HOST_NQN}-2`, hostid: 8 });

/** Namespace 1 has only its own format, as an image does. Namespace 2 has them all, and `DATA`. */
function start(options, store) {
  const lab = new Lab({ store });
  addFormattable(lab, 2, options);
  const host = connect(lab);
  host.queue.command(on2(write(0, DATA)));
  return { lab, ...host };
}

function formatOf(admin, nsid = 2) {
  const { data } = admin.identify(0, nsid);
  return { nsze: data.readUInt32LE(0), flbas: data[26], dps: data[29] };
}

describe("Identify", () => {
  it("lists eight formats, in extended blocks, with every kind of protection", () => {
    const { data } = start().admin.identify(0, 2);
    expect([...data.subarray(25, 30)]).toEqual([7, 0, 1, 0x1f, 0]);
    expect(data.subarray(128, 164).toString("hex").match(/.{8}/g).join(" ")).toBe(
      "00000900 00000c00 08000900 10000900 40000900 08000c00 10000c00 40000c00 00000000",
    );
  });

  it("lists one for a namespace that can have no other", () => {
    expect([...start().admin.identify(0, 1).data.subarray(25, 30)]).toEqual([0, 0, 0, 0, 0]);
  });

  it("offers the command, for each namespace alone, with cryptographic erase", () => {
    const { admin } = start();
    const { data } = admin.identify(1);
    expect([data.readUInt16LE(256) & 2, data[524]]).toEqual([2, 0b100]);
    // It changes blocks and the namespace, and nothing else should be sent there meanwhile.
    expect(admin.getLog(5, 4096).data.readUInt32LE(4 * 0x80) & 0x7ffff).toBe(0x10007);
  });
});

describe("Format NVM", () => {
  it("keeps the size of the data through every format, and the last block can be used", () => {
    const { admin, queue } = start();
    for (const [fields, nsze, flbas, dps, length] of [
      [{ lbaf: 1 }, 1024, 0x01, 0, 4096],
      [{ lbaf: 7, pi: 3, pil: 1 }, 1024, 0x17, 0x0b, 4160],
      [{ lbaf: 2, pi: 1 }, 8192, 0x12, 1, 520],
      [{ lbaf: 3, pil: 1 }, 8192, 0x13, 0, 528],
      [{ lbaf: 0, ms: 1 }, 8192, 0, 0, 512],
    ]) {
      expect(admin.command(format(fields)).status).toBe(0);
      expect(formatOf(admin)).toEqual({ nsze, flbas, dps });
      const [last, data] = [{ nsid: 2, cdw10: nsze - 1 }, noise(length)];
      expect(queue.command({ opcode: 1, ...last, data }).status).toBe(0);
      expect(queue.command({ opcode: 2, ...last, length }).data).toEqual(data);
      expect(queue.command({ opcode: 2, ...last, cdw10: nsze, length }).status).toBe(0x80);
    }
  });

  it.each([0, 1, 2])("with SES %i erases every block, and frees the memory", (ses) => {
    const { admin, queue } = start({ pool: new PagePool(2 * 4096) });
    expect(queue.command(on2(write(800, DATA))).status).toBe(0x81);
    expect(admin.command(format({ ses })).status).toBe(0);
    expect(queue.command(on2(read(0))).data).toEqual(Buffer.alloc(512));
    expect(queue.command(on2(write(800, DATA))).status).toBe(0);
  });

  it.each([
    ["a format that is not listed", { lbaf: 8 }, 2, INVALID_FORMAT],
    ["one whose index has upper bits", { lbaf: 16, ms: 0 }, 2, INVALID_FORMAT],
    ["separate metadata", { lbaf: 2, ms: 0 }, 2, INVALID_FORMAT],
    ["protection with no metadata", { pi: 1 }, 2, INVALID_FORMAT],
    ["blocks that do not divide the size", { lbaf: 1 }, 2, INVALID_FORMAT],
    ["a reserved type", { lbaf: 2, pi: 4 }, 2, INVALID_FIELD],
    ["a reserved erase", { ses: 3 }, 2, INVALID_FIELD],
    ["an NSID that is not in use", {}, 3, INVALID_FIELD],
    ["NSID 0", {}, 0, INVALID_NAMESPACE],
    ["all namespaces in a format that one lacks", { lbaf: 2 }, ALL, INVALID_FORMAT],
  ])("refuses %s, and changes nothing", (_, fields, nsid, status) => {
    const { admin, queue } = start({ sizeBytes: MIB + 512 });
    expect(admin.command(format(fields, nsid))).toMatchObject({ status, doNotRetry: true });
    expect(queue.command(on2(read(0))).data).toEqual(DATA);
  });

  it("erases all namespaces, or none if one is write protected", () => {
    const { lab, admin, queue } = start();
    const firstBlocks = () => [1, 2].map((nsid) => queue.command({ ...read(0), nsid }).data);
    queue.command(write(0, DATA));
    const readOnly = addFormattable(lab, 3, { readOnly: true });
    expect(admin.command(format({}, ALL)).status).toBe(0x20);
    expect(firstBlocks()).toEqual([DATA, DATA]);
    lab.subsystem.removeNamespace(readOnly, () => {});
    expect(admin.command(format({}, ALL)).status).toBe(0);
    expect(firstBlocks()).toEqual([Buffer.alloc(512), Buffer.alloc(512)]);
  });

  it("is refused while a fault has made the namespace read-only", () => {
    const { lab, admin } = start();
    lab.target.faults.add({ kind: "read-only" });
    expect(admin.command(format()).status).toBe(0x20);
  });

  it("ends a self-test of the namespace", () => {
    const { admin } = start();
    admin.command({ opcode: 0x14, nsid: 2, cdw10: 1 });
    admin.command(format());
    expect([...admin.getLog(6, 8).data.subarray(0, 5)]).toEqual([0, 0, 0, 0, 0x14]);
  });

  it("is for the holder of a reservation, which it leaves in place", () => {
    const { lab, admin, queue } = start();
    queue.command({ opcode: 0x0d, nsid: 2, data: packed(16, [8, 1, 7]) });
    queue.command({ opcode: 0x11, nsid: 2, cdw10: 1 << 8, data: packed(16, [0, 1, 7]) });
    const excluded = other(lab).admin;
    expect(excluded.command(format({ lbaf: 1 })).status).toBe(0x83);
    expect(admin.command(format({ lbaf: 1 })).status).toBe(0);
    expect(excluded.command(format()).status).toBe(0x83);
  });

  it("waits for the commands at the store, and is flushed before later ones start", () => {
    const store = new GatedStore();
    const { admin, queue } = start({}, store);
    queue.post(write(0, DATA));
    admin.post(format({}, 1));
    queue.post(read(0));
    expect(store.calls).toHaveLength(1);
    store.open();
    expect(store.calls.map(([name]) => name)).toEqual(["write", "deallocate", "flush", "read"]);
    expect(admin.post()).toMatchObject([{ status: 0 }]);
  });

  it("is not undone by a loss of power, which then tears only between the new blocks", () => {
    const { lab, admin, queue } = start({ isCached: true });
    admin.command(format({ lbaf: 2, pi: 1 }));
    const data = Buffer.concat(Array(8).fill(DATA));
    for (let lba = 8; lba < 400; lba += 8) {
      queue.command({ opcode: 1, nsid: 2, cdw10: lba, cdw12: 7 | PRACT, cdw14: lba, data });
    }
    lab.target.faults.add({ kind: "power-loss" });
    const back = connect(lab).queue.command(on2({ ...read(0, 400), length: 400 * 520 })).data;
    const empty = Buffer.concat([Buffer.alloc(512), Buffer.alloc(8, 0xff)]);
    const fates = Array.from({ length: 400 }, (_, ref) => {
      const block = back.subarray(ref * 520, (ref + 1) * 520);
      return block.equals(empty) ? "-" : block.equals(guarded(DATA, { ref })) ? "w" : "?";
    });
    expect(fates.join("")).toMatch(/^-{8}[-w]*w-w[-w]*$/);
  });
});

describe("another host", () => {
  it("gets a notice if the format has changed, and only then", () => {
    const { lab, admin } = start();
    const watcher = other(lab).admin;
    watcher.setFeature(0x0b, 1 << 8);
    watcher.post({ opcode: 0x0c });
    admin.command(format());
    expect(watcher.post()).toEqual([]);
    admin.command(format({ lbaf: 1 }));
    expect(watcher.post()).toMatchObject([{ dw0: 0x040002 }]);
    expect(watcher.getLog(4, 8).data).toEqual(packed(8, [0, 4, 2]));
  });

  it("can do nothing there until it has identified the namespace again", () => {
    const { lab, admin, queue } = start();
    const stale = other(lab);
    admin.command(format({ lbaf: 1 }));
    expect(queue.command(zeroes).status).toBe(0);
    expect(stale.queue.command(zeroes).status).toBe(INVALID_NAMESPACE);
    expect(stale.queue.command(read(0)).status).toBe(0);
    stale.admin.identify(0, 2);
    expect(stale.queue.command(zeroes).status).toBe(0);
  });

  it("cannot get round that by reconnecting, and is not let off by a twin of its NQN", () => {
    const { lab, admin } = start();
    other(lab).admin.close();
    admin.command(format({ lbaf: 1 }));
    const [back, twin] = [other(lab), other(lab)];
    twin.admin.identify(0, 2);
    expect(back.queue.command(zeroes).status).toBe(INVALID_NAMESPACE);
    expect(other(lab).queue.command(zeroes).status).toBe(0);
    expect(connect(lab, { hostnqn: `${HOST_NQN}-new` }).queue.command(zeroes).status).toBe(0);
  });

  it("has a command fail that came before the change, though it has looked since", () => {
    const { lab, admin } = start();
    const slow = other(lab);
    lab.target.faults.add({ kind: "delay", durationNs: SECOND, count: 1 });
    expect(slow.queue.post(zeroes)).toEqual([]);
    admin.command(format({ lbaf: 1 }));
    slow.admin.identify(0, 2);
    lab.clock.advance(SECOND);
    expect(slow.queue.post()).toMatchObject([{ status: INVALID_NAMESPACE }]);
  });
});
