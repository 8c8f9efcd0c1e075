import { statSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { silentLog } from "@nvmeof/wire";
import fc from "fast-check";
import { expect, it, onTestFinished, vi } from "vitest";
import { scratchFolder } from "../../../test/support/command-line.js";
import { checkAgainstModel, MODEL_BYTES, storeSteps } from "../../../test/support/store-model.js";
import { FileStore } from "../src/image/file-store.js";
import { imageFileOf } from "../src/image/image-file.js";

const call = (store, name, ...args) =>
  new Promise((resolve) => store[name](...args, (...results) => resolve(results)));
const firstByte = async (store) => (await call(store, "read", 0, 512))[1].chunks[0][0];
const failing = (code) => () => Promise.reject(Object.assign(new Error(code), { code }));

/** A store on a real file, whose calls to that file can be replaced. */
async function storeOnFile(sizeBytes) {
  const path = join(scratchFolder(), "disk.img");
  const real = await open(path, "w+");
  onTestFinished(() => real.close());
  await real.truncate(sizeBytes);
  const file = await imageFileOf(real, path);
  return { path, real, file, store: new FileStore(file, sizeBytes, silentLog) };
}

it("behaves as an array does", async () => {
  const { store } = await storeOnFile(MODEL_BYTES + 512);
  await fc.assert(
    fc.asyncProperty(storeSteps, async (steps) => {
      await call(store, "writeZeroes", 0, store.sizeBytes);
      await checkAgainstModel(store, 512, steps);
    }),
    { numRuns: 30 },
  );
});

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
  const { store, file, real } = await storeOnFile(4096);
  let letGo;
  const held = new Promise((resolve) => (letGo = resolve));
  file.write = async (data, ...rest) => {
    if (data[0] === 1) await held;
    return real.write(data, ...rest);
  };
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
  const { store, file, real } = await storeOnFile(4096);
  file.write = (data, at, length, position) =>
    real.write(data, at, Math.min(length, 100), position);
  await call(store, "write", 0, Buffer.alloc(4096, 3));
  expect((await call(store, "read", 0, 4096))[1].chunks[0]).toEqual(new Uint8Array(4096).fill(3));
});

it("turns a full disk and a failing one into statuses", async () => {
  const { store, file } = await storeOnFile(4096);
  file.readNow = () => 0;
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
