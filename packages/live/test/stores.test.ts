import { readFileSync } from "node:fs";
import { join } from "node:path";
import { checkTarget } from "@nvmeof/config";
import { Storage } from "@nvmeof/target-runtime";
import { CleanUp, silentLog } from "@nvmeof/wire";
import { describe, expect, it, onTestFinished } from "vitest";
import { scratchFolder } from "../../../test/support/command-line.js";
import { MIB, noise } from "../../../test/support/lab.js";
import { promised } from "../src/promises.js";
import { liveTargetPlatform } from "../src/target/target-platform.js";
import { wallClock } from "../src/wall-clock.js";

describe("resizing and removing", () => {
  const call = (store, name, ...args) =>
    new Promise((resolve) => store[name](...args, (...results) => resolve(results)));
  const bytesAt = async ({ store }, offset) =>
    Buffer.concat((await call(store, "read", offset, 512))[1].chunks);
  function storageWith(memoryCap) {
    const spec = checkTarget({ memoryCap });
    const storage = new Storage(
      liveTargetPlatform({ spec, log: silentLog }, new CleanUp(wallClock)),
    );
    onTestFinished(() => promised(storage.close()));
    return {
      open: (spec) => promised(storage.open({ store: spec.file ? "file" : "memory", ...spec })),
      commit: () => storage.commit(),
      resize: (namespace, bytes) => promised(storage.resize(namespace, bytes)),
      remove: (namespace) => promised(storage.remove(namespace)),
    };
  }

  it("grows an image, and never shrinks or deletes it", async () => {
    const storage = storageWith();
    const file = join(scratchFolder(), "disk.img");
    const namespace = await storage.open({ nsid: 1, file, sizeBytes: 4096 });
    storage.commit();
    await storage.resize(namespace, 8192);
    await call(namespace.store, "write", 7680, noise(512));
    await expect(storage.resize(namespace, 4096)).rejects.toThrow(/never cut short/);
    await expect(storage.resize(namespace, 8200)).rejects.toThrow(/512-byte blocks/);
    expect(await bytesAt(namespace, 7680)).toEqual(noise(512));
    await storage.remove(namespace);
    expect(readFileSync(file).subarray(7680)).toEqual(noise(512));
    expect((await storage.open({ nsid: 1, file })).uuid).toBe(namespace.uuid);
  });

  it("forgets the memory that is cut off", async () => {
    const storage = storageWith();
    const namespace = await storage.open({ nsid: 1, sizeBytes: 8192 });
    for (const offset of [512, 1024]) await call(namespace.store, "write", offset, noise(512));
    for (const size of [1024, 8192]) await storage.resize(namespace, size);
    expect(await bytesAt(namespace, 512)).toEqual(noise(512));
    expect(await bytesAt(namespace, 1024)).toEqual(Buffer.alloc(512));
  });

  it("gives a removed namespace's memory to the others", async () => {
    const storage = storageWith(1.5 * MIB);
    const [first, second] = await Promise.all([1, 2].map((nsid) => storage.open({ nsid })));
    const fill = ({ store }) => call(store, "write", 0, noise(MIB));
    expect([await fill(first), await fill(second)]).toEqual([[0], [0x81]]);
    await storage.remove(first);
    expect(await fill(second)).toEqual([0]);
  });
});
