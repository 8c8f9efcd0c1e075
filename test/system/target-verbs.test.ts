import { join } from "node:path";
import { discover } from "nvmeof";
import { describe, expect, it, vi } from "vitest";
import { SCHEMES } from "@nvmeof/config";
import { connect, startTarget } from "../support/closing.js";
import { scratchFolder } from "../support/command-line.js";
import { HOST_NQN, MIB, noise } from "../support/lab.js";

const ANY_PORT = "tcp://127.0.0.1:0";
const SECRET = "DHHC-1:00:ia6zGodOr4SEG0Zzaw398rpY0wqipUWj4jWjUh4HWUz6aQ2n:";
const HOST = { hostnqn: HOST_NQN, nrIoQueues: 1, reconnectDelay: 0.05, keepAliveTmo: 60 };

const soon = (check) => vi.waitFor(check, { timeout: 30_000, interval: 10 });
const subnqnsAt = async (url, options) =>
  (await discover(url, options)).records.map(({ subnqn }) => subnqn);

describe.each(SCHEMES)("over %s", (scheme) => {
  async function start(options) {
    const target = await startTarget({ listen: [`${scheme}://127.0.0.1:0`], ...options });
    const connection = await connect(target.url, HOST);
    const fired = ({ id }) =>
      soon(async () => {
        expect((await target.listFaults()).find((each) => each.id === id).hits).toBeGreaterThan(0);
      });
    return { target, connection, disk: connection.namespaces[0], fired };
  }

  it("faults fail, corrupt and hold commands", async () => {
    const { target, connection, disk, fired } = await start({
      faults: ["status=unrecovered-read-error,opcode=read,lba=2048-4095,count=1"],
    });
    await expect(disk.read(2041, 8)).rejects.toMatchObject({ status: 0x281, doNotRetry: true });

    const data = noise(64 * 1024);
    await target.addFault({ kind: "bad-digest", count: 1 });
    await target.addFault({ kind: "delay", duration: 5 });
    const stall = await target.addFault("kind=stall,opcode=write");
    const order = [];
    const writing = disk.write(0, data).then(() => order.push("written"));
    await fired(stall);
    await disk.read(0, 1);
    order.push("read");
    expect((await target.clearFaults()).map(({ hits }) => hits)).toEqual([1, 1, 2, 1]);
    await writing;
    expect(order).toEqual(["read", "written"]);

    await target.addFault("kind=corrupt-data,count=1");
    expect((await disk.read(0, 1))[0]).toBe(data[0] ^ 0xff);
    expect(data.equals(await disk.read(0, 128))).toBe(true);
    await target.addFault("kind=read-only");
    await expect(connection.io({ opcode: 0x01, nsid: 1, data: noise(512) })).rejects.toMatchObject({
      statusName: "write-to-read-only-range",
    });
  });

  it("a host outlasts silence, a lost completion, a reset and a refusal", async () => {
    const { target, disk, fired } = await start();
    await target.addFault(`kind=silence,listener=${target.url},duration=50ms`);
    await disk.write(0, noise(8192));

    const lost = await target.addFault("kind=lost-completion,count=1");
    const writing = disk.write(16, noise(65_536));
    await fired(lost);
    await target.addFault("kind=refusal,count=1");
    await target.addFault("kind=reset");
    await writing;
    expect(noise(65_536).equals(await disk.read(16, 128))).toBe(true);
    expect((await target.listFaults()).map(({ hits }) => hits > 0)).toEqual(Array(4).fill(true));
  });

  it("a host follows namespaces and paths as they change", async () => {
    const { target, connection } = await start();
    await target.addNamespace("size=1m");
    await soon(() => expect(connection.namespaces.map(({ size }) => size)[1]).toBe(MIB));
    await target.resizeNamespace("nsid=2,size=2m");
    await soon(() => expect(connection.namespaces[1].size).toBe(2 * MIB));
    await connection.namespaces[1].write(4095, noise(512));
    await target.removeNamespace("nsid=1");
    await soon(() => expect(connection.namespaces.map(({ nsid }) => nsid)).toEqual([2]));

    const second = await target.addListener(`${scheme}://127.0.0.1:0`);
    const [disk] = (await connect(target.urls, HOST)).namespaces;
    await target.setAna(`listener=${second.url},group=1,state=non-optimized`);
    await target.removeListener(target.url);
    expect(noise(512).equals(await disk.read(4095, 1))).toBe(true);
    expect(target.urls).toEqual([second.url]);
  });
});

