import { execFileSync, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statfsSync,
  statSync,
  truncateSync,
} from "node:fs";
import { open } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { connect, startTarget } from "../support/closing.js";
import { fileOf, scratchFolder, targetProcess } from "../support/command-line.js";
import { packed } from "../support/pdus.js";
import { MIB, noise } from "../support/lab.js";

const serve = (...namespaces) => startTarget({ namespaces });

const imageOf = (data = noise(MIB)) => fileOf(data, "disk.img");

async function diskOn(file) {
  const target = await targetProcess(`--namespace=file=${file}`);
  const [disk] = (await connect(target.url, { ctrlLossTmo: 0 })).namespaces;
  return { ...target, disk };
}

describe("an image on a disk that does not answer", () => {
  const TMPFS_MAGIC = 0x01021994;

  /** Each thread of the pool waits to open a pipe, as it would for a disk, until this is undone. */
  function stallThreadPool() {
    const pipe = join(scratchFolder(), "pipe");
    execFileSync("mkfifo", [pipe]);
    const length = Number(process.env.UV_THREADPOOL_SIZE ?? 4);
    const readers = Array.from({ length }, () => open(pipe, "r"));
    return async () => {
      const writer = openSync(pipe, "r+");
      for (const reader of readers) await (await reader).close();
      closeSync(writer);
    };
  }

  it.skipIf(statfsSync(tmpdir()).type === TMPFS_MAGIC)(
    "holds up its own I/O and no Keep Alive, and then makes its writes in order",
    async () => {
      const file = imageOf();
      const { url } = await serve({ file }, "size=1m");
      const connection = await connect(url, { nrIoQueues: 1 });
      const [disk, memory] = connection.namespaces;
      const resume = stallThreadPool();
      const commands = [
        ...[1, 2, 3].map((byte) => disk.write(byte, Buffer.alloc(2048, byte))),
        disk.trim(100, 8),
        disk.flush(),
        ...[200, 300].map((lba) => disk.read(lba, 8)),
      ];
      try {
        // This follows them on their queue, so the target has seen them all.
        await memory.read(0, 1);
        const keepAlive = connection.admin({ opcode: 0x18 }).then(() => "Keep Alive");
        expect(await Promise.race([...commands, keepAlive])).toBe("Keep Alive");
      } finally {
        await resume();
      }
      await Promise.all(commands);
      const written = readFileSync(file);
      expect([1, 2, 3, 6].map((lba) => written[lba * 512])).toEqual([1, 2, 3, 3]);
    },
  );
});

describe("an image that changes under its target", () => {
  const replace = (file) => renameSync(imageOf(), file);

  it.each([
    ["removed", (file) => rmSync(file)],
    ["replaced", replace],
    ["cut short", (file) => truncateSync(file, 4096)],
  ])("takes no write, trim or Flush once it is %s", async (_, harm) => {
    const file = imageOf();
    const { disk, child, ended } = await diskOn(file);
    await disk.write(0, noise(512));
    harm(file);
    const left = existsSync(file) && readFileSync(file, "hex");
    for (const change of [disk.write(0, noise(1024)), disk.trim(0, 8), disk.flush()].map((each) =>
      each.catch((error) => error.statusName),
    )) {
      expect(await change).toBe("write-fault");
    }
    expect(existsSync(file) && readFileSync(file, "hex")).toBe(left);
    child.kill("SIGTERM");
    expect((await ended).stderr).toMatch(/an image file failed: it has been/);
  });

  it("gives no zeroes in place of what was cut off, even if it grows back", async () => {
    const file = imageOf();
    const { disk } = await diskOn(file);
    truncateSync(file, 4096);
    const failure = { statusName: "unrecovered-read-error" };
    await expect(disk.read(100, 1)).rejects.toMatchObject(failure);
    truncateSync(file, MIB);
    await expect(disk.read(100, 1)).rejects.toMatchObject(failure);
  });
});

it("a trim erases its blocks and no others, and frees their space", async () => {
  const data = noise(4 * MIB);
  const file = imageOf(data);
  const [disk] = (await connect((await serve({ file })).url)).namespaces;
  await disk.trim(3, 6000);
  expect(readFileSync(file).equals(data.fill(0, 3 * 512, 6003 * 512))).toBe(true);
  expect(statSync(file).blocks * 512).toBeLessThan(1.5 * MIB);
  expect(disk.identify.dlfeat & 7).toBe(1);
});

it("a trim of a whole large image erases its last block too", async () => {
  const file = join(scratchFolder(), "disk.img");
  const [disk] = (await connect((await serve({ file, size: "1g" })).url)).namespaces;
  await disk.write(2 ** 21 - 1, noise(512));
  await disk.trim(0, 2 ** 21);
  expect((await disk.read(2 ** 21 - 1, 1)).some(Boolean)).toBe(false);
});

describe("starting", () => {
  it("changes nothing in or beside a read-only image", async () => {
    const file = imageOf();
    await expect(serve({ file, readOnly: true, size: "2m" })).rejects.toThrow(/cannot grow/);
    await expect(serve({ file: `${file}2`, readOnly: true, size: "1m" })).rejects.toThrow();
    await serve({ file, readOnly: true });
    expect([readdirSync(dirname(file)), statSync(file).size]).toEqual([["disk.img"], MIB]);
  });

  it("leaves an image as it was if it fails later on", async () => {
    const file = imageOf();
    const taken = await startTarget();
    const grown = { file, size: "2m" };
    for (const options of [
      { listen: [taken.url], namespaces: [grown] },
      { namespaces: [grown, { file: `${file}2` }] },
      { namespaces: [grown], control: join(file, "socket") },
    ]) {
      await expect(startTarget(options)).rejects.toThrow();
      expect([readdirSync(dirname(file)), statSync(file).size]).toEqual([["disk.img"], MIB]);
    }
  });

  it("serves the whole of a resized image on the first command line", async () => {
    const namespace = `file=${join(scratchFolder(), "disk.img")},size=1m`;
    const first = await serve(namespace);
    await first.resizeNamespace("nsid=1,size=3m");
    await first.close();
    expect((await connect((await serve(namespace)).url)).namespaces[0].size).toBe(3 * MIB);
  });
});

