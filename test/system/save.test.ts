import { execFileSync, spawn } from "node:child_process";
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { discover } from "nvmeof";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { CONTROLLER_SECRET, HOST_SECRET, TLS_KEY, WRONG_SECRET } from "../fixtures/secrets.js";
import { connect, startTarget } from "../support/closing.js";
import { fileOf, scratchFolder, start } from "../support/command-line.js";
import { HOST_NQN, noise } from "../support/lab.js";
import { packed } from "../support/pdus.js";

const ANY_PORT = "tcp://127.0.0.1:0";
const [A, B] = ["a", "b"].map((name) => `nqn.2026-12.local.nvmeof:${name}`);
const restart = (config) => startTarget({ config, listen: undefined });

/** All of a target that a restart should keep. */
async function stateOf(target) {
  const { listeners, subsystems, hosts, referrals, faults, emulation } = await target.status();
  const { records } = await discover(target.url, { hostnqn: HOST_NQN });
  return {
    ...{ listeners, hosts, referrals, records, metrics: target.metrics },
    subsystems: subsystems.map((each) => ({ ...each, controllers: [], counters: {} })),
    faults: faults.map((each) => ({ ...each, id: 0 })),
    emulation: emulation && { transport: emulation.transport, livePathUs: emulation.livePathUs },
  };
}

/** Saves it, ends it, and starts it again as the same target, which saves as the same file. */
async function roundTrip(target, file = join(scratchFolder(), "saved.yaml")) {
  const before = await stateOf(target);
  const saved = await target.save(file);
  const text = readFileSync(file, "utf8");
  await target.close();
  const again = await restart(file);
  expect(await stateOf(again)).toEqual(before);
  await again.save(file);
  expect(readFileSync(file, "utf8")).toBe(text);
  return { again, saved, text };
}

