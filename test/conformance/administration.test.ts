import { Submission } from "@nvmeof/initiator";
import { Command } from "@nvmeof/nvme";
import { describe, expect, it } from "vitest";
import { noise, SECOND } from "../support/lab.js";
import { TRANSPORTS } from "../support/transports.js";
import { World } from "../support/world.js";

const NVME = 0x4e564d65;
const BLOCK = noise(512);

describe.each(TRANSPORTS)("administration over %s", (_, { join }) => {
  function start() {
    const world = new World();
    const transport = join(world);
    const { session, disk } = world.connect({ transport, queues: [16] });
    const admin = (fields, length) => {
      const data = length && Buffer.alloc(length);
      world.wait((done) => session.submit(0, new Submission(Command.of(fields), data, done)));
      return data;
    };
    const getLog = (lid, length, nsid = 0) =>
      admin({ opcode: 0x02, nsid, cdw10: lid | ((length / 4 - 1) << 16) }, length);
    const write = () => world.wait((done) => disk.write(0, BLOCK, done));
    return { world, transport, session, disk, admin, getLog, write };
  }

  it("describes its command sets, its logs and one namespace's health", () => {
    const { session, admin, getLog, write } = start();
    const identify = (cns, nsid = 0) => admin({ opcode: 0x06, nsid, cdw10: cns }, 4096);
    expect(session.controller.ver).toBe(0x2_0000);
    expect([identify(0x1c)[0] & 1, identify(0x07)[0], identify(0x08, 1)[14]]).toEqual([1, 1, 1]);
    expect([getLog(0x00, 1024)[4 * 0x12], getLog(0x12, 1024)[4 * 0x84]]).toEqual([1, 5]);
    write();
    expect(getLog(0x02, 512, 1)[80]).toBe(1);
  });

  it("runs a self-test while I/O goes on", () => {
    const { world, admin, getLog, write } = start();
    admin({ opcode: 0x14, nsid: 1, cdw10: 1 });
    write();
    expect(getLog(0x06, 564)[0]).toBe(1);
    world.clock.advance(2 * SECOND);
    expect([...getLog(0x06, 564).subarray(0, 5)]).toEqual([0, 0, 0, 0, 0x10]);
  });

  it("refuses a write for as long as the namespace is write protected", () => {
    const { admin, write } = start();
    admin({ opcode: 0x09, nsid: 1, cdw10: 0x84, cdw11: 1 });
    expect(write).toThrow(/namespace-write-protected/);
    admin({ opcode: 0x09, nsid: 1, cdw10: 0x84, cdw11: 0 });
    write();
  });

  it("comes back to the same data after a subsystem reset", () => {
    const { world, transport, disk, admin, write } = start();
    write();
    if (transport.model === "memory") {
      transport.writeRegister(0x20, NVME);
      world.settle();
      // CC, CSTS, AQA and CRTO.
      expect([0x14, 0x1c, 0x24, 0x68].map((at) => transport.readRegister(at))).toEqual([
        0, 0x10, 0, 15,
      ]);
    } else {
      admin({ opcode: 0x7f, cdw11: 0x20, cdw12: NVME });
    }
    const back = Buffer.alloc(512);
    world.wait((done) => disk.read(0, back, done));
    expect(back).toEqual(BLOCK);
    expect(world.warnings).toContainEqual(expect.stringMatching(/^reconnected/));
  });
});
