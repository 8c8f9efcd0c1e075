/** What the readers of both formats, fio's text and blktrace's records, have in common. */

import { crc32c } from "@nvmeof/wire";
import type { Operation } from "../engine/io.js";
import { refusal } from "../jobs/setting.js";

/** All that a replaying clone holds of its log at one time. */
const CHUNK_BYTES = 16 * 1024;

/**
 * How a world hands over a log: it fills `into` from `position` on, as far as the file goes, and
 * returns how many bytes that was. It throws an Error whose message is the plain cause.
 */
export type ReadIolog = (path: string, position: number, into: Uint8Array) => number;

/** One I/O of a log. */
export interface LoggedIo {
  /** The number of its line, or of its record. */
  place: number;
  /** Since the log began. It never goes back. */
  timeNs: number;
  deviceName: string;
  operation: Operation;
  offset: number;
  length: number;
  /** Whether a write had Force Unit Access. */
  isDurable: boolean;
}

export type LogFormat = "text" | "blktrace";

export const placeIn = (path: string, format: LogFormat, place: number): string =>
  format === "text" ? `${path}:${place}` : `${path}, record ${place}`;

/** One pass through a log, and what is learnt on the way. */
export class LogReading {
  readonly path: string;
  format: LogFormat = "text";
  /** Of the bytes so far. */
  checksum = 0;
  /** The queue depth that the log shows, or 0 if its format does not tell. */
  depth = 0;
  /** What the user should know, by topic. Only the first remark on each is kept. */
  readonly remarks = new Map<string, string>();
  readonly #read: ReadIolog;
  #position = 0;
  #lastStampUs: number | undefined;
  #elapsedUs = 0;

  constructor(path: string, read: ReadIolog) {
    this.path = path;
    this.#read = read;
  }

  /** Empty at the end of the file. */
  nextChunk(): Uint8Array {
    const buffer = new Uint8Array(CHUNK_BYTES);
    let chunk: Uint8Array;
    try {
      chunk = buffer.subarray(0, this.#read(this.path, this.#position, buffer));
    } catch (error) {
      throw refusal(this.path, `cannot read this log: ${(error as Error).message}`);
    }
    this.#position += chunk.length;
    this.checksum = crc32c(chunk, this.checksum);
    return chunk;
  }

  /** The time since the first I/O. As in fio, a stamp that goes back makes a gap of nothing. */
  elapsedUsAt(stampUs: number, place: number): number {
    const gapUs = stampUs - (this.#lastStampUs ?? stampUs);
    if (gapUs < 0) this.remark("order", place, "the time goes back; the file's order is kept");
    this.#lastStampUs = stampUs;
    return (this.#elapsedUs += Math.max(gapUs, 0));
  }

  /** The next stamp is on another clock, and follows at once. */
  restartClock(): void {
    this.#lastStampUs = undefined;
  }

  remark(topic: string, place: number, text: string): void {
    if (this.remarks.has(topic)) return;
    this.remarks.set(topic, `${placeIn(this.path, this.format, place)}: ${text}`);
  }

  refuse(place: number, problem: string): never {
    throw refusal(placeIn(this.path, this.format, place), problem);
  }
}
