import { appendFileSync, chmodSync, closeSync, openSync, statSync, writeFileSync } from "node:fs";
import { performance } from "node:perf_hooks";
import {
  type Capture,
  CaptureEncoder,
  captureFileHeader,
  type Log,
  UsageError,
} from "@nvmeof/wire";
import { flock } from "./flock.js";
import { checkReplaceable } from "./output-guard.js";
import { plainCause } from "./system-error.js";

/** How a pcapng file begins, and a pcap file in either byte order and either unit of time. */
const MAGIC_NUMBERS = /^(0a0d0d0a|a1b2c3d4|d4c3b2a1|a1b23c4d|4d3cb2a1)/;
/** A capture holds users' data in the clear, even from a TLS connection. */
const OWNER_ONLY = 0o600;

/** Starts an empty capture, in place of nothing but an earlier one. */
export function createCaptureFile(path: string): void {
  try {
    checkReplaceable(path, ({ start }) =>
      MAGIC_NUMBERS.test(start.toString("hex", 0, 4))
        ? undefined
        : "something other than a capture is there",
    );
    const existing = statSync(path, { throwIfNoEntry: false });
    // Each thread opens the capture for itself, and a pipe's reader stops at the first to close it.
    if (existing?.isFIFO()) throw new Error("it is a pipe; name a file");
    if (existing?.isFile()) chmodSync(path, OWNER_ONLY);
    writeFileSync(path, captureFileHeader(), { mode: OWNER_ONLY });
  } catch (error) {
    throw new UsageError(`cannot write the capture ${path}: ${plainCause(error)}`);
  }
}

/** Appends to a capture a whole record at a time, so threads can share it and a kill spares it. */
export class CaptureFile implements Capture {
  readonly #log: Log;
  readonly #encoder = new CaptureEncoder();
  #descriptor: number | undefined;

  constructor(path: string, log: Log) {
    this.#descriptor = openSync(path, "a", OWNER_ONLY);
    // While it is being written, it can be neither replaced nor served as an image.
    flock(this.#descriptor, "shared");
    this.#log = log;
  }

  record(frame: Uint8Array, timeMs = performance.timeOrigin + performance.now()): void {
    if (this.#descriptor === undefined) return;
    try {
      appendFileSync(this.#descriptor, this.#encoder.encode(frame, timeMs));
    } catch (error) {
      this.#log.warn({}, `the capture ends here: ${plainCause(error)}`);
      this.close();
    }
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }
}
