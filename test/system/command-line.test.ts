import { once } from "node:events";
import { closeSync, existsSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { nvmeof, scratchFolder, start, targetProcess } from "../support/command-line.js";
import { foreignProxy } from "../support/foreign-proxy.js";

const NQN = "nqn.2026-12.local.nvmeof:default";
const words = (text) => text.split(" ");
const json = async (...args) => JSON.parse((await nvmeof(...args)).stdout);
const waitFor = (check) => vi.waitFor(check, { timeout: 30_000 });

function jobFile(text) {
  const path = join(scratchFolder(), "job.fio");
  writeFileSync(path, text);
  return path;
}

/** The URL of a server that is no target. With no handler, nothing listens there any more. */
async function otherServer(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `tcp://127.0.0.1:${server.address().port}`;
  if (handler) onTestFinished(() => void server.close());
  else await once(server.close(), "close");
  return url;
}

describe("target", () => {
  it.each(["SIGINT", "SIGTERM"])(
    "says that it is ready, and leaves in good order on %s",
    async (signal) => {
      const file = join(scratchFolder(), "disk.img");
      const { ready, url, child, ended } = await targetProcess(
        "--namespace",
        `file=${file},size=1m,scratch`,
      );
      expect(ready).toEqual({
        event: "ready",
        listeners: [expect.stringMatching(/^tcp:\/\/127.0.0.1:\d+$/)],
        subsystems: [NQN],
      });
      await nvmeof("run", "--target", url, "--rw=write", "--bs=64k");
      child.kill(signal);
      const { status, stdout, stderr } = await ended;
      expect([status, stdout]).toEqual([0, `${JSON.stringify(ready)}\n`]);
      expect(JSON.parse(stderr.split("\n")[0])).toMatchObject({
        level: 30,
        msg: "controller created",
      });
      expect(readFileSync(file).subarray(-512)).not.toEqual(Buffer.alloc(512));
    },
  );

  it("prints a command that connects to it", async () => {
    const { printed } = start(["target", "--listen", "tcp://127.0.0.1:0"]);
    await waitFor(() => expect(printed.stdout).toMatch(/Ctrl-C/));
    const { stdout } = await nvmeof(...words(/nvmeof (connect .*)/.exec(printed.stdout)[1]));
    expect(stdout).toMatch(/namespace 1 +1 GiB in 512-byte blocks/);
  });
});

describe("discover and connect", () => {
  it("take nvme-cli's flags, and print its shapes", async () => {
    const port = new URL((await targetProcess()).url).port;
    const address = words(`-t tcp -a 127.0.0.1 -s ${port}`);
    expect(await json("discover", ...address, "-o", "json")).toMatchObject({
      genctr: 4,
      records: [
        { trtype: "tcp", subtype: "nvme subsystem", portid: 1, trsvcid: port, subnqn: NQN },
        { subtype: "current discovery subsystem", portid: 1, trsvcid: port },
      ],
    });
    expect((await nvmeof("discover", ...address)).stdout).toMatch(
      /Number of Records 2, Generation counter 4\n=====Discovery Log Entry 0======\ntrtype: {2}tcp\n/,
    );
    expect(
      await json("connect", ...address, "-n", NQN, "-g", "-G", "--ctrl-loss-tmo", "-1", "--json"),
    ).toMatchObject({
      controller: { mn: "nvmeof emulator".padEnd(40), subnqn: NQN, mdts: 8, ioccsz: 1028 },
      namespaces: [
        {
          ...{ nsid: 1, nsze: 2_097_152, flbas: 0 },
          lbafs: [
            [0, 9],
            [0, 12],
            ...[9, 12].flatMap((ds) => [8, 16, 64].map((ms) => [ms, ds])),
          ].map(([ms, ds]) => ({ ms, ds, rp: 0 })),
        },
      ],
    });
  });

  it("take -n beside a UDP port, and nvme-cli's name for RoCE", async () => {
    const { url } = await targetProcess(
      "--listen=roce://127.0.0.1:0",
      "--listen=roce://127.0.0.44",
    );
    for (const address of [[url], words("-t rdma -a 127.0.0.44")]) {
      const { controller } = await json("connect", ...address, "-n", NQN, "--json");
      expect(controller.subnqn).toBe(NQN);
    }
  });

  it("say when discovery points to another address", async () => {
    const target = await targetProcess();
    const { host } = new URL(await foreignProxy({ url: target.url, subsystems: [] }));
    const { status, stderr } = await nvmeof("connect", `tcp://${host}`);
    expect([status, stderr]).toEqual([
      0,
      `note: discovery at tcp://${host} points to ${target.url}/${NQN}\n`,
    ]);
  });
});

describe("run", () => {
  it("takes a file, flags as its defaults, and overrides", async () => {
    const file = jobFile(
      "[global]\nioengine=libaio\nsize=1m\n[a]\nrw=randwrite\nbs=8k\nverify=md5\n",
    );
    const { status, stdout, stderr } = await nvmeof(
      "run",
      ...words("-bs=64k --iodepth 8 --norandommap"),
      file,
      ...words("--override size=2m --output-format=json+"),
    );
    const { jobs, nvmeof: ours } = JSON.parse(stdout);
    expect([status, ours]).toEqual([
      0,
      { mode: "measured", transport: "pcie", ioQueues: 1, maxInFlight: 8 },
    ]);
    expect(jobs[0].write).toMatchObject({ total_ios: 256, clat_ns: { bins: expect.any(Object) } });
    expect(stderr).toMatch(/runs on pcie:\/\//);
  });

  it("prints fio's text, and says that it was measured", async () => {
    const { stdout } = await nvmeof("run", "--name=a", "--size=1m");
    expect(stdout).toMatch(
      /^nvmeof: measured over pcie.*\n\na: \(groupid=0, jobs=1\): err= 0.*\n +read: IOPS=/,
    );
  });

  it("fails, with its results, when data does not verify", async () => {
    const { url } = await targetProcess("--namespace=null,size=1m");
    const { status, stdout, stderr } = await nvmeof(
      "run",
      "--target",
      url,
      ...words("--rw=write --verify=crc32c --verify_fatal=1 --json"),
    );
    expect([status, JSON.parse(stdout).jobs[0].error]).toEqual([1, 84]);
    expect(stderr).toMatch(/^nvmeof: job job: verify failed/m);
  });

  it("lets no name that a target gives steer the terminal", async () => {
    const target = await targetProcess();
    const url = await foreignProxy({ url: target.url, subsystems: [NQN] }, "nqn.\x1b[2J\0");
    const { stderr } = await nvmeof("run", "--target", url, "--rw=write");
    expect(stderr).toContain("of nqn.?[2J, which is not this emulator");
  });

  it("refuses to write to a real array, and a dry run says what it would do", async () => {
    const { url, ready } = await targetProcess();
    const args = [
      "run",
      "--target",
      await foreignProxy({ url, ...ready }),
      ...words("--rw=write --offset=1m --size=1m"),
    ];
    const refused = await nvmeof(...args);
    expect([refused.status, refused.stdout]).toEqual([2, ""]);
    expect(refused.stderr).toContain(`namespace 1 (1 GiB) of ${NQN}`);
    expect((await nvmeof(...args, "--dry-run")).stdout).toMatch(
      /would CHANGE bytes 1048576 to 2097152 of namespace 1 \(1 GiB\)\nIt would be refused/,
    );
  });

  describe("when interrupted", () => {
    async function underWay(...flags) {
      const file = join(scratchFolder(), "disk.img");
      const target = await targetProcess(`--namespace=file=${file},size=64k,scratch`);
      const run = start([
        "run",
        "--target",
        target.url,
        ...words("--rw=write --time_based --runtime=1h --json"),
        ...flags,
      ]);
      await waitFor(() => expect(readFileSync(file).subarray(-512)).not.toEqual(Buffer.alloc(512)));
      return { target, run };
    }

    it.each([
      ["is well", undefined, []],
      ["is well, on two threads", undefined, ["--threads=2", "--numjobs=2", "--group_reporting"]],
      ["has frozen", "SIGSTOP", []],
      [
        "has frozen, on three threads",
        "SIGSTOP",
        words("--threads=3 --numjobs=3 --group_reporting"),
      ],
      ["has died", "SIGKILL", []],
    ])("prints the results so far if the target %s", async (_, signal, flags) => {
      const { target, run } = await underWay(...flags);
      if (signal) target.child.kill(signal);
      run.child.kill("SIGINT");
      const { status, stdout } = await run.ended;
      expect(status).toBe(130);
      expect(JSON.parse(stdout).jobs[0].write.total_ios).toBeGreaterThan(10);
    });

    it("while it is still connecting, has nothing to wait for", async () => {
      const url = await otherServer((socket) => {
        socket.on("error", () => {});
        run.child.kill("SIGINT");
      });
      // With this timeout, a run that waited would fail with another code first.
      const run = start(["run", "--target", url, "--size=1m", "--io-timeout=4", "--json"]);
      const { status, stdout } = await run.ended;
      expect([status, JSON.parse(stdout).error.code]).toEqual([130, "interrupted"]);
    });

    it("by the loss of its target, fails once reconnecting has", async () => {
      const { target, run } = await underWay("--ctrl-loss-tmo=0.2", "--reconnect-delay=0.1");
      target.child.kill("SIGKILL");
      const { status, stdout, stderr } = await run.ended;
      expect([status, JSON.parse(stdout).jobs[0].error]).toEqual([1, 5]);
      expect(stderr).toMatch(/gave up: cannot reach/);
    });
  });

  it.each([
    ["--numjobs=65535 --number_ios=2", 131_070, 65_535],
    ["--iodepth=65535 --number_ios=200000", 200_000, 1],
  ])("reaches the controller's limits with %s, in under 1 GiB", async (flags, ios, ioQueues) => {
    const reportPeak =
      "process.on('exit', () => console.error('peak', process.resourceUsage().maxRSS))";
    const args = words(
      `run --rw=randread --bs=512 --norandommap --group_reporting --json ${flags}`,
    );
    const { stdout, stderr } = await start(args, {
      nodeFlags: ["--import", `data:text/javascript,${reportPeak}`],
    }).ended;
    expect(JSON.parse(stdout)).toMatchObject({
      jobs: [{ error: 0, read: { total_ios: ios } }],
      nvmeof: { ioQueues, maxInFlight: 65_535 },
    });
    expect(Number(/peak (\d+)/.exec(stderr)[1])).toBeLessThan(1024 * 1024);
  });
});

describe("compare --live", () => {
  it("puts each fabric beside the baseline, and says that it measured", async () => {
    const { status, stdout } = await nvmeof(
      ...words("compare --live --override runtime=50ms --override ramp_time=0 --override size=8m"),
    );
    expect(status).toBe(0);
    expect(stdout.match(/^[\w-]+(?=: reads.*\n {2}pcie)/gm)).toEqual([
      "latency-4k",
      "iops-4k",
      "bandwidth-128k",
    ]);
    for (const scheme of ["tcp", "roce", "iwarp", "ib", "fc"]) {
      expect(stdout.match(new RegExp(`^  ${scheme}\\b.*\\d% `, "gm"))).toHaveLength(3);
    }
    expect(stdout).toMatch(/software\s+emulation/);
    expect(stdout).toMatch(/Measured on this machine/);
  });
});

describe.runIf(existsSync("/dev/full"))("a full disk", () => {
  function fullDisk() {
    const descriptor = openSync("/dev/full", "w");
    onTestFinished(() => closeSync(descriptor));
    return descriptor;
  }

  it("under the results is one line and status 1", async () => {
    const stdio = ["ignore", fullDisk(), "pipe"];
    expect(await start(words("connect pcie:// --json"), { stdio }).ended).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^nvmeof: cannot write the results: .*no space left.*\n$/),
    });
  });

  it("under the log does not stop a target", async () => {
    const stdio = ["ignore", "pipe", fullDisk()];
    const { printed } = start(words("target --json --listen tcp://127.0.0.1:0"), { stdio });
    await waitFor(() => expect(printed.stdout).toMatch(/\n/));
    expect((await nvmeof("connect", JSON.parse(printed.stdout).listeners[0])).status).toBe(0);
  });
});

