import {
  existsSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { open } from "node:fs/promises";
import { constants } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { Random, silentLog } from "@nvmeof/wire";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { scratchFolder } from "../../../test/support/command-line.js";
import { noise } from "../../../test/support/lab.js";
import { checkAgainstModel, MODEL_BYTES, storeSteps } from "../../../test/support/store-model.js";
import { loadFileCalls } from "../src/image/file-calls.js";
import { FileStore } from "../src/image/file-store.js";
import { imageFileOf } from "../src/image/image-file.js";

const call = (store, name, ...args) =>
  new Promise((resolve) => store[name](...args, (...results) => resolve(results)));
const firstByte = async (store) => (await call(store, "read", 0, 512))[1].chunks[0][0];
const failing = (code) => () => Promise.reject(Object.assign(new Error(code), { code }));

const HAS_TMPFS = existsSync("/dev/shm");

/** A store on a real file, whose calls to that file can be replaced. */
async function storeOnFile(sizeBytes, { inMemory = false } = {}) {
  const path = join(scratchFolder(inMemory ? "/dev/shm" : undefined), "disk.img");
  const real = await open(path, "w+");
  await real.truncate(sizeBytes);
  const file = await imageFileOf(real, path);
  onTestFinished(() => file.close());
  // The scratch folder may be on tmpfs too.
  if (!inMemory) file.inMemory = undefined;
  return { path, real, file, store: new FileStore(file, sizeBytes, silentLog) };
}

/** Makes the calls of one name wait, if `matches` says so. Returns a function that lets them go. */
function hold(file, name, matches = () => true) {
  const original = file[name];
  let letGo;
  const held = new Promise((resolve) => (letGo = resolve));
  file[name] = async (...given) => {
    if (matches(...given)) await held;
    return original(...given);
  };
  return letGo;
}

describe.each([false, ...(HAS_TMPFS ? [true] : [])])("in memory: %s", (inMemory) => {
  it("behaves as an array does", async () => {
    const { store } = await storeOnFile(MODEL_BYTES + 512, { inMemory });
    await fc.assert(
      fc.asyncProperty(storeSteps, async (steps) => {
        await call(store, "writeZeroes", 0, store.sizeBytes);
        await checkAgainstModel(store, 512, steps);
      }),
      { numRuns: 30 },
    );
  });

  it("makes hundreds of overlapping changes in their order, and reads them back all at once", async () => {
    const { store, path } = await storeOnFile(64 * 512, { inMemory });
    const random = new Random(1);
    const expected = Buffer.alloc(store.sizeBytes);
    // One buffer serves every write, as a socket's does.
    const input = Buffer.alloc(8 * 512);
    const changes = Array.from({ length: 400 }, (_, index) => {
      const [offset, length] = [random.below(57) * 512, (1 + random.below(8)) * 512];
      const zeroing = ["writeZeroes", "deallocate"][random.below(40)];
      expected.fill(zeroing ? 0 : index, offset, offset + length);
      if (zeroing) return call(store, zeroing, offset, length);
      return call(store, "write", offset, input.fill(index).subarray(0, length));
    });
    expect(new Set((await Promise.all(changes)).flat())).toEqual(new Set([0]));
    expect(readFileSync(path).equals(expected)).toBe(true);
    const reads = await Promise.all(
      Array.from({ length: 64 }, (_, lba) => call(store, "read", lba * 512, 512)),
    );
    expect(Buffer.concat(reads.flatMap(([, { chunks }]) => chunks)).equals(expected)).toBe(true);
  });

  it("fails just those reads of a batch that lie beyond a cut", async () => {
    const { store, path } = await storeOnFile(8192, { inMemory });
    truncateSync(path, 1024 + 100);
    const reads = await Promise.all([0, 1, 2, 3].map((lba) => call(store, "read", lba * 512, 512)));
    expect(reads.map(([status]) => status)).toEqual([0, 0, 0x281, 0x281]);
  });

  it("finds the next data beyond a hole", async () => {
    const { store } = await storeOnFile(2 ** 24, { inMemory });
    await call(store, "write", 2 ** 23, noise(512));
    const [[first], [none]] = [
      await call(store, "nextData", 0),
      await call(store, "nextData", 3 * 2 ** 22),
    ];
    expect([first, none]).toEqual(
      process.platform === "linux" ? [2 ** 23, Infinity] : [0, 3 * 2 ** 22],
    );
  });

  it.runIf(loadFileCalls())("does not take a failed search for the end of the data", async () => {
    const { store } = await storeOnFile(2 ** 24, { inMemory });
    await call(store, "write", 2 ** 23, noise(512));
    const lseek = vi.spyOn(loadFileCalls(), "lseek").mockResolvedValueOnce(-constants.errno.EIO);
    onTestFinished(() => lseek.mockRestore());
    expect(await call(store, "nextData", 4096)).toEqual([4096]);
  });
});

describe.runIf(HAS_TMPFS)("on tmpfs", () => {
  const inMemory = true;

  it("reads and writes before the call returns", async () => {
    const { store } = await storeOnFile(4096, { inMemory });
    const done = vi.fn();
    store.write(512, Buffer.alloc(512, 7), done);
    store.read(512, 512, (status, { chunks }) => done(status, chunks[0][0]));
    expect(done.mock.calls).toEqual([[0], [0, 7]]);
  });

  it("keeps every write back while a trim has the file locked", async () => {
    const { store, file } = await storeOnFile(8192, { inMemory });
    const letGo = hold(file, "punchHole");
    const changes = [
      call(store, "deallocate", 4096, 4096),
      call(store, "write", 0, Buffer.alloc(512, 7)),
    ];
    await call(store, "flush");
    expect(await firstByte(store)).toBe(0);
    letGo();
    expect(await Promise.all(changes)).toEqual([[0], [0]]);
    expect(await firstByte(store)).toBe(7);
  });

  it.each([
    ["removed", (path) => rmSync(path)],
    ["moved", (path) => renameSync(path, `${path}.old`)],
    ["replaced", (path) => (rmSync(path), writeFileSync(path, Buffer.alloc(4096)))],
    ["cut short", (path) => truncateSync(path, 1024)],
  ])("takes no write once the image is %s", async (_, harm) => {
    const { store, path, real } = await storeOnFile(4096, { inMemory });
    expect(await call(store, "write", 0, Buffer.alloc(512, 1))).toEqual([0]);
    await setImmediate();
    harm(path);
    expect(await call(store, "write", 0, Buffer.alloc(512, 2))).toEqual([0x280]);
    expect((await real.read(Buffer.alloc(1), 0, 1, 0)).buffer[0]).toBe(1);
  });

  it("lets no write of the last block hide that the image was cut short", async () => {
    const { store, path } = await storeOnFile(4096, { inMemory });
    store.write(0, noise(512), () => truncateSync(path, 1024));
    expect(await call(store, "write", 3584, noise(512))).toEqual([0x280]);
  });
});

it("serves more images at once than it has AIO contexts, each with its own data", async () => {
  const images = await Promise.all(Array.from({ length: 24 }, () => storeOnFile(4096)));
  const offsets = [0, 1024, 2048, 3072];
  const roundTrips = images.map(async ({ store }, byte) => {
    await Promise.all(offsets.map((at) => call(store, "write", at, Buffer.alloc(1024, byte))));
    const reads = await Promise.all(offsets.map((at) => call(store, "read", at, 1024)));
    return [...new Set(reads.flatMap(([, { chunks }]) => [...chunks[0]]))];
  });
  expect(await Promise.all(roundTrips)).toEqual(images.map((_, byte) => [byte]));
});

it.runIf(process.platform === "linux")(
  "punches more holes at once than koffi takes calls",
  async () => {
    const { file } = await storeOnFile(4096);
    const punched = await Promise.all(Array.from({ length: 400 }, () => file.punchHole(0, 4096)));
    expect(new Set(punched)).toEqual(new Set([true]));
  },
);

it("reads what another program has written since the last read", async () => {
  const { store, real } = await storeOnFile(4096);
  expect(await firstByte(store)).toBe(0);
  await real.write(Buffer.alloc(512, 7), 0, 512, 0);
  expect(await firstByte(store)).toBe(7);
});

it("zeroes a deallocated range where it cannot punch a hole, and keeps the image sparse", async () => {
  const { store, file, path } = await storeOnFile(2 ** 24);
  file.punchHole = async () => false;
  await call(store, "write", 0, Buffer.alloc(512, 7));
  expect(await call(store, "deallocate", 0, 2 ** 24)).toEqual([0]);
  expect(await firstByte(store)).toBe(0);
  expect(statSync(path).blocks * 512).toBeLessThanOrEqual(2 ** 20);
});

it("lets no zeroing that is under way wipe out a later write", async () => {
  const { store, real } = await storeOnFile(2 ** 24);
  const last = 2 ** 24 - 512;
  await Promise.all([
    call(store, "writeZeroes", 0, 2 ** 24),
    call(store, "write", last, Buffer.alloc(512, 7)),
  ]);
  expect((await real.read(Buffer.alloc(512), 0, 512, last)).buffer).toEqual(Buffer.alloc(512, 7));
});

it("lets no slow write land on top of a later one, and holds up no other", async () => {
  const { store, file } = await storeOnFile(4096);
  const letGo = hold(file, "write", (data) => data[0] === 1);
  const writes = [1, 2].map((byte) => call(store, "write", 0, Buffer.alloc(512, byte)));
  await call(store, "write", 512, Buffer.alloc(512, 3));
  await call(store, "flush");
  letGo();
  await Promise.all(writes);
  expect(await firstByte(store)).toBe(2);
});

it("closes only after the changes that are under way", async () => {
  const { store } = await storeOnFile(2 ** 24);
  const changes = [
    call(store, "writeZeroes", 0, 2 ** 24),
    call(store, "write", 0, Buffer.alloc(512)),
  ];
  await store.close();
  expect(await Promise.all(changes)).toEqual([[0], [0]]);
});

it("finishes a write that the kernel takes in parts", async () => {
  const { store, file } = await storeOnFile(4096);
  const { write } = file;
  file.write = (data, offset) => write(data.subarray(0, 100), offset);
  await call(store, "write", 0, Buffer.alloc(4096, 3));
  expect((await call(store, "read", 0, 4096))[1].chunks[0]).toEqual(new Uint8Array(4096).fill(3));
});

it("turns a full disk and a failing one into statuses", async () => {
  const { store, file } = await storeOnFile(4096);
  file.read = failing("EIO");
  expect(await call(store, "read", 0, 512)).toEqual([0x281]);
  for (const [code, status] of [
    ["ENOSPC", 0x81],
    ["EIO", 0x280],
  ]) {
    file.write = failing(code);
    expect(await call(store, "write", 0, Buffer.alloc(512))).toEqual([status]);
  }
});

it("never again claims a flush after one has failed", async () => {
  const { store, file } = await storeOnFile(4096);
  const { datasync } = file;
  const statuses = [];
  for (file.datasync of [datasync, failing("EIO"), datasync])
    statuses.push(...(await call(store, "flush")));
  expect(statuses).toEqual([0, 0x280, 0x280]);
});

it("syncs once for the flushes that wait, and never twice at once", async () => {
  const { store, file } = await storeOnFile(4096);
  const syncs = [];
  file.datasync = () => new Promise((resolve) => syncs.push(resolve));
  const first = call(store, "flush");
  await vi.waitUntil(() => syncs.length === 1);
  const later = [call(store, "flush"), call(store, "flush")];
  await call(store, "write", 0, Buffer.alloc(512));
  expect(syncs).toHaveLength(1);
  syncs[0]();
  await vi.waitUntil(() => syncs.length === 2);
  syncs[1]();
  expect(await Promise.all([first, ...later])).toEqual([[0], [0], [0]]);
});
