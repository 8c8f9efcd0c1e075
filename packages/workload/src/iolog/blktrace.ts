/** Reads blktrace's binary files. A record is Linux's `struct blk_io_trace`, and then its own data. */

import { NS_PER_US, viewOf } from "@nvmeof/wire";
import { Operation } from "../engine/io.js";
import type { LogReading, LoggedIo } from "./log-reading.js";

const RECORD_BYTES = 48;
const FIELD_AT = {
  magic: 0,
  time: 8,
  sector: 16,
  bytes: 24,
  action: 28,
  device: 36,
  dataBytes: 46,
};
/** The upper three bytes of the first field. The lowest is the version. */
const MAGIC = 0x656174;
const VERSION = 7;
const SECTOR_BYTES = 512;
const MINOR_BITS = 20;
/** As in fio: a stacked device may report no completions, and its depth would then have no end. */
const MAX_DEPTH = 1024;

/** The lowest byte of `action`: what the block layer did. */
const Step = { queued: 1, backMerged: 2, frontMerged: 3, completed: 8 } as const;
/** Its upper half: what kind of request it was. */
const Category = {
  write: 1 << 1,
  flush: 1 << 2,
  passthrough: 1 << 9,
  message: 1 << 10,
  discard: 1 << 13,
  forceUnitAccess: 1 << 15,
} as const;

/** A file has the byte order of the machine that made it. */
const hasMagic = (view: DataView, isLittle: boolean): boolean =>
  view.getUint32(FIELD_AT.magic, isLittle) >>> 8 === MAGIC;

export const isBlktrace = (first: Uint8Array): boolean =>
  first.length >= 4 && [true, false].some((isLittle) => hasMagic(viewOf(first), isLittle));

/** Each record without its data, and its number. */
function* recordsOf(
  file: LogReading,
  first: Uint8Array,
  isLittle: boolean,
): Generator<[record: DataView, place: number], void> {
  let place = 0;
  let bytes = new Uint8Array();
  /** Where the next record starts. Long data can put that beyond `bytes`. */
  let at = 0;
  for (let chunk = first; chunk.length > 0; chunk = file.nextChunk()) {
    const rest = bytes.subarray(at);
    at = Math.max(at - bytes.length, 0);
    bytes = new Uint8Array(rest.length + chunk.length);
    bytes.set(rest);
    bytes.set(chunk, rest.length);
    while (at + RECORD_BYTES <= bytes.length) {
      const record = new DataView(bytes.buffer, at, RECORD_BYTES);
      place++;
      if (!hasMagic(record, isLittle)) file.refuse(place, "it is damaged: no record starts here");
      const version = record.getUint32(FIELD_AT.magic, isLittle) & 0xff;
      if (version !== VERSION) {
        file.refuse(place, `it has version ${version} of blktrace's format, and not ${VERSION}`);
      }
      yield [record, place];
      at += RECORD_BYTES + record.getUint16(FIELD_AT.dataBytes, isLittle);
    }
  }
  if (at === bytes.length) return;
  const problem = "the file ends in the middle of it; blkparse -d writes the whole ones anew";
  file.refuse(at < bytes.length ? place + 1 : place, problem);
}

/** The I/Os as they were queued, which is before the block layer merges or splits them. */
export function* blktraceIos(file: LogReading, first: Uint8Array): Generator<LoggedIo, void> {
  const isLittle = hasMagic(viewOf(first), true);
  file.format = "blktrace";
  if (/\.blktrace\.\d+$/.test(file.path)) {
    file.remark("cpus", 1, "a file of this name has one CPU's I/O; blkparse -d joins them all");
  }
  /** fio's guess at the depth: the most that are queued between two completions. */
  let burst = 0;
  for (const [record, place] of recordsOf(file, first, isLittle)) {
    const action = record.getUint32(FIELD_AT.action, isLittle);
    const [step, kind] = [action & 0xff, action >>> 16];
    if (kind & (Category.message | Category.passthrough)) continue;
    if (step === Step.backMerged || step === Step.frontMerged) burst--;
    if (step === Step.completed) {
      file.depth = Math.min(Math.max(file.depth, burst), MAX_DEPTH);
      burst = 0;
    }
    if (step !== Step.queued) continue;
    burst++;

    const stampUs = Number(record.getBigUint64(FIELD_AT.time, isLittle)) / NS_PER_US;
    const device = record.getUint32(FIELD_AT.device, isLittle);
    const flush: LoggedIo = {
      place,
      timeNs: Math.round(file.elapsedUsAt(stampUs, place) * NS_PER_US),
      deviceName: `${device >>> MINOR_BITS}:${device % 2 ** MINOR_BITS}`,
      ...{ operation: Operation.flush, offset: 0, length: 0, isDurable: false },
    };
    // A write may ask for a flush before it, as a journal's commit does. NVMe has two commands for that.
    if (kind & Category.flush) yield { ...flush };
    const length = record.getUint32(FIELD_AT.bytes, isLittle);
    if (length === 0) continue;
    const offset = Number(record.getBigUint64(FIELD_AT.sector, isLittle)) * SECTOR_BYTES;
    if (!Number.isSafeInteger(offset)) file.refuse(place, "its offset is past the limit of 2^53");
    const ifNoTrim = kind & Category.write ? Operation.write : Operation.read;
    const operation = kind & Category.discard ? Operation.trim : ifNoTrim;
    const isDurable = (kind & Category.forceUnitAccess) !== 0;
    yield { ...flush, operation, offset, length, isDurable };
  }
}
