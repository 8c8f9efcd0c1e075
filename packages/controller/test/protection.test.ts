import { PagePool } from "@nvmeof/controller";
import { crc16T10 } from "@nvmeof/wire";
import { describe, expect, it } from "vitest";
import {
  addFormattable,
  APPTAG,
  GUARD,
  guarded,
  guardOf,
  PRACT,
  REFTAG,
} from "../../../test/support/formats.js";
import { Lab, MIB, noise } from "../../../test/support/lab.js";
import { packed } from "../../../test/support/pdus.js";
import { adminQueue, ioQueue } from "../../../test/support/raw-host.js";

const [WRITE, READ, COMPARE, ZEROES, VERIFY] = [0x01, 0x02, 0x05, 0x08, 0x0c];
const [BAD_GUARD, BAD_APPTAG, BAD_REFTAG, MISCOMPARE] = [0x282, 0x283, 0x284, 0x285];
const INVALID_PROTECTION = 0x181;
const ALL = GUARD | APPTAG | REFTAG;
const ONES = Buffer.alloc(8, 0xff);
const [A, B, C] = [1, 2, 3].map((seed) => noise(512, seed));

const command = (opcode, slba, count, prinfo = 0, fields = {}) => {
  const { ref = slba, app = 0, mask = 0xffff, ...rest } = fields;
  const tags = { cdw14: ref, cdw15: app | (mask << 16) };
  const place = { cdw10: slba, cdw11: Math.floor(slba / 2 ** 32) };
  return { opcode, nsid: 2, ...place, cdw12: (count - 1) | prinfo, ...tags, ...rest };
};
/** Blocks with sound protection information, whose reference tags count up from `ref`. */
const run = (ref, ...data) => Buffer.concat(data.map((each, i) => guarded(each, { ref: ref + i })));

function start(format = {}) {
  const lab = new Lab();
  const namespace = addFormattable(lab, 2, { metadataBytes: 8, protection: 1, ...format });
  const admin = adminQueue(lab);
  const queue = ioQueue(admin);
  const send = (...args) => queue.command(command(...args));
  return {
    ...{ lab, namespace, queue, send },
    /** As they are on the medium, with no check. */
    stored: (slba, count = 1) =>
      send(READ, slba, count, 0, { length: count * namespace.extendedBytes }).data,
    lastErrorLba: () => Number(admin.getLog(1, 64).data.readBigUInt64LE(16)),
  };
}

it("the guard is T10's CRC", () => {
  expect(crc16T10(Buffer.from("123456789"))).toBe(0xd0db);
  for (let length = 0; length < 12; length++) {
    expect(crc16T10(A, 3, 3 + length)).toBe(guardOf(A.subarray(3, 3 + length)));
  }
});

describe("metadata with no protection", () => {
  it.each([8, 16, 64])("of %i bytes follows each block, whatever PRINFO says", (metadataBytes) => {
    const { send, stored } = start({ metadataBytes, protection: 0 });
    const [size, data] = [512 + metadataBytes, noise(3 * (512 + metadataBytes))];
    expect(send(WRITE, 7, 3, PRACT | ALL, { data }).status).toBe(0);
    expect(stored(6, 5)).toEqual(Buffer.concat([Buffer.alloc(size), data, Buffer.alloc(size)]));
    expect(send(COMPARE, 7, 3, 0, { data }).status).toBe(0);
    data[size - 1] ^= 1;
    expect(send(COMPARE, 7, 3, 0, { data }).status).toBe(MISCOMPARE);
    send(ZEROES, 7, 1);
    expect(stored(7, 2)).toEqual(Buffer.concat([Buffer.alloc(size), data.subarray(size, -size)]));
  });

  it("must be sent, and counts toward MDTS, but not in the health log", () => {
    const { namespace, send } = start({ protection: 0 });
    expect(send(WRITE, 0, 1, 0, { data: A }).status).toBe(0x0f);
    expect(send(READ, 0, 2048, 0, { length: 2048 * 520 }).status).toBe(0x02);
    send(WRITE, 0, 1, 0, { data: noise(520) });
    send(READ, 0, 2, 0, { length: 1040 });
    expect(namespace.usage).toMatchObject({ bytesWritten: 512, bytesRead: 1024 });
  });

  it("counts against the memory cap", () => {
    // One page is the page table's. Eight blocks of data would fill the other exactly.
    const { send } = start({ protection: 0, pool: new PagePool(2 * 4096) });
    expect(send(WRITE, 0, 7, 0, { data: noise(7 * 520) }).status).toBe(0);
    expect(send(WRITE, 7, 1, 0, { data: noise(520) }).status).toBe(0x81);
  });
});

