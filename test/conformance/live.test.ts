import { join } from "node:path";
import { discover, runJobs } from "nvmeof";
import { describe, expect, it, vi } from "vitest";
import { SCHEMES } from "@nvmeof/config";
import { connect, startTarget } from "../support/closing.js";
import { scratchFolder } from "../support/command-line.js";
import { MIB, noise } from "../support/lab.js";

const LEAST_LIMITS = {
  inCapsuleSize: 0,
  maxH2cDataSize: "4k",
  maxTransferSize: "8k",
  maxQueueSize: 2,
  maxIoQueues: 1,
};

const start = (scheme, { host = "127.0.0.1", ...options } = {}) =>
  startTarget({ listen: [`${scheme}://${host}:0`], ...options });
const over = (scheme, target, host) => async () => connect((await start(scheme, target)).url, host);
const digests = { hdrDigest: true, dataDigest: true };

describe.each([
  ["the local drive", () => connect("pcie://")],
  ...SCHEMES.flatMap((scheme) => [
    [scheme, over(scheme)],
    [`${scheme} on IPv6`, over(scheme, { host: "[::1]" })],
    [`${scheme} with the least limits`, over(scheme, { limits: LEAST_LIMITS })],
  ]),
  ["tcp with digests", over("tcp", {}, digests)],
  ["iwarp with CRCs", over("iwarp", {}, digests)],
  [
    "tcp to an image",
    () => over("tcp", { namespaces: [{ file: join(scratchFolder(), "a.img"), size: "1g" }] })(),
  ],
])("over %s", (_, open) => {
  it("writes, reads, trims and flushes, many at once", async () => {
    const [namespace] = (await open()).namespaces;
    const data = [512, 4096, 20_480, MIB + 8704].map((length) => noise(length));
    await Promise.all(data.map((each, i) => namespace.write(i * 10_001, each)));
    await namespace.flush();
    await namespace.trim(30_004, 9);
    data[3].fill(0, 512, 5120);
    const back = await Promise.all(
      data.map((each, i) => namespace.read(i * 10_001, each.length / 512)),
    );
    expect(back.map((each, i) => data[i].equals(each))).toEqual([true, true, true, true]);
  });

  it("rejects a failed command with its status, and goes on", async () => {
    const connection = await open();
    const [namespace] = connection.namespaces;
    await expect(namespace.read(2 ** 21, 1)).rejects.toMatchObject({
      status: 0x80,
      statusName: "lba-out-of-range",
      doNotRetry: true,
    });
    await expect(connection.io({ opcode: 0x05, nsid: 1, data: noise(512) })).rejects.toMatchObject({
      status: 0x285,
    });
    const data = Buffer.alloc(4096);
    await connection.admin({ opcode: 0x06, nsid: 1, data });
    expect(data.readUInt32LE(0)).toBe(2 ** 21);
  });

  it("verifies more blocks than one transfer may hold", async () => {
    const verify = { opcode: 0x0c, nsid: 1, cdw12: 8191 };
    await expect((await open()).io(verify)).resolves.toEqual({ dw0: 0, dw1: 0 });
  });

  it("fails what is outstanding when it closes", async () => {
    const connection = await open();
    const event = connection.admin({ opcode: 0x0c }).catch((error) => error.code);
    await connection.close();
    expect([await event, connection.paths[0].state]).toEqual(["closed", "closed"]);
    await expect(connection.namespaces[0].flush()).rejects.toMatchObject({ code: "closed" });
  });
});

describe.each(SCHEMES)("a target on %s", (scheme) => {
  it("is discovered, and passes a verified job on several queues", async () => {
    const { url, subsystems } = await start(scheme);
    expect((await discover(url)).records).toMatchObject([
      { subnqn: subsystems[0] },
      { subtype: "current discovery subsystem" },
    ]);
    const job = { rw: "randwrite", bsrange: "512-64k", size: "1m", offset_increment: "1m" };
    const { jobs, nvmeof } = await runJobs({
      target: url,
      jobs: [{ ...job, numjobs: 3, iodepth: 8, verify: "crc32c", group_reporting: true }],
    });
    const moved = { io_bytes: jobs[0].write.io_bytes };
    expect(moved.io_bytes).toBeGreaterThan(2 * MIB);
    expect(jobs).toMatchObject([{ error: 0, read: moved }]);
    expect(nvmeof).toMatchObject({ transport: scheme, ioQueues: 3 });
  });

  it("has its host back after a restart", async () => {
    const namespaces = [{ file: join(scratchFolder(), "a.img"), size: "1m" }];
    const target = await start(scheme, { namespaces });
    const connection = await connect(target.url, { reconnectDelay: 0.05 });
    await connection.namespaces[0].write(8, noise(8192));
    await target.close();
    await vi.waitFor(() => expect(connection.paths[0].state).not.toBe("live"), 30_000);
    await startTarget({ namespaces, listen: target.urls });
    expect(await connection.namespaces[0].read(8, 16)).toEqual(noise(8192));
    await connection.close();
  });
});

it("a transfer that MDTS allows, but no keyed SGL can describe, is split", async () => {
  const connection = await over("iwarp", { limits: { maxTransferSize: "16m" } })();
  const [namespace] = connection.namespaces;
  const data = Buffer.alloc(16 * MIB, noise(4099));
  await namespace.write(1, data);
  expect(data.equals(await namespace.read(1, data.length / 512))).toBe(true);
});
