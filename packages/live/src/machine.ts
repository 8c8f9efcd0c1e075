import { closeSync, existsSync, openSync, readFileSync, readSync } from "node:fs";
import { totalmem } from "node:os";
import { plainCause } from "./system-error.js";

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

/** Reads no more than `maxBytes` + 1, so that even an endless file is seen to be too long. */
export function readFileBounded(path: string, maxBytes: number): Uint8Array {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, "r");
    const bytes = new Uint8Array(maxBytes + 1);
    let length = 0;
    for (let got = 1; got > 0 && length < bytes.length; length += got) {
      got = readSync(descriptor, bytes, length, bytes.length - length, null);
    }
    return bytes.slice(0, length);
  } catch (error) {
    throw new Error(plainCause(error), { cause: error });
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
