import {
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { connect, discover, startTarget } from "nvmeof";
import { fileOf, nvmeof, scratchFolder, start, targetProcess } from "../support/command-line.js";
import { MIB, noise } from "../support/lab.js";

const ANY_PORT = "tcp://127.0.0.1:0";

async function serve(options) {
  const target = await startTarget(options);
  onTestFinished(() => target.close());
  return target;
}

async function hostOf(url, options) {
  const host = await connect(url, { nrIoQueues: 1, ...options });
  onTestFinished(() => host.close());
  return host;
}

it("serves the sample as its comments say", async () => {
  const folder = scratchFolder();
  const config = join(folder, "target.yaml");
  copyFileSync(new URL("../../examples/target.yaml", import.meta.url), config);
  const listen = ["near", "far"].map((name) => ({ name, url: ANY_PORT }));
  const { urls } = await serve({ config, listen });
  expect(readdirSync(folder).sort()).toEqual([
    "disk.img",
    "disk.img.nvmeof.json",
    "target.sock",
    "target.yaml",
  ]);

  const found = async (hostnqn) =>
    (await discover(urls[0], { hostnqn })).records.filter(({ subnqn }) => /private/.test(subnqn));
  expect(await found("nqn.2026-12.com.example:host")).toHaveLength(1);
  expect(await found("nqn.2026-12.com.example:stranger")).toHaveLength(0);

  const host = await hostOf(`${urls[1]}/nqn.2026-12.com.example:disks`);
  expect(host.namespaces.map(({ blockSize }) => blockSize)).toEqual([512, 4096]);
  expect(host.controller.ioccsz * 16 - 64).toBe(8192);
  const read = () =>
    host.namespaces[1].read(2048, 1).then(
      () => 0,
      ({ status }) => status,
    );
  expect([await read(), await read(), await read(), await read()]).toEqual([
    0x281, 0x281, 0x281, 0,
  ]);
});

it("takes every path as relative to the file", async () => {
  const key = "DHHC-1:00:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACtVQoZ:";
  const config = fileOf(`
    listen: ${ANY_PORT}
    namespaces: ["file=text.img,size=1m"]
    hosts: [{ nqn: nqn.h, dhchapSecret: "file:host.key" }]
    pcap: traffic.pcap`);
  writeFileSync(join(dirname(config), "host.key"), key);
  const target = await serve({ config });
  expect((await target.status()).hosts).toEqual([{ nqn: "nqn.h", dhchap: true, tls: false }]);
  expect(readdirSync(dirname(config))).toEqual(
    expect.arrayContaining(["text.img", "traffic.pcap"]),
  );
});

describe("an option beside a file", () => {
  const YAML = `
    listen: [{ name: own, url: "tcp://127.0.0.1:1" }]
    limits: { inCapsuleSize: 0, maxTransferSize: 64k }
    subsystems:
      - { nqn: nqn.file, serial: kept, listeners: [own], namespaces: [size=1m, size=2m] }`;

  it("takes the place of the file's, and leaves the rest", async () => {
    const { url } = await serve({
      config: fileOf(YAML),
      listen: [`${ANY_PORT},name=own`],
      nqn: "nqn.flag",
      namespaces: ["size=3m"],
      limits: { maxTransferSize: "128k" },
    });
    const { controller, namespaces } = await hostOf(url);
    expect(controller).toMatchObject({ subnqn: "nqn.flag", ioccsz: 4, mdts: 5 });
    expect(controller.sn.trim()).toBe("kept");
    expect(namespaces.map(({ size }) => size)).toEqual([3 * MIB]);
  });

  it("is refused where it could mean either subsystem", async () => {
    const config = fileOf(`${YAML}\n      - nqn: nqn.other`);
    await expect(startTarget({ config, nqn: "x" })).rejects.toThrow(/has 2 subsystems, so `nqn`/);
  });

  it.each([
    [YAML, { limits: { maxTransferSize: "100k" } }, /^maxTransferSize must be a power of two/],
    [YAML, { namespaces: ["size=1000"] }, /^a size of 1000 bytes/],
    ["cntlidMax: 5", { cntlidMin: 10 }, /^cntlidMax must be a whole number from 10/],
  ])("is the one at fault where the file is sound: %#", async (yaml, beside, message) => {
    await expect(startTarget({ config: fileOf(yaml), ...beside })).rejects.toMatchObject({
      code: "usage",
      message: expect.stringMatching(message),
    });
  });

  it("may replace a value that the target would refuse", async () => {
    const config = fileOf("namespaces: [{ size: 1000 }]\nlimits: { maxIoQueues: 0 }");
    const beside = { listen: [ANY_PORT], namespaces: ["size=1m"], limits: { maxIoQueues: 1 } };
    expect((await serve({ config, ...beside })).subsystems).toHaveLength(1);
  });

  it("is not blamed on the file", async () => {
    const starting = startTarget({ config: fileOf("seed: 1"), memoryCap: "lots" });
    await expect(starting).rejects.toThrow(/^`memoryCap` must be/);
  });
});

it.each([
  ["namespaces:\n- file: a.img\n  size: 1m\n- nsid: 2\n  size: 1000", /:5: a size of 1000 bytes/],
  ["seed: 1\nnamespaces: [nsid=1, nsid=1]", /:2: two namespaces have nsid 1/],
  ["namespaces:\n- size=1m\n- sise=1m", /:3: .*did you mean size\?/],
  ["listen:\n- tcp://127.0.0.1\n- udp://127.0.0.1", /:3: there is no udp:\/\/ transport/],
  ["subsystems:\n- nqn: a\n  listeners:\n  - lost", /:4: there is no listener lost/],
  ["faults:\n- kind: stall\n- status: medium-error", /:3: unknown status/],
  ["limits:\n  maxIoQueues: 1\n  maxTransferSize: 100k", /:3: .*power of two/],
  ["seed: 1\nmemoryCap: lots", /:2: memoryCap must be/],
  ["subsystems:\n- nqn: a\n- serial: b\n  nqn: a", /:4: the NQN a is taken/],
  ["seed: 1\nhosts:\n- { nqn: a, tlsKey: 'env:NVMEOF_UNSET' }", /:3: .*NVMEOF_UNSET/],
])("gives the line of what the target refuses in %j, and makes nothing", async (yaml, message) => {
  const config = fileOf(yaml);
  await expect(startTarget({ config })).rejects.toMatchObject({
    code: "bad-file",
    message: expect.stringMatching(message),
  });
  expect(readdirSync(dirname(config))).toEqual(["target.yaml"]);
});

describe("another program's file", () => {
  const nvmetcli = {
    hosts: [{ nqn: "alpha" }],
    ports: [
      {
        portid: 0,
        addr: { trtype: "tcp", traddr: "0.0.0.0", trsvcid: "0" },
        subsystems: ["disks"],
      },
    ],
    subsystems: [
      {
        nqn: "disks",
        attr: { allow_any_host: "0" },
        allowed_hosts: ["alpha"],
        namespaces: [{ nsid: 5, enable: 1, device: { path: "real.img" } }],
      },
    ],
  };

  it("has its disk opened only when that is asked for", async () => {
    const config = fileOf(nvmetcli, "config.json");
    const disk = join(dirname(config), "real.img");
    writeFileSync(disk, noise(8192));

    const { url, printed } = await targetProcess(config);
    await expect(hostOf(`${url}/disks`)).rejects.toThrow();
    const [standIn] = (await hostOf(url, { hostnqn: "alpha" })).namespaces;
    await standIn.write(0, noise(512, 1));
    expect(standIn).toMatchObject({ nsid: 5, size: 1024 * MIB });
    expect(printed.stderr).toMatch(/note: 1 GiB of memory stands in for real.img/);
    expect([readFileSync(disk), existsSync(`${disk}.nvmeof.json`)]).toEqual([noise(8192), false]);

    const opened = await serve({ config, openDevices: true });
    const [real] = (await hostOf(opened.url, { hostnqn: "alpha" })).namespaces;
    expect(opened.url).toMatch(/^tcp:\/\/127.0.0.1:/);
    expect(await real.read(0, 2)).toEqual(noise(8192));
    await expect(real.write(0, noise(4096))).rejects.toMatchObject({ code: "writes-refused" });
  });

  it("comes with a command that connects", async () => {
    const { child, printed } = start(["target", fileOf(nvmetcli, "config.json")]);
    await new Promise((resolve) => child.stdout.once("data", resolve));
    const command = /nvmeof (connect .*)/.exec(printed.stdout)[1].split(" ");
    expect((await nvmeof(...command)).status).toBe(0);
  });
});

it("refuses a file of 100 MB, and one that is not there, as bad files", async () => {
  const config = fileOf("");
  truncateSync(config, 100e6);
  const { status, stdout } = await nvmeof("target", config, "--json");
  expect([status, JSON.parse(stdout).error]).toEqual([
    2,
    { code: "bad-file", message: `${config}: it is larger than the limit of 8388608 bytes` },
  ]);
  await expect(startTarget({ config: `${config}x` })).rejects.toThrow(/cannot read .*no such file/);
});
