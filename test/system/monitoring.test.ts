import { EventEmitter, on, once } from "node:events";
import { connect as dial } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { HOST_SECRET } from "../fixtures/secrets.js";
import { connect, startTarget } from "../support/closing.js";
import { fileOf, nvmeof, scratchFolder, start, targetProcess } from "../support/command-line.js";
import { HOST_NQN } from "../support/lab.js";

const NQN = "nqn.2026-12.local.nvmeof:default";

async function serve(options) {
  const control = join(scratchFolder(), "ctl.sock");
  const target = await startTarget({ control, ...options });
  const connection = await connect(target.url, { hostnqn: HOST_NQN });
  return { target, control, connection, disk: connection.namespaces[0] };
}

describe("ctl trace", () => {
  async function trace(control, ...words) {
    const started = start(["ctl", "--control", control, "trace", ...words]);
    await once(started.child.stderr, "data");
    return started;
  }

  it("prints commands until Ctrl-C, its count, its reader's end or its target's", async () => {
    const { target, control, disk } = await serve();
    const [text, json, head, last] = await Promise.all([
      trace(control, "opcode=write", "--timeout=0.5"),
      trace(control, "queue=io", "count=2", "--json"),
      trace(control),
      trace(control, "opcode=flush"),
    ]);
    head.child.stdout.destroy();
    await new Promise((resolve) => setTimeout(resolve, 600));
    await disk.read(8, 1);
    await disk.write(16, Buffer.alloc(4096));
    text.child.kill("SIGINT");
    const ended = await Promise.all([text.ended, json.ended, head.ended]);
    await disk.flush();
    await target.close();
    ended.push(await last.ended);
    expect(ended.map(({ status }) => status)).toEqual([0, 0, 0, 0]);
    expect(ended[0].stdout).toMatch(
      /^[\d:]{8}\.\d{6} write nsid=1 lba=16 bytes=4096 success [\d.]+us queue=\d cntlid=1 host=nqn\S+ subsystem=nqn\S+\n$/,
    );
    expect(ended[1].stdout.trim().split("\n").map(JSON.parse)).toMatchObject([
      { event: "command", opcode: "read", lba: 8, timeUs: expect.closeTo(Date.now() * 1000, -8) },
      { event: "command", opcode: "write", host: HOST_NQN },
    ]);
    expect(ended[3]).toMatchObject({
      stdout: expect.stringContaining(" flush "),
      stderr: expect.stringContaining("the target has stopped"),
    });
  });

  it("goes on for a client that has ended its half, and frees the place of one that has gone", async () => {
    const { control, disk } = await serve();
    async function open(params) {
      const socket = dial(control).end(
        `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "trace", params })}\n`,
      );
      onTestFinished(() => void socket.destroy());
      const lines = createInterface(socket)[Symbol.asyncIterator]();
      const next = async () => JSON.parse((await lines.next()).value);
      return { socket, next, answer: await next() };
    }
    expect((await open(["opcode=raed"])).answer.error.message).toContain("did you mean read");
    const clients = [];
    while (clients.length < 8) clients.push(await open({ opcode: "read", count: 1 }));
    expect((await open()).answer.error.message).toContain("has its 8 traces");
    clients[1].socket.destroy();
    await vi.waitFor(async () => expect((await open()).answer.result).toBe(null), 20_000);
    await disk.read(3, 1);
    expect([await clients[0].next(), await clients[0].next()]).toMatchObject([
      { jsonrpc: "2.0", method: "trace.commands", params: { commands: [{ lba: 3 }] } },
      { jsonrpc: "2.0", method: "trace.end", params: { reason: "count" } },
    ]);
  });
});

it("a host's name cannot steer the terminal through JSON or the metrics", async () => {
  const control = join(scratchFolder(), "ctl.sock");
  const { url, ready } = await targetProcess(fileOf({ metrics: "127.0.0.1:0", control }));
  const hostnqn = "nqn.2026-12.a:\u202eb";
  const connection = await connect(url, { hostnqn });
  const { stdout } = await nvmeof("ctl", "--control", control, "--json", "status");
  const page = await (await fetch(ready.metrics)).text();
  await connection.close();
  expect(JSON.parse(stdout).statistics.hosts).toMatchObject([{ nqn: hostnqn }]);
  expect(page).toContain("u202eb");
  expect(stdout + page).not.toContain("\u202e");
});

