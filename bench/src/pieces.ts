import { crc32c as libraryCrc32c } from "@node-rs/crc32";
import { DEFAULT_LIMITS, MemoryStore, PagePool } from "@nvmeof/controller";
import { blockCommand, Command, decodeCompletion, encodeCompletion, IoOpcode } from "@nvmeof/nvme";
import { crc32c, crc32cOfHeader, Fifo, Random, viewOf, VirtualClock } from "@nvmeof/wire";
import Benchmark from "benchmark";

const random = new Random(1);
const ignore = (): void => undefined;

function codecs(): Record<string, () => unknown> {
  const view = viewOf(new Uint8Array(64));
  const command = blockCommand(IoOpcode.read, 1, 123_456, 8);
  const completion = { dw0: 0, dw1: 0, sqhd: 7, sqid: 1, cid: 9, status: 0 };
  return {
    "encode and decode a command": () => {
      command.encode(view, 0);
      return Command.decode(view, 0);
    },
    "encode and decode a completion": () => {
      encodeCompletion(completion, view, 0);
      return decodeCompletion(view, 0);
    },
  };
}

function checksums(): Record<string, () => unknown> {
  const block = random.fill(new Uint8Array(4096));
  const view = viewOf(block);
  return {
    "CRC-32C of a 72-byte header": () => crc32cOfHeader(view, 0, 72),
    "CRC-32C of 4 KiB": () => crc32c(block),
    "the same by the native library": () => libraryCrc32c(block),
  };
}

function queues(): Record<string, () => unknown> {
  const fifo = new Fifo<number>();
  for (let i = 1; i < DEFAULT_LIMITS.maxQueueEntries; i++) fifo.push(i);
  const clock = new VirtualClock();
  let fired = 0;
  const fire = (): void => {
    fired++;
    clock.after(random.below(1000), fire);
  };
  for (let i = 0; i < 1000; i++) fire();
  return {
    "pass through a queue of 65,535": () => fifo.push(fifo.shift()!),
    "run one of 1,000 virtual timers": () => {
      const before = fired;
      return clock.runUntil(() => fired > before);
    },
  };
}

function stores(): Record<string, () => unknown> {
  const pages = 4096;
  const store = new MemoryStore(pages * 4096, new PagePool(Infinity));
  const block = random.fill(new Uint8Array(4096));
  const anywhere = (): number => random.below(pages) * 4096;
  store.write(0, new Uint8Array(store.sizeBytes), ignore);
  return {
    "write 4 KiB to the memory store": () => store.write(anywhere(), block, ignore),
    "borrow 4 KiB from the memory store": () =>
      store.read(anywhere(), block.length, (_, payload) => payload?.release()),
  };
}

/** For each piece of the data path: its name, its nanoseconds, and their margin of error. */
export function* measurePieces(): Generator<string[]> {
  for (const [name, piece] of Object.entries({
    ...codecs(),
    ...checksums(),
    ...queues(),
    ...stores(),
  })) {
    // Keeping the result stops the compiler from removing the work.
    const kept: unknown[] = [];
    const { stats } = new Benchmark(name, () => (kept[0] = piece()), { maxTime: 1 }).run();
    yield [name, (stats.mean * 1e9).toFixed(0), `±${stats.rme.toFixed(0)}%`];
  }
}
