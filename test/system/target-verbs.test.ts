import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createConnection, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { discover } from "nvmeof";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { SCHEMES } from "@nvmeof/config";
import { connect, startTarget } from "../support/closing.js";
import { scratchFolder } from "../support/command-line.js";
import { HOST_NQN, MIB, noise } from "../support/lab.js";

const ANY_PORT = "tcp://127.0.0.1:0";
const SECRET = "DHHC-1:00:ia6zGodOr4SEG0Zzaw398rpY0wqipUWj4jWjUh4HWUz6aQ2n:";
const HOST = { hostnqn: HOST_NQN, nrIoQueues: 1, reconnectDelay: 0.05, keepAliveTmo: 60 };

const soon = (check) => vi.waitFor(check, { timeout: 30_000, interval: 10 });
const subnqnsAt = async (url, options) =>
  (await discover(url, options)).records
    .filter(({ subtype }) => subtype === "nvme subsystem")
    .map(({ subnqn }) => subnqn);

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

  it("a host outlasts faults on Connect, and a loss of power that takes unflushed writes", async () => {
    const { target, disk } = await start({ namespaces: ["size=1m,volatile-cache"] });
    const data = noise(64 * 512);
    await disk.write(0, data);
    await disk.flush();
    for (let lba = 64; lba < 128; lba++) await disk.write(lba, noise(512));
    for (const what of ["status=controller-busy", "kind=reset", "kind=reset,skip=1"]) {
      await target.addFault(`${what},opcode=connect,count=1`);
    }
    await target.addFault("kind=delay,duration=100us-2ms,opcode=connect");
    const { lostChanges, ...loss } = await target.addFault("kind=power-loss,duration=60ms");
    expect(loss).toMatchObject({ hits: 1, unflushedChanges: 64, lostBytes: lostChanges * 512 });
    expect(data.equals(await disk.read(0, 64))).toBe(true);
    const left = Buffer.from(await disk.read(64, 64));
    const isLost = (_, i) => !left.subarray(i * 512, (i + 1) * 512).equals(noise(512));
    expect(lostChanges).toBeGreaterThan(0);
    expect(Array.from({ length: 64 }).filter(isLost)).toHaveLength(lostChanges);
    expect((await target.listFaults()).map(({ hits }) => hits)).toEqual([1, 1, 1, 3, 1]);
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

  it("has put an image right when a loss of power returns, and loses nothing as it closes", async () => {
    const file = join(scratchFolder(), "a.img");
    const target = await startTarget({ namespaces: [{ file, size: "1m", volatileCache: true }] });
    const [disk] = (await connect(target.url, HOST)).namespaces;
    const writeAll = (value) =>
      Promise.all(
        Array.from({ length: 64 }, (_, lba) => disk.write(lba, Buffer.alloc(512, value))),
      );
    const bytesOf = (value) => readFileSync(file).filter((byte) => byte === value).length;
    await writeAll(1);
    const { lostBytes } = await target.addFault({ kind: "power-loss" });
    expect([lostBytes > 0, bytesOf(1)]).toEqual([true, 64 * 512 - lostBytes]);
    await writeAll(2);
    await target.close();
    expect(bytesOf(2)).toBe(64 * 512);
  });

  it("keeps a host that discovers through a proxy on it, by advertising the proxy", async () => {
    let ownPort;
    let relayed = 0;
    const proxy = createServer((host) => {
      relayed++;
      pipeline(host, createConnection(ownPort, "127.0.0.1"), host, () => {});
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void proxy.close());
    const address = `127.0.0.1:${proxy.address().port}`;
    const connectionsThroughProxy = async (listener) => {
      const target = await startTarget({ listen: [listener] });
      ownPort = Number(new URL(target.url).port);
      relayed = 0;
      await (await connect(`tcp://${address}`, HOST)).namespaces[0].read(0, 1);
      return relayed;
    };
    // One is for discovery, and two are the admin queue and the I/O queue.
    expect(await connectionsThroughProxy(ANY_PORT)).toBe(1);
    expect(await connectionsThroughProxy(`${ANY_PORT},advertise=${address}`)).toBe(3);
  });

  it("advertises a host, a port or both, and keeps its own for the rest", async () => {
    const target = await startTarget();
    for (const [scheme, advertise, shown, record] of [
      ["tcp", 14420, ":14420", { traddr: "127.0.0.1", trsvcid: "14420" }],
      ["iwarp", "[::1]:5", "[::1]:5", { traddr: "::1", trsvcid: "5", adrfam: "ipv6" }],
      ["ib", "127.0.0.9", "127.0.0.9", { traddr: "127.0.0.9" }],
      ["roce", "localhost", "localhost", { traddr: "localhost", adrfam: "ipv4" }],
    ]) {
      const added = await target.addListener({ url: `${scheme}://127.0.0.1:0`, advertise });
      expect(added.advertise).toBe(shown);
      const { records } = await discover(target.url);
      expect(records.at(-2)).toMatchObject({ trsvcid: new URL(added.url).port, ...record });
    }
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
      ["addFault", "kind=power-loss", /add volatile-cache to its SPEC/],
      ["addFault", "kind=power-loss,nsid=2", /has no namespace 2/],
      ["addFault", "kind=power-loss,host=nqn.a", /every host/],
      ["addFault", "kind=delay,duration=2ms-1ms", /two rising times/],
      ["addFault", "kind=stall,duration=1ms-2ms", /only a delay/],
      ["addFault", "status=controller-busy", /add opcode=connect/],
      ["addFault", "kind=corrupt-data,opcode=connect", /cannot match connect/],
      ["addFault", "kind=stall,opcode=connect,nsid=1", /connect has no nsid/],
      ["addFault", "status=0x21,retry-delay=2s", /100ms, 1s or 10s/],
      ["addFault", "status=0x21,retry-delay=1s,dnr", /Do Not Retry cannot/],
      ["addNamespace", "null,volatile-cache", /none to lose/],
      ["addNamespace", "volatile-cache=2g", /from 4k to 1g/],
      ["addListener", `${ANY_PORT},advertise=0.0.0.0`, /no host can connect/],
      ["addListener", `${ANY_PORT},advertise=127.0.0.256`, /HOST:PORT, HOST or PORT/],
      ["addListener", `${ANY_PORT},advertise=0`, /from 1 to 65535/],
      ["addListener", "ib://127.0.0.1:0,advertise=5", /only another host/],
      ["addListener", "fc://127.0.0.1:0,advertise=5", /World Wide Names/],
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
