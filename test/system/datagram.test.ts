// What roce:// and ib:// must do on UDP, beyond what every transport does in test/conformance.

import { createSocket } from "node:dgram";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { discover, runJobs } from "nvmeof";
import { Random } from "@nvmeof/wire";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { connect, startTarget } from "../support/closing.js";
import { scratchFolder, start } from "../support/command-line.js";
import { noise } from "../support/lab.js";

const VERIFIED = { rw: "randwrite", bsrange: "512-64k", size: "1m", iodepth: 8, verify: "crc32c" };
/** Linux answers on all of 127/8, so a test can have port 4791 to itself. */
const onLinux = it.runIf(process.platform === "linux");
const ownAddress = (last) => `127.${128 | ((process.pid >> 8) & 127)}.${process.pid & 255}.${last}`;
const udpPortOf = (url) => Number(/(\d+)$/.exec(url)[1]);

async function udpSocket(address = "127.0.0.1", port = 0) {
  const socket = createSocket({ type: "udp4", recvBufferSize: 2 ** 20 });
  onTestFinished(() => void socket.close());
  await once(socket.bind(port, address), "listening");
  return socket;
}

/** Passes datagrams between one host at a time and `port`, and mistreats some that carry data. */
async function badRelay(port) {
  const relay = await udpSocket();
  const random = new Random(4791);
  const struck = { lost: 0, doubled: 0, overtaken: 0, spoiled: 0 };
  let hostPort, held;
  relay.on("message", (datagram, from) => {
    if (from.port !== port) hostPort = from.port;
    const pass = () => relay.send(datagram, from.port === port ? hostPort : port, "127.0.0.1");
    const fate = datagram.length > 1024 ? Object.keys(struck)[random.below(60)] : undefined;
    if (fate) struck[fate]++;
    if (fate === "lost") return;
    if (fate === "overtaken") return void (held = pass);
    if (fate === "spoiled") datagram[100 + random.below(900)] ^= 1;
    if (fate === "doubled") pass();
    pass();
    held = void held?.();
  });
  return { port: relay.address().port, struck };
}

describe.each(["roce", "ib"])("%s://", (scheme) => {
  const listen = [`${scheme}://127.0.0.1:0`];

  it("serves several hosts and threads at once", async () => {
    const { url } = await startTarget({ listen });
    const runs = [1, 2, 1].map((threads, host) => {
      const job = { ...VERIFIED, numjobs: 2, offset: `${2 * host}m`, offset_increment: "1m" };
      return runJobs({ target: url, threads, jobs: [job] });
    });
    const jobs = (await Promise.all(runs)).flatMap((run) => run.jobs);
    expect(jobs.map(({ error, read }) => [error, read.io_bytes > 0])).toEqual(
      Array(6).fill([0, true]),
    );
  });

  it("says at once that nothing listens", async () => {
    const target = await startTarget({ listen });
    await target.close();
    await expect(discover(target.url)).rejects.toMatchObject({
      code: "unreachable",
      message: expect.stringMatching(/UDP port \d+ is closed; is a target listening there\?$/),
    });
  });

  it("says what to do about a port that is taken", async () => {
    const { url } = await startTarget({ listen });
    await expect(startTarget({ listen: [url] })).rejects.toMatchObject({
      code: "address-in-use",
      message: expect.stringMatching(/^cannot listen on UDP .*take port 0/),
    });
  });

  it("warns once of datagrams that are not its own, and goes on", async () => {
    const log = { debug() {}, info() {}, warn: vi.fn() };
    const { url } = await startTarget({ listen, log });
    const stranger = await udpSocket();
    for (let bytes = 0; bytes < 100; bytes++)
      stranger.send(noise(bytes), udpPortOf(url), "127.0.0.1");
    expect((await discover(url)).records).not.toEqual([]);
    expect(log.warn).toHaveBeenCalledTimes(1);
  });
});