describe("a reservation that is to persist", () => {
  const [PERSIST, FORGET] = [3 << 30, 2 << 30];
  const [WRITE_EXCLUSIVE, EXCLUSIVE_ACCESS] = [1 << 8, 2 << 8];

  async function hostOf(url, id) {
    const hostid = `00000000-0000-4000-8000-00000000000${id}`;
    const host = await connect(url, { hostid, ctrlLossTmo: 0 });
    const keyed = (opcode, cdw10, ...keys) =>
      host.io({ opcode, nsid: 1, cdw10, data: packed(16, ...keys) });
    return {
      disk: host.namespaces[0],
      async reserve(persistence, type = WRITE_EXCLUSIVE) {
        await keyed(0x0d, persistence >>> 0, [8, 1, id]);
        await keyed(0x11, type, [0, 1, id]);
      },
      async persists() {
        const data = Buffer.alloc(256);
        await host.io({ opcode: 0x0e, nsid: 1, cdw10: 63, cdw11: 1, data });
        return [host.namespaces[0].identify.rescap & 1, data[9]];
      },
      write: () =>
        host.namespaces[0].write(0, noise(512)).then(
          () => "written",
          (error) => error.statusName,
        ),
    };
  }

  it.each([
    [PERSIST, "reservation-conflict", 2],
    [FORGET, "written", 1],
  ])("with CPTPL %i, after a kill, a stranger's write is: %s", async (cptpl, outcome, version) => {
    const file = imageOf();
    const first = await diskOn(file);
    await (await hostOf(first.url, 1)).reserve(cptpl);
    first.child.kill("SIGKILL");
    await first.ended;
    expect(JSON.parse(readFileSync(`${file}.nvmeof.json`)).version).toBe(version);

    const { url } = await serve({ file });
    const [holder, stranger] = [await hostOf(url, 1), await hostOf(url, 2)];
    expect([await stranger.write(), await holder.write()]).toEqual([outcome, "written"]);
    expect(await holder.persists()).toEqual([1, version - 1]);
  });

  it("holds under another UUID, and on the image served read-only", async () => {
    const file = imageOf();
    const first = await serve({ file });
    await (await hostOf(first.url, 1)).reserve(PERSIST, EXCLUSIVE_ACCESS);
    await first.close();
    for (const change of [{ uuid: randomUUID() }, { readOnly: true }]) {
      const target = await serve({ file, ...change });
      await expect((await hostOf(target.url, 2)).disk.read(0, 1)).rejects.toMatchObject({
        statusName: "reservation-conflict",
      });
      await target.close();
    }
  });

  it("is taken in memory, as Linux always asks for it, but not promised", async () => {
    const host = await hostOf((await serve("size=1m")).url, 1);
    await host.reserve(PERSIST);
    expect(await host.persists()).toEqual([0, 0]);
  });
});

const hasLoopDevices = process.getuid() === 0 && spawnSync("losetup", ["-f"]).status === 0;

describe.runIf(hasLoopDevices)("behind a loop device", () => {
  const system = (program, ...args) => execFileSync(program, args, { encoding: "utf8" }).trim();
  const inUse = (message) => ({ code: "image-in-use", message: expect.stringMatching(message) });

  function loopOver(file) {
    const device = system("losetup", "--find", "--show", file);
    onTestFinished(() => void system("losetup", "--detach", device));
    return device;
  }

  it("a mounted file system is refused, by its file and by its device", async () => {
    const file = imageOf(Buffer.alloc(8 * MIB));
    const place = join(dirname(file), "mounted here");
    system("mkfs.ext4", "-q", file);
    mkdirSync(place);
    const device = loopOver(file);
    system("mount", device, place);
    try {
      await expect(serve({ file })).rejects.toMatchObject(inUse(/is mounted on .*mounted here/));
      await expect(serve({ file, readOnly: true })).rejects.toMatchObject(inUse(/is mounted/));
      await expect(serve({ file: device })).rejects.toMatchObject(inUse(/is mounted/));
    } finally {
      system("umount", place);
    }
    await serve({ file });
  });

  it("an image is served once, whichever comes first", async () => {
    const file = imageOf();
    const names = [file, loopOver(file), loopOver(file)];
    for (const first of names) {
      const target = await serve({ file: first });
      for (const second of names) {
        await expect(serve({ file: second })).rejects.toMatchObject(inUse(/in use/));
      }
      await target.close();
    }
  });

  it.each([
    ["removed", (file) => rmSync(file)],
    ["cut short", (file) => truncateSync(file, 4096)],
  ])("a file that is %s takes no more writes", async (_, harm) => {
    const file = imageOf();
    const { disk, child, ended } = await diskOn(loopOver(file));
    await disk.write(0, noise(512));
    harm(file);
    await expect(disk.write(0, noise(512))).rejects.toMatchObject({ statusName: "write-fault" });
    child.kill("SIGTERM");
    await ended;
  });

  it("a device is not scratch, and a trim erases it", async () => {
    const file = imageOf();
    const [disk] = (await connect((await serve({ file: loopOver(file) })).url)).namespaces;
    await disk.trim(1, 100);
    await disk.flush();
    const expected = noise(MIB).fill(0, 512, 101 * 512);
    expect([disk.scratch, readFileSync(file).equals(expected)]).toEqual([false, true]);
  });
});