describe("a write's protection information", () => {
  it.each([
    ["guard", { guard: 1, ref: 6 }, GUARD, BAD_GUARD],
    ["application tag", { app: 1, ref: 6 }, APPTAG, BAD_APPTAG],
    ["reference tag", { ref: 5 }, REFTAG, BAD_REFTAG],
  ])("with a bad %s stores nothing if that is checked", (_, tags, check, status) => {
    const { send, stored, lastErrorLba, namespace } = start();
    const data = Buffer.concat([run(5, A), guarded(B, tags), run(7, C)]);
    expect(send(WRITE, 5, 3, check, { data })).toMatchObject({ status, doNotRetry: true });
    expect([lastErrorLba(), namespace.usage.mediaErrors]).toEqual([6, 1]);
    expect(stored(5)).toEqual(Buffer.concat([Buffer.alloc(512), ONES]));

    expect(send(WRITE, 5, 3, ALL & ~check, { data }).status).toBe(0);
    expect(stored(5, 3)).toEqual(data);
    for (const [opcode, prinfo, length] of [
      [READ, check, 3 * 520],
      [READ, check | PRACT, 3 * 512],
      [VERIFY, check, 0],
    ]) {
      const failure = { status, data: Buffer.alloc(0) };
      expect(send(opcode, 5, 3, prinfo, { length })).toMatchObject(failure);
      expect(lastErrorLba()).toBe(6);
      expect(send(opcode, 5, 3, prinfo ^ ALL, { length }).status).toBe(0);
    }
  });

  it("has only the masked bits of its application tag checked", () => {
    const { send } = start();
    const data = guarded(A, { app: 0x12f4 });
    expect(send(WRITE, 0, 1, APPTAG, { data, app: 0x1234, mask: 0xff0f }).status).toBe(0);
    expect(send(WRITE, 0, 1, APPTAG, { data, app: 0x1234, mask: 0xff4f }).status).toBe(BAD_APPTAG);
  });

  it.each([
    [1, 0, 0],
    [2, 0, 0],
    [3, 0, BAD_GUARD],
    [3, 0xffffffff, 0],
  ])("in type %i, with an application tag of all ones and %i, ends %i", (type, ref, status) => {
    const data = guarded(A, { guard: 1, app: 0xffff, ref });
    expect(start({ protection: type }).send(WRITE, 9, 1, GUARD, { data }).status).toBe(status);
  });
});

describe("the reference tag", () => {
  it("in type 1 is the low 32 bits of the LBA, and the command must say so", () => {
    const { send } = start({ sizeBytes: 2 ** 42 });
    const data = Buffer.concat([guarded(A, { ref: 0xffffffff }), run(0, B, C)]);
    expect(send(WRITE, 2 ** 32 - 1, 3, ALL, { data }).status).toBe(0);
    expect(send(VERIFY, 2 ** 32 + 1, 1, ALL, { ref: 1 }).status).toBe(0);
    expect(send(VERIFY, 4, 1, REFTAG, { ref: 5 }).status).toBe(INVALID_PROTECTION);
  });

  it("in type 2 counts up from any number", () => {
    const { send } = start({ protection: 2 });
    expect(send(WRITE, 4, 2, ALL, { data: run(900, A, B), ref: 900 }).status).toBe(0);
    expect(send(VERIFY, 5, 1, ALL, { ref: 901 }).status).toBe(0);
    expect(send(VERIFY, 5, 1, ALL).status).toBe(BAD_REFTAG);
  });

  it("in type 3 is the same in each block, and cannot be checked", () => {
    const { send, stored } = start({ protection: 3 });
    send(WRITE, 4, 2, PRACT, { data: Buffer.concat([A, B]), ref: 77 });
    expect(stored(4, 2)).toEqual(Buffer.concat([run(77, A), run(77, B)]));
    expect(send(VERIFY, 4, 1, REFTAG, { ref: 77 }).status).toBe(INVALID_PROTECTION);
  });
});

describe("PRACT", () => {
  it("adds and strips metadata of 8 bytes", () => {
    const { send, stored } = start();
    const data = Buffer.concat([A, B]);
    expect(send(WRITE, 3, 2, PRACT | ALL, { data, app: 0xbeef }).status).toBe(0);
    const blocks = [guarded(A, { app: 0xbeef, ref: 3 }), guarded(B, { app: 0xbeef, ref: 4 })];
    expect(stored(3, 2)).toEqual(Buffer.concat(blocks));
    expect(send(READ, 3, 2, PRACT | ALL, { length: 1024, app: 0xbeef }).data).toEqual(data);
  });

  it.each([
    ["last, whose guard covers the rest", false, (sent) => run(3, sent.subarray(0, 568))],
    ["first", true, (sent) => Buffer.concat([run(3, sent.subarray(0, 512)), sent.subarray(520)])],
  ])("replaces 8 bytes of longer metadata: the %s", (_, isProtectionFirst, expected) => {
    const { send } = start({ metadataBytes: 64, isProtectionFirst });
    const data = noise(576);
    expect(send(WRITE, 3, 1, PRACT | ALL, { data }).status).toBe(0);
    expect(send(READ, 3, 1, PRACT | ALL, { length: 576 }).data).toEqual(expected(data));
  });

  it.each([COMPARE, VERIFY])("is an invalid field in opcode %i", (opcode) => {
    expect(start().send(opcode, 0, 1, PRACT).status).toBe(0x02);
  });
});

