import { readdirSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { getHeapCodeStatistics, getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

export const MIB = 2 ** 20;

/** What a process holds, in bytes but for the descriptors. */
export interface Usage {
  /** In use, less the code that V8 goes on compiling for minutes. */
  readonly heap: number;
  readonly arrayBuffers: number;
  readonly rss: number;
  /** The RSS less V8's heap, whose young generation swells and shrinks with the pace of work. */
  readonly rssBesideHeap: number;
  readonly descriptors: number;
}

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc") as () => void;

export async function measureUsage(): Promise<Usage> {
  // What a finalizer lets go of is freed only by the next collection.
  for (let pass = 0; pass < 3; pass++) {
    collectGarbage();
    await setImmediate();
  }
  const { heapUsed, arrayBuffers, rss } = process.memoryUsage();
  const code = getHeapCodeStatistics();
  return {
    heap: heapUsed - code.code_and_metadata_size - code.bytecode_and_metadata_size,
    arrayBuffers,
    rss,
    rssBesideHeap: rss - getHeapStatistics().total_physical_size,
    descriptors: readdirSync("/dev/fd").length,
  };
}

export function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}