describe("a mistake", () => {
  async function expectFailure(args, status, code, message) {
    const [plain, asJson] = [
      await nvmeof(...args),
      await nvmeof(args[0], "--json", ...args.slice(1)),
    ];
    const lines = plain.stderr.split("\n").filter((line) => line && !line.startsWith("note:"));
    expect({ status: plain.status, stdout: plain.stdout, lines }).toEqual({
      status,
      stdout: "",
      lines: [expect.stringMatching(message)],
    });
    expect([asJson.status, JSON.parse(asJson.stdout)]).toEqual([
      status,
      { error: { code, message: expect.stringMatching(message) } },
    ]);
  }

  it.each([
    ["run --iodpeth=4", /unknown option --iodpeth; did you mean --iodepth\?/],
    ["run --targt tcp://127.0.0.1", /did you mean --target\?/],
    ["run --rw=randraed", /randread/],
    ["run --offset=1000", /not a multiple of the 512-byte block size/],
    ["run --size=1m --threads=two", /must be a number/],
    ["run --size=1m --io-timeout=0", /io-timeout must be from/],
    ["run --size=1m --map a=1", /no job has that filename/],
    ["run --size=1m --pcap x.pcap", /no packets to capture/],
    ["target --listn tcp://127.0.0.1:0", /did you mean --listen\?/],
    ["connect udp://127.0.0.1", /no udp:\/\/ transport/],
    ["connect", /give either a URL/],
    ["compare --live --transports tpc", /did you mean tcp\?/],
    ["comprae", /did you mean compare\?/],
  ])("in `%s` is one line, and status 2", (args, message) =>
    expectFailure(words(args), 2, "usage", message),
  );

  it("in a file names the file and the line", () =>
    expectFailure(
      ["run", jobFile("[a]\nrw=read\niodpeth=4\n")],
      2,
      "bad-file",
      /job.fio:3.*iodepth/,
    ));

  it("of a busy port is status 1", async () =>
    expectFailure(
      ["target", "--listen", await otherServer(() => {})],
      1,
      "address-in-use",
      /already in use/,
    ));

  it("of an absent target is status 1", async () =>
    expectFailure(
      ["run", "--size=1m", "--target", await otherServer()],
      1,
      "unreachable",
      /connection refused/,
    ));

  it("of a wrong NQN is status 1", async () =>
    expectFailure(
      ["connect", `${(await targetProcess()).url}/nqn.wrong`],
      1,
      "no-such-subsystem",
      /has no subsystem nqn.wrong/,
    ));

  it("of another kind of server is status 1", async () => {
    const url = await otherServer((socket) =>
      socket.on("error", () => {}).end("SSH-2.0-Server\r\n"),
    );
    await expectFailure(["discover", url], 1, "protocol", /does not speak NVMe\/TCP/);
  });
});
