import { once } from "node:events";
import { connect as dial } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { CleanUp, silentLog } from "@nvmeof/wire";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { connect, startTarget } from "nvmeof";
import { parseEndpoint } from "@nvmeof/config";
import { liveHostPlatform, liveProfileOf, promised, wallClock } from "@nvmeof/live";
import { TLS_KEY } from "../fixtures/secrets.js";
import { nvmeof, scratchFolder, start } from "../support/command-line.js";
import { icReq, packed, pdu, sqe } from "../support/pdus.js";
import { HOST_NQN, MIB, NQN } from "../support/lab.js";

const WAYS = ["tcp", "tls", "iwarp", "roce", "ib", "fc"];
/** With few connections allowed. */
const HANDSHAKES = 256;
const eventually = (check) => vi.waitFor(check, { timeout: 50_000 });

async function serve(way, limits, more) {
  const warnings = [];
  const log = { ...silentLog, warn: (_, message) => warnings.push(message) };
  const tls = way === "tls";
  const listen = [{ url: `${tls ? "tcp" : way}://127.0.0.1:0`, tls }];
  const hosts = tls ? [{ nqn: HOST_NQN, tlsKey: TLS_KEY }] : [];
  const target = await startTarget({ listen, nqn: NQN, hosts, limits, log, ...more });
  onTestFinished(() => target.close());
  const url = target.url.replace(/(?=\?|$)/, `/${NQN}`);
  const host = { hostnqn: HOST_NQN, keepAliveTmo: 0, ...(tls && { tlsKey: TLS_KEY }) };
  return { target, url, host, warnings };
}

/** Resolves to the connection, once it has done some I/O. */
async function visit(url, options) {
  const connection = await connect(url, { nrIoQueues: 1, ...options });
  onTestFinished(() => connection.close());
  await connection.namespaces[0].read(0, 1);
  return connection;
}

async function socketTo(url) {
  const socket = url.includes("://") ? dial(Number(new URL(url).port), "127.0.0.1") : dial(url);
  onTestFinished(() => void socket.destroy());
  await once(socket, "connect");
  return socket.on("error", () => {});
}

/** Sockets that say nothing, opened one after another. */
async function idleSockets(url, count) {
  const sockets = [];
  while (sockets.length < count) sockets.push((await socketTo(url)).resume());
  return sockets;
}

describe("the limit on connections", () => {
  it.each(WAYS)("is Controller Busy on %s, until a host leaves", async (way) => {
    const { target, url, host, warnings } = await serve(way, { maxConnections: 3 });
    const first = await visit(url, { ...host, nrIoQueues: 2 });
    await expect(visit(url, host)).rejects.toMatchObject({
      statusName: "controller-busy",
      doNotRetry: false,
      message: expect.stringMatching(/has no room, so try later/),
    });
    expect(warnings).toEqual([
      "refused a host: the target has its 3 connections (limits.maxConnections)",
    ]);
    await first.namespaces[0].flush();
    await first.close();
    await eventually(async () =>
      expect((await target.status()).subsystems[0].controllers).toEqual([]),
    );
    await visit(url, { ...host, nrIoQueues: 2 });
  });

  it.each([
    [{ maxConnections: 1 }, /maxConnections must be a whole number from 2/],
    [{ maxBufferedSize: "1m" }, /maxBufferedSize must be a whole number from 67108864/],
  ])("refuses %j", (limits, message) => expect(serve("tcp", limits)).rejects.toThrow(message));
});

describe("too many half-open connections", () => {
  const DROPPED = `dropped the oldest half-open connection: the limit is ${HANDSHAKES}`;

  it.each(["tcp", "tls", "iwarp", "fc"])("that are silent give way on %s", async (way) => {
    const { url, host, warnings } = await serve(way, { maxConnections: 4 });
    const resident = await visit(url, host);
    const sockets = await idleSockets(url, HANDSHAKES + 20);
    await eventually(() => expect(sockets.findIndex(({ closed }) => !closed)).toBe(20));
    await visit(url, host);
    await resident.namespaces[0].flush();
    expect(sockets.at(-1).closed).toBe(false);
    expect(warnings).toEqual(Array(10).fill(DROPPED));
  });

  it.each(["iwarp", "roce", "ib", "fc"])("that send no Connect give way on %s", async (way) => {
    const { url, host, warnings } = await serve(way, { maxConnections: 2 });
    const cleanUp = new CleanUp(wallClock);
    onTestFinished(() => promised(cleanUp.run()));
    const transport = liveHostPlatform(silentLog).dial({
      endpoint: parseEndpoint(url),
      profile: liveProfileOf(host),
      cleanUp,
    });
    const dropped = [];
    for (let index = 0; index < HANDSHAKES + 1; index++) {
      await new Promise((onOpen) => {
        const onFailure = () => dropped.push(index);
        const settings = { qid: 0, entries: 32, inCapsuleBytes: 0 };
        const queue = transport.openQueue(settings, { onOpen, onFailure });
        cleanUp.add(() => queue.close());
      });
    }
    await eventually(() => expect(dropped).toContain(0));
    await visit(url, host);
    expect(dropped).not.toContain(HANDSHAKES);
    expect(warnings).toContain(DROPPED);
  });
});

