/** Memory must go back to the system once the work that needed it is over. */

import { setTimeout as sleep } from "node:timers/promises";
import type { TargetProcess } from "./target-process.js";
import { measureUsage, MIB, type Usage } from "./usage.js";

/** Room for compiled code, and for the idle buffers of the pools, each of which has a bound. */
const ALLOWED_MIB = 64;
/** Each end gives its free pages back a second after a full collection, which a reading forces. */
const PATIENCE_MS = 1500;

export interface Kept {
  readonly cells: readonly string[];
  readonly complaints: readonly string[];
}

export const KEPT_HEADINGS = ["host kept, MiB", "target kept, MiB"];

/** What both ends hold beside V8's heap, in MiB. */
async function settledMib(target: TargetProcess): Promise<number[]> {
  const read = (): Promise<Usage[]> => Promise.all([measureUsage(), target.call("measureUsage")]);
  await read();
  await sleep(PATIENCE_MS);
  return (await read()).map(({ rssBesideHeap }) => rssBesideHeap / MIB);
}

/** The host is this process, so every row is held to what it had before the first. */
let firstHostMib: number | undefined;

/** Takes a reading. The function that it gives judges what each end has gained. */
export async function watchMemory(target: TargetProcess): Promise<() => Promise<Kept>> {
  const [hostMib, targetMib] = await settledMib(target);
  const before = [(firstHostMib ??= hostMib!), targetMib!];
  return async () => {
    const kept = (await settledMib(target)).map((mib, end) => mib - before[end]!);
    return {
      cells: kept.map((mib) => mib.toFixed(0)),
      complaints: kept.some((mib) => mib > ALLOWED_MIB) ? ["memory was not given back"] : [],
    };
  };
}
