/**
 * A log is read twice, and never held. The first reading is its survey, which finds any mistake and
 * learns what the replay will need. The second is the replay.
 */

import { isDirection, type Operation } from "../engine/io.js";
import { perDirection, type PerDirection } from "../jobs/job.js";
import { roundDown, roundUp } from "../regions.js";
import { blktraceIos, isBlktrace } from "./blktrace.js";
import type { LogReading, LogFormat, LoggedIo } from "./log-reading.js";
import { textLogIos } from "./text-log.js";

export const MAX_DEVICES = 1024;

/** What `replay_redirect`, `replay_scale`, `replay_align` and `replay_skip` do to each I/O. */
export interface Adjustments {
  readonly redirect?: string;
  readonly offsetDivisor: number;
  readonly alignBytes: number;
  readonly skipped: readonly Operation[];
}

/** What a log asks of one device. Each extreme has the place of the first I/O to reach it. */
export interface DeviceUse {
  readonly name: string;
  endBytes: number;
  endPlace: number;
  /** The largest power of two that divides every offset and length. */
  grainBytes: number;
  grainPlace: number;
}

export interface DirectionUse {
  ios: number;
  bytes: number;
  minBytes: number;
  maxBytes: number;
}

/** Plain data, whose size does not depend on the log's. */
export interface Survey {
  readonly path: string;
  readonly format: LogFormat;
  /** Tells this log from any other, and from a later version of itself. */
  readonly checksum: number;
  readonly depth: number;
  readonly devices: readonly DeviceUse[];
  readonly directions: PerDirection<DirectionUse>;
  /** Reads, writes and trims; and those of them that start where the one before ended. */
  readonly ios: number;
  readonly sequentialIos: number;
  readonly flushes: number;
  /** The time of the last I/O. */
  readonly durationNs: number;
}

/** The log's I/Os, as they are to be replayed. A mistake in it is thrown as a `UsageError`. */
export function* loggedIos(file: LogReading, adjustments: Adjustments): Generator<LoggedIo, void> {
  const { redirect, offsetDivisor, alignBytes, skipped } = adjustments;
  const first = file.nextChunk();
  for (const io of isBlktrace(first) ? blktraceIos(file, first) : textLogIos(file, first)) {
    if (skipped.includes(io.operation)) continue;
    io.deviceName = redirect ?? io.deviceName;
    io.offset = roundDown(Math.floor(io.offset / offsetDivisor), alignBytes);
    // fio rounds the lengths of blktrace's I/Os, and not those of its own logs.
    if (file.format === "blktrace") io.length = roundUp(io.length, alignBytes);
    yield io;
  }
}

function noteUse(device: DeviceUse, { offset, length, place }: LoggedIo): void {
  if (offset + length > device.endBytes) {
    device.endBytes = offset + length;
    device.endPlace = place;
  }
  while (offset % device.grainBytes !== 0 || length % device.grainBytes !== 0) {
    device.grainBytes /= 2;
    device.grainPlace = place;
  }
}

export function surveyOf(file: LogReading, adjustments: Adjustments): Survey {
  const devices = new Map<string, DeviceUse>();
  const directions = perDirection(() => ({ ios: 0, bytes: 0, minBytes: Infinity, maxBytes: 0 }));
  const totals = { ios: 0, sequentialIos: 0, flushes: 0, durationNs: 0 };
  let lastEnd: number | undefined;
  for (const io of loggedIos(file, adjustments)) {
    const { deviceName: name, operation, offset, length } = io;
    if (!devices.has(name)) {
      if (devices.size === MAX_DEVICES) {
        const problem = `a log may name ${MAX_DEVICES} devices`;
        file.refuse(io.place, `${problem}; replay_redirect sends all to one`);
      }
      devices.set(name, { name, endBytes: 0, endPlace: 0, grainBytes: 2 ** 32, grainPlace: 0 });
    }
    totals.durationNs = io.timeNs;
    if (!isDirection(operation)) {
      totals.flushes++;
      continue;
    }
    noteUse(devices.get(name)!, io);
    const use = directions[operation];
    use.ios++;
    use.bytes += length;
    use.minBytes = Math.min(use.minBytes, length);
    use.maxBytes = Math.max(use.maxBytes, length);
    totals.ios++;
    if (offset === (lastEnd ?? offset)) totals.sequentialIos++;
    lastEnd = offset + length;
  }
  const { path, format, checksum, depth } = file;
  return { path, format, checksum, depth, devices: [...devices.values()], directions, ...totals };
}
