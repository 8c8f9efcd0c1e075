import { type BigIntStats, readSync, statSync, writeSync } from "node:fs";
import { type FileHandle, realpath, statfs } from "node:fs/promises";
import { loadFileCalls } from "./file-calls.js";

const TMPFS_MAGIC = 0x01021994;

/** Returns how many bytes it moved, or -1. */
type Move = (bytes: Uint8Array, offset: number) => number;

/** What only a file on tmpfs can do without waiting. Each leaves an error for a later call to meet. */
export interface FileInMemory {
  readonly read: Move;
  readonly write: Move;
  /** Whether the file is still in its place, with so many bytes or more. */
  holds(sizeBytes: number): boolean;
}

/** To pass by Node's own functions saves a twentieth of the target's time for a small I/O. */
function moveBy(name: "pread" | "pwrite", file: FileHandle): Move {
  const calls = loadFileCalls();
  if (calls) {
    const [transfer, number] = [calls.transfer, calls.numbers[name]];
    return (bytes, offset) => transfer(number, file.fd, bytes, bytes.length, offset);
  }
  return (bytes, offset) => {
    try {
      if (name === "pread") return readSync(file.fd, bytes, 0, bytes.length, offset);
      return writeSync(file.fd, bytes, 0, bytes.length, offset);
    } catch {
      return -1;
    }
  };
}

/** Undefined for a file that is anywhere else. */
export async function fileInMemory(
  file: FileHandle,
  path: string,
  opened: BigIntStats,
): Promise<FileInMemory | undefined> {
  if (!opened.isFile() || (await statfs(path)).type !== TMPFS_MAGIC) return undefined;
  // A symbolic link could lie on a slow disk.
  const realPath = await realpath(path);
  return {
    read: moveBy("pread", file),
    write: moveBy("pwrite", file),
    holds(sizeBytes) {
      try {
        const { dev, ino, size } = statSync(realPath, { bigint: true });
        return dev === opened.dev && ino === opened.ino && size >= sizeBytes;
      } catch {
        return false;
      }
    },
  };
}