describe("roce://", () => {
  it("keeps every byte through a relay that loses, doubles, reorders and spoils", async () => {
    const { url, subsystems } = await startTarget({ listen: ["roce://127.0.0.1:4420?udp=0"] });
    const { port, struck } = await badRelay(udpPortOf(url));
    const target = `roce://127.0.0.1/${subsystems[0]}?udp=${port}`;
    const { jobs } = await runJobs({ target, jobs: [VERIFIED] });
    expect(jobs).toMatchObject([{ error: 0, read: { io_bytes: jobs[0].write.io_bytes } }]);
    expect(Math.min(...Object.values(struck))).toBeGreaterThan(0);
  });

  it("has a target's listeners share a UDP port, and discovery lead to each", async () => {
    const { urls } = await startTarget({ listen: ["roce://127.0.0.1:0", "roce://127.0.0.1:0"] });
    expect([new Set(urls).size, new Set(urls.map(udpPortOf)).size]).toEqual([2, 1]);
    const { paths } = await connect(urls);
    expect(paths.map(({ state }) => state)).toEqual(["live", "live"]);
    await expect(discover(`roce://127.0.0.1:1?udp=${udpPortOf(urls[0])}`)).rejects.toThrow(
      /connection manager has no such port/,
    );
  });

  onLinux("answers another stack at port 4791, with the ICRC of an IPv4 ID of 0", async () => {
    const [ours, theirs] = [ownAddress(1), ownAddress(2)];
    await startTarget({ listen: [`roce://${ours}`] });
    const [inbox, sender] = [await udpSocket(theirs, 4791), await udpSocket(theirs)];
    const icrcOf = (packet, id, from, fromPort, to) => {
      const word = (value) => [value >> 8, value & 0xff];
      const ip = [
        0x45,
        0xff,
        ...word(packet.length + 32),
        ...word(id),
        0x40,
        0,
        0xff,
        17,
        0xff,
        0xff,
      ];
      const udp = [...word(fromPort), ...word(4791), ...word(packet.length + 12), 0xff, 0xff];
      const addresses = `${from}.${to}`.split(".").map(Number);
      const masked = [...packet].with(4, 0xff);
      return crc32(Buffer.from([...Array(8).fill(0xff), ...ip, ...addresses, ...udp, ...masked]));
    };
    // A REQ for service 0, which is rejected.
    const request = (id, spoil) => {
      const bytes = Buffer.alloc(280);
      bytes.write("6400ffff0000000100000000" + "8001000000000001" + "01070203", "hex");
      bytes.writeUInt16BE(0x10, 36);
      bytes.writeUInt32BE(id, 44);
      const icrc = icrcOf(bytes.subarray(0, -4), 0x1234, theirs, sender.address().port, ours);
      bytes.writeInt32LE(icrc ^ spoil, 276);
      sender.send(bytes, 4791, ours);
    };
    request(1, 1);
    request(2, 0);
    const [reject] = await once(inbox, "message");
    expect([reject.readUInt16BE(36), reject.readUInt32BE(48)]).toEqual([0x12, 2]);
    expect(reject.readUInt32LE(276)).toBe(icrcOf(reject.subarray(0, -4), 0, ours, 4791, theirs));
  });

  onLinux("works between two processes on port 4791 without koffi, and both exit", async () => {
    const hider = join(scratchFolder(), "hide.cjs");
    writeFileSync(
      hider,
      `const Module = require("module"), load = Module._load;
       Module._load = (name, ...rest) => {
         if (name !== "koffi") return load(name, ...rest);
         console.error("koffi is hidden");
         throw new Error(name);
       };`,
    );
    const options = { nodeFlags: ["--require", hider] };
    const url = `roce://${ownAddress(3)}`;
    const target = start(["target", "--json", "--listen", url], options);
    await once(target.child.stdout, "data");
    const job = ["--name=a", "--rw=write", "--bs=64k", "--size=256k", "--verify=crc32c"];
    const ended = { status: 0, stderr: expect.stringContaining("koffi is hidden") };
    expect(await start(["run", "--target", url, ...job], options).ended).toMatchObject(ended);
    target.child.kill();
    expect(await target.ended).toMatchObject(ended);
  });
});
