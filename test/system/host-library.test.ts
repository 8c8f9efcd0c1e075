import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect as connectTcp } from "node:net";
import { join } from "node:path";
import { connect as connectTls } from "node:tls";
import { inspect } from "node:util";
import { discover, runJobs } from "nvmeof";
import { parseTlsKey, preSharedKeysOf } from "@nvmeof/authentication";
import { nodeCryptography } from "@nvmeof/live";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { connect, startTarget } from "../support/closing.js";
import {
  CONTROLLER_SECRET,
  HOST_SECRET,
  TLS_KEY,
  WRONG_SECRET,
  WRONG_TLS_KEY,
} from "../fixtures/secrets.js";
import { nvmeof, scratchFolder } from "../support/command-line.js";
import { completionOf, icReq, packed, pdu, splitPdus, sqe } from "../support/pdus.js";
import { HOST_NQN as hostnqn, noise, NQN } from "../support/lab.js";

const ANY_PORT = "tcp://127.0.0.1:0";
const MUTUAL = { dhchapSecret: HOST_SECRET, dhchapCtrlSecret: CONTROLLER_SECRET };
const PATIENCE = { timeout: 20_000 };

const serve = (options) => startTarget({ nqn: NQN, ...options });
const open = (urls, options) => connect(urls, { hostnqn, ...options });
const serveTls = (options) =>
  serve({
    listen: [{ url: ANY_PORT, tls: true }],
    hosts: [{ nqn: hostnqn, tlsKey: TLS_KEY }],
    ...options,
  });

async function expectToKeep({ namespaces: [disk] }, data = noise(300 * 1024)) {
  await disk.write(8, data);
  expect(data.equals(await disk.read(8, data.length / 512))).toBe(true);
}

describe("DH-HMAC-CHAP", () => {
  it.each(["tcp", "iwarp", "roce", "ib", "fc"])("guards a subsystem on %s", async (scheme) => {
    const listen = [`${scheme}://127.0.0.1:0`];
    const { url } = await serve({ listen, hosts: [{ nqn: hostnqn, ...MUTUAL }] });
    await expectToKeep(await open(url, { ...MUTUAL, nrIoQueues: 2 }), noise(8192));
    await expect(open(url, { dhchapSecret: WRONG_SECRET })).rejects.toMatchObject({
      code: "authentication-failed",
    });
  });

  it("lets a secret be changed under a connection, which then reconnects with it", async () => {
    const target = await serve({ hosts: [{ nqn: hostnqn, ...MUTUAL }] });
    const connection = await open(target.url, { ...MUTUAL, reconnectDelay: 0.01 });
    const rotated = { ...MUTUAL, dhchapSecret: WRONG_SECRET };
    await target.allowHost({ nqn: hostnqn, ...rotated });
    await connection.reauthenticate(rotated);
    await target.addFault("kind=reset");
    await expectToKeep(connection);
  });
});

