import { closeSync, constants, lstatSync, openSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, isAbsolute, relative, resolve, sep, win32 } from "node:path";
import type { FileSettings } from "@nvmeof/host-runtime";
import { UsageError } from "@nvmeof/wire";
import { type Clone, logFilesOf, type LogName, type LogSink } from "@nvmeof/workload";
import { checkReplaceable } from "../output-guard.js";
import { plainCause } from "../system-error.js";
import { checkApart } from "./outputs.js";

const MAX_LOG_FILES = 4096;
/** Time, value and direction, or for a histogram time, direction and size. */
const LOG_START = /^\d+, \d+, \d+, \d/;
const LOG_START_BYTES = 80;
const { O_APPEND, O_CREAT, O_NOFOLLOW, O_TRUNC, O_WRONLY } = constants;

/** Links are followed, since a job file may come with some. */
function liesUnder(folder: string, root: string): boolean {
  try {
    const way = relative(realpathSync(root), realpathSync(folder));
    return way.split(sep, 1)[0] !== ".." && !isAbsolute(way);
  } catch {
    return false;
  }
}

/** A job file may come from a stranger, so it can choose among few folders. The user can choose any. */
function allowedPrefix({ prefix, origin }: LogName, notes: Set<string>): string {
  // Resolved once, so that the folder which is judged is the one that is opened.
  const stem = resolve(`${prefix}_`);
  const folder = dirname(stem);
  const isAllowed = origin === undefined || liesUnder(folder, ".") || liesUnder(folder, tmpdir());
  if (isAllowed) return stem.slice(0, -1);
  notes.add(
    `${origin}: the logs go to the working folder, as ${folder} is no folder under it; ` +
      "`overrides` can put them anywhere",
  );
  return resolve(win32.basename(stem)).slice(0, -1);
}

function checkIsLog(path: string): void {
  const status = lstatSync(path, { throwIfNoEntry: false });
  if (!status) return;
  const objection = "something other than a log is there";
  if (!status.isFile() || status.nlink > 1) throw new Error(`${objection}; choose another name`);
  checkReplaceable(path, ({ start }) =>
    LOG_START.test(start.toString("latin1", 0, LOG_START_BYTES)) ? undefined : objection,
  );
}

function writeLog(path: string, flags: number, text: string): void {
  const descriptor = openSync(path, O_WRONLY | O_NOFOLLOW | flags);
  try {
    writeFileSync(descriptor, text);
  } finally {
    closeSync(descriptor);
  }
}

/** Makes the clones' logs, in place of nothing but earlier logs. As in fio, a shared log grows. */
function createLogs(clones: readonly Clone[], outputs: FileSettings["outputs"]): void {
  const isFresh = new Map<string, boolean>();
  for (const { job, logFiles = [] } of clones) {
    for (const [, path] of logFiles) isFresh.set(path, job.perJobLogs);
  }
  if (isFresh.size > MAX_LOG_FILES) {
    throw new UsageError(`a run may write ${MAX_LOG_FILES} logs; add per_job_logs=0`);
  }
  const forEach = (act: (path: string) => void): void => {
    for (const path of isFresh.keys()) {
      try {
        act(path);
      } catch (error) {
        throw new UsageError(`cannot write the log ${path}: ${plainCause(error)}`);
      }
    }
  };
  for (const path of isFresh.keys()) checkApart("the log", path, outputs);
  forEach(checkIsLog);
  forEach((path) => writeLog(path, O_CREAT | O_APPEND, ""));
  forEach((path) => writeLog(path, isFresh.get(path) ? O_TRUNC : O_APPEND, ""));
}

/** Gives the clones their logs. A `tag` keeps those of several runs of the same jobs apart. */
export function openLogs(
  phases: readonly (readonly Clone[])[],
  { onNote, outputs }: FileSettings,
  tag?: string,
): Clone[][] {
  const suffix = tag === undefined ? "" : `-${tag.replace(/[^\w.=+-]+/g, "-")}`;
  const prefixes = new Map<LogName, string>();
  const notes = new Set<string>();
  const prefixOf = (name: LogName): string => {
    if (!prefixes.has(name)) prefixes.set(name, allowedPrefix(name, notes) + suffix);
    return prefixes.get(name)!;
  };
  const logging = phases.map((clones) =>
    clones.map((clone) => {
      const logFiles = logFilesOf(clone, prefixOf);
      return logFiles.length > 0 ? { ...clone, logFiles } : clone;
    }),
  );
  for (const note of notes) onNote?.(note);
  createLogs(logging.flat(), outputs);
  return logging;
}

/** Appends whole lines to the logs that `openLogs` has made, so threads can share one. */
export function logSinkFrom(epochMs: number): LogSink {
  return {
    epochMs,
    append(path, text) {
      try {
        writeLog(path, O_APPEND, text);
        return undefined;
      } catch (error) {
        return plainCause(error);
      }
    },
  };
}
