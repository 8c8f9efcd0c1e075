import { describe, expect, it } from "vitest";
import { Lab, SECOND } from "../../../test/support/lab.js";
import { adminQueue } from "../../../test/support/raw-host.js";

const ALL = 0xffffffff;
const [SHORT, EXTENDED, ABORT] = [1, 2, 0xf];

const selfTest = (admin, code, nsid = ALL) =>
  admin.command({ opcode: 0x14, nsid, cdw10: code }).status;
const logOf = (admin) => admin.getLog(6, 564).data;
/** The first byte of each entry that is in use: the test's code, and its result. */
const resultsOf = (admin) => {
  const log = logOf(admin);
  return Array.from({ length: 20 }, (_, i) => log[4 + 28 * i]).filter((each) => each !== 0x0f);
};

/** Runs a short test to its end, and returns its entry in hex. */
function entryAfter(admin, nsid) {
  selfTest(admin, SHORT, nsid);
  admin.lab.clock.advance(2 * SECOND);
  return logOf(admin).toString("hex", 4, 32);
}

describe("Device Self-test", () => {
  it("is offered, takes at most a minute, and runs one at a time in a subsystem", () => {
    const lab = new Lab();
    const [admin, other] = [adminQueue(lab), adminQueue(lab, { hostid: 2 })];
    const { data } = admin.identify(1);
    expect([data[256] & 0x10, data.readUInt16LE(316), data[318]]).toEqual([0x10, 1, 1]);
    expect([admin, admin, other].map((each) => selfTest(each, SHORT))).toEqual([0, 0x11d, 0x11d]);
  });

  it.each([
    [SHORT, 2],
    [EXTENDED, 10],
  ])("shows the progress of test %i for %i s, and then its result", (code, seconds) => {
    const lab = new Lab();
    const admin = adminQueue(lab);
    lab.clock.advance(3 * 3600 * SECOND);
    selfTest(admin, code);
    lab.clock.advance((seconds / 2) * SECOND);
    expect([...logOf(admin).subarray(0, 5)]).toEqual([code, 50, 0, 0, 0x0f]);
    lab.clock.advance((seconds / 2) * SECOND);
    expect([...logOf(admin).subarray(0, 9)]).toEqual([0, 0, 0, 0, code << 4, 0, 0, 0, 3]);
    expect(admin.getLog(2, 512).data[128]).toBe(3);
  });

  it("logs an abort only of a test that was running, and keeps the newest 20", () => {
    const admin = adminQueue(new Lab());
    expect([selfTest(admin, ABORT), resultsOf(admin)]).toEqual([0, []]);
    for (const code of [...Array(20).fill(SHORT), EXTENDED]) {
      selfTest(admin, code);
      selfTest(admin, ABORT);
    }
    admin.lab.clock.advance(60 * SECOND);
    expect(resultsOf(admin)).toEqual([0x21, ...Array(19).fill(0x11)]);
  });

  it("refuses an unknown code, an NSID that is not in use, and one that cannot be", () => {
    const admin = adminQueue(new Lab());
    expect([0, 3, 0xe].map((code) => selfTest(admin, code))).toEqual([2, 2, 2]);
    expect([2, 0x10000].map((nsid) => selfTest(admin, SHORT, nsid))).toEqual([2, 0x0b]);
    expect(logOf(admin)[0]).toBe(0);
  });

  it.each([
    ["a reset", (admin) => admin.setProperty(0x14, 0)],
    ["a disconnection", (admin) => admin.close()],
  ])("ends a short test at %s of its own controller, and lets an extended one go on", (_, end) => {
    const lab = new Lab();
    const resultAfter = (code, isOwn) => {
      const admin = adminQueue(lab);
      selfTest(admin, code);
      end(isOwn ? admin : adminQueue(lab));
      lab.clock.advance(10 * SECOND);
      return resultsOf(adminQueue(lab))[0];
    };
    expect(resultAfter(SHORT, true)).toBe(0x12);
    expect(resultAfter(SHORT, false)).toBe(0x10);
    expect(resultAfter(EXTENDED, true)).toBe(0x20);
  });

  it("ends when its own namespace is removed", () => {
    const lab = new Lab();
    lab.addNamespace(2);
    const admin = adminQueue(lab);
    selfTest(admin, EXTENDED, 2);
    const resultsWithout = (nsid) => {
      lab.subsystem.removeNamespace(lab.subsystem.namespaces.get(nsid), () => {});
      return resultsOf(admin);
    };
    expect([1, 2].map(resultsWithout)).toEqual([[], [0x23]]);
  });

  it("fails in segment 1 while the health log warns", () => {
    const lab = new Lab();
    lab.target.faults.add({ kind: "health", warning: 4 });
    expect(entryAfter(adminQueue(lab), 0)).toBe("1701".padEnd(56, "0"));
  });

  it("fails in segment 2 at a block of the tested namespace that a fault makes unreadable", () => {
    const lab = new Lab();
    lab.addNamespace(2);
    const admin = adminQueue(lab);
    const rule = { kind: "status", status: 0x4281, nsid: 2, lba: { first: 0x1234, last: 0x2000 } };
    const fault = lab.target.faults.add(rule);
    const failed = ["17020f00", "0000000000000000", "02000000", "3412000000000000", "02810000"];
    const passed = "10".padEnd(56, "0");
    expect([2, ALL].map((nsid) => entryAfter(admin, nsid))).toEqual(Array(2).fill(failed.join("")));
    expect([0, 1].map((nsid) => entryAfter(admin, nsid))).toEqual([passed, passed]);
    expect(fault.hits).toBe(0);
  });

  it.each([
    ["writes", { status: 0x280, opcode: { isAdmin: false, code: 1 } }],
    ["a path", { status: 0x300 }],
    ["blocks past the end", { status: 0x281, lba: { first: 131_072, last: 131_072 } }],
  ])("passes over a fault of %s", (_, rule) => {
    const lab = new Lab();
    lab.target.faults.add({ kind: "status", ...rule });
    expect(entryAfter(adminQueue(lab), ALL)).toMatch(/^100+$/);
  });

  it("leaves no timer behind a target that has stopped", () => {
    const lab = new Lab();
    selfTest(adminQueue(lab), EXTENDED);
    lab.target.close();
    lab.clock.runUntil(() => false);
    expect(lab.clock.nowNs()).toBeLessThan(SECOND);
  });
});
