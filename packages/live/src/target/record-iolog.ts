import {
  closeSync,
  existsSync,
  fsyncSync,
  openSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { resolve } from "node:path";
import type { ArgumentOf } from "@nvmeof/config";
import type { Monitor, RecordingSummary, TraceEnd } from "@nvmeof/target-runtime";
import { NvmeofError, UsageError } from "@nvmeof/wire";
import { IOLOG_HEADER, IologWriter } from "@nvmeof/workload";
import { checkIsLog } from "../host/log-files.js";
import { plainCause } from "../system-error.js";

const MAX_HELD_CHARACTERS = 2 ** 16;

/** The log is in place, or else `error` says why there is none. */
export type RecordingOutcome = { readonly summary: RecordingSummary } | { readonly error: Error };

/**
 * Writes the target's I/O to a log, and gives what stops that. The target writes it itself, and waits
 * for the disk, so no line is lost to a slow reader. The file gets its name only once it is whole.
 */
export function recordIolog(
  monitor: Monitor,
  file: string,
  filter: ArgumentOf<"trace"> | undefined,
  onEnd: (reason: TraceEnd, outcome: RecordingOutcome) => void,
): (reason?: TraceEnd) => void {
  if (typeof file !== "string" || file === "") throw new UsageError("a recording needs a file");
  const path = resolve(file);
  const draft = `${path}.${process.pid}.part`;
  const problemOf = (error: unknown): string =>
    `cannot write the log ${path}: ${plainCause(error)}`;
  let descriptor: number;
  try {
    checkIsLog(path, "io");
    if (existsSync(draft)) throw new Error(`another recording has ${draft}`);
    descriptor = openSync(draft, "wx");
  } catch (error) {
    throw new UsageError(problemOf(error));
  }
  const discard = (): void => {
    closeSync(descriptor);
    rmSync(draft, { force: true });
  };
  /** Hours may have passed, and something else may have the name by now. Neither is to be lost. */
  const publish = (): void => {
    closeSync(descriptor);
    try {
      checkIsLog(path, "io");
      renameSync(draft, path);
    } catch (error) {
      if (!existsSync(draft)) throw error;
      throw new Error(`${plainCause(error)}; the whole recording is in ${draft}`, { cause: error });
    }
  };

  const writer = new IologWriter();
  let held = IOLOG_HEADER;
  let failure: Error | undefined;
  const attempt = (step: () => void): void => {
    try {
      step();
    } catch (error) {
      failure ??= new NvmeofError("bad-file", problemOf(error));
    }
  };
  const flush = (): void => {
    if (!failure) attempt(() => writeFileSync(descriptor, held));
    held = "";
  };
  try {
    const stop = monitor.record(filter, {
      take(line) {
        held += writer.textOf(line);
        if (held.length < MAX_HELD_CHARACTERS) return;
        flush();
        if (failure) queueMicrotask(stop);
      },
      end(reason, summary) {
        flush();
        attempt(() => {
          if (summary.ios === 0 && existsSync(path))
            throw new Error("no I/O came, so it stays as it was");
          fsyncSync(descriptor);
        });
        attempt(failure ? discard : publish);
        onEnd(reason, failure ? { error: failure } : { summary });
      },
    });
    return stop;
  } catch (error) {
    discard();
    throw error;
  }
}