it("a target's file may ask for metrics, and they and its status count a host that has left", async () => {
  const control = join(scratchFolder(), "ctl.sock");
  const { url, ready } = await targetProcess(fileOf({ metrics: "127.0.0.1:0", control }));
  const hostnqn = 'nqn.2026-12.a:"b"\\';
  const connection = await connect(url, { hostnqn });
  await connection.namespaces[0].write(0, Buffer.alloc(4096));
  await connection.io({ opcode: 0x00, nsid: 7 }).catch(() => {});
  await connection.close();

  const { stdout } = await nvmeof("ctl", "--control", control, "status");
  expect(stdout).toContain(`namespace 1 in ${NQN}\n  write: 1 command, 4 KiB, 0 errors; latency m`);
  expect(stdout).toContain(`I/O of host ${JSON.stringify(hostnqn)} (gone)\n  write: 1 command`);

  expect(ready.metrics).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/metrics$/);
  const page = await fetch(ready.metrics);
  expect(page.headers.get("content-type")).toContain("text/plain; version=0.0.4");
  expect((await page.text()).split("\n")).toEqual(
    expect.arrayContaining([
      `nvmeof_namespace_bytes_total{subsystem="${NQN}",nsid="1",operation="write"} 4096`,
      'nvmeof_namespace_errors_total{subsystem="other",nsid="other",operation="flush"} 1',
      `nvmeof_host_commands_total{host=${JSON.stringify(hostnqn)},operation="write"} 1`,
      'nvmeof_latency_seconds_bucket{operation="write",le="10"} 1',
      'nvmeof_latency_seconds_count{operation="read"} 0',
      "nvmeof_controllers 0",
    ]),
  );
  const answers = await Promise.all([
    fetch(ready.metrics, { method: "HEAD" }),
    fetch(ready.metrics, { method: "POST" }),
    fetch(new URL("/", ready.metrics)),
  ]);
  expect(answers.map(({ status }) => status)).toEqual([200, 405, 404]);
});

it("metrics need a whole address that is free, and end with their target", async () => {
  const target = await startTarget({ metrics: "127.0.0.1:0" });
  const refusals = [
    [{ metrics: new URL(target.metrics).host }, "address-in-use"],
    [{ metrics: ":0" }, "usage"],
    [{ metrics: "127.0.0.1:0", statistics: false }, "usage"],
  ];
  for (const [options, code] of refusals) {
    await expect(startTarget(options)).rejects.toMatchObject({ code });
  }
  await target[Symbol.asyncDispose]();
  await expect(fetch(target.metrics)).rejects.toThrow();
});

describe("the library's target", () => {
  it("is an event emitter, whose verbs of the same names still work", async () => {
    const target = await startTarget({ statistics: false });
    expect(target).toBeInstanceOf(EventEmitter);
    const [[arrival], connection] = await Promise.all([
      once(target, "connect"),
      connect(target.url, { hostnqn: HOST_NQN }),
    ]);
    expect(arrival).toMatchObject({ host: HOST_NQN, subsystem: NQN, listener: target.url });
    target.removeAllListeners();
    const commands = on(target, "command");
    await connection.namespaces[0].read(5, 1);
    for await (const [command] of commands) {
      expect(command).toMatchObject({ opcode: "read", lba: 5 });
      break;
    }
    expect(target.listenerCount("command")).toBe(0);
    const { url } = await target.addListener("tcp://127.0.0.1:0");
    expect(await target.removeListener(url)).toMatchObject({ url });
    const leaving = once(target, "disconnect");
    await connection[Symbol.asyncDispose]();
    expect(await leaving).toMatchObject([{ cntlid: arrival.cntlid, reason: "host disconnected" }]);
  });

  it("follows a filter until it is stopped", async () => {
    const { target, disk } = await serve();
    const blocks = [];
    const trace = target.trace({ lba: "2-9" }, ({ lba }) => blocks.push(lba));
    for (const lba of [1, 2, 3]) await disk.read(lba, 1);
    trace[Symbol.dispose]();
    await disk.read(4, 1);
    expect(blocks).toEqual([2, 3]);
    expect(() => target.trace("nsid=0", () => {})).toThrow("nsid must be");
  });

  it("outlasts a listener that throws, and so do its other listeners", async () => {
    const { target, disk } = await serve();
    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const heard = [];
    target.on("command", () => JSON.parse("{")).on("command", ({ lba }) => heard.push(lba));
    for (const lba of [1, 2]) await disk.read(lba, 1);
    expect(warn).toHaveBeenCalledOnce();
    target.on("error", (error) => heard.push(error.name));
    target.on("command", () => Promise.reject(new RangeError()));
    await disk.read(3, 1);
    expect(heard).toEqual([1, 2, "SyntaxError", 3, "RangeError"]);
    expect((await target.status()).statistics.total).toMatchObject({ commands: 3, errors: 0 });
  });

  it("tells of no host that fails to authenticate, and shows no secret", async () => {
    const target = await startTarget({ hosts: [{ nqn: HOST_NQN, dhchapSecret: HOST_SECRET }] });
    const events = [];
    for (const name of ["connect", "disconnect"]) target.on(name, () => events.push(name));
    const commands = [];
    target.trace("opcode=authentication-send", (command) => commands.push(command));
    await expect(connect(target.url, { hostnqn: HOST_NQN })).rejects.toThrow();
    expect(events).toEqual([]);
    await connect(target.url, { hostnqn: HOST_NQN, dhchapSecret: HOST_SECRET });
    expect(events).toEqual(["connect"]);
    expect(commands[0]).toMatchObject({ queue: 0, nsid: null, status: "success" });
    expect(JSON.stringify(commands)).not.toContain("DHHC");
  });
});
