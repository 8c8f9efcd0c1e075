import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { connect, startTarget } from "../support/closing.js";
import { scratchFolder } from "../support/command-line.js";
import { MIB, noise } from "../support/lab.js";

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
