import { once } from "node:events";
import { copyFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { connect as connectSocket } from "node:net";
import { join } from "node:path";
import * as library from "nvmeof";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { connect, startTarget } from "../support/closing.js";
import { scratchFolder } from "../support/command-line.js";
import { foreignProxy } from "../support/foreign-proxy.js";
import { icReq, packed, pdu, sqe } from "../support/pdus.js";
import { MIB, noise } from "../support/lab.js";

const { compare, discover, runJobs } = library;

const firstNamespace = async (...args) => (await connect(...args)).namespaces[0];
const waitFor = (check) => vi.waitFor(check, { timeout: 30_000 });

it("exports six functions", () => {
  expect(Object.keys(library).sort()).toEqual([
    "check",
    "compare",
    "connect",
    "discover",
    "runJobs",
    "startTarget",
  ]);
});

it("refuses a raw command whose data is not bytes", async () => {
  const connection = await connect((await startTarget()).url);
  const identify = { opcode: 0x06, cdw10: 1, data: Array(4096).fill(0) };
  await expect(connection.admin(identify)).rejects.toThrow(/must be a Uint8Array/);
});

describe("a target", () => {
  it("shares no identity with another", async () => {
    const targets = await Promise.all([0, 1, 2].map(() => startTarget()));
    const namespaces = await Promise.all(targets.map(({ url }) => firstNamespace(url)));
    expect(new Set(namespaces.map(({ identify }) => identify.nguid)).size).toBe(3);
  });

  it("serves every subsystem on every listener, and a host must choose", async () => {
    const subsystems = [
      { nqn: "nqn.a" },
      { nqn: "nqn.b", namespaces: ["null,size=1t,nsid=7,block-size=4k", "size=1m"] },
    ];
    const { urls } = await startTarget({
      listen: ["tcp://127.0.0.1:0", "tcp://[::1]:0"],
      subsystems,
    });
    expect(
      (await discover(urls[0])).records.map(({ subnqn, adrfam }) => `${subnqn} ${adrfam}`),
    ).toEqual([
      "nqn.a ipv4",
      "nqn.a ipv6",
      "nqn.b ipv4",
      "nqn.b ipv6",
      "nqn.2014-08.org.nvmexpress.discovery ipv4",
    ]);
    await expect(connect(urls[0])).rejects.toThrow(/has 2 subsystems \(nqn.a, nqn.b\)/);
    const [first, second] = await Promise.all(urls.map((url) => connect(`${url}/nqn.b`)));
    expect(first.namespaces).toMatchObject([
      { nsid: 1, size: MIB },
      { nsid: 7, size: 2 ** 40, blockSize: 4096 },
    ]);
    expect(second.namespaces[1].identify).toEqual(first.namespaces[1].identify);
  });

  it("fails a write past its memory cap, and nothing else", async () => {
    const namespace = await firstNamespace(
      (await startTarget({ namespaces: ["size=1t"], memoryCap: "1m" })).url,
    );
    await namespace.write(2 ** 31 - 8, noise(4096));
    await expect(namespace.write(0, noise(MIB))).rejects.toMatchObject({
      statusName: "capacity-exceeded",
    });
    expect(await namespace.read(2 ** 31 - 8, 8)).toEqual(noise(4096));
  });

  it("leaves no timer running for a peer that had yet to send Connect", async () => {
    const target = await startTarget();
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    const socket = connectSocket(Number(new URL(target.url).port), "127.0.0.1");
    socket.write(icReq());
    await once(socket, "data");
    // The deadline for its Connect, and the count of what connections buffer.
    expect(vi.getTimerCount()).toBe(2);
    await Promise.all([target.close(), once(socket, "close")]);
    expect(vi.getTimerCount()).toBe(0);
  });

  it("holds back a socket that stops reading, while it serves others", async () => {
    const target = await startTarget();
    const other = await connect(target.url);
    const data = packed(1024, [16, 2, 0xffff]);
    data.write(target.subsystems[0], 256);
    const capsule = (fields, inside) => pdu(4, sqe(fields), { data: inside });
    const socket = connectSocket(Number(new URL(target.url).port), "127.0.0.1").pause();
    onTestFinished(() => void socket.destroy());
    await once(socket, "connect");
    socket.write(icReq());
    socket.write(capsule({ opcode: 0x7f, nsid: 1, cdw11: 31, sgl: [1, 1024] }, data));
    socket.write(capsule({ opcode: 0x7f, nsid: 0, cdw11: 0x14, cdw12: 0x460001 }));
    // Each asks for a megabyte of a log page, which the target has to make anew.
    const greedy = capsule({ opcode: 0x02, cdw10: 0xffff_0002, cdw11: 3, sgl: [0x5a, MIB] });
    const before = process.memoryUsage().arrayBuffers;
    socket.write(Buffer.concat(Array(500).fill(greedy)));
    for (let i = 0; i < 20; i++) await other.namespaces[0].read(0, 1);
    expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(64 * MIB);

    let received = 0;
    socket.on("data", (bytes) => (received += bytes.length)).resume();
    await waitFor(() => expect(received).toBe(128 + 2 * 24 + 500 * (MIB + 48)));
  });

  it.each([
    [{ namespace: [] }, /unknown target option "namespace"; did you mean namespaces/],
    [{ namespaces: ["sise=1g"] }, /did you mean size/],
    [{ namespaces: ["size=1000"] }, /512-byte blocks/],
    [{ namespaces: ["size=9p"] }, /below 8 PiB/],
    [{ namespaces: ["block-size=520"] }, /512 or 4096/],
    [{ namespaces: ["nsid=1", "nsid=1"] }, /two namespaces have nsid 1/],
    [{ namespaces: ["uuid=00000000-0000-0000-0000-000000000000"] }, /not all zeroes/],
    [{ limits: { maxTransferSize: "12k" } }, /power of two/],
    [{ nqn: "x".repeat(224) }, /223 bytes/],
    [{ listen: ["127.0.0.1:4420"] }, /is not an endpoint/],
  ])("refuses %j", (options, message) => expect(startTarget(options)).rejects.toThrow(message));
});

describe("an image", () => {
  async function visit(spec, use = () => {}) {
    const target = await startTarget({ namespaces: [spec].flat() });
    const connection = await connect(target.url);
    await use(connection.namespaces[0]);
    await connection.close();
    await target.close();
    return connection.namespaces[0];
  }

  it("is raw, and keeps its identity and block size across restarts, also when it grows", async () => {
    const file = join(scratchFolder(), "disk.img");
    const first = await visit({ file, size: "1m", blockSize: 4096 }, (namespace) =>
      namespace.write(3, noise(4096)),
    );
    expect(readFileSync(file).subarray(12_288, 16_384)).toEqual(noise(4096));
    expect((await visit({ file })).identify).toEqual({ ...first.identify, nuse: 1 });
    const grown = await visit({ file, size: "2m" }, async (namespace) =>
      expect(await namespace.read(3, 1)).toEqual(noise(4096)),
    );
    expect(grown).toMatchObject({ size: 2 * MIB, identify: { nguid: first.identify.nguid } });
  });

  it("opens with the metadata of format version 1", async () => {
    const file = join(scratchFolder(), "disk.img");
    writeFileSync(file, Buffer.alloc(8192));
    writeFileSync(
      `${file}.nvmeof.json`,
      '{"version":1,"uuid":"01234567-89ab-4def-8123-456789abcdef","blockSize":4096}',
    );
    expect(await visit({ file })).toMatchObject({
      blockSize: 4096,
      identify: { nguid: "0123456789ab4def8123456789abcdef" },
    });
  });

  it("is refused, and left as it is, when it cannot be served as asked", async () => {
    const folder = scratchFolder();
    const [file, copy] = ["disk.img", "copy.img"].map((name) => join(folder, name));
    await expect(visit({ file })).rejects.toThrow(/no such file or directory; give a size/);
    await visit({ file, size: "1m" });
    await expect(visit({ file, blockSize: 4096 })).rejects.toThrow(/has 512-byte blocks/);
    await expect(visit({ file: folder })).rejects.toThrow(/directory/);
    copyFileSync(file, copy);
    for (const [text, message] of [
      ["{", /is damaged/],
      ['{"version":3}', /newer nvmeof/],
    ]) {
      writeFileSync(`${copy}.nvmeof.json`, text);
      await expect(visit({ file: copy })).rejects.toThrow(message);
    }
    expect(statSync(file).size).toBe(MIB);
  });

  it("loses nothing of a verified job when its target restarts", async () => {
    const namespaces = [{ file: join(scratchFolder(), "disk.img"), size: "8m" }];
    const target = await startTarget({ namespaces });
    const warnings = [];
    const log = { debug() {}, info() {}, warn: (_, message) => warnings.push(message) };
    let restarted;
    const onProgress = ({ ios }) =>
      ios > 0 &&
      (restarted ??= target.close().then(() => startTarget({ namespaces, listen: target.urls })));
    const jobs = [{ rw: "randwrite", iodepth: 16, verify: "crc32c", rate_iops: 1500 }];
    const result = await runJobs({
      target: target.url,
      jobs,
      allowWrites: true,
      reconnectDelay: 0.05,
      log,
      onProgress,
    });
    expect(result.jobs).toMatchObject([
      { error: 0, write: { total_ios: 2048 }, read: { total_ios: 2048 } },
    ]);
    expect(warnings).toEqual([
      expect.stringMatching(/reconnecting/),
      expect.stringMatching(/^reconnected/),
    ]);
  });
});

describe("a target that is not this emulator", () => {
  it("is not changed by a connection unless it says so", async () => {
    const url = await foreignProxy(await startTarget());
    const connection = await connect(url);
    const [namespace] = connection.namespaces;
    const attempts = [
      namespace.write(0, noise(512)),
      namespace.trim(0, 1),
      connection.io({ opcode: 0x08, nsid: 1 }),
      connection.admin({ opcode: 0x80 }),
    ];
    for (const attempt of attempts)
      await expect(attempt).rejects.toMatchObject({ code: "writes-refused" });
    expect(await namespace.read(0, 1)).toEqual(Buffer.alloc(512));
    await (await firstNamespace(url, { allowWrites: true })).write(0, noise(512));
    expect(await namespace.read(0, 1)).toEqual(noise(512));
  });

  it("takes a Verify without allowWrites, and a fault can name it", async () => {
    const target = await startTarget();
    const connection = await connect(await foreignProxy(target));
    await target.addFault("status=unrecovered-read-error,opcode=verify,lba=8");
    const verify = (cdw10) => connection.io({ opcode: 0x0c, nsid: 1, cdw10 });
    await verify(7);
    await expect(verify(8)).rejects.toThrow(/^verify failed: unrecovered-read-error/);
    expect(await connection.namespaces[0].read(8, 1)).toEqual(Buffer.alloc(512));
  });

  it("is not changed by jobs until they may, and have chosen a namespace", async () => {
    const target = await foreignProxy(await startTarget({ namespaces: ["size=1m", "size=2m"] }));
    const jobs = [{ rw: "read" }, { rw: "randtrim", stonewall: true }];
    await expect(runJobs({ target, jobs })).rejects.toThrow(
      /job2 would change namespace 1 \(1 MiB\) of nqn.*`allowWrites`/,
    );
    await expect(runJobs({ target, jobs, allowWrites: true })).rejects.toThrow(/`nsid` or `map`/);
    await expect(
      compare({ live: true, targets: [target], transports: [], jobs }),
    ).rejects.toMatchObject({ code: "writes-refused" });
    const result = await runJobs({ target, jobs, allowWrites: true, nsid: 2 });
    expect(result.jobs[1].trim.io_bytes).toBe(2 * MIB);
  });

  it("gets no retried write once its namespace has become another", async () => {
    const target = await startTarget();
    const connection = await connect(await foreignProxy(target), {
      allowWrites: true,
      reconnectDelay: 0.05,
    });
    await target.close();
    await startTarget({ listen: target.urls });
    await expect(connection.namespaces[0].write(0, noise(512))).rejects.toThrow(
      /is now another disk/,
    );
  });
});

describe("runJobs", () => {
  it("gives each filename a namespace of the local drive, large enough, and opens none", async () => {
    const filename = join(scratchFolder(), "never");
    const written = {
      rw: "write",
      offset: "3g",
      size: "64k",
      verify: "crc32c",
      do_verify: 0,
      filename,
    };
    const check = { ...written, rw: "read", do_verify: 1, stonewall: true };
    const { jobs, nvmeof } = await runJobs({
      jobs: [written, check, { ...check, filename: "other" }],
    });
    expect(jobs.map(({ error }) => error)).toEqual([0, 0, 84]);
    expect(nvmeof.failures[0]).toMatch(/job3: verify failed/);
    expect(() => statSync(filename)).toThrow(/ENOENT/);
  });

  it.each(["pcie", "tcp"])(
    "spreads clones over threads that share one disk, on %s",
    async (transport) => {
      const target = transport === "tcp" ? (await startTarget()).url : "pcie://";
      const defaults = {
        size: "1m",
        offset_increment: "1m",
        iodepth: 4,
        verify: "crc32c",
        group_reporting: true,
      };
      const jobs = [
        { rw: "randwrite", numjobs: 3, do_verify: 0 },
        { rw: "read", numjobs: 3, stonewall: true },
      ];
      const result = await runJobs({ target, defaults, jobs, threads: 2 });
      expect(result.jobs).toMatchObject([
        { error: 0, write: { total_ios: 768 } },
        { error: 0, read: { total_ios: 768 } },
      ]);
      expect(result.nvmeof).toEqual({ mode: "measured", transport, ioQueues: 6, maxInFlight: 12 });
    },
  );

  it("shares the queues that a target has", async () => {
    const { url } = await startTarget({ limits: { maxIoQueues: 2, maxQueueSize: 4 } });
    const result = await runJobs({
      target: url,
      jobs: [{ rw: "read", size: "1m", numjobs: 5, iodepth: 8 }],
    });
    expect(result.jobs.map(({ read }) => read.total_ios)).toEqual(Array(5).fill(256));
    expect(result.nvmeof).toMatchObject({ ioQueues: 2, maxInFlight: 40 });
  });
});

it("compare gives a row for each transport and group, whose figures agree", async () => {
  const jobs = [
    { name: "mix", rw: "randrw", size: "4m", iodepth: 4, numjobs: 2 },
    { name: "big", bs: "1m", size: "8m", stonewall: true },
  ];
  const { schema, mode, results } = await compare({
    live: true,
    transports: ["pcie", "tcp"],
    jobs,
  });
  expect([schema, mode]).toEqual([1, "measured"]);
  expect(results.map(({ label, job, ios, errors }) => `${label} ${job} ${ios} ${errors}`)).toEqual([
    "pcie mix 2048 0",
    "pcie big 8 0",
    "tcp mix 2048 0",
    "tcp big 8 0",
  ]);
  const [{ iops, bytesPerSecond, latencyUs, read, write }] = results;
  expect(read.iops + write.iops).toBeCloseTo(iops, 1);
  expect(bytesPerSecond / iops).toBeCloseTo(4096, 0);
  expect(latencyUs.p50).toBeGreaterThan(0);
  expect(latencyUs.p999).toBeGreaterThanOrEqual(latencyUs.p99);
});
