// `nvmeof nvme` as a user meets it. test/interop compares its output with nvme-cli's.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { HOST_SECRET, TLS_KEY } from "../fixtures/secrets.js";
import { connect, startTarget } from "../support/closing.js";
import { fileOf, scratchFolder, start } from "../support/command-line.js";
import { nvmeofHere } from "../support/in-process.js";
import { HOST_NQN, noise, NQN } from "../support/lab.js";

/** A target, and a way to give it a line: the verb, and then what follows the URL. */
async function served(options = {}) {
  const target = await startTarget({ nqn: NQN, namespaces: [{ size: "1m" }], ...options });
  const nvme = (line) => {
    const [verb, ...flags] = line.split(" ");
    return nvmeofHere("nvme", verb, target.url, ...flags);
  };
  const output = async (line) => {
    const { status, stdout, stderr } = await nvme(line);
    expect(status, stderr).toBe(0);
    return stdout;
  };
  const json = async (line) => JSON.parse(await output(`${line} -o json`));
  const failure = async (line) => {
    const { status, stdout } = await nvme(`${line} --json`);
    return { status, ...JSON.parse(stdout).error };
  };
  return { target, nvme, output, json, failure };
}

const imageIn = (folder) => ({ file: join(folder, "disk.img"), size: "1m" });
const PATTERN = noise(1024);

it.each(["tcp", "iwarp", "roce", "ib", "fc"])(
  "writes and reads on %s, with a secret",
  async (scheme) => {
    const hosts = [{ nqn: HOST_NQN, dhchapSecret: HOST_SECRET }];
    const { output } = await served({ listen: [`${scheme}://127.0.0.1:0`], hosts });
    const host = `--nqn=${NQN} --hostnqn=${HOST_NQN} --dhchap-secret=${HOST_SECRET}`;
    await output(`write -s 0x10 -d ${fileOf(PATTERN)} ${host}`);
    expect(await output(`read -s 020 -c 1 ${host}`)).toBe(PATTERN.toString("latin1"));
  },
);

it("reaches a target through TLS, the local drive, and a discovery controller", async () => {
  const listen = [{ url: "tcp://127.0.0.1:0", tls: true }, "tcp://127.0.0.1:0"];
  const { json, target } = await served({ listen, hosts: [{ nqn: HOST_NQN, tlsKey: TLS_KEY }] });
  expect(await json(`id-ctrl --hostnqn=${HOST_NQN} --tls-key=${TLS_KEY}`)).toMatchObject({
    subnqn: NQN,
  });
  expect((await nvmeofHere("nvme", "list-ns", "pcie://")).stdout).toContain("[   0]:0x1\n");
  const discovery = `${target.urls[1]}/nqn.2014-08.org.nvmexpress.discovery`;
  expect((await nvmeofHere("nvme", "id-ctrl", discovery, "-H")).stdout).toContain(
    "[1:0] : 0x2\tDiscovery Controller",
  );
});