describe("a saved target", () => {
  it.each(["yaml", "json"])("starts again from %s with every live change", async (ending) => {
    const folder = scratchFolder();
    const target = await startTarget({
      listen: [`${ANY_PORT},name=gone`, `${ANY_PORT},tls=optional`, "iwarp://127.0.0.1:0"],
      subsystems: [{ nqn: A, serial: "0012", model: "true", cntlidMin: 7, cntlidMax: 9 }],
      limits: { maxQueueSize: 64, maxTransferSize: "64k", inCapsuleSize: 0 },
      ...{ memoryCap: "1g", seed: 5, metrics: "127.0.0.1:0", control: join(folder, "ctl.sock") },
    });
    const { url } = await target.addListener(`${ANY_PORT},name=12,advertise=127.0.0.2`);
    await target.addListener("roce://127.0.0.1:0?udp=0");
    await target.removeListener("gone");
    await target.addNamespace(`file=${join(folder, "a disk.img")},size=1m,scratch,ana-group=2`);
    await target.addNamespace(`null,size=1t,nsid=9,read-only,nguid=${"1e".repeat(16)}`);
    await target.addNamespace("size=4m,block-size=4096,volatile-cache=8k,scratch=false");
    await target.resizeNamespace("nsid=1,size=1536");
    await target.addSubsystem({ nqn: B, allowedHosts: ["*"], listeners: [] });
    await target.attachListener({ listener: url, subsystem: B });
    await target.detachListener({ listener: url, subsystem: A });
    await target.setSubsystem({ nqn: B, maxIoQueues: 3 });
    await target.allowHost({ nqn: HOST_NQN, subsystem: A });
    await target.denyHost({ nqn: "nqn.unwanted", subsystem: B });
    await target.setAna({ listener: "12", state: "non-optimized" });
    await target.setAna({ listener: "12", subsystem: B, group: 2, state: "change" });
    await target.addReferral("tcp://127.0.0.2:8009,tls");
    await target.addFault({ kind: "delay", duration: 1, listener: "12", chance: 0.5 });
    const disk = async (at) =>
      (await connect(`${at.url}/${A}`, { hostnqn: HOST_NQN, allowWrites: true })).namespaces[1];
    await (await disk(target)).write(0, noise(512));

    const { again, saved } = await roundTrip(target, join(folder, `saved.${ending}`));
    expect(saved).toMatchObject({
      holdsSecrets: false,
      leftOut: ["the data in memory namespaces"],
    });
    expect(await (await disk(again)).read(0, 1)).toEqual(noise(512));
    const { controller } = await connect(`${again.url}/${A}`, { hostnqn: HOST_NQN });
    expect(controller).toMatchObject({ cntlid: 8, mdts: 4, ioccsz: 4 });
    expect(existsSync(join(folder, "ctl.sock"))).toBe(true);
  });

  it("has each namespace as the operator and the hosts left it", async () => {
    const target = await startTarget({
      namespaces: [
        "size=1m",
        "size=8m,zoned,zone-size=1m,zone-capacity=512k,max-open=2,max-active=3",
        { size: "1m", allowedHosts: [HOST_NQN, "nqn.b"], attachedHosts: [] },
        { size: "1m", deniedHosts: "nqn.b", detachedHosts: ["nqn.c"] },
      ],
    });
    const { admin, controller } = await connect(target.url, { hostnqn: HOST_NQN });
    const page = (...fields) => packed(4096, ...fields);
    // Format NVM, to LBA format 5 in extended blocks with type 1 protection first.
    await admin({ opcode: 0x80, nsid: 1, cdw10: 0x135 });
    // Set Features: Namespace Write Protection.
    await admin({ opcode: 0x09, nsid: 4, cdw10: 0x84, cdw11: 1 });
    // Namespace Management creates two private ones of 64 blocks, and one of them is attached.
    const create = () => admin({ opcode: 0x0d, data: page([0, 4, 64], [8, 4, 64]) });
    const [{ dw0: nsid }] = [await create(), await create()];
    await admin({ opcode: 0x15, nsid, data: page([0, 2, 1], [2, 2, controller.cntlid]) });

    const { again } = await roundTrip(target);
    expect((await again.getSubsystem()).namespaces).toMatchObject([
      { protection: 1, protectionFirst: true },
      { zones: { maxOpen: 2, maxActive: 3 } },
      { allowedHosts: [HOST_NQN, "nqn.b"], attachedHosts: [] },
      { writeProtected: true, deniedHosts: ["nqn.b"], detachedHosts: ["nqn.c"] },
      { createdBy: HOST_NQN, private: true, attachedHosts: [HOST_NQN] },
      { createdBy: HOST_NQN, sizeBytes: 32_768, attachedHosts: [] },
    ]);
  });

  it("emulates the same hardware, with nothing out of order", async () => {
    const hardware = { emulate: "fc", set: { "path.metres": 5000 }, livePathUs: 0 };
    const target = await startTarget({ ...hardware, scenario: "rack", namespaces: ["null"] });
    await target.failInModel("target-1-port-1");
    const { saved, text } = await roundTrip(target);
    expect(saved.leftOut).toEqual(["the failure of target-1-port-1"]);
    expect(text).toMatch(/scenario: rack\nset:\n {2}path.metres: 5000\n/);
  });

  it("keeps the faults that stand, and names those that would have ended", async () => {
    const faults = [
      "kind=refusal,host=nqn.x",
      "status=0x281,count=2",
      "kind=stall,duration=10m",
      "kind=power-loss,opcode=flush",
      "kind=reset",
    ];
    const target = await startTarget({ faults, namespaces: ["size=1m,volatile-cache"] });
    const { file, leftOut } = await target.save(fileOf(""));
    expect(leftOut.slice(1)).toEqual(["fault 2", "fault 3", "fault 4"]);
    await target.close();
    expect(await (await restart(file)).listFaults()).toMatchObject([{ kind: "refusal" }]);
  });

  it("names what hosts have done to an image, and a restart would undo", async () => {
    const namespaces = [{ file: join(scratchFolder(), "disk.img"), size: "1m" }];
    const target = await startTarget({ nqn: A, namespaces });
    const connection = await connect(target.url);
    await connection.io({ opcode: 0x04, nsid: 1 });
    await connection.io({ opcode: 0x0d, nsid: 1, data: packed(16, [8, 4, 7]) });
    const lost = (...parts) => parts.map((part) => `the ${part} of namespace 1 of ${A}`);
    const leftOut = async () => (await target.save(fileOf(""))).leftOut;
    expect(await leftOut()).toEqual(lost("reservation keys", "uncorrectable blocks"));
    await target.addFault("status=sanitize-failed,opcode=sanitize,count=1");
    await connection.admin({ opcode: 0x84, cdw10: 2 });
    expect(await leftOut()).toContain(lost("sanitize")[0]);
  });

  it("does not make a missing image anew under its old identity", async () => {
    const image = join(scratchFolder(), "disk.img");
    const target = await startTarget({ namespaces: [{ file: image, size: "1m" }] });
    const { file } = await target.save(fileOf(""));
    await target.close();
    rmSync(image);
    await expect(restart(file)).rejects.toMatchObject({ code: "bad-file" });
  });
});

