import { existsSync, readFileSync } from "node:fs";
import { totalmem } from "node:os";

/** The memory that this process may use: the least of the machine's, its container's and its own. */
export function usableMemoryBytes(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity, spareAddressSpace());
}

/** What `ulimit -v` leaves for this process to map. Even memory that is never touched counts. */
export function spareAddressSpace(): number {
  if (!existsSync("/proc/self/limits")) return Infinity;
  const figure = (file: string, form: RegExp): number =>
    Number(form.exec(readFileSync(`/proc/self/${file}`, "utf8"))?.[1]);
  const limitBytes = figure("limits", /^Max address space +(\d+)/m);
  if (Number.isNaN(limitBytes)) return Infinity;
  return Math.max(limitBytes - figure("status", /^VmSize:\s+(\d+)/m) * 1024, 0);
}
