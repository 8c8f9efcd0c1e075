import type { Pattern } from "../jobs/job.js";
import type { Clone } from "../plan.js";
import type { RunHistory } from "./history.js";
import { fillPattern, findDeparture, spoilPattern, ZEROS } from "./pattern.js";
import { readStamp, spoilStamp, writeStamp } from "./stamp.js";

/** What a block that has been read may hold. It is filled in place, block after block. */
export interface Expectation {
  offset: number;
  /** The clone's own write that should be there; 0 for any. */
  write: number;
  /** Whether another clone's write may have replaced that one. */
  othersWrite: boolean;
  /** The oldest of the run's writes that may be there, as a tick; 0 if even another run's may. */
  oldestTick: number;
  /** Whether another clone has trimmed it, and no write has surely come later. */
  mayBeTrimmed: boolean;
}

/** How a verifying job fills and checks data, a unit at a time. `at` is the unit's place in `data`. */
export interface DataFormat {
  readonly unitBytes: number;
  fill(data: DataView, at: number, offset: number, write: number): void;
  spoil(data: DataView, at: number, offset: number): void;
  /** What is wrong, if anything. */
  check(data: DataView, at: number, expected: Expectation): string | undefined;
}

const EARLIER = "is stale: it holds what an earlier job or run wrote";

export function stampFormat(clone: Clone, unitBytes: number, history: RunHistory): DataFormat {
  const { job, phase, index } = clone;
  const run = history.id;
  return {
    unitBytes,
    fill(data, at, offset, write) {
      writeStamp(
        data,
        at,
        unitBytes,
        { offset, run, phase, clone: index, write },
        job.verifyPattern,
      );
    },
    spoil: spoilStamp,
    check(data, at, { offset, write, othersWrite, oldestTick, mayBeTrimmed }) {
      const stamp = readStamp(data, at, unitBytes, job.verifyPattern);
      if (stamp === "corrupt") return "is corrupt";
      if (stamp === "absent") {
        if (mayBeTrimmed) return undefined;
        const wasWritten = write > 0 || oldestTick > 0;
        const cause = wasWritten
          ? "the write was lost or overwritten"
          : "no job with verify wrote it";
        return `has no verify header: ${cause}`;
      }
      if (stamp.offset !== offset) return `is misplaced: it was written to offset ${stamp.offset}`;
      if (write === 0 && oldestTick === 0) return undefined;
      if (stamp.run !== run || (write > 0 && stamp.phase !== phase)) return EARLIER;
      if (write > 0 && stamp.clone === index) {
        if (stamp.write === write) return undefined;
        return `is stale: it holds the job's write ${stamp.write}, not its write ${write}`;
      }
      if (write > 0 && !othersWrite) return EARLIER;
      if (oldestTick === 0 || history.tickOfStamp(stamp.write) >= oldestTick) return undefined;
      return "is stale: this run has written it again since";
    },
  };
}

/** The bare pattern, as fio writes it. It begins anew with each grain: each I/O, if all are alike. */
export function patternFormat(clone: Clone, pattern: Pattern): DataFormat {
  const unitBytes = pattern.intervalBytes ?? clone.grainBytes;
  const unitOf = (data: DataView, at: number): Uint8Array =>
    new Uint8Array(data.buffer, data.byteOffset + at, unitBytes);
  return {
    unitBytes,
    fill: (data, at, offset) => fillPattern(unitOf(data, at), pattern, offset),
    spoil: (data, at, offset) => spoilPattern(unitOf(data, at), pattern, offset),
    check(data, at, { offset, mayBeTrimmed }) {
      const unit = unitOf(data, at);
      const wrong = findDeparture(unit, pattern, offset);
      if (wrong < 0 || (mayBeTrimmed && findDeparture(unit, ZEROS, 0) < 0)) return undefined;
      return `departs from the pattern at its byte ${wrong}, which is ${unit[wrong]!}`;
    },
  };
}
