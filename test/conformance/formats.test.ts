import { NamespaceChannel, Session, Submission } from "@nvmeof/initiator";
import { Command } from "@nvmeof/nvme";
import { describe, expect, it } from "vitest";
import { addFormattable, formatDword, GUARD, guarded } from "../support/formats.js";
import { MIB, noise } from "../support/lab.js";
import { TRANSPORTS } from "../support/transports.js";
import { World } from "../support/world.js";

describe.each(TRANSPORTS)("block formats over %s", (_, { join }) => {
  function start(fields) {
    const world = new World();
    addFormattable(world, 2);
    const session = new Session(join(world), world.hostSettings(), () => {});
    world.run(session.identify());
    world.run(session.openIoQueues(1, () => [16]));
    const send = (qid, command, data) =>
      world.wait((done) =>
        session.submit(qid, new Submission(Command.of({ nsid: 2, ...command }), data, done)),
      );
    send(0, { opcode: 0x80, cdw10: formatDword(fields) });
    world.run(session.rescan());
    return { world, send, disk: new NamespaceChannel(session, 1, session.namespaces[1]) };
  }

  it.each([
    { lbaf: 2, pi: 1 },
    { lbaf: 7, pi: 3, pil: 1 },
    { lbaf: 3, pi: 0 },
  ])("moves extended blocks, up to more than MDTS holds, after a format to %j", (fields) => {
    const { world, disk } = start(fields);
    for (const length of [disk.blockBytes, 16_384, MIB]) {
      const [data, back] = [noise(length), Buffer.alloc(length)];
      world.wait((done) => disk.write(4096, data, done));
      world.wait((done) => disk.read(4096, back, done));
      expect(back.equals(data)).toBe(true);
    }
  });

  it("catches a damaged block in a read and in a Verify", () => {
    const { world, send, disk } = start({ lbaf: 2, pi: 1 });
    send(1, { opcode: 0x01, cdw10: 9 }, guarded(noise(512), { guard: 1, ref: 9 }));
    expect(() => world.wait((done) => disk.read(0, Buffer.alloc(8192), done))).toThrow(/guard/);
    expect(() => send(1, { opcode: 0x0c, cdw12: 99 | GUARD })).toThrow(/guard-check-error/);
  });
});