describe("the guard", () => {
  const pattern = () => fileOf(PATTERN);
  const changes = (nsid) => [
    `write -n ${nsid} -d ${pattern()} --force`,
    `dsm -n ${nsid} -d -s 0 -b 1`,
    `resv-register -n ${nsid} -k 1`,
    `resv-acquire -n ${nsid} -c 1 -t 1`,
    `resv-release -n ${nsid} -c 1 -a 1`,
    `io-passthru -n ${nsid} -O 8`,
    `admin-passthru -n ${nsid} -O 0x80`,
    `format -n ${nsid} --force`,
  ];
  const WIDER = [
    "format -n -1",
    "set-feature -n 1 -f 6 -V 0",
    "admin-passthru -n 1 -O 0x0d -4 1",
    "admin-passthru -O 0x84 -4 2",
    "admin-passthru -O 0x14 -4 1",
  ];

  it("lets only a scratch namespace be changed, until it is lifted", async () => {
    const { target, output, failure } = await served({
      namespaces: [{ size: "1m" }, imageIn(scratchFolder())],
    });
    const [, image] = (await connect(target.url)).namespaces;
    await image.write(0, noise(2048));
    for (const line of [...changes(2), ...WIDER]) {
      expect(await failure(line), line).toMatchObject({ status: 2, code: "writes-refused" });
    }
    expect(await output("read -n 2 -z 2Ki")).toBe(noise(2048).toString("latin1"));
    expect(await output("resv-report -n 2")).toContain("gen       : 0");
    for (const line of changes(1)) await output(line);
    for (const line of changes(2)) await output(`${line} --allow-writes`);
    expect(await output("read -n 2 -z 2Ki")).toBe("\0".repeat(2048));
  });

  it("takes no other target's word for what is scratch", async () => {
    const { failure } = await served({
      nqn: undefined,
      namespaces: undefined,
      subsystems: [{ nqn: NQN, model: "Array", namespaces: [{ size: "1m" }] }],
    });
    expect((await failure("format")).message).toMatch(
      /^Format NVM may change .* not this emulator; .* --allow-writes$/,
    );
  });
});

describe("data", () => {
  it("comes from a pipe, and zeroes fill its last block", async () => {
    const { target, output } = await served();
    const { child, ended } = start(["nvme", "write", target.url, "--start=3"]);
    child.stdin.end("hello\n");
    expect((await ended).stderr).toBe(
      "note: zeroes fill the 506 bytes after the data\nwrite: Success\n",
    );
    expect(await output("read -s 3")).toBe("hello\n".padEnd(512, "\0"));
  });

  it("that falls short of a passthru's length gets a note", async () => {
    const { nvme, output } = await served();
    const { stderr } = await nvme(`io-passthru -n 1 -O 1 -l 512 -p 0x2e -i ${fileOf("hello")}`);
    expect(stderr).toContain("note: --prefill fills the 507 bytes after the data\n");
    expect(await output("read")).toBe("hello".padEnd(512, "."));
  });

  it("replaces only a file of its own size, and never an image", async () => {
    const image = imageIn(scratchFolder());
    const { output, failure } = await served({ namespaces: [image] });
    const [notes, earlier] = [fileOf("my notes\n"), fileOf(noise(512))];
    for (const line of [`read -d ${notes}`, `admin-passthru -O 6 -4 1 -l 4096 -i ${notes}`]) {
      expect((await failure(line)).message).toMatch(
        /9 bytes of something else, which only --force/,
      );
    }
    expect((await failure(`read -d ${image.file} --force`)).message).toContain("it is an image");
    expect((await failure(`read -s 1M -d ${earlier}`)).message).toContain(
      "LBA Out of Range (0x6080)",
    );
    expect([readFileSync(notes, "utf8"), readFileSync(earlier)]).toEqual([
      "my notes\n",
      noise(512),
    ]);

    await output(`read -d ${earlier}`);
    await output(`read -d ${notes} --force`);
    for (const path of [earlier, notes]) expect(readFileSync(path)).toEqual(Buffer.alloc(512));
  });

  it("has each block's metadata in it, unless the controller makes that", async () => {
    const { output } = await served();
    await output("format -l 2 -m 1 -i 1");
    await output(`write -p 8 -r 5 -s 5 -d ${fileOf(PATTERN)}`);
    expect(await output("read -p 15 -r 5 -s 5 -c 1")).toBe(PATTERN.toString("latin1"));
    const extended = Buffer.from(await output("read -s 5"), "latin1");
    expect([extended.length, extended.readUInt32BE(516)]).toEqual([520, 5]);
    await output("format -b 4096");
    expect(await output("id-ns -H")).toMatch(/Data Size: 4096 bytes .*\(in use\)/);
  });

  it("is not sent in a dry run", async () => {
    const { output, json } = await served();
    expect(await output(`write -w -s 0xffffffffffffffff -f -d ${fileOf(PATTERN)}`)).toContain(
      "control      : 4000\nnblocks      : 0001\nslba         : ffffffffffffffff\n",
    );
    expect(await json("smart-log")).toMatchObject({ host_write_commands: 0 });
  });
});

