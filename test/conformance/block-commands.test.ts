import { Submission } from "@nvmeof/initiator";
import { Command } from "@nvmeof/nvme";
import { describe, expect, it } from "vitest";
import { noise } from "../support/lab.js";
import { packed } from "../support/pdus.js";
import { TRANSPORTS } from "../support/transports.js";
import { World } from "../support/world.js";

describe.each(TRANSPORTS)("%s in virtual time", (_, { join }) => {
  it("copies, spoils and deallocates blocks, and counts those in use", () => {
    const world = new World();
    const { session, disk } = world.connect({ transport: join(world), queues: [16] });
    const execute = (qid, fields, data) => {
      const command = Command.of({ nsid: 1, ...fields });
      world.wait((done) => session.submit(qid, new Submission(command, data, done)));
      return data;
    };
    const blocksInUse = () => execute(0, { opcode: 0x06 }, Buffer.alloc(4096)).readUInt32LE(16);
    const readCopy = () =>
      execute(1, { opcode: 0x02, cdw10: 1024, cdw12: 127 }, Buffer.alloc(65_536));
    const data = noise(65_536);
    world.wait((done) => disk.write(0, data, done));

    const backwards = Array.from({ length: 128 }, (_, i) => 127 - i);
    const sources = Buffer.concat(backwards.map((lba) => packed(32, [8, 6, lba])));
    execute(1, { opcode: 0x19, cdw10: 1024, cdw12: 127 }, sources);
    const expected = backwards.map((lba) => data.subarray(lba * 512, (lba + 1) * 512));
    expect(readCopy()).toEqual(Buffer.concat(expected));
    expect(blocksInUse()).toBe(256);

    execute(1, { opcode: 0x04, cdw10: 1100 });
    expect(readCopy).toThrow(/unrecovered-read-error/);
    execute(1, { opcode: 0x08, cdw10: 1024, cdw12: 127 | (1 << 25) });
    expect(readCopy()).toEqual(Buffer.alloc(65_536));
    expect(blocksInUse()).toBe(128);
  });
});
