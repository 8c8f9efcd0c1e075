import { once } from "node:events";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { connect as dial, createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, it, onTestFinished } from "vitest";
import { connect, startTarget } from "nvmeof";
import { HOST_SECRET } from "../fixtures/secrets.js";
import { nvmeof, scratchFolder, start, targetProcess } from "../support/command-line.js";
import { HOST_NQN, MIB } from "../support/lab.js";

const ANY_PORT = "tcp://127.0.0.1:0";
const NQN = "nqn.2026-12.local.nvmeof:default";
const socketPath = () => join(scratchFolder(), "ctl.sock");

async function serve(control = socketPath()) {
  const target = await startTarget({ listen: [ANY_PORT], control });
  onTestFinished(() => target.close());
  return { target, control };
}

/** Writes, ends its half as nc does, and returns the responses. */
async function exchange(control, ...lines) {
  const socket = dial(control);
  socket.end(
    lines.map((line) => (typeof line === "string" ? line : JSON.stringify(line))).join("\n"),
  );
  return (await text(socket)).split("\n").filter(Boolean).map(JSON.parse);
}
const request = (method, params, id = 1) => ({ jsonrpc: "2.0", id, method, params });

describe("the control socket", () => {
  it("is its owner's alone, and goes with the target", async () => {
    const { target, control } = await serve();
    expect(statSync(control).mode & 0o777).toBe(0o600);
    const idle = dial(control);
    await once(idle, "connect");
    await Promise.all([target.close(), once(idle.on("error", () => {}).resume(), "close")]);
    expect(existsSync(control)).toBe(false);
  });

  it("replaces a killed target's, but no live one and no other file", async () => {
    const control = socketPath();
    const { child, ended } = await targetProcess("--control", control);
    await expect(serve(control)).rejects.toMatchObject({ code: "address-in-use" });
    expect(await exchange(control, request("fault.list"))).toMatchObject([{ result: [] }]);
    child.kill("SIGKILL");
    await ended;
    expect(existsSync(control)).toBe(true);
    await serve(control);

    const other = socketPath();
    writeFileSync(other, "precious");
    await expect(serve(other)).rejects.toThrow(/is not a socket/);
    expect(readFileSync(other, "utf8")).toBe("precious");
    await expect(serve(join(other, "x".repeat(110)))).rejects.toThrow(/at most \d+ bytes/);
    await expect(serve(`${other}-none/s`)).rejects.toThrow(/no such file or directory/);
  });

  it("has a method for every verb, by options or by text", async () => {
    const { control } = await serve();
    const steps = [
      ["namespace.add", { size: "1m" }, { nsid: 2, sizeBytes: MIB }],
      ["namespace.resize", ["nsid=2,size=2m"], { sizeBytes: 2 * MIB }],
      ["namespace.remove", { nsid: 2 }, { nsid: 2 }],
      ["host.allow", ["nqn.a"], { allowedHosts: ["nqn.a"] }],
      ["host.deny", { nqn: "nqn.a" }, { allowedHosts: [] }],
      ["subsystem.add", ["nqn.b"], { nqn: "nqn.b" }],
      ["subsystem.remove", { nqn: "nqn.b" }, { nqn: "nqn.b" }],
      ["listener.add", { url: ANY_PORT, name: "b" }, { name: "b" }],
      ["ana.set", ["listener=b,state=inaccessible"], { ana: { 1: "inaccessible" } }],
      ["listener.remove", { listener: "b" }, { name: "b" }],
      ["fault.add", { kind: "stall" }, { id: 1, hits: 0 }],
      ["fault.list", undefined, [{ id: 1 }]],
      ["fault.clear", { id: 1 }, [{ id: 1 }]],
      ["status", {}, { subsystems: [{ nqn: NQN, namespaces: [{ nsid: 1 }] }], faults: [] }],
    ];
    const requests = steps.map(([method, params], id) => request(method, params, id));
    expect(await exchange(control, ...requests)).toMatchObject(
      steps.map(([, , result], id) => ({ jsonrpc: "2.0", id, result })),
    );
  });

  it("answers each kind of mistake, and goes on", async () => {
    const { target, control } = await serve();
    const mistakes = [
      ["{", -32700],
      ["null", -32600],
      ["[]", -32600],
      [{ id: 1, method: "status" }, -32600],
      [Array(65).fill(request("status")), -32600],
      [request("close"), -32601],
      [request("constructor"), -32601],
      [request("fault.add"), -32602],
      [request("fault.add", "kind=stall"), -32602],
      [request("fault.clear", { ID: 1 }), -32602],
      [request("namespace.remove", { nsid: 9 }), -32602],
      [request("listener.remove", { listener: { toString: null } }), -32602],
      [request("namespace.remove", { nsid: { toString: null } }), -32602],
      [request("subsystem.add", { nqn: "nqn.b", listeners: 0 }), -32602],
      [request("listener.add", [target.url]), -32000],
    ];
    const responses = await exchange(control, ...mistakes.map(([line]) => line));
    expect(responses.map(({ error }) => error.code)).toEqual(mistakes.map(([, code]) => code));
    expect(responses.at(-1).error.data).toEqual({ code: "address-in-use" });
  });

  it("answers a batch in order, and a notification not at all", async () => {
    const { control } = await serve();
    const arm = { jsonrpc: "2.0", method: "fault.add", params: ["kind=stall"] };
    expect(await exchange(control, arm, "", [arm, request("fault.list"), 7])).toMatchObject([
      [{ result: [{ id: 1 }, { id: 2 }] }, { error: { code: -32600 } }],
    ]);
  });

  it("ends a connection whose line is too long", async () => {
    const { control } = await serve();
    const socket = dial(control);
    socket.write(" ".repeat(65_537));
    expect(JSON.parse(await text(socket)).error.message).toMatch(/at most 65536 bytes/);
  });
});

