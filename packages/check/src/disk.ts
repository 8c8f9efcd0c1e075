/** The namespaces to which a check can send I/O, and the commands that it sends them. */

import {
  blockCommand,
  type BlockFormat,
  type Command,
  extendedBytesOf,
  formatChoiceOf,
  IoOpcode,
  isMediaError,
  isPathError,
  isSameFormat,
  lowDword,
  NSATTR_WRITE_PROTECTED,
  type Protection,
  type ProtectionType,
  ReservationType,
  setProtection,
  Status,
} from "@nvmeof/nvme";
import type { Task } from "@nvmeof/wire";
import { type Examined, examineNamespaces } from "./namespaces.js";
import type { Probe } from "./probe.js";
import type { ProbeController } from "./probe-controller.js";
import { type ProbeQueue, type Reply, succeeded } from "./probe-queue.js";
import { hasReservations, readReport } from "./reservation-report.js";

/** No check needs a larger run of blocks than this, unless it adapts to the namespace. */
const MIN_BLOCKS = 64;
const MAX_BLOCK_BYTES = 128 * 1024;
const MAX_FORMATS = 4;

/** With these, a good target may refuse to read a block that exists. */
const EXCUSES: readonly number[] = [
  Status.namespaceNotReady,
  Status.formatInProgress,
  Status.sanitizeInProgress,
  Status.sanitizeFailed,
  Status.reservationConflict,
  Status.accessDenied,
  Status.unwrittenBlock,
  Status.zoneIsOffline,
];

export const isExcused = ({ code }: Pick<Reply, "code">): boolean =>
  isPathError(code) || isMediaError(code) || EXCUSES.includes(code);

/** The first reference tag is the LBA, as type 1 protection demands and the other types allow. */
export function protectionAt(slba: number, prinfo = 0): Protection {
  return { prinfo, referenceTag: lowDword(slba), applicationTag: 0, applicationMask: 0 };
}

/** One namespace, through one I/O queue. Its blocks travel with their metadata, and unchecked. */
export class Disk {
  readonly controller: ProbeController;
  readonly queue: ProbeQueue;
  readonly namespace: Examined;
  readonly nsid: number;
  readonly format: BlockFormat;
  /** The size of a block with its metadata. */
  readonly extendedBytes: number;

  constructor(controller: ProbeController, queue: ProbeQueue, namespace: Examined) {
    const { index, protection, isProtectionFirst } = formatChoiceOf(namespace.fields);
    const { ds, ms } = namespace.fields.lbafs[index]!;
    this.controller = controller;
    this.queue = queue;
    this.namespace = namespace;
    this.nsid = namespace.nsid;
    this.format = {
      ...{ blockBytes: 2 ** ds, metadataBytes: ms, isProtectionFirst },
      protection: (ms > 0 ? protection : 0) as ProtectionType,
    };
    this.extendedBytes = extendedBytesOf(this.format);
  }

  /** The most blocks in one command. */
  get maxBlocks(): number {
    return Math.floor(this.controller.maxTransferBytes / this.extendedBytes);
  }

  /** Why no check can move its blocks, if none can. */
  get flaw(): string | undefined {
    const { fields } = this.namespace;
    const { blockBytes, metadataBytes } = this.format;
    if (metadataBytes > 0 && !formatChoiceOf(fields).isExtended) return "has separate metadata";
    if (blockBytes < 512 || blockBytes > MAX_BLOCK_BYTES || this.maxBlocks === 0) {
      return `has blocks of ${this.extendedBytes} bytes`;
    }
    return fields.nsze < MIN_BLOCKS ? `has only ${fields.nsze} blocks` : undefined;
  }

  /** The same namespace, through a new I/O queue of this controller or of another. */
  *through(controller: ProbeController): Task<Disk> {
    return new Disk(controller, yield* controller.ioQueue(), this.namespace);
  }

  /** `prinfo` has bits of `Prinfo`, which count only where there is protection information. */
  command(opcode: number, slba: number, blocks: number, prinfo = 0): Command {
    const command = blockCommand(opcode, this.nsid, slba, blocks);
    if (this.format.protection !== 0) setProtection(command, protectionAt(slba, prinfo));
    return command;
  }

  read(slba: number, blocks: number): Task<Reply> {
    const data = new Uint8Array(blocks * this.extendedBytes);
    return this.queue.send(this.command(IoOpcode.read, slba, blocks), data);
  }

  /** `flags` go into dword 12. */
  write(slba: number, data: Uint8Array, flags = 0): Task<Reply> {
    const command = this.command(IoOpcode.write, slba, data.length / this.extendedBytes);
    command.cdw12 |= flags;
    return this.queue.send(command, data);
  }
}

/** Says why a namespace does not suit a check, or nothing if it does. */
export type Objection = (disk: Disk) => Task<string | undefined>;

/** A check writes only where any block may be rewritten, and where no host holds a reservation. */
export function* unwritable(disk: Disk): Task<string | undefined> {
  const { fields, isZoned } = disk.namespace;
  if (isZoned) return "is zoned";
  if (fields.nsattr & NSATTR_WRITE_PROTECTED) return "is write protected";
  const isReserved =
    hasReservations(disk) && (yield* readReport(disk)).rtype !== ReservationType.none;
  return isReserved ? "is reserved" : undefined;
}

function* unreadable(disk: Disk): Task<string | undefined> {
  const reply = yield* disk.read(0, 1);
  if (isExcused(reply)) return `answers a read with ${reply.received}`;
  succeeded(reply);
  return undefined;
}

/** The first namespace of each format that can be read and meets no objection. With none, it skips. */
export function* openDisks(
  probe: Probe,
  controller: ProbeController,
  objection?: Objection,
  limit = MAX_FORMATS,
): Task<Disk[]> {
  const namespaces = yield* examineNamespaces(probe, controller);
  const queue = yield* controller.ioQueue();
  const disks: Disk[] = [];
  const reasons: string[] = [];
  for (const namespace of namespaces) {
    const disk = new Disk(controller, queue, namespace);
    if (disks.length === limit) break;
    if (disks.some(({ format }) => isSameFormat(format, disk.format))) continue;
    const reason =
      disk.flaw ?? (yield* unreadable(disk)) ?? (objection && (yield* objection(disk)));
    if (reason) reasons.push(`namespace ${disk.nsid} ${reason}`);
    else disks.push(disk);
  }
  if (disks.length > 0) return disks;
  const more = reasons.length > 3 ? `; and ${reasons.length - 3} more do not suit` : "";
  return probe.skip(reasons.slice(0, 3).join("; ") + more);
}

export function* openDisk(
  probe: Probe,
  controller: ProbeController,
  objection?: Objection,
): Task<Disk> {
  return (yield* openDisks(probe, controller, objection, 1))[0]!;
}
