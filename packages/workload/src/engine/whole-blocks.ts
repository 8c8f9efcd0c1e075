/**
 * A job may ask for I/Os that are no whole blocks, as a database does of its log file. A page cache
 * would send the disk each block that such an I/O touches, and so do we.
 */

import { ioSizesOf, type Job } from "../jobs/job.js";
import { refuse } from "../jobs/setting.js";
import { type Region, roundDown, roundUp } from "../regions.js";
import type { Io } from "./io.js";

/** What to tell the user, if the job has such I/Os. */
export function wideningNote(job: Job, blockBytes: number): string | undefined {
  const bytes = ioSizesOf(job).find((each) => each % blockBytes !== 0);
  if (bytes === undefined) return undefined;
  const fact = `an I/O of ${bytes} bytes is not a multiple of the ${blockBytes}-byte block size`;
  if (job.zoneMode === "zbd") refuse(job, `${fact}, which zonemode=zbd needs`);
  return `job ${job.name}: ${fact}, so each runs on the whole blocks that it touches; the figures count the job's own bytes`;
}

/** A block that the region has only a part of holds a neighbour's data too, and is left alone. */
export function blocksWithin(job: Job, region: Region, blockBytes: number): Region {
  const startBytes = roundUp(region.startBytes, blockBytes);
  const sizeBytes = roundDown(region.startBytes + region.sizeBytes, blockBytes) - startBytes;
  if (sizeBytes <= 0) {
    const place = `its region of ${region.sizeBytes} bytes at ${region.startBytes}`;
    refuse(job, `${place} holds no whole block of ${blockBytes} bytes`);
  }
  return { startBytes, sizeBytes };
}

/** The most that an I/O of `bytes` can grow to, when it begins at a block's last byte. */
export const widestOf = (bytes: number, blockBytes: number): number =>
  roundUp(bytes + blockBytes - 1, blockBytes);

/** Moves an I/O's ends out to those of blocks, but never out of `blocks`. */
export function widen(io: Io, blocks: Region, blockBytes: number): void {
  const limit = blocks.startBytes + blocks.sizeBytes;
  const first = Math.max(roundDown(io.offset, blockBytes), blocks.startBytes);
  const offset = Math.min(first, limit - blockBytes);
  const end = Math.min(roundUp(io.offset + io.length, blockBytes), limit);
  const length = Math.max(end - offset, blockBytes);
  io.paddingBytes = length - io.length;
  io.offset = offset;
  io.length = length;
}
