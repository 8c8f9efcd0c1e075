import { setImmediate } from "node:timers/promises";
import { Random, silentLog } from "@nvmeof/wire";
import { describe, expect, it } from "vitest";
import { FileStore } from "../dist/image/file-store.js";
import { adminQueue, ioQueue, write } from "../../../test/support/raw-host.js";
import { noise, Lab } from "../../../test/support/lab.js";

const BLOCKS = 64;
const FUA = 1 << 30;

/** A file on a disk with a volatile cache. Each call waits until `step` lets it happen. */
class VolatileFile {
  cache = Buffer.alloc(BLOCKS * 512, 0xee);
  /** What a power cut would leave. */
  medium = Buffer.from(this.cache);
  waiting = [];

  currentSize = async () => this.cache.length;

  read = (into, offset) => this.#later(() => this.cache.copy(into, 0, offset));
  write = (data, offset) => this.#later(() => Buffer.from(data).copy(this.cache, offset));

  /** A sync covers only what was written before it began. */
  datasync = () => {
    const written = Buffer.from(this.cache);
    return this.#later(() => written.copy(this.medium));
  };

  step(random) {
    this.waiting.splice(random.below(this.waiting.length), 1)[0]?.();
  }

  #later(act) {
    return new Promise((resolve) => this.waiting.push(() => resolve(act())));
  }
}

function setUp() {
  const file = new VolatileFile();
  const lab = new Lab({ store: new FileStore(file, BLOCKS * 512, silentLog) });
  const admin = adminQueue(lab);
  const holds = ({ lba, data }) => file.medium.subarray(lba * 512, (lba + 1) * 512).equals(data);
  return { file, admin, queue: ioQueue(admin, { sqsize: 127 }), holds };
}

/**
 * Changes each block once, with the disk answering in any order, and looks at the medium as each
 * completion arrives. Returns how many plain changes were not yet there when they completed.
 */
async function cutAtEveryCompletion(seed, { hasCache }) {
  const { file, admin, queue, holds } = setUp();
  const random = new Random(seed);
  if (!hasCache) expect(admin.setFeature(0x06, 0).status).toBe(0);
  const outstanding = new Map();
  const completed = [];
  let volatile = 0;

  const commandFor = (lba) => {
    const kind = random.below(6);
    if (kind === 0) {
      outstanding.set(lba, { promised: [...completed] });
      return { opcode: 0x00, nsid: random.below(2) ? 1 : 0xffffffff, cid: lba };
    }
    const change = { lba, data: kind === 1 ? Buffer.alloc(512) : noise(512, lba + 1) };
    const cdw12 = random.below(3) === 0 ? FUA : 0;
    outstanding.set(lba, { change, promised: cdw12 || !hasCache ? [change] : [] });
    const fields = kind === 1 ? { opcode: 0x08, nsid: 1, cdw10: lba } : write(lba, change.data);
    return { ...fields, cdw12, cid: lba };
  };

  for (let next = 0; next < BLOCKS || outstanding.size > 0;) {
    const submits = next < BLOCKS && random.below(2) === 0;
    if (!submits) file.step(random);
    await setImmediate();
    for (const { cid, status } of submits ? queue.post(commandFor(next++)) : queue.post()) {
      const { change, promised } = outstanding.get(cid);
      outstanding.delete(cid);
      expect(status).toBe(0);
      expect(promised.filter((each) => !holds(each)).map(({ lba }) => lba)).toEqual([]);
      if (change) completed.push(change);
      if (change && !holds(change)) volatile++;
    }
  }
  return volatile;
}

describe("a power cut at the moment of a completion", () => {
  const SEEDS = Array.from({ length: 20 }, (_, seed) => seed + 1);

  it("keeps what FUA and Flush promised, and does lose other writes", async () => {
    for (const seed of SEEDS)
      expect(await cutAtEveryCompletion(seed, { hasCache: true })).toBeGreaterThan(0);
  });

  it("keeps every write when the write cache is off", async () => {
    for (const seed of SEEDS) expect(await cutAtEveryCompletion(seed, { hasCache: false })).toBe(0);
  });

  it("keeps every write once a shutdown is complete", async () => {
    const { file, admin, queue, holds } = setUp();
    const change = { lba: 3, data: noise(512) };
    const letDiskWork = async () => {
      await setImmediate();
      file.step(new Random(1));
      await setImmediate();
    };
    const shutdownStatus = () => (admin.getProperty(0x1c).dw0 >> 2) & 3;
    queue.post(write(change.lba, change.data));
    await letDiskWork();
    expect(queue.post()).toMatchObject([{ status: 0 }]);
    admin.setProperty(0x14, 0x464001);
    expect([shutdownStatus(), holds(change)]).toEqual([1, false]);
    await letDiskWork();
    expect([shutdownStatus(), holds(change)]).toEqual([2, true]);
  });
});
