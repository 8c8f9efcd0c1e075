/** Reads fio's own logs: "Trace file format v2" and "v3" in its manual. */

import { NS_PER_US, textDecoderFor } from "@nvmeof/wire";
import { Operation } from "../engine/io.js";
import { excerpt, hintFor } from "../jobs/setting.js";
import type { LogReading, LoggedIo } from "./log-reading.js";

const HEADER = /^fio\s+version\s+([23])\s+iolog$/;
const MAX_LINE_LENGTH = 4096;
/** fio keeps a length in 32 bits. */
const MAX_IO_BYTES = 2 ** 32 - 1;
/** fio's manual has shorter waits left out. */
const LEAST_WAIT_US = 100;

const OPERATIONS: ReadonlyMap<string, Operation> = new Map([
  ["read", Operation.read],
  ["write", Operation.write],
  ["trim", Operation.trim],
  ["sync", Operation.flush],
  ["datasync", Operation.flush],
  ["syncfs", Operation.flush],
]);
const FILE_ACTIONS = ["add", "open", "close"];
/** `sync_file_range` concerns only the page cache. */
const ACTIONS = [...OPERATIONS.keys(), ...FILE_ACTIONS, "wait", "sync_file_range"];

const NOT_A_LOG =
  'this is no I/O log; one begins with "fio version 2 iolog" or "fio version 3 iolog", ' +
  "or is the binary file that blkparse -d writes";
const WAITS_DIFFER =
  "a wait is taken as fio's manual has it, in microseconds since the wait before; " +
  "fio itself takes it for milliseconds since the start";

/** A line that is too long comes as soon as that is clear, so a file with no line ends is not held. */
function* linesOf(file: LogReading, first: Uint8Array): Generator<string, void> {
  const decoder = textDecoderFor(first);
  let rest = "";
  for (let chunk = first; chunk.length > 0; chunk = file.nextChunk()) {
    // A carriage return at the very end may be the first half of a line end.
    const lines = (rest + decoder.decode(chunk, { stream: true })).split(/\r\n|\n|\r(?!$)/);
    rest = lines.pop()!;
    yield* lines;
    if (rest.length > MAX_LINE_LENGTH) yield rest;
  }
  yield rest + decoder.decode();
}

/** `first` is the file's first chunk. */
export function* textLogIos(file: LogReading, first: Uint8Array): Generator<LoggedIo, void> {
  let place = 0;
  let hasTimes: boolean | undefined;
  let waitedUs = 0;
  const numberIn = (word: string, what: string, max = Number.MAX_SAFE_INTEGER): number => {
    if (!/^\d+$/.test(word)) {
      file.refuse(place, `the ${what} must be a whole number in digits, not "${excerpt(word)}"`);
    }
    const value = Number(word);
    return value <= max ? value : file.refuse(place, `the ${what} may be at most ${max}`);
  };

  for (const raw of linesOf(file, first)) {
    place++;
    if (raw.length > MAX_LINE_LENGTH) {
      const problem = `a line may have at most ${MAX_LINE_LENGTH} characters`;
      file.refuse(place, hasTimes === undefined ? NOT_A_LOG : problem);
    }
    const line = raw.trim();
    if (line === "" || line.startsWith("#")) continue;
    const version = HEADER.exec(line)?.[1];
    if (version !== undefined) {
      if (hasTimes !== undefined) {
        const remark = "another recording begins here, as fio appends; they are replayed in turn";
        file.remark("appended", place, remark);
      }
      hasTimes = version === "3";
      file.restartClock();
      continue;
    }
    if (hasTimes === undefined) file.refuse(place, NOT_A_LOG);

    const words = line.split(/\s+/);
    const stamp = hasTimes ? words.shift()! : "0";
    const [deviceName = "", action = "", offset = "", length = ""] = words;
    if (words.length !== (FILE_ACTIONS.includes(action) ? 2 : 4)) {
      const form = `${hasTimes ? "TIME " : ""}NAME`;
      const forms = `${form} ACTION OFFSET LENGTH, or ${form} add|open|close`;
      file.refuse(place, `cannot read "${excerpt(line)}"; a line is ${forms}`);
    }
    const stampUs = numberIn(stamp, "time");
    const operation = OPERATIONS.get(action);
    if (operation !== undefined) {
      const timeNs = (waitedUs + file.elapsedUsAt(stampUs, place)) * NS_PER_US;
      const io = { place, timeNs, deviceName, operation, offset: 0, length: 0, isDurable: false };
      // fio writes a flush with whatever numbers were left over from another I/O.
      if (operation !== Operation.flush) {
        io.offset = numberIn(offset, "offset");
        io.length = numberIn(length, "length", MAX_IO_BYTES);
        if (io.length === 0) file.refuse(place, `a ${action} cannot have a length of 0`);
      }
      yield io;
    } else if (action === "wait") {
      if (hasTimes) file.refuse(place, "version 3 has no wait, as each line has its time");
      const waitUs = numberIn(offset, "wait");
      if (waitUs >= LEAST_WAIT_US) waitedUs += waitUs;
      file.remark("wait", place, WAITS_DIFFER);
    } else if (!ACTIONS.includes(action)) {
      const hint = hintFor(action.toLowerCase(), ACTIONS) || "; use read, write, trim or sync";
      file.refuse(place, `there is no action "${excerpt(action)}"${hint}`);
    }
  }
  if (hasTimes === undefined) file.refuse(1, NOT_A_LOG);
}
