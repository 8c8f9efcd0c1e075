import { discover } from "@nvmeof/initiator";
import { describe, expect, it } from "vitest";
import { adminQueue, DISCOVERY } from "../../../test/support/raw-host.js";
import { NQN, Lab } from "../../../test/support/lab.js";

const read = (lab) => lab.run(discover(lab.tcpTransport(), lab.hostSettings()));

/** The last record is discovery's own. With no record, the one listener is of a family that the host did not come by. */
function labWith(records) {
  const ipv6 = { host: "::1", port: 4420 };
  const lab = new Lab(
    records === 0 ? { bound: { host: "0.0.0.0", port: 4420 }, address: ipv6 } : {},
  );
  for (let i = 2; i < records; i++) lab.target.addSubsystem(`nqn.2026-12.local.nvmeof:${i}`);
  return lab;
}

describe("the discovery log", () => {
  it.each([0, 3, 4, 1000])(
    "of %i records reads the same whole, in pages and from any dword",
    (records) => {
      const lab = labWith(records);
      const admin = adminQueue(lab, { subnqn: DISCOVERY });
      const size = 1024 * (records + 1);
      const whole = admin.getLog(0x70, size).data;
      expect(whole.readBigUInt64LE(8)).toBe(BigInt(records));
      const part = (offset, length) => admin.getLog(0x70, length, { offset }).data;
      const pages = Array.from({ length: Math.ceil(size / 4096) }, (_, i) => part(i * 4096, 4096));
      expect(Buffer.concat(pages, size).equals(whole)).toBe(true);
      for (const offset of [0, 4, 1020, size - 772, size]) {
        expect(part(offset, 20)).toEqual(Buffer.concat([whole.subarray(offset)], 20));
      }
      expect(new Set(read(lab).entries.map(({ subnqn }) => subnqn)).size).toBe(records);
    },
  );

  it("pads addresses with spaces, which our host trims", () => {
    const lab = new Lab();
    const entry = adminQueue(lab, { subnqn: DISCOVERY }).getLog(0x70, 1024, { offset: 1024 }).data;
    expect([...entry.subarray(0, 8)]).toEqual([3, 1, 2, 4, 1, 0, 0xff, 0xff]);
    expect(entry.toString("latin1", 32, 64)).toBe("4420".padEnd(32));
    expect(entry.toString("latin1", 512, 768)).toBe("127.0.0.1".padEnd(256));
    expect(read(lab).entries).toMatchObject([
      { traddr: "127.0.0.1", trsvcid: "4420", subnqn: NQN },
      { traddr: "127.0.0.1", trsvcid: "4420", subnqn: DISCOVERY },
    ]);
  });

  it.each([
    ["0.0.0.0", "127.0.0.9", 1],
    ["::", "127.0.0.9", 1],
    ["::", "::1", 2],
  ])(
    "gives a host of the wildcard %s the address that it reached, %s",
    (wildcard, host, adrfam) => {
      const lab = new Lab({ bound: { host: wildcard, port: 8009 }, address: { host, port: 8009 } });
      expect(read(lab).entries).toMatchObject(
        Array(2).fill({ traddr: host, trsvcid: "8009", adrfam }),
      );
    },
  );

  it("raises GENCTR on a change, and tells a host that waits", () => {
    const lab = new Lab();
    const admin = adminQueue(lab, { subnqn: DISCOVERY });
    const generation = () => admin.getLog(0x70, 8).data.readBigUInt64LE(0);
    const before = generation();
    admin.setFeature(0x0b, 0x8000_0000);
    admin.post({ opcode: 0x0c });
    lab.target.addSubsystem("nqn.new");
    expect(admin.post()).toMatchObject([{ dw0: 0x70_f0_02 }]);
    expect(generation()).toBe(before + 1n);
  });
});

describe("our host", () => {
  /** Adds a subsystem each time that the host asks for the first records, up to `times`. */
  function changeWhileRead(lab, times) {
    let changes = 0;
    lab.network.onConnection = ({ host }) => {
      host.tamper = (bytes) => {
        const asksForRecords = bytes.length === 72 && bytes[8] === 0x02 && bytes[57] === 4;
        if (asksForRecords && changes < times) lab.target.addSubsystem(`nqn.late:${changes++}`);
      };
    };
  }

  it("reads again a log that changed under it", () => {
    const lab = new Lab();
    changeWhileRead(lab, 2);
    expect(read(lab).entries).toHaveLength(4);
  });

  it("gives up on a log that never holds still", () => {
    const lab = new Lab();
    changeWhileRead(lab, Infinity);
    expect(() => read(lab)).toThrow(/changed during each of 10 readings/);
    lab.settle();
    expect(lab.target.findSubsystem(DISCOVERY).controllers.size).toBe(0);
  });
});
