import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runJobs } from "nvmeof";
import { describe, expect, it } from "vitest";
import { connect, startTarget } from "../support/closing.js";
import { scratchFolder } from "../support/command-line.js";
import { formatDword } from "../support/formats.js";
import { MIB, noise } from "../support/lab.js";

const format = (connection, fields) =>
  connection.admin({ opcode: 0x80, nsid: 1, cdw10: formatDword(fields) });
const namespaceOf = async (target) => (await target.status()).subsystems[0].namespaces[0];

it.each([
  ["file=none.img,size=1m,metadata=8", /an image is a raw disk, with no room for metadata/],
  ["null,protection=1", /a null namespace keeps no data/],
  ["metadata=12", /metadata must be 8, 16 or 64/],
  ["protection=4", /protection must be 1, 2 or 3/],
  ["metadata=0,protection=1", /needs at least 8 bytes of metadata/],
  ["metadata=16,protection-first", /add protection=1, 2 or 3/],
  ["size=8191t,metadata=64", /at most 2\^53 bytes/],
])("the namespace %s is refused, with the reason", async (spec, message) => {
  await expect(startTarget({ namespaces: [spec] })).rejects.toMatchObject({
    code: "usage",
    message: expect.stringMatching(message),
  });
});

describe("a format", () => {
  it("shows at once to its host and in the status, and outlasts a resize and a save", async () => {
    const target = await startTarget({ namespaces: ["size=1m,protection=1,volatile-cache"] });
    const connection = await connect(target.url);
    const [old] = connection.namespaces;
    expect(old).toMatchObject({ size: MIB, blockSize: 512, metadata: 8, protection: 1 });

    await format(connection, { lbaf: 6, pi: 2, pil: 1 });
    const sizes = { blockSize: 4096, metadata: 16, protection: 2 };
    expect(connection.namespaces).toMatchObject([{ size: MIB, ...sizes }]);
    await expect(old.write(8, noise(512))).rejects.toMatchObject({ status: 0x0b });
    await connection.namespaces[0].write(255, noise(4096));
    await target.resizeNamespace("nsid=1,size=2m");
    expect(await connection.namespaces[0].read(255, 1)).toEqual(noise(4096));
    const now = await namespaceOf(target);
    expect(now).toMatchObject({ sizeBytes: 2 * MIB, ...sizes, protectionFirst: true });

    const { file } = await target.save(join(scratchFolder(), "saved.yaml"));
    await connection.close();
    await target.close();
    expect(await namespaceOf(await startTarget({ config: file, listen: undefined }))).toEqual(now);
  });

  it("erases an image, but leaves it its size, its blocks and its identity file", async () => {
    const file = join(scratchFolder(), "disk.img");
    const target = await startTarget({ namespaces: [{ file, size: "1m", blockSize: 4096 }] });
    const identity = readFileSync(`${file}.nvmeof.json`);
    const connection = await connect(target.url);
    await connection.namespaces[0].write(255, noise(4096));
    await expect(format(connection, { lbaf: 1 })).rejects.toMatchObject({ status: 0x10a });
    await format(connection, { ses: 1 });
    expect(readFileSync(file).equals(Buffer.alloc(MIB))).toBe(true);
    expect(readFileSync(`${file}.nvmeof.json`)).toEqual(identity);
    expect(await namespaceOf(target)).toMatchObject({ blockSize: 4096 });
  });
});

describe("a job", () => {
  const job = { rw: "randwrite", bsrange: "4k-64k", size: "1m", iodepth: 4, verify: "crc32c" };
  const run = async ({ url }, more) =>
    (await runJobs({ target: url, jobs: [{ ...job, ...more }] })).jobs[0];

  it.each(["metadata=16", "protection=1", "block-size=4096,metadata=64,protection=3"])(
    "verifies a namespace with %s",
    async (spec) => {
      const { error, read, write } = await run(await startTarget({ namespaces: [spec] }));
      expect([error, read.io_bytes]).toEqual([0, write.io_bytes]);
      expect(write.io_bytes).toBeGreaterThan(MIB / 2);
    },
  );

  it("has the application tag checked that it names, under its mask", async () => {
    const target = await startTarget({ namespaces: ["protection=2"] });
    const reading = { rw: "read", bsrange: "4k-4k", verify: "0", pi_chk: "GUARD|APPTAG" };
    expect((await run(target, { pi_act: 1, apptag: "0x1111" })).error).toBe(0);
    expect((await run(target, { ...reading, apptag: "0x11ff" })).error).not.toBe(0);
    expect((await run(target, { ...reading, apptag: "0x11ff", apptag_mask: "0xff00" })).error).toBe(
      0,
    );
  });
});
