/** Makes sure that nothing else is using the blocks that a target is about to serve. */

import type { Stats } from "node:fs";
import { constants, type FileHandle, open, readFile, stat } from "node:fs/promises";
import { type Log, UsageError } from "@nvmeof/wire";
import type { LockKind } from "../flock.js";
import { errorCode } from "../system-error.js";
import { describeDevice, hasHolders, listLoopDevices } from "./block-device.js";
import { lockImage } from "./image-lock.js";

interface Mount {
  readonly type: string;
  readonly source: string;
  readonly place: string;
}

export const inUse = (path: string, problem: string): Error =>
  new UsageError(`${path} ${problem}`, "image-in-use");

/** A target's hold on a file or a device, and on the files that lie behind a loop device. */
export class Claim {
  readonly #path: string;
  readonly #log: Log;
  readonly #releases: (() => unknown)[] = [];

  /** `path` is for messages. */
  constructor(path: string, log: Log) {
    this.#path = path;
    this.#log = log;
  }

  /**
   * Rejects with `image-in-use`. A device must have been opened with O_EXCL, which is the kernel's
   * own lock. `through` is the loop device by which the target reaches `file`, if there is one.
   */
  async take(file: FileHandle, kind: LockKind = "exclusive", through?: string): Promise<void> {
    const stats = await file.stat();
    if (!stats.isBlockDevice()) {
      const lock = await lockImage(file, kind, this.#log);
      if (!lock) {
        throw inUse(
          this.#path,
          "is in use by another target or namespace; stop that, or use a copy",
        );
      }
      this.#releases.push(() => lock.release());
    }
    if (process.platform !== "linux") return;
    const use = await findUse(stats, await listMounts(), through);
    if (use !== undefined) throw inUse(this.#path, `${use}; end that first, or use a copy`);
    if (!stats.isBlockDevice()) return;

    const { backingFile, disk, isPartition } = await describeDevice(stats);
    const backing = backingFile && (await open(backingFile, "r").catch(() => undefined));
    if (!backing) return;
    this.#releases.push(() => backing.close());
    // The other partitions of the same file may be served too.
    await this.take(backing, isPartition ? "shared" : kind, disk);
  }

  /** To be called once the file is closed. */
  async release(): Promise<void> {
    for (const release of this.#releases.splice(0)) await release();
  }
}

/** Says how a file system or another program has the disk, by a loop device or by FUSE. */
async function findUse(
  disk: Stats,
  mounts: readonly Mount[],
  ownLoop?: string,
): Promise<string | undefined> {
  for (const { type, source, place } of mounts) {
    const mayBeFile = type.startsWith("fuse") && source.startsWith("/");
    if (mayBeFile && (await leadsTo(source, disk))) return `is mounted on ${place}`;
  }
  for (const { disk: loop, backingFile } of await listLoopDevices()) {
    if (loop === ownLoop || !(await leadsTo(backingFile, disk))) continue;
    const device = `/dev/${loop}`;
    const mount = mounts.find(({ source }) => source === device || source.startsWith(`${device}p`));
    if (mount) return `is mounted on ${mount.place}, through ${mount.source}`;
    if ((await hasHolders(loop)) || (await isBusy(device))) return `is in use through ${device}`;
    const loopStats = await stat(device).catch(() => undefined);
    const use = loopStats && (await findUse(loopStats, mounts));
    if (use !== undefined) return use;
  }
  return undefined;
}

async function leadsTo(path: string, disk: Stats): Promise<boolean> {
  const found = await stat(path).catch(() => undefined);
  if (disk.isBlockDevice()) return !!found?.isBlockDevice() && found.rdev === disk.rdev;
  return found?.dev === disk.dev && found.ino === disk.ino;
}

/** This sees mounts in other containers too, but only for a user who may open the device. */
function isBusy(device: string): Promise<boolean> {
  return open(device, constants.O_RDONLY | constants.O_EXCL).then(
    (file) => file.close().then(() => false),
    (error: unknown) => errorCode(error) === "EBUSY",
  );
}

async function listMounts(): Promise<Mount[]> {
  const table = await readFile("/proc/self/mounts", "utf8").catch(() => "");
  // A space in a name is written as \040.
  const unescaped = (field: string): string =>
    field.replace(/\\(\d{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)));
  return table.split("\n").map((line) => {
    const [source = "", place = "", type = ""] = line.split(" ").map(unescaped);
    return { source, place, type };
  });
}
