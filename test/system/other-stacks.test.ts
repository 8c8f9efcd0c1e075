// What SPDK, Linux and TrueNAS's host do in ways that our own two ends never would.

import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect as connectTcp, createServer } from "node:net";
import koffi from "koffi";
import { runJobs } from "nvmeof";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { connect, startTarget } from "../support/closing.js";
import { CONTROLLER_SECRET, HOST_SECRET, TLS_KEY } from "../fixtures/secrets.js";
import { fileOf, nvmeof } from "../support/command-line.js";
import { C2H_DATA, editingProxy, RESPONSE } from "../support/editing-proxy.js";
import { adminQueue, DISCOVERY, ioQueue, read } from "../support/raw-host.js";
import { HOST_NQN as hostnqn, noise, NQN, Lab } from "../support/lab.js";

const MUTUAL = { dhchapSecret: HOST_SECRET, dhchapCtrlSecret: CONTROLLER_SECRET };
const PATIENCE = { timeout: 20_000 };
const [IPPROTO_TCP, TCP_MAXSEG] = [6, 2];

const serve = (options) => startTarget({ nqn: NQN, ...options });

describe("our host", () => {
  it("authenticates on each queue with a target that sends less than the buffer", async () => {
    let shortened = 0;
    const target = await serve({ hosts: [{ nqn: hostnqn, ...MUTUAL, dhchapGroup: "null" }] });
    const url = await editingProxy(target, ({ type, bytes }, command) => {
      if (type !== C2H_DATA || command[0] !== 0x7f) return undefined;
      shortened++;
      bytes.writeUInt32LE(24 + 128, 4);
      bytes.writeUInt32LE(128, 16);
      return bytes.subarray(0, 24 + 128);
    });
    const host = await connect(url, { hostnqn, ...MUTUAL, nrIoQueues: 2 });
    await host.namespaces[0].flush();
    expect(shortened).toBe(6);
  });

  it("takes TLS for the controller's proof, if it asks for no authentication inside", async () => {
    const { url } = await serve({
      listen: [{ url: "tcp://127.0.0.1:0", tls: "optional" }],
      hosts: [{ nqn: hostnqn, tlsKey: TLS_KEY }],
    });
    await connect(url, { hostnqn, ...MUTUAL, tlsKey: TLS_KEY });
    await expect(connect(url, { hostnqn, ...MUTUAL })).rejects.toThrow(/has not proved/);
  });

  it.each([
    ["without", 0x7f, "live"],
    ["with", 0xff, "failed"],
  ])("goes on after a refusal only if it may: %s Do Not Retry", async (_, mask, state) => {
    let refusals = 0;
    const target = await serve();
    const url = await editingProxy(target, ({ type, bytes }) => {
      if (type !== RESPONSE || !(bytes[23] & 0x80)) return;
      refusals++;
      bytes[23] &= mask;
    });
    const host = await connect(url, { hostnqn, reconnectDelay: 0.02 });
    await target.denyHost(hostnqn);
    await vi.waitUntil(() => refusals > 0, PATIENCE);
    await target.allowHost(hostnqn);
    await vi.waitFor(() => expect(host.paths[0].state).toBe(state), PATIENCE);
  });

  it("uses the other namespaces if one fails Identify, and gives no job another in its place", async () => {
    const { url, addFault } = await serve({ namespaces: ["size=1m", "size=1m"] });
    await addFault("status=internal-error,opcode=identify,nsid=1");
    expect((await connect(url)).namespaces.map(({ nsid }) => nsid)).toEqual([2]);
    const run = (nsid) => runJobs({ target: url, nsid, jobs: [{ rw: "write", size: "4k" }] });
    expect((await run(2)).jobs[0].error).toBe(0);
    for (const nsid of [1, undefined]) {
      await expect(run(nsid)).rejects.toThrow(/namespace 1 .* failed Identify/);
    }
  });

  it("takes no key-value namespace for a disk", async () => {
    const url = await editingProxy(await serve(), ({ type, data }, command) => {
      const isDescriptorList = type === C2H_DATA && command[0] === 6 && command[40] === 3;
      if (isDescriptorList) data.set([4, 1, 0, 0, 1, 0, 0]);
    });
    expect(await nvmeof("run", `--target=${url}`, "--rw=write", "--size=4k")).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/cannot use namespace 1 .* the key value command set/),
    });
  });

  it("points from connect to discover, for the discovery NQN", async () => {
    const { url } = await serve();
    expect(await nvmeof("connect", `${url}/${DISCOVERY}`)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/a discovery subsystem's.*"nvmeof discover tcp:/),
    });
  });
});

