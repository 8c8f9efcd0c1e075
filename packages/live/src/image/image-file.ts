import type { BigIntStats } from "node:fs";
import { type FileHandle, stat } from "node:fs/promises";
import { constants } from "node:os";
import { resolve } from "node:path";
import { errorCode } from "../system-error.js";
import { Operation } from "./aio-context.js";
import { Batcher } from "./batcher.js";
import { describeDevice } from "./block-device.js";
import { loadFileCalls } from "./file-calls.js";
import { type FileInMemory, fileInMemory } from "./file-in-memory.js";

/** FALLOC_FL_PUNCH_HOLE, which must come with FALLOC_FL_KEEP_SIZE. */
const PUNCH_HOLE = 0x3;
/** With this, lseek goes on to the next data. It fails with ENXIO if there is none. */
const SEEK_DATA = 3;
/** `stat` counts a file's room in these, whatever the file system's blocks are. */
const STAT_BLOCK_BYTES = 512;

/** What a store needs of its file. */
export interface ImageFile extends Pick<FileHandle, "datasync" | "truncate" | "close"> {
  /** These resolve to how many bytes they moved. */
  read(into: Uint8Array, offset: number): Promise<number>;
  write(data: Uint8Array, offset: number): Promise<number>;
  /**
   * Undefined on a disk, where any call may wait. A write to the page cache waits for the rest of a
   * page that it covers in part, for the journal, or because too many pages are dirty. Even a read
   * with RWF_NOWAIT may start to read ahead, and then waits for room in the disk's queue.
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
  const calls = loadFileCalls();
  // What is cached need not wait behind what is not. On a recent kernel, the look also sets the
  // disk to work on all the misses at once, where the pool's few threads would take them in turn.
  const cachedReads = new Batcher(file.fd, Operation.readCached, 2);
  const reads = new Batcher(file.fd, Operation.read, 3);
  // The kernel lets one thread at a time write to a file.
  const writes = new Batcher(file.fd, Operation.write, 1);

  return {
    read: async (into, offset) =>
      (await cachedReads.add(into, offset)) ||
      (await reads.add(into, offset)) ||
      (await file.read(into, 0, into.length, offset)).bytesRead,
    write: async (data, offset) =>
      (await writes.add(data, offset)) ||
      (await file.write(data, 0, data.length, offset)).bytesWritten,
    datasync: () => file.datasync(),
    truncate: (bytes) => file.truncate(bytes),

    async close() {
      await Promise.all([cachedReads, reads, writes].map((each) => each.close()));
      await file.close();
    },

    inMemory: await fileInMemory(file, path, opened),

    punchHole: async (offset, length) =>
      (await calls?.fallocate(file.fd, PUNCH_HOLE, offset, length)) === 0,

    usedBytes: async () => (isDevice ? undefined : (await file.stat()).blocks * STAT_BLOCK_BYTES),

    async nextData(offset) {
      if (!calls || isDevice) return offset;
      const found = await calls.lseek(file.fd, offset, SEEK_DATA);
      if (found === -constants.errno.ENXIO) return Infinity;
      // After any other failure the rest may hold data, which a sanitize must not pass over.
      return found >= 0 ? found : offset;
    },

    currentSize: isDevice ? await deviceSizeOf(file) : () => sizeAt(path, opened),
  };
}
