// What NVMe 2.0 added to Identify, the logs and the features.

import { describe, expect, it } from "vitest";
import { Lab, noise } from "../../../test/support/lab.js";
import { adminQueue, DISCOVERY, ioQueue, read, write } from "../../../test/support/raw-host.js";

const ALL = 0xffffffff;
const ALL_COMMAND_SETS = 0x460061;
const [NVM, KEY_VALUE] = [0, 1];
const ZEROES = Buffer.alloc(4096);

const identify = (admin, cns, csi, nsid = 0) =>
  admin.command({ opcode: 0x06, nsid, cdw10: cns, cdw11: csi << 24, length: 4096 });
const effectsLog = (admin, csi) =>
  admin.command({ opcode: 0x02, cdw10: 0x03ff_0005, cdw14: csi << 24, length: 4096 });
const entry = ({ data }, index) => data.readUInt32LE(4 * index);
const identifiers = (matches) => [...Array(256).keys()].filter(matches);

describe("a controller of NVMe 2.0", () => {
  it("gives its version in Identify, and a ready timeout that agrees with CAP.TO", () => {
    const admin = adminQueue(new Lab());
    expect(admin.identify(1).data.readUInt32LE(80)).toBe(0x0002_0000);
    expect(admin.getProperty(0x68).dw0).toBe(admin.getProperty(0, 1).dw0 >>> 24);
  });

  it("offers a discovery host neither I/O command sets nor a subsystem reset", () => {
    const admin = adminQueue(new Lab(), { subnqn: DISCOVERY });
    expect(admin.getProperty(0, 1).dw1).toBe(0x0800_0020);
    expect([5, 6, 7, 8, 0x1c].map((cns) => admin.identify(cns, 1).status)).toEqual([2, 2, 2, 2, 2]);
  });
});

describe("Identify, by command set", () => {
  const start = () => {
    const lab = new Lab();
    lab.addNamespace(7);
    return adminQueue(lab, { cc: ALL_COMMAND_SETS });
  };

  it("lists one combination of command sets, which the profile feature must pick", () => {
    const admin = start();
    const { data } = admin.identify(0x1c);
    expect([data[0] & 0b11, data.subarray(1).some(Boolean)]).toEqual([0b01, false]);
    expect(admin.getFeature(0x19)).toMatchObject({ status: 0, dw0: 0 });
    expect([0, 1].map((index) => admin.setFeature(0x19, index).status)).toEqual([0, 0x12b]);
    expect(adminQueue(admin.lab).setFeature(0x19, 1).status).toBe(0);
  });

  it("lists the active namespaces of a set, from any NSID on", () => {
    const admin = start();
    expect([0, 1, 2].map((i) => entry(identify(admin, 7, NVM), i))).toEqual([1, 7, 0]);
    expect(entry(identify(admin, 7, NVM, 1), 0)).toBe(7);
    expect(identify(admin, 7, NVM, ALL).status).toBe(0x0b);
  });

  it("states no limit on Verify, Write Zeroes or Dataset Management, and has none", () => {
    const admin = start();
    expect(identify(admin, 6, NVM)).toMatchObject({ status: 0, data: ZEROES });
    const ranges = Buffer.alloc(4096);
    for (let i = 0; i < 256; i++) ranges.writeUInt32LE(131_072, 16 * i + 4);
    const completions = ioQueue(admin).post(
      { opcode: 0x08, nsid: 1, cdw12: 0xffff },
      { opcode: 0x09, nsid: 1, cdw10: 255, cdw11: 4, data: ranges },
      { opcode: 0x0c, nsid: 1, cdw12: 0xffff },
    );
    expect(completions.map(({ status }) => status)).toEqual([0, 0, 0]);
  });

  it("refuses a set that it does not have, and an NSID that cannot be", () => {
    const admin = start();
    expect([5, 6, 7].map((cns) => identify(admin, cns, KEY_VALUE, 1).status)).toEqual([2, 2, 2]);
    expect([1, 2, ALL, 0].map((nsid) => identify(admin, 5, NVM, nsid).status)).toEqual([
      0, 0, 0, 11,
    ]);
  });

  it("describes a namespace apart from its command set", () => {
    const admin = start();
    // NMIC, RESCAP, ANAGRPID and NSTAT.
    const start15 = Buffer.of(0, 1, 0xfe, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1);
    expect(admin.identify(8, 7).data).toEqual(Buffer.concat([start15], 4096));
    expect(admin.identify(8, 2)).toMatchObject({ status: 0, data: ZEROES });
    expect(admin.identify(8, 0).status).toBe(0x0b);
  });

  it("gives what all namespaces have in common, and nothing of any one", () => {
    const { status, data } = start().identify(0, ALL);
    expect([status, data[30], data[31]]).toEqual([0, 1, 0xfe]);
    expect([data.subarray(0, 24), data.subarray(104, 128)]).toEqual(
      Array(2).fill(Buffer.alloc(24)),
    );
  });
});