describe("TLS", () => {
  it("carries verified jobs on two threads, with digests and authentication inside", async () => {
    const secrets = { ...MUTUAL, tlsKey: TLS_KEY };
    const { url } = await serveTls({ hosts: [{ nqn: hostnqn, ...secrets }] });
    const job = { rw: "write", bs: "128k", size: "2m", iodepth: 8, verify: "crc32c" };
    const jobs = [job, { ...job, offset: "2m" }];
    const result = await runJobs({
      target: url,
      hostnqn,
      ...secrets,
      jobs,
      threads: 2,
      dataDigest: true,
    });
    expect(result.jobs).toMatchObject(Array(2).fill({ error: 0, read: { io_bytes: 2 ** 21 } }));
  });

  it("comes back after a reset in the middle of a write", async () => {
    const target = await serveTls();
    const connection = await open(target.url, { tlsKey: TLS_KEY, reconnectDelay: 0.01 });
    await target.addFault("kind=reset,opcode=write,count=1");
    await expectToKeep(connection);
    expect(await target.listFaults()).toMatchObject([{ hits: 1 }]);
  });

  it("is announced by discovery, in the clear or not", async () => {
    const { urls } = await serveTls({ listen: [ANY_PORT, { url: ANY_PORT, tls: true }] });
    for (const options of [{ hostnqn }, { hostnqn, tlsKey: TLS_KEY }]) {
      expect((await discover(urls[1], options)).records).toMatchObject([
        { sectype: "none", treq: expect.stringMatching(/^not specified/) },
        { sectype: "tls13", treq: expect.stringMatching(/^required/) },
        { sectype: "tls13", subtype: "current discovery subsystem" },
      ]);
    }
  });

  it("is never left out by either side", async () => {
    const { urls } = await serveTls({ listen: [ANY_PORT, { url: ANY_PORT, tls: true }] });
    const failures = [
      [urls[1], {}, "host-refused"],
      [urls[1], { tlsKey: WRONG_TLS_KEY }, "tls-failed"],
      [`${urls[1]}/${NQN}`, { tlsKey: TLS_KEY, hostnqn: "nqn.unknown" }, "tls-failed"],
      [urls[1], { tlsKey: TLS_KEY, hostnqn: "nqn.unknown" }, "no-such-subsystem"],
      [urls[0], { tlsKey: TLS_KEY }, "tls-failed"],
      [urls[0].replace("tcp", "iwarp"), { tlsKey: TLS_KEY }, "usage"],
      ["pcie://", { tlsKey: TLS_KEY }, "usage"],
    ];
    for (const [url, options, code] of failures) {
      await expect(open(url, options), url).rejects.toMatchObject({ code });
    }
  });

  /** The status of a Connect in the name of `claimed`, after a handshake with one form of the key. */
  async function statusOfConnect(url, form, claimed) {
    const key = parseTlsKey("key", TLS_KEY);
    const socket = connectTls({
      host: "127.0.0.1",
      port: Number(new URL(url).port),
      ciphers: "TLS_AES_128_GCM_SHA256",
      pskCallback: () => preSharedKeysOf(nodeCryptography, key, { hostnqn, subnqn: NQN })[form],
      checkServerIdentity() {},
    });
    onTestFinished(() => void socket.destroy());
    const data = packed(1024, [16, 2, 0xffff]);
    data.write(NQN, 256);
    data.write(claimed, 512);
    socket.write(icReq());
    socket.write(pdu(4, sqe({ opcode: 0x7f, nsid: 1, cdw11: 31, sgl: [1, 1024] }), { data }));
    let received = Buffer.alloc(0);
    for await (const bytes of socket) {
      const [, response] = splitPdus((received = Buffer.concat([received, bytes]))).pdus;
      if (response) return completionOf(response).status;
    }
  }

  it("takes a key in each of its four forms, for the host that it names and no other", async () => {
    const { url } = await serveTls();
    for (const form of [0, 1, 2, 3]) expect(await statusOfConnect(url, form, hostnqn)).toBe(0);
    expect(await statusOfConnect(url, 0, "nqn.someone-else")).toBe(0x184);
  });

  it("outlasts peers that stop half way through a handshake", async () => {
    const target = await serveTls();
    for (const [bytes, ending] of [
      ["", "resetAndDestroy"],
      ["160301", "end"],
      ["16030100020100", "end"],
      ["160301000401000000", "resetAndDestroy"],
      ["1603017fff", "ref"],
    ]) {
      const socket = connectTcp(Number(new URL(target.url).port), "127.0.0.1").on(
        "error",
        () => {},
      );
      await once(socket, "connect");
      socket.resume().write(bytes, "hex", () => socket[ending]());
    }
    await expectToKeep(await open(target.url, { tlsKey: TLS_KEY }));
    await target.close();
  });
});

describe("secrets", () => {
  const ALL = [HOST_SECRET, CONTROLLER_SECRET, WRONG_SECRET, TLS_KEY, WRONG_TLS_KEY];

  /** Looks for the middle of each, as text, hex, raw bytes, and a logged or inspected array. */
  function expectNoSecretIn(text) {
    const flat = text.replace(/\s|"\d+":/g, "");
    for (const secret of ALL) {
      const base64 = secret.split(":")[2];
      const bytes = Buffer.from(base64, "base64").subarray(14, 26);
      const forms = [
        base64.slice(8, 28),
        bytes.toString("hex"),
        bytes.join(),
        bytes.toString("latin1"),
      ];
      for (const form of forms) expect(flat).not.toContain(form);
    }
  }

  it("come from files and the environment, and reach no log, error, status or capture", async () => {
    const folder = scratchFolder();
    const [file, pcap] = [join(folder, "secret"), join(folder, "host.pcap")];
    writeFileSync(file, `${HOST_SECRET}\n`);
    vi.stubEnv("NVMEOF_TEST_KEY", TLS_KEY);
    onTestFinished(() => void vi.unstubAllEnvs());
    const said = [];
    const record = (...things) => said.push(...things);
    const log = { debug: record, info: record, warn: record };
    const secrets = { ...MUTUAL, dhchapSecret: `file:${file}`, tlsKey: "env:NVMEOF_TEST_KEY" };
    const target = await serveTls({ hosts: [{ nqn: hostnqn, ...secrets }], log });
    const connection = await open(target.url, { ...secrets, log, pcap });
    record(connection, connection.namespaces, target, await target.status());
    record(await target.allowHost({ nqn: hostnqn, ...MUTUAL, tlsKey: TLS_KEY }));
    await connection.close();

    for (const mistake of [
      { dhchapSecret: WRONG_SECRET },
      { dhchapCtrlSecret: WRONG_SECRET },
      { tlsKey: WRONG_TLS_KEY },
      { tlsKey: HOST_SECRET },
      { dhchapSecret: HOST_SECRET.slice(0, -3) },
      { dhchapSecret: `file:${HOST_SECRET}` },
      { dhchapSecret: `env:${HOST_SECRET}` },
      { dhchapSecret: Buffer.from(HOST_SECRET) },
    ]) {
      const opening = open(target.url, { ...secrets, ...mistake, log });
      await expect(opening).rejects.toThrow(/`(dhchapSecret|dhchapCtrlSecret|tlsKey)`/);
      record(await opening.catch((error) => error));
    }
    expect(said).toContain("authentication failed: the host has the wrong secret");
    expectNoSecretIn(
      inspect(said, { depth: 9, showHidden: true, getters: true, maxArrayLength: null }),
    );
    expectNoSecretIn(readFileSync(pcap, "latin1"));
  });

  it.each([
    [
      { dhchapSecret: "file:/no/such/file" },
      "cannot read `dhchapSecret` from /no/such/file: no such",
    ],
    [{ tlsKey: "env:NVMEOF_UNSET" }, "`tlsKey` names the environment variable NVMEOF_UNSET"],
    [{ dhchapCtrlSecret: HOST_SECRET }, "`dhchapCtrlSecret` needs `dhchapSecret` too"],
    [{ dhchapSecret: HOST_SECRET, hostnqn: undefined }, "so give `hostnqn` too"],
  ])("that cannot serve are refused before any connection: %#", async (options, complaint) => {
    await expect(open("tcp://127.0.0.1:1", options)).rejects.toThrow(complaint);
  });

  it("are taken by the command line, which prints none, even when misused", async () => {
    const { url } = await serveTls({ hosts: [{ nqn: hostnqn, ...MUTUAL, tlsKey: TLS_KEY }] });
    const common = ["--json", "--log-level=debug", `--hostnqn=${hostnqn}`, `--tls-key=${TLS_KEY}`];
    const runs = await Promise.all([
      nvmeof("connect", url, ...common, "-S", HOST_SECRET, "-C", CONTROLLER_SECRET),
      nvmeof("connect", url, ...common, `--dhchap_secret=${HOST_SECRET}`),
      nvmeof("run", `--target=${url}`, ...common, "--dhchap-secrt", HOST_SECRET),
      nvmeof("run", `--target=${url}`, ...common, HOST_SECRET),
    ]);
    expect(runs.map(({ status }) => status)).toEqual([0, 2, 2, 2]);
    expectNoSecretIn(JSON.stringify(runs));
  });
});