it.each([1, 2, 3])("a block of type %i that holds nothing passes every check", (protection) => {
  const { send, queue } = start({ metadataBytes: 16, protection });
  send(WRITE, 1, 1, PRACT, { data: noise(528) });
  queue.command({ opcode: 0x09, nsid: 2, cdw11: 4, data: packed(16, [4, 4, 1], [8, 4, 1]) });
  const empty = Buffer.concat([Buffer.alloc(520), ONES]);
  const checks = protection === 3 ? GUARD | APPTAG : ALL;
  expect(send(READ, 0, 2, checks, { length: 1056 }).data).toEqual(Buffer.concat([empty, empty]));
});

describe("Write Zeroes", () => {
  it("makes protection information with PRACT, through a range of any length", () => {
    const { send, stored } = start();
    const count = (2 * MIB) / 512 + 3;
    expect(send(ZEROES, 1, count, PRACT, { app: 5 }).status).toBe(0);
    expect(stored(count)).toEqual(guarded(Buffer.alloc(512), { app: 5, ref: count }));
    expect(stored(count + 1).subarray(512)).toEqual(ONES);
    expect(send(VERIFY, 1, count, ALL, { app: 5 }).status).toBe(0);
  });

  it("zeroes it too without PRACT, and takes no PRCHK", () => {
    const { send, stored } = start();
    expect(send(ZEROES, 1, 1, 0, { app: 5 }).status).toBe(0);
    expect(stored(1)).toEqual(Buffer.alloc(520));
    expect(send(ZEROES, 1, 1, PRACT | GUARD).status).toBe(0x02);
  });
});

describe("Compare", () => {
  it("checks both sides, and compares all but the protection information", () => {
    const { send } = start({ metadataBytes: 16, isProtectionFirst: true });
    const block = (tags, last = 0) => Buffer.concat([guarded(A, tags), Buffer.alloc(8, last)]);
    const compare = (data, prinfo) => send(COMPARE, 0, 1, prinfo, { data }).status;
    send(WRITE, 0, 1, 0, { data: block({ app: 1 }) });
    expect(compare(block({ app: 2 }), GUARD)).toBe(0);
    expect(compare(block({ app: 1 }, 9), GUARD)).toBe(MISCOMPARE);
    expect(compare(block({ guard: 1 }), GUARD)).toBe(BAD_GUARD);
    expect(compare(block({}), APPTAG)).toBe(BAD_APPTAG);
  });

  it("and Write has each half's own protection, and a bad write fails both", () => {
    const { send, queue, stored } = start();
    const pair = (expected, prinfo, data) =>
      queue
        .post(
          command(COMPARE, 2, 1, ALL, { flags: 0x41, data: run(2, expected) }),
          command(WRITE, 2, 1, prinfo, { flags: 0x42, data }),
        )
        .sort((a, b) => a.cid - b.cid)
        .map(({ status }) => status);
    send(WRITE, 2, 1, PRACT, { data: A });
    expect(pair(A, PRACT, B)).toEqual([0, 0]);
    expect(pair(B, ALL, run(3, C))).toEqual([0x09, BAD_REFTAG]);
    expect(pair(A, ALL, run(2, C))).toEqual([MISCOMPARE, 0x09]);
    expect(stored(2)).toEqual(run(2, B));
  });
});

describe("a corrupt-data fault", () => {
  const corrupt = (lab, rule) =>
    lab.target.faults.add({ kind: "corrupt-data", lba: { first: 6, last: 6 }, count: 1, ...rule });
  const data = Buffer.concat([A, B, C]);

  it("on a write damages the medium, where the next check finds it", () => {
    const { lab, send, lastErrorLba } = start();
    corrupt(lab, { opcode: { code: WRITE, isAdmin: false } });
    expect(send(WRITE, 5, 3, PRACT | ALL, { data }).status).toBe(0);
    expect(send(VERIFY, 0, 4096, ALL).status).toBe(BAD_GUARD);
    expect(lastErrorLba()).toBe(6);
    send(WRITE, 6, 1, PRACT, { data: B });
    expect(send(READ, 5, 3, PRACT | ALL, { length: 1536 }).data).toEqual(data);
  });

  it("on a read is caught by that read's check, and leaves the medium alone", () => {
    const { lab, send, stored } = start();
    send(WRITE, 5, 3, PRACT, { data });
    corrupt(lab);
    expect(send(READ, 5, 3, PRACT | ALL, { length: 1536 }).status).toBe(BAD_GUARD);
    expect(stored(5, 3)).toEqual(run(5, A, B, C));
  });

  it("finds its block among extended ones that have no protection", () => {
    const { lab, stored } = start({ protection: 0 });
    corrupt(lab);
    expect(stored(5, 3)).toEqual(packed(1560, [520, 1, 0xff]));
  });
});
