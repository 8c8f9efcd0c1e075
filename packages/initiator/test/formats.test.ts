import { Multipath, NamespaceChannel, Submission } from "@nvmeof/initiator";
import { Command } from "@nvmeof/nvme";
import { describe, expect, it } from "vitest";
import { addFormattable, formatDword, guarded } from "../../../test/support/formats.js";
import { Lab, noise, SECOND } from "../../../test/support/lab.js";
import { splitPdus } from "../../../test/support/pdus.js";
import { adminQueue } from "../../../test/support/raw-host.js";
import { patchIdentify } from "./patch-identify.js";

const DATA = noise(512);

function start(format, { policy, beforeConnect } = {}) {
  const lab = new Lab();
  lab.subsystem.removeNamespace(lab.subsystem.namespaces.get(1), () => {});
  addFormattable(lab, 1, format);
  beforeConnect?.(lab);
  const host = new Multipath([lab.tcpTransport()], lab.hostSettings());
  lab.run(host.identify());
  lab.run(host.openIoQueues(1, () => [32]));
  const [route] = host.routes;
  const disk = new NamespaceChannel(route, 1, route.info, policy);
  return {
    ...{ lab, host, route },
    write: (lba, data = DATA) => lab.wait((done) => disk.write(lba * 512, data, done)),
    read(lba, blocks = 1) {
      const into = Buffer.alloc(blocks * 512);
      lab.wait((done) => disk.read(lba * 512, into, done));
      return into;
    },
    /** Dwords 12, 14 and 15 of the latest I/O command, and the data in its capsule. */
    sent() {
      const { written } = lab.network.connections.at(-1).host;
      const { bytes, data } = splitPdus(Buffer.concat(written)).pdus.at(-1);
      return [...[12, 14, 15].map((dword) => bytes.readUInt32LE(8 + 4 * dword)), data];
    },
  };
}

describe("a write", () => {
  const app = 0x1234;
  const padded = Buffer.concat([DATA, Buffer.alloc(8)]);
  const chosen = { isLeftToController: true, checksGuard: false, checksApplicationTag: true };

  it.each([
    [{ metadataBytes: 8 }, {}, [0, 0, 0, padded]],
    [{ protection: 1 }, {}, [0x14000000, 7, 0xffff1234, guarded(DATA, { app, ref: 7 })]],
    [
      { metadataBytes: 16, protection: 3 },
      {},
      [0x10000000, 7, 0xffff1234, guarded(padded, { app, ref: 7 })],
    ],
    [
      { protection: 2 },
      { ...chosen, applicationTag: 5, applicationMask: 0xff },
      [0x2c000000, 7, 0x00ff0005, DATA],
    ],
  ])("to %j with the policy %j is as the standard has it", (format, policy, expected) => {
    const { write, read, sent } = start({ metadataBytes: 8, ...format }, { policy });
    write(7);
    expect(sent()).toEqual(expected);
    expect(read(7, 2)).toEqual(Buffer.concat([DATA], 1024));
  });
});

it("the host itself catches a block that is damaged on its way", () => {
  const { lab, write, read } = start({ metadataBytes: 8, protection: 1 });
  write(4, noise(1024));
  lab.network.connections.at(-1).target.tamper = (bytes) => {
    if (bytes.length === 1040) bytes[600] ^= 1;
  };
  expect(() => read(4, 2)).toThrow(
    expect.objectContaining({
      code: "damaged-block",
      message: "block 5 of namespace 1 reached the host damaged: guard-check-error",
    }),
  );
});

describe("metadata in a separate buffer", () => {
  const separate = (flbas) => ({ beforeConnect: patchIdentify(0, 26, [flbas]) });

  it("is left to the controller if it is only protection information", () => {
    const { write, read, sent } = start({ metadataBytes: 8, protection: 1 }, separate(2));
    write(7);
    expect(sent()).toEqual([0x34000000, 7, 0xffff1234, DATA]);
    expect(read(7)).toEqual(DATA);
  });

  it("is otherwise a flaw", () => {
    const { route } = start({ metadataBytes: 16, protection: 1 }, separate(3));
    expect(route.info.flaw).toMatch(/^16 bytes of metadata for each block in a separate buffer/);
  });
});

it("a guard of 64 bits is a flaw", () => {
  const beforeConnect = patchIdentify(5, 12 + 4 * 3, [0, 1]);
  const { route } = start({ metadataBytes: 16, protection: 1 }, { beforeConnect });
  expect(route.info.flaw).toMatch(/a guard of over 16 bits/);
});

describe("a format", () => {
  const format = { opcode: 0x80, nsid: 1, cdw10: formatDword({ lbaf: 5, pi: 2 }) };
  const NEW = { blockBytes: 4096, metadataBytes: 8, protection: 2, isProtectionFirst: false };

  it("by another host ends the old disk, and brings a new one", () => {
    const { lab, host, write } = start();
    adminQueue(lab).command(format);
    lab.clock.advance(SECOND);
    expect(() => write(1)).toThrow(/invalid-namespace/);
    expect(host.routes.map(({ info }) => info.format)).toEqual([NEW]);
  });

  it("of its own is known as soon as it has looked", () => {
    const { lab, host } = start();
    lab.wait((done) => host.submitOnce(0, new Submission(Command.of(format), undefined, done)));
    lab.run(host.rescan());
    expect(host.routes.map(({ info }) => info.format)).toEqual([NEW]);
  });

  it("during an outage keeps a waiting write from being sent", () => {
    const { lab, write } = start({ isScratch: true });
    for (const controller of lab.subsystem.controllers.values()) controller.destroy("a test");
    adminQueue(lab).command({ ...format, cdw10: formatDword({ lbaf: 2, pi: 1 }) });
    expect(() => write(1)).toThrow(/is now another disk/);
  });
});