it("is the same host each time, and keeps a key of 64 bits exact", async () => {
  const { output, failure } = await served();
  await output("resv-register -k 0xffffffffffffffff");
  await output("resv-acquire -c 18446744073709551615 -t 2");
  expect(await output("resv-report -o json")).toContain('"rkey": 18446744073709551615,');
  await output("read");
  expect(await failure(`read --hostnqn=${HOST_NQN}`)).toMatchObject({
    status: 1,
    code: "command-failed",
    message: expect.stringContaining("NVMe status: Reservation Conflict"),
  });
});

it("gives up on a command after --timeout", async () => {
  const { target, failure } = await served();
  await target.addFault({ kind: "stall", opcode: "read" });
  expect(await failure("read --timeout=50 --keep-alive-tmo=0.4")).toMatchObject({
    status: 1,
    code: "timeout",
  });
});

it("names the cause of a mistake", async () => {
  const { failure } = await served({ namespaces: [{ size: "1m" }, { size: "1m" }] });
  const large = join(scratchFolder(), "large");
  writeFileSync(large, Buffer.alloc(2 ** 21));
  const mistakes = {
    "id-ns": /2 namespaces \(1, 2\); choose one with -n/,
    "id-ns -n 0x100000000": /from 0 to 4294967295/,
    "id-ns -n 08": /whole number/,
    "read -n 3": /has no namespace 3/,
    "read -n 1 -z 2Mi": /moves at most 1048576 bytes/,
    "read -n 1 -y 8": /no separate buffer for metadata/,
    "write -n 1 -d /dev/null": /is empty/,
    "write -n 1 -d missing": /cannot read missing: no such file/,
    [`write -n 1 -d ${large}`]: /more than the 1048576 bytes of one command/,
    "dsm -n 1 -d -s 8 -b 1,2": /a number each for every range/,
    "get-log -i 2": /give --log-id and --log-len/,
    "get-log -i 2 -l 6": /multiple of 4/,
    "set-feature -f 6 -v 1": /too many arguments/,
    "format -n 1 -b 1000": /no format has blocks of 1000 bytes/,
    "io-passthru -n 1 -O 2 -l 512 -w": /fetches data/,
    "io-passthru -n 1 -O 8 -l 512 -i missing": /moves no data/,
    [`io-passthru -n 1 -O 1 -w -i ${large}`]: /give --data-len/,
    [`set-feature -f 0xc0 -d ${large}`]: /give --data-len/,
  };
  for (const [line, cause] of Object.entries(mistakes)) {
    expect(await failure(line), line).toMatchObject({
      status: 2,
      message: expect.stringMatching(cause),
    });
  }
});

