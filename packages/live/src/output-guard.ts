/** Keeps a result, a log or a capture from being written over something that matters more. */

import {
  closeSync,
  existsSync,
  openSync,
  readlinkSync,
  readSync,
  realpathSync,
  statSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { flock } from "./flock.js";
import { IDENTITY_SUFFIX } from "./image/identity-file.js";

export const IOLOG_START = /^fio version \d iolog/;
const START_BYTES = 64 * 1024;
/** Linux follows no more. */
const MAX_LINKS = 40;

/** What is known of a file that is about to be replaced. It is not empty. */
export interface Existing {
  readonly start: Buffer;
  readonly lastByte: number;
  readonly sizeBytes: number;
}

/** Where a write to `path` would go, even through a link to a file that is not there yet. */
export function destinationOf(path: string, links = 0): string {
  let place = resolve(path);
  try {
    place = join(realpathSync.native(dirname(path)), basename(path));
    const next = readlinkSync(place);
    const linked = next.startsWith("/") ? next : `${dirname(place)}/${next}`;
    return links < MAX_LINKS ? destinationOf(linked, links + 1) : place;
  } catch {
    return place;
  }
}

/** Whether two paths lead to one file, by any links. A terminal or a pipe holds nothing to lose. */
export function isSameFile(a: string, b: string): boolean {
  const [first, second] = [a, b].map((path) =>
    existsSync(path) ? statSync(path, { bigint: true }) : undefined,
  );
  if (!first || !second) return destinationOf(a) === destinationOf(b);
  return first.isFile() && first.dev === second.dev && first.ino === second.ino;
}

/**
 * Throws, with the reason, unless `path` may be written over. That is never so for a disk, an image
 * or its identity file. For any other file with something in it, `objection` decides.
 */
export function checkReplaceable(
  path: string,
  objection: (existing: Existing) => string | undefined,
): void {
  const reason = reasonAgainst(path, objection);
  if (reason !== undefined) throw new Error(`${reason}; choose another name`);
}

function reasonAgainst(
  path: string,
  objection: (existing: Existing) => string | undefined,
): string | undefined {
  const destination = destinationOf(path);
  if (destination.endsWith(IDENTITY_SUFFIX)) return "that is the name of an image's identity file";
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isBlockDevice()) return "it is a block device";
  if (!stats?.isFile() || stats.size === 0) return undefined;
  if (existsSync(destination + IDENTITY_SUFFIX)) return "it is an image";

  const descriptor = openSync(path, "r");
  try {
    if (flock(descriptor, "exclusive") === "busy") return "a running target or host is using it";
    const read = (bytes: number, position: number): Buffer => {
      const buffer = Buffer.alloc(bytes);
      return buffer.subarray(0, readSync(descriptor, buffer, 0, bytes, position));
    };
    const sizeBytes = stats.size;
    const lastByte = read(1, sizeBytes - 1)[0]!;
    return objection({ start: read(START_BYTES, 0), lastByte, sizeBytes });
  } finally {
    closeSync(descriptor);
  }
}