describe("the secrets of a saved target", () => {
  const host = { hostnqn: HOST_NQN, dhchapSecret: HOST_SECRET };

  it("stay references, for as long as those lead to them", async () => {
    vi.stubEnv("SAVED_KEY", CONTROLLER_SECRET);
    onTestFinished(() => void vi.unstubAllEnvs());
    const key = fileOf(HOST_SECRET, "host.key");
    const hosts = [{ nqn: HOST_NQN, dhchapSecret: `file:${key}` }];
    const target = await startTarget({ hosts });
    await target.allowHost(`${HOST_NQN},dhchap-ctrl-secret=env:SAVED_KEY,dhchap-hash=sha384`);
    const { again, saved, text } = await roundTrip(target);
    expect(saved.holdsSecrets).toBe(false);
    expect(text).not.toContain("DHHC");
    expect(text).toContain("dhchapHash: sha384");

    writeFileSync(key, WRONG_SECRET);
    const last = await roundTrip(again);
    expect(last.saved.holdsSecrets).toBe(true);
    await connect(last.again.url, { ...host, dhchapCtrlSecret: CONTROLLER_SECRET });
  });

  it.skipIf(process.platform === "win32")("are not read from a pipe a second time", async () => {
    const pipe = join(scratchFolder(), "key");
    execFileSync("mkfifo", [pipe]);
    const script = 'echo "$1" > "$0"';
    const writer = spawn("sh", ["-c", script, pipe, HOST_SECRET], { stdio: "ignore" });
    onTestFinished(() => void writer.kill());
    const target = await startTarget({ hosts: [{ nqn: HOST_NQN, dhchapSecret: `file:${pipe}` }] });
    expect(await target.save(fileOf(""))).toMatchObject({ holdsSecrets: true });
  });

  it("are their owner's alone, and still guard a host that is shut out for now", async () => {
    const hosts = [{ nqn: HOST_NQN, dhchapSecret: HOST_SECRET, tlsKey: TLS_KEY }];
    const listen = [`${ANY_PORT},tls=optional`];
    const target = await startTarget({ hosts, listen, allowedHosts: [HOST_NQN] });
    await target.denyHost(HOST_NQN);
    const { again, saved } = await roundTrip(target, fileOf(""));
    expect(statSync(saved.file).mode & 0o777).toBe(0o600);
    await again.allowHost(HOST_NQN);
    await expect(connect(again.url, { hostnqn: HOST_NQN })).rejects.toThrow(/authenticate/);
    await connect(again.url, { ...host, tlsKey: TLS_KEY });
  });
});

describe("saving", () => {
  it("replaces only a saved file or the target's own, and leaves no draft", async () => {
    const folder = scratchFolder();
    const inFolder = (name) => join(folder, name);
    const texts = { "own.yaml": "control: ctl.sock\n", "other.yaml": "version: 1\n", "a.txt": "a" };
    for (const [name, text] of Object.entries(texts)) writeFileSync(inFolder(name), text);
    symlinkSync("disk.img", inFolder("to-image"));
    symlinkSync("own.yaml", inFolder("to-own"));
    mkdirSync(inFolder("folder"));
    const namespaces = [{ file: inFolder("disk.img"), size: 512 }];
    const target = await startTarget({ config: inFolder("own.yaml"), namespaces });
    const names = readdirSync(folder);
    const identities = () => names.map((name) => lstatSync(inFolder(name)).ino);
    const before = identities();
    for (const name of names.filter((each) => !each.includes("own"))) {
      await expect(target.save(inFolder(name)), name).rejects.toMatchObject({ code: "bad-file" });
    }
    await expect(target.save(inFolder("none/a"))).rejects.toMatchObject({ code: "save-failed" });
    expect(identities()).toEqual(before);
    await target.save(inFolder("to-own"));
    expect(readFileSync(inFolder("own.yaml"), "utf8")).toMatch(/^version: 1\nsavedBy: nvmeof/);
    expect(readdirSync(folder)).toEqual(names);
  });

  it("writes nothing that would not start", async () => {
    const target = await startTarget();
    await target.removeListener(target.url);
    const file = join(scratchFolder(), "saved.yaml");
    await expect(target.save(file)).rejects.toThrow(/needs somewhere to listen/);
    expect(existsSync(file)).toBe(false);
  });

  it("takes ctl's folder for the file, and the target's for its images", async () => {
    const [home, elsewhere] = [scratchFolder(), scratchFolder()];
    const serve = async (cwd, ...args) => {
      const started = start(["target", "--json", ...args], { cwd });
      await vi.waitFor(() => expect(started.printed.stdout).toContain("ready"), 30_000);
      return started;
    };
    const ctl = (...args) =>
      start(["ctl", "--control", join(home, "s"), ...args], { cwd: elsewhere }).ended;
    const first = await serve(
      home,
      `--listen=${ANY_PORT}`,
      "--control=s",
      "--namespace=file=d,size=1m",
    );
    expect((await ctl("save", "a, b.yaml")).stdout).toMatch(/^saved \/.*\/a, b.yaml\n$/);
    const { stdout } = await ctl("namespace", "get", "nsid=1", "--json");
    first.child.kill();
    await first.ended;
    const second = await serve("/", join(elsewhere, "a, b.yaml"));
    expect(second.printed.stdout).toBe(first.printed.stdout);
    expect((await ctl("get", "namespace", "nsid=1")).stdout).toContain(JSON.parse(stdout).uuid);
    expect(await ctl("listener", "get", "x", "--json")).toMatchObject({
      status: 2,
      stdout: expect.stringContaining('"not-found"'),
    });
  });
});
