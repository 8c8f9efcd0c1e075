import { createHash } from "node:crypto";
import { basename } from "node:path/win32";
import { decodeText, UsageError } from "@nvmeof/wire";
import type { HeldFile } from "@nvmeof/workload";
import { LRUCache } from "lru-cache";

export const MAX_FILE_BYTES = 32 * 2 ** 20;
const MAX_KEPT_BYTES = 8 * MAX_FILE_BYTES;
const MAX_NAME_LENGTH = 255;

/** Each is the key of the address that names such a file. */
export type FileKind = "jobs" | "scenario" | "baseline";

function kindOf({ name, bytes }: HeldFile): FileKind {
  // fio's JSON is often saved with its notes, and under any name.
  if (/"(fio version|client_stats)"\s*:/.test(decodeText(bytes))) return "baseline";
  if (/\.ya?ml$/i.test(name)) return "scenario";
  return /\.json$/i.test(name) ? "baseline" : "jobs";
}

/** The files that the page has handed over. They stay in memory, and their names are never opened. */
export class DroppedFiles {
  readonly #files = new LRUCache<string, HeldFile>({
    maxSize: MAX_KEPT_BYTES,
    sizeCalculation: ({ name, bytes }) => name.length + bytes.length,
  });

  add(given: string, bytes: Uint8Array): { id: string; kind: FileKind } {
    // A name goes into the command that repeats a result, where a leading dash would make it a flag.
    const name = basename(given).replace(/^-/, "./-").slice(0, MAX_NAME_LENGTH) || "file";
    const id = createHash("sha256").update(`${name}\0`).update(bytes).digest("hex").slice(0, 16);
    this.#files.set(id, { name, bytes });
    return { id, kind: kindOf({ name, bytes }) };
  }

  nameOf(id: string): string {
    return this.#files.peek(id)?.name ?? "a lost file";
  }

  get(id: string): HeldFile {
    const file = this.#files.get(id);
    if (!file) throw new UsageError("the explorer no longer has this file; drop it in again");
    return file;
  }
}