describe.each([undefined, DISCOVERY])("the logs of what is supported (%s)", (subnqn) => {
  it("claim exactly the logs that can be read", () => {
    const admin = adminQueue(new Lab(), { subnqn });
    const log = admin.getLog(0x00, 1024);
    const claimed = identifiers((lid) => entry(log, lid) === 1);
    expect(claimed).toEqual(identifiers((lid) => admin.getLog(lid, 4).status !== 0x109));
    expect(claimed).toEqual(expect.arrayContaining([0x00, 0x12, subnqn ? 0x70 : 0x02]));
  });

  it("claim exactly the features that there are, each with its scope", () => {
    const admin = adminQueue(new Lab(), { subnqn });
    const log = admin.getLog(0x12, 1024);
    const expected = (fid) => {
      const { status, dw0 } = admin.getFeature(0x300 | fid, { nsid: 1 });
      if (status !== 0) return 0;
      return dw0 & 2 ? 0x10_0001 : 0x20_0001;
    };
    // Bits 1 to 4 are the effects.
    expect(identifiers((fid) => (entry(log, fid) & ~0x1e) !== expected(fid))).toEqual([]);
    expect(entry(log, 0x0f)).toBe(0x20_0001);
  });
});

describe("the effects log", () => {
  it("goes by the CSI only for a host that has enabled all command sets", () => {
    const lab = new Lab();
    const [older, newer] = [adminQueue(lab), adminQueue(lab, { cc: ALL_COMMAND_SETS })];
    expect(effectsLog(newer, KEY_VALUE).status).toBe(2);
    expect(effectsLog(older, KEY_VALUE).data).toEqual(effectsLog(newer, NVM).data);
  });

  it("like any log, takes no offset that is an index", () => {
    const command = { opcode: 0x02, cdw10: 0x05, cdw14: 1 << 23, length: 4 };
    expect(adminQueue(new Lab()).command(command).status).toBe(2);
  });
});

describe("the health log of one namespace", () => {
  /** Read commands, write commands and media errors. */
  const countsOf = (admin, nsid) => {
    const { data } = admin.getLog(2, 512, { nsid });
    return [64, 80, 160].map((at) => data.readUInt32LE(at));
  };

  it("counts its own I/O, which the subsystem's log remembers once it has gone", () => {
    const lab = new Lab();
    lab.addNamespace(2);
    const admin = adminQueue(lab);
    lab.target.faults.add({ kind: "status", status: 0x281, lba: { first: 9, last: 9 } });
    const second = [read(0), write(0, noise(512)), read(9)].map((each) => ({ ...each, nsid: 2 }));
    ioQueue(admin).post(read(0), read(1), ...second);
    expect(admin.identify(1).data[261] & 1).toBe(1);
    expect([1, 2, ALL].map((nsid) => countsOf(admin, nsid))).toEqual([
      [2, 0, 0],
      [1, 1, 1],
      [3, 1, 1],
    ]);
    lab.subsystem.removeNamespace(lab.subsystem.namespaces.get(2), () => {});
    expect(countsOf(admin, ALL)).toEqual([3, 1, 1]);
    expect(admin.getLog(2, 512, { nsid: 2 }).status).toBe(0x0b);
  });
});