describe("several paths", () => {
  it("of two transports fail over, and show their states", async () => {
    const target = await serve({ listen: [ANY_PORT, "iwarp://127.0.0.1:0"] });
    const connection = await open(target.urls, { reconnectDelay: 600 });
    const [disk] = connection.namespaces;
    const urls = target.urls.map((url) => `${url}/${NQN}`);
    await target.setAna({ listener: target.urls[1], state: "non-optimized" });
    await target.addFault("kind=reset,opcode=write,count=1");
    await vi.waitFor(() => expect(disk.paths[1].anaState).toBe("non-optimized"), PATIENCE);
    await expectToKeep(connection);
    expect(connection.paths).toEqual([
      { url: urls[0], state: "reconnecting" },
      { url: urls[1], state: "live" },
    ]);
    await connection.admin({ opcode: 0x18 });
    await connection.io({ opcode: 0x00, nsid: 1 });
  });

  it("carry a verified job through the loss of one", async () => {
    const target = await serve({ listen: [ANY_PORT, "roce://127.0.0.1:0"] });
    await target.addFault({ kind: "reset", listener: target.url, skip: 50, count: 1 });
    const jobs = [{ rw: "randwrite", size: "1m", iodepth: 16, verify: "crc32c" }];
    const result = await runJobs({ target: target.urls, jobs });
    expect(result.jobs).toMatchObject([{ error: 0, read: { io_bytes: 2 ** 20 } }]);
    expect(result.nvmeof).toMatchObject({ transport: "tcp+roce", ioQueues: 2 });
    expect(await target.listFaults()).toMatchObject([{ hits: 1 }]);
  });

  it("must be different ways to the same subsystem", async () => {
    const [one, twin, other] = [await serve(), await serve(), await serve({ nqn: "nqn.other" })];
    await expect(open([one.url, twin.url])).rejects.toThrow(/namespace 1 is another disk on each/);
    await expect(open([one.url, other.url])).rejects.toMatchObject({ code: "path-mismatch" });
    await expect(open([one.url, `${one.url}/${NQN}`])).rejects.toThrow(/is given twice/);
    await expect(open([one.url, "pcie://"])).rejects.toThrow(/no other path/);
    await expect(open([])).rejects.toThrow(/at least one/);
  });
});

it("a connection's namespaces follow the target's", async () => {
  const target = await serve();
  const connection = await open(target.url);
  const [first] = connection.namespaces;
  const expectSizes = (sizes) =>
    vi.waitFor(
      () => expect(connection.namespaces.map(({ size }) => size)).toEqual(sizes),
      PATIENCE,
    );
  await target.addNamespace("size=1m");
  await target.resizeNamespace("nsid=1,size=2g");
  await expectSizes([2 ** 31, 2 ** 20]);
  expect([connection.namespaces[0] === first, first.identify.nsze]).toEqual([true, 2 ** 22]);
  await target.removeNamespace("nsid=1");
  await expectSizes([2 ** 20]);
  await expect(first.flush()).rejects.toMatchObject({ statusName: "invalid-namespace" });
  expect(first.paths).toEqual([]);
});