it("the manual has each verb, with each of its flags", async () => {
  const page = readFileSync(new URL("../../docs/nvme.md", import.meta.url), "utf8");
  const verbs = (await nvmeofHere("nvme", "--help")).stdout.match(
    /(?<=^ {2})[\w-]+(?= \[options)/gm,
  );
  expect(verbs).toHaveLength(21);
  for (const verb of verbs) {
    const [own] = (await nvmeofHere("nvme", verb, "--help")).stdout.split("-o, --output-format");
    const flags = own
      .match(/(?<=^ {2})(-\w, )?--[\w-]+/gm)
      .map((each) => `\`${each.replace(",", "")}\``);
    const row = page.split("\n").find((line) => line.split("|")[1]?.includes(`\`${verb}\``));
    expect(row).toContain(flags.join(", "));
  }
});

describe("discover", () => {
  const addressOf = ({ url }) => ["-t", "tcp", "-a", "127.0.0.1", "-s", new URL(url).port];

  it("takes a line that was written for nvme-cli", async () => {
    const { target } = await served();
    const discover = (flags) => nvmeofHere("discover", ...addressOf(target), ...flags.split(" "));
    expect(
      await discover("-v --host-iface=lo --host-traddr=none -J none -D --tos=4"),
    ).toMatchObject({
      status: 0,
      stdout: expect.stringContaining(`subnqn:  ${NQN}`),
      stderr: "note: --tos is ignored: it tunes the kernel's host\n",
    });
    expect((await nvmeofHere("nvme", "discover", ...addressOf(target))).stdout).toContain(NQN);
    expect((await discover("-f nowhere0")).stderr).toContain(
      '--host-iface: no interface "nowhere0"',
    );
    expect(await discover("--tls")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("--tls-key"),
    });

    const path = join(scratchFolder(), "log");
    await discover(`--raw=${path}`);
    const log = readFileSync(path);
    expect([log.length, log.readUInt32LE(8), log.indexOf(NQN)]).toEqual([3072, 2, 1024 + 256]);
    expect((await discover("-o binary")).stdout).toBe(log.toString("latin1"));
    for (const flags of [`--raw=${path} -o json`, "-o binary --json"]) {
      expect(JSON.parse((await discover(flags)).stdout).records, flags).toHaveLength(2);
    }
  });

  it("prints changes as they come, until it is interrupted", async () => {
    const { target } = await served();
    const { child, ended, printed } = start(["discover", ...addressOf(target), "-p", "-o", "json"]);
    const lines = () =>
      printed.stdout
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line));
    await expect.poll(lines, { timeout: 20_000 }).toHaveLength(1);
    await target.addReferral("tcp://127.0.0.1:9");
    await expect.poll(lines, { timeout: 20_000 }).toMatchObject([
      { event: "log", records: [{ subnqn: NQN }, {}] },
      { event: "change", added: [{ trsvcid: "9" }], removed: [] },
    ]);
    child.kill("SIGINT");
    expect((await ended).status).toBe(0);
  });
});

describe("the library", () => {
  it.each(["tcp", "iwarp", "roce", "fc", "pcie"])("fuses two commands on %s", async (scheme) => {
    const url =
      scheme === "pcie"
        ? "pcie://"
        : (await served({ listen: [`${scheme}://127.0.0.1:0`] })).target.url;
    const connection = await connect(url, { nrIoQueues: 2 });
    const swap = (expected, data) =>
      connection.fused({ opcode: 5, nsid: 1, data: expected }, { opcode: 1, nsid: 1, data });
    await swap(Buffer.alloc(512), noise(512));
    await expect(swap(Buffer.alloc(512), Buffer.alloc(512, 1))).rejects.toMatchObject({
      statusName: "compare-failure",
    });
    expect(await connection.namespaces[0].read(0, 1)).toEqual(noise(512));
  });

  it("sends a command on the queue that it is told to, and decodes the pages", async () => {
    const connection = await connect((await served()).target.url, { nrIoQueues: 3 });
    for (const queue of [3, 3, 1]) {
      await expect(connection.io({ opcode: 0x80, nsid: 1 }, { queue })).rejects.toThrow(
        "invalid-opcode",
      );
    }
    await expect(connection.io({ opcode: 0 }, { queue: 4 })).rejects.toThrow("from 1 to 3");
    expect((await connection.errorLog(3)).errors.map(({ sqid }) => sqid)).toEqual([1, 3, 3]);
    expect(await connection.smartLog()).toMatchObject({
      num_err_log_entries: 3n,
      avail_spare: 100,
    });
    expect(await connection.idNs(1)).toMatchObject({ nsze: 2048n });
    expect((await connection.getFeature(7)).fields).toMatchObject({
      "Number of IO Submission Queues Allocated (NSQA)": 3,
    });
    const effects = { logId: 5, logLen: 4096 };
    expect(await connection.getLog({ ...effects, xferLen: 1000 })).toEqual(
      await connection.getLog(effects),
    );
  });
});
