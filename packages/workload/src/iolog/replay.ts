/** A job that replays logs, and whether they fit its disks. */

import { formatSize, NS_PER_S } from "@nvmeof/wire";
import type { Geometry } from "../block-device.js";
import type { Direction, Job } from "../jobs/job.js";
import { excerpt, refusal } from "../jobs/setting.js";
import { type Region, roundUp } from "../regions.js";
import { placeIn } from "./log-reading.js";
import type { Adjustments, Survey } from "./survey.js";

/** Offsets that have been scaled are best kept to whole pages, as the recorded ones were. */
const PAGE_BYTES = 4096;

export interface Replay extends Adjustments {
  /** The job's clones take these in turn. */
  readonly logs: readonly Survey[];
  /** Those that any of the logs has. */
  readonly directions: readonly Direction[];
  /** How many times faster than the logs' own times. 0 for as fast as it can. */
  readonly speed: number;
}

/** The mean rate at which a clone's log asks for I/O. Infinite if it has no pace, or is not played out. */
export function loggedIopsOf({ replay, runtimeNs }: Job, { ios, durationNs }: Survey): number {
  const lastsNs = durationNs / replay!.speed;
  return lastsNs > 0 && lastsNs < (runtimeNs || Infinity) ? (ios * NS_PER_S) / lastsNs : Infinity;
}

/** A replay's part of the plan, in place of what a job's size and block size would decide. */
interface Fit {
  /** The largest unit that divides all of its I/O. */
  readonly grainBytes: number;
  /** A log may go anywhere up to the end of its furthest I/O. */
  readonly region: Region & { readonly askedBytes: number };
  /** What to tell the user, if some I/Os are no whole blocks. */
  readonly widening: string | undefined;
}

function adviceFor(
  { offsetDivisor, alignBytes }: Replay,
  log: Survey,
  endBytes: number,
  disk: Geometry,
): string {
  const advice = "pick a larger one with `nsid` or `map`";
  // Offsets shrink, and lengths do not.
  const room = disk.sizeBytes - Math.max(...log.directions.map(({ maxBytes }) => maxBytes));
  if (room <= 0) return advice;
  const scale = offsetDivisor * Math.ceil(endBytes / room);
  const align = Math.max(alignBytes, disk.blockBytes, PAGE_BYTES);
  return `${advice}, or fit the log in with replay_scale=${scale} and replay_align=${align}`;
}

/** Refuses a log that reaches past the end of a disk. `disks` are those of the job's filenames. */
export function fitReplay(
  job: Job,
  replay: Replay,
  disks: readonly Geometry[],
  blockBytes: number,
): Fit {
  let [grainBytes, reachBytes] = [Infinity, 0];
  let widening: string | undefined;
  for (const log of replay.logs) {
    const origin = (place: number): string => placeIn(log.path, log.format, place);
    for (const use of log.devices) {
      const disk = disks[job.filenames.indexOf(use.name)]!;
      const endBytes = roundUp(use.endBytes, blockBytes);
      if (endBytes > disk.sizeBytes) {
        const size = `the namespace for ${excerpt(use.name)} has ${formatSize(disk.sizeBytes)}`;
        const problem = `this I/O reaches to byte ${endBytes}, but ${size}`;
        throw refusal(
          origin(use.endPlace),
          `${problem}; ${adviceFor(replay, log, endBytes, disk)}`,
        );
      }
      if (use.grainBytes < blockBytes) {
        widening ??=
          `${origin(use.grainPlace)}: this I/O is not in blocks of ${blockBytes} bytes; ` +
          "each such runs on the whole blocks that it touches, and the figures count the log's own bytes";
      }
      grainBytes = Math.min(grainBytes, Math.max(use.grainBytes, blockBytes));
      reachBytes = Math.max(reachBytes, endBytes);
    }
  }
  return {
    grainBytes,
    region: { startBytes: 0, sizeBytes: reachBytes, askedBytes: reachBytes },
    widening,
  };
}
