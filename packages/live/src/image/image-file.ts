import { type BigIntStats, readSync, statSync, writeSync } from "node:fs";
import { type FileHandle, realpath, stat, statfs } from "node:fs/promises";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { viewOf } from "@nvmeof/wire";
import { type Call, lazily, loadCLibrary } from "../c-library.js";
import { errorCode } from "../system-error.js";
import { describeDevice } from "./block-device.js";

/** FALLOC_FL_PUNCH_HOLE, which must come with FALLOC_FL_KEEP_SIZE. */
const PUNCH_HOLE = 0x3;
/** With RWF_NOWAIT, a read gives only what is in the page cache. */
const RWF_NOWAIT = 0x8;
/** With these, lseek goes on to the next data or the next hole. It fails if there is none. */
const Seek = { data: 3, hole: 4 } as const;
const TMPFS_MAGIC = 0x01021994;
/** `stat` counts a file's room in these, whatever the file system's blocks are. */
const STAT_BLOCK_BYTES = 512;

/** What only a file on tmpfs can do without waiting. Each leaves an error for a later call to meet. */
export interface FileInMemory {
  /** Returns how many bytes it wrote. */
  write(data: Uint8Array, offset: number): number;
  /** Whether the file is still in its place, with so many bytes or more. */
  holds(sizeBytes: number): boolean;
}

/** What a store needs of its file. */
export interface ImageFile extends Pick<
  FileHandle,
  "read" | "write" | "datasync" | "truncate" | "close"
> {
  /** Reads what it can without waiting for a disk, and returns how many bytes that was. */
  readNow(into: Uint8Array, offset: number): number;
  /**
   * Undefined on a disk, where even a write to the page cache may wait: for the rest of a page that
   * it covers in part, for the journal, or because too many pages are dirty.
   */
  readonly inMemory: FileInMemory | undefined;
  /** Frees a range, which then reads as zeroes. Resolves to false where that cannot be done. */
  punchHole(offset: number, length: number): Promise<boolean>;
  /** The room that it takes in its file system. A device has no such figure. */
  usedBytes(): Promise<number | undefined>;
  /** The first offset from here on that may hold data, or Infinity if there is none. */
  nextData(offset: number): Promise<number>;
  /** The size of the image now, or undefined if its path no longer leads to it. */
  currentSize(): Promise<number | undefined>;
}

/** Such a call gives no `errno`, as that stays with the thread that made it. */
function onThreadPool(call: Call): (...values: number[]) => Promise<number> {
  return promisify(call.async.bind(call)) as () => Promise<number>;
}

/** The structures here are laid out for 64 bits, low byte first. */
const loadCalls = lazily(() => {
  const library = ["x64", "arm64"].includes(process.arch) ? loadCLibrary() : undefined;
  try {
    return (
      library && {
        library,
        fallocate: onThreadPool(library.func("int fallocate(int, int, int64_t, int64_t)")),
        lseek: onThreadPool(library.func("int64_t lseek(int, int64_t, int)")),
        preadv2: library.func("int64_t preadv2(int, void *, int, int64_t, int)"),
      }
    );
  } catch {
    // An older C library lacks preadv2.
    return undefined;
  }
});

/** An error is left for the read on the thread pool to meet again, and report. */
function readOrNothing(descriptor: number, into: Uint8Array, offset: number): number {
  try {
    return readSync(descriptor, into, 0, into.length, offset);
  } catch {
    return 0;
  }
}

/** `path` has no symbolic link, which could lie on a slow disk. */
function fileInMemory(file: FileHandle, path: string, opened: BigIntStats): FileInMemory {
  return {
    write(data, offset) {
      try {
        return writeSync(file.fd, data, 0, data.length, offset);
      } catch {
        return 0;
      }
    },
    holds(sizeBytes) {
      try {
        const { dev, ino, size } = statSync(path, { bigint: true });
        return dev === opened.dev && ino === opened.ino && size >= sizeBytes;
      } catch {
        return false;
      }
    },
  };
}

/** The size of the file that was `opened`, or undefined if `path` no longer leads to it. */
async function sizeAt(path: string, opened: BigIntStats): Promise<number | undefined> {
  try {
    const { dev, ino, size } = await stat(path, { bigint: true });
    return dev === opened.dev && ino === opened.ino ? Number(size) : undefined;
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes(errorCode(error) ?? "")) return undefined;
    throw error;
  }
}

/** The kernel fails a write to a device that has gone or shrunk, but not to a loop device whose file has. */
async function deviceSizeOf(device: FileHandle): Promise<ImageFile["currentSize"]> {
  const { backingFile = "" } = await describeDevice(await device.stat());
  const opened = await stat(backingFile, { bigint: true }).catch(() => undefined);
  if (!opened) return () => Promise.resolve(Infinity);
  return async () => {
    const size = await sizeAt(backingFile, opened);
    if (size === undefined) return undefined;
    return size < opened.size ? 0 : Infinity;
  };
}

export async function imageFileOf(file: FileHandle, givenPath: string): Promise<ImageFile> {
  const path = resolve(givenPath);
  const opened = await file.stat({ bigint: true });
  const isDevice = opened.isBlockDevice();
  const isInMemory = !isDevice && (await statfs(path)).type === TMPFS_MAGIC;
  const calls = loadCalls();
  const vector = new Uint8Array(16);
  const vectorView = viewOf(vector);

  return {
    read: file.read.bind(file),
    write: file.write.bind(file),
    datasync: () => file.datasync(),
    truncate: (bytes) => file.truncate(bytes),
    close: () => file.close(),

    readNow(into, offset) {
      if (isInMemory) return readOrNothing(file.fd, into, offset);
      if (!calls) return 0;
      vectorView.setBigUint64(0, calls.library.addressOf(into), true);
      vectorView.setUint32(8, into.length, true);
      return Math.max(calls.preadv2(file.fd, vector, 1, offset, RWF_NOWAIT), 0);
    },

    inMemory: isInMemory ? fileInMemory(file, await realpath(path), opened) : undefined,

    punchHole: async (offset, length) =>
      (await calls?.fallocate(file.fd, PUNCH_HOLE, offset, length).catch(() => -1)) === 0,

    usedBytes: async () => (isDevice ? undefined : (await file.stat()).blocks * STAT_BLOCK_BYTES),

    async nextData(offset) {
      if (!calls || isDevice) return offset;
      const found = await calls.lseek(file.fd, offset, Seek.data);
      if (found >= 0) return found;
      // Either the rest is one hole, or this file system cannot tell.
      return (await calls.lseek(file.fd, offset, Seek.hole)) === offset ? Infinity : offset;
    },

    currentSize: isDevice ? await deviceSizeOf(file) : () => sizeAt(path, opened),
  };
}
