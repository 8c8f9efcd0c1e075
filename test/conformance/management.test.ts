import { Session, Submission } from "@nvmeof/initiator";
import { Command } from "@nvmeof/nvme";
import { describe, expect, it } from "vitest";
import { noise, SECOND } from "../support/lab.js";
import { packed } from "../support/pdus.js";
import { TRANSPORTS } from "../support/transports.js";
import { World } from "../support/world.js";

describe.each(TRANSPORTS)("%s in virtual time", (name, { join }) => {
  function start() {
    const world = new World();
    world.provideNamespaces();
    // A session listens for notices only if something observes it.
    const session = new Session(join(world), world.hostSettings(), () => {});
    world.run(session.identify());
    world.run(session.openIoQueues(1, () => [16]));
    const execute = (qid, fields, data) => {
      world.wait((done) => session.submit(qid, new Submission(Command.of(fields), data, done)));
      return data;
    };
    const read = (nsid) => execute(1, { opcode: 0x02, nsid, cdw12: 7 }, Buffer.alloc(4096));
    const write = (nsid, data) => execute(1, { opcode: 0x01, nsid, cdw12: 7 }, data);
    return { world, session, execute, read, write };
  }

  it("creates, attaches, detaches and deletes a namespace, and its host follows", () => {
    const { world, session, execute, read, write } = start();
    const identify = (cns, nsid) =>
      execute(0, { opcode: 0x06, nsid, cdw10: cns }, Buffer.alloc(4096));
    const own = packed(4096, [0, 2, 1], [2, 2, session.controller.cntlid]);
    execute(0, { opcode: 0x0d }, packed(4096, [0, 4, 64], [8, 4, 64]));
    expect(identify(0x10, 1)).toEqual(packed(4096, [0, 4, 2]));
    expect(identify(0x11, 2)[30]).toBe(name === "PCIe" ? 0 : 1);

    execute(0, { opcode: 0x15, nsid: 2 }, own);
    world.until(() => session.namespaces.length === 2);
    expect(identify(0x12, 2)).toEqual(own);
    write(2, noise(4096));
    expect(read(2)).toEqual(noise(4096));

    execute(0, { opcode: 0x15, nsid: 2, cdw10: 1 }, own);
    world.until(() => session.namespaces.length === 1);
    expect(() => read(2)).toThrow(/invalid-namespace/);
    execute(0, { opcode: 0x0d, nsid: 2, cdw10: 1 });
    expect(identify(0x10, 1)).toEqual(Buffer.alloc(4096));
    expect(world.warnings).toEqual([]);
  });

  it("sanitizes in the background", () => {
    const { world, execute, read, write } = start();
    const status = () =>
      execute(0, { opcode: 0x02, cdw10: 0x007f_0081 }, Buffer.alloc(512)).readUInt16LE(2);
    write(1, noise(4096));
    execute(0, { opcode: 0x84, cdw10: 0x213, cdw11: 0x0403_0201 });
    expect(status()).toBe(2);
    expect(() => read(1)).toThrow(/sanitize-in-progress/);
    if (name !== "PCIe") {
      const late = world.connect({ transport: join(world), queues: [2] });
      expect(late.session.namespaces).toHaveLength(1);
    }
    world.clock.advance(2 * SECOND);
    expect(status()).toBe(0x109);
    expect(read(1)).toEqual(Buffer.alloc(4096, "01020304", "hex"));
  });
});
