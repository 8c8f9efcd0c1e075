/** The modelled drive, as the estimate sees it: some resources to queue for, and some plain delays. */

import {
  bufferingNsOf,
  type DriveFigures,
  firmwareNsOf,
  nsPerByte,
  sensingNsOf,
  smallestWriteBytesOf,
  STRIPE_BYTES,
} from "@nvmeof/simulator";
import { NS_PER_S } from "@nvmeof/wire";
import { type Resource, resourceOf, SHARPNESS } from "./estimate-queues.js";
import { isRead, type Part, sumOf } from "./run.js";

const CROWDING_STEPS = 4;

/** The share of a read's time that read-ahead leaves. */
const leftOf = ({ stream }: Part, drive: DriveFigures): number =>
  stream.isRandom ? 1 : 1 - drive.readAhead;

/** A large I/O reaches the drive in pieces, all at once. */
const commandsOf = ({ ioBytes }: Part): number => Math.ceil(ioBytes / STRIPE_BYTES);

/** An I/O's time in a drive that holds this many `ios`, if it waits for no other. */
export function unqueuedNsOf(part: Part, drive: DriveFigures, ios: number): number {
  const { ioBytes } = part;
  const [commands, bytes] = [ios * commandsOf(part), ioBytes / commandsOf(part)];
  if (!isRead(part)) return bufferingNsOf(drive, bytes, commands);
  const turns = Math.max(ioBytes / drive.pageBytes / drive.units, 1);
  const ownNs = turns * sensingNsOf(drive, bytes) + firmwareNsOf(drive, bytes, commands);
  return leftOf(part, drive) * ownNs + ioBytes * nsPerByte(drive.readMBps);
}

/**
 * A drive holds `depth` commands, unless something before it is full, as `loadBefore` tells. Then it
 * holds only those that it is working on.
 */
export function commandsInDrive(
  parts: readonly Part[],
  drive: DriveFigures,
  count: number,
  depth: number,
  loadBefore: number,
): number {
  const fullness = Math.min(loadBefore, 1) ** SHARPNESS;
  const most = Math.max(depth / count, 1);
  let commands = most;
  for (let step = 0; step < CROWDING_STEPS; step++) {
    const busy =
      sumOf(parts, (part) => part.iops * unqueuedNsOf(part, drive, commands)) / NS_PER_S / count;
    commands = (1 - fullness) * most + fullness * Math.min(1 + busy * (1 - 1 / most), most);
  }
  return commands;
}

/** Of `count` drives together, with `depth` I/Os in flight among them. */
export function driveResourcesOf(
  parts: readonly Part[],
  drive: DriveFigures,
  count: number,
  depth: number,
): Resource[] {
  const reads = parts.filter(isRead);
  const readShare = sumOf(reads, ({ iops }) => iops) / sumOf(parts, ({ iops }) => iops);
  const pagesOf = (part: Part): number =>
    isRead(part) ? Math.max(part.ioBytes / drive.pageBytes, 1) : 0;
  const pageNsOf = (part: Part): number => leftOf(part, drive) * sensingNsOf(drive, part.ioBytes);
  const controllerNs = parts.map((part) => {
    const turnChance = isRead(part) ? 1 - readShare : readShare;
    const turnaroundNs = drive.turnaroundNs + part.ioBytes * drive.turnaroundNsPerByte;
    return (commandsOf(part) * NS_PER_S) / drive.readIops + turnChance * turnaroundNs;
  });
  const busNs = parts.map((part) => (isRead(part) ? part.ioBytes * nsPerByte(drive.readMBps) : 0));
  const sensingNs = parts.map((part) => pagesOf(part) * pageNsOf(part));
  const drainingNs = parts.map((part) => {
    const leastBytes = part.stream.isRandom ? smallestWriteBytesOf(drive) : 0;
    return isRead(part) ? 0 : Math.max(part.ioBytes, leastBytes) * nsPerByte(drive.writeMBps);
  });
  const sensing = resourceOf(parts, sensingNs, count * drive.units);
  const draining = resourceOf(parts, drainingNs, count);

  // Reads and programs share the units. Once those are full, a unit alternates between a program and
  // all the reads that wait for it. If the programs then keep up it is the reads that pile up.
  const backlogNs = (depth * sensing.turnNs) / (count * drive.units);
  const behind = (draining.load * (1 + backlogNs / drive.programNs)) ** 8;
  const writesBlock = reads.length > 0 ? behind / (1 + behind) : 1;
  return [
    resourceOf(parts, controllerNs, count),
    resourceOf(parts, busNs, count),
    {
      ...sensing,
      turnNs: Math.max(0, ...reads.map(pageNsOf)),
      foundNs: (drive.programNs / 2) * Math.min(draining.load, 1),
      // A read waits for the slowest of its pages.
      waits: parts.map((part) => (isRead(part) ? 1 + Math.log(pagesOf(part)) / 2 : 0)),
    },
    {
      ...draining,
      load: draining.load && draining.load + sensing.load,
      turnNs: 0,
      blocks: parts.map((part) => (isRead(part) ? 1 - writesBlock : writesBlock)),
    },
  ];
}
