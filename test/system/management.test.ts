import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { connect, startTarget } from "../support/closing.js";
import { scratchFolder } from "../support/command-line.js";
import { MIB, noise } from "../support/lab.js";
import { packed } from "../support/pdus.js";

async function sanitize(connection, cdw10) {
  await connection.admin({ opcode: 0x84, cdw10, cdw11: 0x0403_0201 });
  const data = Buffer.alloc(512);
  await vi.waitFor(async () => {
    await connection.admin({ opcode: 0x02, cdw10: 0x007f_0081, data });
    expect(data[2] & 7).toBe(1);
  }, 30_000);
}

it("overwrites a sparse image of a terabyte, which keeps its size and cannot be deleted", async () => {
  const file = join(scratchFolder(), "disk.img");
  const connection = await connect((await startTarget({ namespaces: [{ file, size: "1t" }] })).url);
  const [namespace] = connection.namespaces;
  const lbas = [0, 2 ** 30 + 1, 2 ** 31 - 8];
  for (const lba of lbas) await namespace.write(lba, noise(4096));
  await sanitize(connection, 0x123);
  for (const lba of lbas) expect(await namespace.read(lba, 8)).toEqual(Buffer.alloc(4096));
  await expect(connection.admin({ opcode: 0x0d, nsid: 1, cdw10: 1 })).rejects.toMatchObject({
    statusName: "operation-denied",
  });
  const { size, blocks } = statSync(file);
  expect(size).toBe(2 ** 40);
  expect(blocks * 512).toBeLessThan(MIB);
});

it("leaves the pattern in all of an image's file with No-Deallocate", async () => {
  const file = join(scratchFolder(), "disk.img");
  writeFileSync(file, noise(MIB + 512));
  const target = await startTarget({ namespaces: [{ file, size: "3m", volatileCache: true }] });
  await sanitize(await connect(target.url), 0x213);
  await target.addFault("kind=power-loss");
  expect(readFileSync(file).equals(Buffer.alloc(3 * MIB, "01020304", "hex"))).toBe(true);
});

it("saves each host's view in a file that starts again, whatever a host calls itself", async () => {
  const [a, b] = ["nqn.2026-12.test:a", " nqn.2026-12.test:b"];
  const target = await startTarget({ namespaces: [{ allowedHosts: a }, "denied-hosts=*"] });
  for (const [nsid, hostnqn] of [
    [3, a],
    [4, b],
  ]) {
    const connection = await connect(target.url, { hostnqn });
    await connection.admin({ opcode: 0x0d, data: packed(4096, [0, 4, 8], [8, 4, 8]) });
    await connection.admin({ opcode: 0x15, nsid, data: packed(4096, [0, 2, 1], [2, 2, nsid - 2]) });
  }
  const file = join(scratchFolder(), "target.yaml");
  await target.save(file);
  const again = await startTarget({ config: file });
  expect((await again.status()).subsystems[0].namespaces).toMatchObject([
    { allowedHosts: [a] },
    { allowedHosts: [] },
    { createdBy: a, attachedHosts: [a], private: true },
    { createdBy: "(unnamed)", attachedHosts: [] },
  ]);
});

it("a connection shows what it has attached or deleted as soon as the command resolves", async () => {
  const connection = await connect((await startTarget()).url);
  const nsids = () => connection.namespaces.map(({ nsid }) => nsid);
  await connection.admin({ opcode: 0x0d, data: packed(4096, [0, 4, 8], [8, 4, 8]) });
  await connection.admin({ opcode: 0x15, nsid: 2, data: packed(4096, [0, 2, 1], [2, 2, 1]) });
  expect(nsids()).toEqual([1, 2]);
  await connection.admin({ opcode: 0x0d, nsid: 2, cdw10: 1 });
  expect(nsids()).toEqual([1]);
});
