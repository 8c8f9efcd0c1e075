/** Which drives a job's files lie on. */

import { posix } from "node:path";
import type { FioDisk, Options } from "./fio-report.js";
import { sumOf } from "./run.js";

/** A disk that did less than this share of the busiest one's I/Os was no part of the runs. */
const ACTIVE_SHARE = 0.05;
const UNNAMED = "the drive";

/** fio separates names by colons, and a backslash escapes one. */
const namesIn = (list = ""): string[] => list.split(/(?<!\\):/).filter(Boolean);

const isDevice = (name: string): boolean => /^(\/dev\/(?!shm\/)|\\\\\.\\)/.test(name);

/** A partition is on its disk. Local namespaces share their controller; a target's may not. */
function driveOfDevice(device: string, isLocal: boolean): string {
  const name = device.replace(/^\/dev\//, "").replace(/-part\d+$/, "");
  const [, controller, namespace] = /^(?:nvme|ng)(\d+)(?:c\d+)?(n\d+)(?:p\d+)?$/.exec(name) ?? [];
  if (controller) return `nvme${controller}${isLocal ? "" : namespace!}`;
  return name.replace(/^((?:s|v|xv)d[a-z]+)\d+$/, "$1");
}

/** A volume, such as md0, is listed with its members' totals, and its members follow it. */
export const isVolume = (disk: FioDisk): boolean =>
  Object.keys(disk).some((key) => key.startsWith("aggr_"));

/** The drives that the kernel saw busy during a report. A volume counts as one. */
export function busyDrivesOf(disks: readonly FioDisk[], isLocal: boolean): string[] {
  const iosOf = (disk: FioDisk): number =>
    sumOf([disk.read_ios, disk.write_ios], (count) => count ?? 0);
  const topmost = disks.some(isVolume) ? disks.filter(isVolume) : disks;
  const leastIos = ACTIVE_SHARE * Math.max(...topmost.map(iosOf));
  const busy = topmost.filter((disk) => iosOf(disk) >= leastIos);
  return [...new Set(busy.map(({ name }) => driveOfDevice(name, isLocal)))];
}

/** What a job's options name: devices, or folders, of which several may be on one drive. */
export interface Places {
  readonly devices: readonly string[];
  readonly folders: readonly string[];
}

export function placesOf(
  { filename, directory, ioengine = "" }: Options,
  isLocal: boolean,
): Places {
  const roots = namesIn(directory);
  const names = namesIn(filename);
  // SPDK's engines name controllers and block devices of their own, and no files.
  if (ioengine.includes("spdk") && names.length > 0)
    return {
      devices: names.map((name) => name.replace(isLocal ? /\s*ns=\d+/ : /$/, "")),
      folders: [],
    };
  const paths = names.map((name) => posix.join(roots[0] ?? "", name));
  const files = paths.filter((path) => !isDevice(path));
  return {
    devices: paths.filter(isDevice).map((name) => driveOfDevice(name, isLocal)),
    folders: names.length > 0 ? files.map((file) => posix.dirname(file)) : roots,
  };
}

/** The drives of jobs that ran together; undefined if their folders may be on one drive or on several. */
export function drivesOf(places: readonly Places[], busy: readonly string[]): string[] | undefined {
  const devices = [...new Set(places.flatMap((each) => each.devices))];
  const folders = new Set(places.flatMap((each) => each.folders));
  if (folders.size === 0 && devices.length > 0) return devices;
  const most = folders.size + devices.length;
  if (most <= 1) return busy.length === 1 ? [...busy] : [UNNAMED];
  return busy.length > 0 && busy.length <= most ? [...busy] : undefined;
}

export const isNamed = (drive: string): boolean => drive !== UNNAMED;