it("ends connections that read nothing, once their unsent bytes pass the limit", async () => {
  const { url, host, warnings } = await serve("tcp", { maxBufferedSize: "64m" });
  const resident = await visit(url, host);
  const data = packed(1024, [16, 2, 0xffff]);
  data.write(NQN, 256);
  const dwords = MIB / 4 - 1;
  const errorLog = { opcode: 2, cdw10: 1 + (dwords & 0xffff) * 0x10000, cdw11: dwords >>> 16 };
  const greed = Buffer.concat([
    icReq(),
    pdu(4, sqe({ opcode: 0x7f, nsid: 1, cdw11: 63, sgl: [1, 1024] }), { data }),
    pdu(4, sqe({ opcode: 0x7f, cdw11: 0x14, cdw12: 0x460001 })),
    ...Array(32).fill(pdu(4, sqe({ ...errorLog, sgl: [0x5a, MIB] }))),
  ]);
  for (let i = 0; i < 20; i++) (await socketTo(url)).write(greed);
  await eventually(() => expect(warnings[0]).toMatch(/ended a connection that held \d+ bytes/));
  await resident.namespaces[0].flush();
  expect(resident.paths[0].state).toBe("live");
});

describe.skipIf(process.platform === "win32")("with few file descriptors", () => {
  const wrapper = ["sh", "-c", 'ulimit -n 128 && exec "$@"', "sh"];

  it("a target drops idle peers first, then refuses, says why, and goes on", async () => {
    const flags = ["target", "--json", "--listen=tcp://127.0.0.1:0", `--nqn=${NQN}`];
    const { child, printed } = start(flags, { wrapper });
    const [ready] = await once(createInterface(child.stdout), "line");
    const url = `${JSON.parse(ready).listeners[0]}/${NQN}`;
    const why = "the process is out of file descriptors; raise the limit with ulimit -n";
    await idleSockets(url, 150);
    await visit(url, { keepAliveTmo: 0 });
    await eventually(() => expect(printed.stderr).toContain(`half-open connection: ${why}`));

    const hosts = [];
    const fillUp = async () => {
      while (hosts.length < 64) hosts.push(await visit(url, { keepAliveTmo: 0 }));
    };
    await expect(fillUp()).rejects.toMatchObject({ code: "connection-lost" });
    await eventually(() => expect(printed.stderr).toContain(`refused a connection: ${why}`));
    await hosts[0].namespaces[0].flush();
    await Promise.all(hosts.map((each) => each.close()));
    await eventually(() => visit(url));
  });

  it("a host says what to do", async () => {
    const { url } = await serve("tcp");
    const { status, stderr } = await start(["connect", url, "--nr-io-queues=200"], { wrapper })
      .ended;
    expect(stderr).toMatch(/too many open files; raise the limit with ulimit -n\n$/);
    expect(status).toBe(1);
  });
});

it("a full control socket drops a silent client, or else refuses the new one", async () => {
  const control = join(scratchFolder(), "ctl.sock");
  const { warnings } = await serve("tcp", {}, { control });
  const clients = await idleSockets(control, 65);
  await eventually(() => expect(clients[0].closed).toBe(true));
  for (const client of clients.slice(1)) {
    client.write("{}\n");
    await once(client, "data");
  }
  const { status, stderr } = await nvmeof("ctl", "--control", control, "status");
  expect(stderr).toContain("the control socket has its 64 clients; close one");
  expect(status).toBe(1);
  expect(warnings).toEqual([
    expect.stringContaining("dropped a silent client"),
    expect.stringContaining("refused a client"),
  ]);
});
