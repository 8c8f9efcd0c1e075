/** What Linux says of its block devices, in sysfs. */

import type { Stats } from "node:fs";
import { readdir, readFile, realpath } from "node:fs/promises";
import { basename, dirname } from "node:path";

/** Linux counts a device's size in these, whatever its blocks are. */
const SECTOR_BYTES = 512;
/** Where each kind of disk says which one it is. */
const IDENTIFIERS = ["wwid", "device/wwid", "serial", "dm/uuid", "md/uuid", "loop/backing_file"];

export interface DeviceFacts {
  readonly sizeBytes: number;
  readonly blockSize: number;
  /** The kernel's name for the whole disk, such as `sda` or `loop0`. */
  readonly disk: string;
  readonly isPartition: boolean;
  /** Tells this disk from another that later gets its name. Empty if it has nothing of the kind. */
  readonly identifier: string;
  /** For a loop device, the file that it shows. */
  readonly backingFile: string | undefined;
}

export interface LoopDevice {
  readonly disk: string;
  readonly backingFile: string;
}

const attribute = (folder: string, name: string): Promise<string | undefined> =>
  readFile(`${folder}/${name}`, "utf8").then(
    (text) => text.replace(/\n$/, ""),
    () => undefined,
  );

export async function describeDevice({ rdev }: Stats): Promise<DeviceFacts> {
  const [major, minor] = [(rdev >>> 8) & 0xfff, (rdev & 0xff) | ((rdev >>> 20) << 8)];
  const own = await realpath(`/sys/dev/block/${major}:${minor}`);
  const isPartition = (await attribute(own, "partition")) !== undefined;
  const whole = isPartition ? dirname(own) : own;
  const identifiers = await Promise.all(IDENTIFIERS.map((name) => attribute(whole, name)));
  return {
    sizeBytes: Number(await attribute(own, "size")) * SECTOR_BYTES,
    blockSize: Number(await attribute(whole, "queue/logical_block_size")),
    disk: basename(whole),
    isPartition,
    identifier: identifiers.find(Boolean) ?? "",
    backingFile: await attribute(whole, "loop/backing_file"),
  };
}

/** Those that have a file attached. */
export async function listLoopDevices(): Promise<LoopDevice[]> {
  const disks = await readdir("/sys/block").catch(() => []);
  const loops: LoopDevice[] = [];
  for (const disk of disks.filter((each) => each.startsWith("loop"))) {
    const backingFile = await attribute(`/sys/block/${disk}`, "loop/backing_file");
    if (backingFile !== undefined) loops.push({ disk, backingFile });
  }
  return loops;
}

/** Whether LVM, RAID or the like stands on the disk. */
export async function hasHolders(disk: string): Promise<boolean> {
  return (await readdir(`/sys/block/${disk}/holders`).catch(() => [])).length > 0;
}