describe("nvmeof ctl", () => {
  it("arms a fault, and shows what came of it", async () => {
    const { target, control } = await serve();
    const ctl = (...words) => nvmeof("ctl", "--control", control, ...words);
    const armed = await ctl("fault", "add", "status=unrecovered-read-error,opcode=read", "count=1");
    expect(armed).toEqual({ status: 0, stdout: "1\n", stderr: "" });

    const host = await connect(target.url, { nrIoQueues: 2, hostnqn: "nqn.host" });
    onTestFinished(() => host.close());
    await expect(host.namespaces[0].read(0, 1)).rejects.toMatchObject({ status: 0x281 });
    await host.namespaces[0].write(0, Buffer.alloc(4096));
    const [{ stdout }, listed] = await Promise.all([ctl("status"), ctl("fault", "list", "--json")]);
    expect(stdout).toContain(
      `controller 1: ready, nqn.host through ${target.url}\n    2 I/O queues`,
    );
    expect(stdout).toContain("1 write of 4 KiB");
    expect(stdout).toMatch(/^fault 1: kind=status,.*count=1 \(1 hit, over\)$/m);
    expect(JSON.parse(listed.stdout)).toMatchObject([{ id: 1, hits: 1, active: false }]);
  });

  it("takes a path as relative to where it runs", async () => {
    const { control } = await serve();
    const cwd = scratchFolder();
    const words = ["ctl", "--control", control, "namespace", "add", "file=new.img,size=1m"];
    expect((await start(words, { cwd }).ended).stdout).toMatch(/^added namespace 2: 1 MiB/);
    expect(statSync(join(cwd, "new.img")).size).toBe(MIB);
  });

  it("reads a secret from its own environment", async () => {
    const { target, control } = await serve();
    const words = ["ctl", "--control", control, "host", "allow", HOST_NQN, "dhchap-secret=env:KEY"];
    expect((await start(words, { env: { KEY: HOST_SECRET } }).ended).status).toBe(0);
    const connection = await connect(target.url, { hostnqn: HOST_NQN, dhchapSecret: HOST_SECRET });
    await connection.close();
    expect((await target.status()).hosts).toMatchObject([{ nqn: HOST_NQN, dhchap: true }]);
  });

  it("takes a flag before other keys", async () => {
    const { target, control } = await serve();
    await nvmeof("ctl", "--control", control, "listener", "add", `${ANY_PORT},tls,name=b`);
    expect((await target.status()).listeners[1]).toMatchObject({ tls: true, name: "b" });
  });

  it("tells a wrong request from work that failed", async () => {
    const { target, control } = await serve();
    const mute = socketPath();
    const server = createServer((socket) => socket.resume()).listen(mute);
    onTestFinished(() => void server.close());
    const cases = [
      [[control, "falt", "list"], 2, "usage", /did you mean fault list\?/],
      [[control, "namespace", "remove", "nsid=9"], 2, "not-found", /9/],
      [[control, "namespace", "add", "nsid=1"], 2, "already-exists", /has a namespace 1/],
      [[control, "listener", "add", target.url], 1, "address-in-use", /in use/],
      [[socketPath(), "status"], 1, "unreachable", /start one with --control/],
      [[mute, "status", "--timeout=0.1"], 1, "unreachable", /did not answer/],
    ];
    const check = async ([words, status, code, message]) => {
      const ended = await nvmeof("ctl", "--json", "--control", ...words);
      expect([ended.status, JSON.parse(ended.stdout).error]).toEqual([
        status,
        { code, message: expect.stringMatching(message) },
      ]);
    };
    await Promise.all(cases.map(check));
  });
});