describe("our target", () => {
  it("takes a host that enables all command sets, and has another HOSTID on each queue", () => {
    const admin = adminQueue(new Lab(), { cc: 0x460061, hostid: 1 });
    expect(ioQueue(admin, { hostid: 2 }).command(read(0)).status).toBe(0);
  });

  it.each([
    [(lab) => adminQueue(lab, { cc: 0x460071 }), /refused to enable .* CC.CSS is 7/],
    [(lab) => adminQueue(lab, { cc: 0x460081 }), /refused to enable .* CC.MPS/],
    [(lab) => ioQueue(adminQueue(lab), { hostnqn: "other" }), /refused a host: .*another host's/],
    [(lab) => ioQueue(adminQueue(lab, { cc: 0 })), /refused a host: /],
  ])("logs why it refuses: %#", (provoke, reason) => {
    const lab = new Lab();
    provoke(lab);
    expect(lab.warnings).toEqual([expect.stringMatching(reason)]);
  });

  it("is one of two paths to a subsystem, if each has its own range of controller IDs", async () => {
    const node = (cntlid_min, cntlid_max) => {
      const device = { path: "/dev/example", uuid: "01234567-89ab-4def-8123-456789abcdef" };
      const attr = { allow_any_host: "1", serial: "0123", cntlid_min, cntlid_max };
      const namespaces = [{ nsid: 1, enable: 1, device }];
      const config = fileOf({ ports: [], subsystems: [{ nqn: NQN, attr, namespaces }] });
      return startTarget({ config });
    };
    const [a, b] = [await node("1", "31"), await node("32", "32")];
    expect((await connect([a.url, b.url])).namespaces[0].paths).toHaveLength(2);
    expect((await b.status()).subsystems[0].controllers).toMatchObject([{ cntlid: 32 }]);
    await expect(connect(`${b.url}/${NQN}`)).rejects.toThrow(/busy|controllers/i);
  });

  it("serves an SPDK file with 2,048 namespaces, each in an ANA group of its own", async () => {
    const nsids = Array.from({ length: 2048 }, (_, index) => index + 1);
    const listen_address = { trtype: "TCP", traddr: "127.0.0.1", trsvcid: "0" };
    const calls = [
      ...nsids.map((n) => ["bdev_null_create", { name: `d${n}`, num_blocks: 8, block_size: 512 }]),
      ["nvmf_create_subsystem", { nqn: NQN, allow_any_host: true, ana_reporting: true }],
      ["nvmf_subsystem_add_listener", { nqn: NQN, listen_address }],
      ...nsids.map((nsid) => [
        "nvmf_subsystem_add_ns",
        { nqn: NQN, namespace: { nsid, bdev_name: `d${nsid}`, anagrpid: nsid } },
      ]),
    ];
    const config = calls.map(([method, params]) => ({ method, params }));
    const target = await startTarget({
      config: fileOf({ subsystems: [{ subsystem: "nvmf", config }] }),
    });
    await target.removeNamespace({ nsid: 2048 });
    await target.addNamespace({ nsid: 2048, anaGroup: 2048 });
    await target.setAna({ listener: target.url, group: 2048, state: "non-optimized" });
    const { namespaces } = await connect(target.url);
    expect(namespaces.slice(-2).map(({ nsid, paths }) => [nsid, paths[0].anaState])).toEqual([
      [2047, "optimized"],
      [2048, "non-optimized"],
    ]);
  });
});

it("iWARP sends no FPDU that is longer than a segment", async () => {
  const { url } = await serve({ listen: ["iwarp://127.0.0.1:0"] });
  const sent = [];
  const relay = createServer((host) => {
    const target = connectTcp(Number(new URL(url).port), "127.0.0.1");
    for (const socket of [host, target]) socket.on("error", () => {});
    host
      .on("data", (bytes) => sent.push(bytes))
      .pipe(target)
      .pipe(host);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void relay.close());
  const setsockopt = koffi.load(null).func("int setsockopt(int, int, int, void *, int)");
  expect(setsockopt(relay._handle.fd, IPPROTO_TCP, TCP_MAXSEG, Int32Array.of(1000), 4)).toBe(0);

  const host = await connect(`iwarp://127.0.0.1:${relay.address().port}/${NQN}`, { nrIoQueues: 1 });
  sent.length = 0;
  await host.namespaces[0].write(0, noise(65_536));
  const lengths = [];
  for (let rest = Buffer.concat(sent); rest.length > 0; rest = rest.subarray(lengths.at(-1))) {
    // Its length field, the padding to four bytes, and the CRC.
    lengths.push(((2 + rest.readUInt16BE(0) + 3) & ~3) + 4);
  }
  expect(Math.max(...lengths)).toSatisfy((longest) => longest > 900 && longest <= 1000);
});

it("the error for RoCE's port names the card that keeps it", async () => {
  const socket = createSocket("udp4");
  onTestFinished(() => void socket.close());
  await once(socket.bind(4791, "127.0.14.1"), "listening");
  await expect(serve({ listen: ["roce://127.0.14.1:4420"] })).rejects.toMatchObject({
    code: "address-in-use",
    message: expect.stringMatching(/ConnectX card unless its RoCE is off/),
  });
});