describe("a running target", () => {
  it("shows its controllers, queues and counters as plain data, and no secret", async () => {
    const target = await startTarget({
      serial: "S1",
      hosts: [{ nqn: HOST_NQN, dhchapSecret: SECRET }],
    });
    const [disk] = (await connect(target.url, { ...HOST, dhchapSecret: SECRET })).namespaces;
    await disk.write(0, noise(4096));
    const status = await target.status();
    expect(JSON.parse(JSON.stringify(status))).toStrictEqual(status);
    expect(JSON.stringify(status)).not.toContain(SECRET.slice(10, 30));
    expect(status).toMatchObject({
      listeners: [{ url: target.url, ana: { 1: "optimized" } }],
      hosts: [{ nqn: HOST_NQN, dhchap: true, tls: false }],
    });
    expect(status.subsystems[0]).toMatchObject({
      serial: "S1",
      counters: { writeCommands: 1, bytesWritten: 4096, readCommands: 0 },
      controllers: [
        { hostnqn: HOST_NQN, listener: target.url, state: "ready", queues: [{}, { qid: 1 }] },
      ],
    });
  });

  it("allows and denies hosts, and drops one that it denies", async () => {
    const target = await startTarget();
    const isLetIn = async (hostnqn) => (await subnqnsAt(target.url, { hostnqn })).length === 1;
    const outcomes = async () => [await isLetIn(HOST_NQN), await isLetIn("nqn.other")];
    await connect(target.url, HOST);
    await target.denyHost(HOST_NQN);
    expect((await target.status()).subsystems[0].controllers).toEqual([]);
    expect(await outcomes()).toEqual([false, true]);
    await target.allowHost(HOST_NQN);
    expect(await outcomes()).toEqual([true, true]);
    expect(await target.allowHost("nqn.other")).toMatchObject({ allowedHosts: ["nqn.other"] });
    expect(await outcomes()).toEqual([false, true]);
    await target.allowHost("*");
    expect(await outcomes()).toEqual([true, true]);
  });

  it("serves a subsystem on its listeners alone, also when one comes back", async () => {
    const target = await startTarget({
      listen: [ANY_PORT, { url: ANY_PORT, name: "b" }],
      subsystems: [],
    });
    await target.addSubsystem({ nqn: "nqn.b", listeners: ["b"] });
    await target.addSubsystem("nqn.all");
    await target.removeListener("b");
    expect(await subnqnsAt(target.url)).toEqual(["nqn.all"]);
    const { url } = await target.addListener(`${ANY_PORT},name=b`);
    expect((await target.status()).subsystems[0].listeners).toEqual([url]);
    await expect(target.addNamespace()).rejects.toThrow(/say which with subsystem=NQN/);
    await target.removeSubsystem("nqn.all");
    expect(await subnqnsAt(target.url)).toEqual(["nqn.b"]);
  });

  it("names a namespace alike on every path, and unlike another target's", async () => {
    const [one, other] = [await startTarget({ listen: [ANY_PORT, ANY_PORT] }), await startTarget()];
    const nguids = [];
    for (const url of [...one.urls, other.url]) {
      nguids.push((await connect(url, HOST)).namespaces[0].identify.nguid);
    }
    const { nguid } = (await one.status()).subsystems[0].namespaces[0];
    expect(nguids.map((each) => each === nguid)).toEqual([true, true, false]);
  });

  it("gives an image back when it is removed, with its data and identity", async () => {
    const file = join(scratchFolder(), "a.img");
    const target = await startTarget({ namespaces: [{ file, size: "1m" }] });
    const first = await connect(target.url, HOST);
    await first.namespaces[0].write(0, noise(512));
    await first.close();
    const [removed, added] = await Promise.all([
      target.removeNamespace({ nsid: 1 }),
      target.addNamespace({ file }),
    ]);
    expect(added).toEqual(removed);
    const [disk] = (await connect(target.url, HOST)).namespaces;
    expect(noise(512).equals(await disk.read(0, 1))).toBe(true);
  });

  it("explains what is wrong with a verb, and changes nothing", async () => {
    const nguid = "ab".repeat(16);
    const target = await startTarget({ namespaces: [{ nguid }] });
    const before = await target.status();
    for (const [verb, given, message] of [
      ["addFault", "opcode=read", /needs a kind, or a status/],
      ["addFault", "status=unrecovered-read-eror", /did you mean unrecovered-read-error/],
      ["addFault", "status=success", /is an error/],
      ["addFault", "kind=silense", /did you mean silence/],
      ["addFault", "kind=delay", /needs a duration/],
      ["addFault", "kind=stall,duration=10", /such as 50ms/],
      ["addFault", "kind=stall,status=0x281", /a stall fault has no status/],
      ["addFault", "kind=stall,lba=9-3", /rising range/],
      ["addFault", "kind=stall,chance=2", /from 0 to 1/],
      ["addFault", "kind=stall,count=many", /count needs a number/],
      ["addFault", "kind=stall,listener=tcp://127.0.0.1:1", /there is no listener/],
      ["addFault", null, /as text or as options/],
      ["clearFaults", 7, /there is no fault 7/],
      ["addNamespace", "nsid=1", /has a namespace 1/],
      ["addNamespace", { nguid }, /two namespaces have the NGUID/],
      ["addNamespace", "ana-group=65536", /from 1 to 65535/],
      ["resizeNamespace", "nsid=1", /size is missing/],
      ["resizeNamespace", "nsid=1,size=1000", /512-byte blocks/],
      ["removeNamespace", "nsid=2", /has no namespace 2/],
      ["removeNamespace", "nsid=0", /has no namespace 0/],
      ["addSubsystem", target.subsystems[0], /is taken/],
      ["addSubsystem", { nqn: "nqn.a", namespaces: [{}, { nguid }] }, /NGUID/],
      ["addSubsystem", { nqn: "nqn.a", serial: "é" }, /ASCII/],
      ["removeSubsystem", "nqn.a", /there is no subsystem nqn.a/],
      ["addListener", target.url, /cannot listen/],
      ["setAna", `listener=${target.url},state=down`, /unknown ANA state/],
      ["allowHost", "nqn.a,dhchap-secret=wrong", /dhchapSecret of nqn.a/],
    ]) {
      await expect(target[verb](given), `${verb} ${given}`).rejects.toThrow(message);
    }
    expect(await target.status()).toEqual(before);
    await target.close();
    await expect(target.status()).rejects.toThrow(/has been closed/);
  });
});
