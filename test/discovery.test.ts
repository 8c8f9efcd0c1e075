import { discover } from "@nvmeof/initiator";
import { describe, expect, it } from "vitest";
import { adminQueue, DISCOVERY } from "./support/raw-host.js";
import { NQN, Rig } from "./support/rig.js";

const read = (rig) => rig.run(discover(rig.tcpTransport(), rig.hostSettings()));

/** With no record, the one listener is of a family that the host did not come by. */
function rigWith(records) {
  const ipv6 = { host: "::1", port: 4420 };
  const rig = new Rig(
    records === 0 ? { bound: { host: "0.0.0.0", port: 4420 }, address: ipv6 } : {},
  );
  for (let i = 1; i < records; i++) rig.target.addSubsystem(`nqn.2026-12.local.nvmeof:${i}`);
  return rig;
}

describe("the discovery log", () => {
  it.each([0, 3, 4, 1000])(
    "of %i records reads the same whole, in pages and from any dword",
    (records) => {
      const rig = rigWith(records);
      const admin = adminQueue(rig, { subnqn: DISCOVERY });
      const size = 1024 * (records + 1);
      const whole = admin.getLog(0x70, size).data;
      expect(whole.readBigUInt64LE(8)).toBe(BigInt(records));
      const part = (offset, length) => admin.getLog(0x70, length, { offset }).data;
      const pages = Array.from({ length: Math.ceil(size / 4096) }, (_, i) => part(i * 4096, 4096));
      expect(Buffer.concat(pages, size).equals(whole)).toBe(true);
      for (const offset of [0, 4, 1020, size - 772, size]) {
        expect(part(offset, 20)).toEqual(Buffer.concat([whole.subarray(offset)], 20));
      }
      expect(new Set(read(rig).entries.map(({ subnqn }) => subnqn)).size).toBe(records);
    },
  );

  it("pads addresses with spaces, which our host trims", () => {
    const rig = new Rig();
    const entry = adminQueue(rig, { subnqn: DISCOVERY }).getLog(0x70, 1024, { offset: 1024 }).data;
    expect([...entry.subarray(0, 8)]).toEqual([3, 1, 2, 4, 1, 0, 0xff, 0xff]);
    expect(entry.toString("latin1", 32, 64)).toBe("4420".padEnd(32));
    expect(entry.toString("latin1", 512, 768)).toBe("127.0.0.1".padEnd(256));
    expect(read(rig).entries).toMatchObject([
      { traddr: "127.0.0.1", trsvcid: "4420", subnqn: NQN },
    ]);
  });

  it.each([
    ["0.0.0.0", "127.0.0.9", 1],
    ["::", "127.0.0.9", 1],
    ["::", "::1", 2],
  ])(
    "gives a host of the wildcard %s the address that it reached, %s",
    (wildcard, host, adrfam) => {
      const rig = new Rig({ bound: { host: wildcard, port: 8009 }, address: { host, port: 8009 } });
      expect(read(rig).entries).toMatchObject([{ traddr: host, trsvcid: "8009", adrfam }]);
    },
  );

  it("raises GENCTR on a change, and tells a host that waits", () => {
    const rig = new Rig();
    const admin = adminQueue(rig, { subnqn: DISCOVERY });
    const generation = () => admin.getLog(0x70, 8).data.readBigUInt64LE(0);
    const before = generation();
    admin.setFeature(0x0b, 0x8000_0000);
    admin.post({ opcode: 0x0c });
    rig.target.addSubsystem("nqn.new");
    expect(admin.post()).toMatchObject([{ dw0: 0x70_f0_02 }]);
    expect(generation()).toBe(before + 1n);
  });
});

describe("our host", () => {
  /** Adds a subsystem each time that the host asks for the first records, up to `times`. */
  function changeWhileRead(rig, times) {
    let changes = 0;
    rig.network.onConnection = ({ host }) => {
      host.tamper = (bytes) => {
        const asksForRecords = bytes.length === 72 && bytes[8] === 0x02 && bytes[57] === 4;
        if (asksForRecords && changes < times) rig.target.addSubsystem(`nqn.late:${changes++}`);
      };
    };
  }

  it("reads again a log that changed under it", () => {
    const rig = new Rig();
    changeWhileRead(rig, 2);
    expect(read(rig).entries).toHaveLength(3);
  });

  it("gives up on a log that never holds still", () => {
    const rig = new Rig();
    changeWhileRead(rig, Infinity);
    expect(() => read(rig)).toThrow(/changed during each of 10 readings/);
    rig.settle();
    expect(rig.target.findSubsystem(DISCOVERY).controllers.size).toBe(0);
  });
});
