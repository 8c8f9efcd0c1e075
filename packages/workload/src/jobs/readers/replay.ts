/** `read_iolog` and the options that tune it. What the logs hold takes the place of a job's pattern. */

import { Operation } from "../../engine/io.js";
import { LogReading } from "../../iolog/log-reading.js";
import { type Adjustments, MAX_DEVICES, type Survey, surveyOf } from "../../iolog/survey.js";
import type { Draft } from "../draft.js";
import { Direction, type IoSizes, perDirection, type RwMode } from "../job.js";
import { type JobEnvironment, located, refuse, type Setting } from "../setting.js";
import type { Value } from "../value.js";
import { readNames } from "./files.js";

export interface ReplayOptions extends Adjustments {
  readonly paths: readonly string[];
  readonly ignoresTimes: boolean;
  readonly ratePercent: number;
}

const DEFAULTS: ReplayOptions = {
  ...{ paths: [], ignoresTimes: false, ratePercent: 100 },
  ...{ offsetDivisor: 1, alignBytes: 1, skipped: [] },
};

const SKIPPABLE = { ...Direction, sync: Operation.flush };

/** As in fio, these do nothing in a replay: a log is played once, and says where its I/O goes. */
const OVERRULED = `filename directory nrfiles rw bs bsrange bssplit size filesize io_size number_ios
  offset offset_increment loops time_based fsync fdatasync`.split(/\s+/);

function readPaths(value: Value): string[] {
  const paths = readNames(value);
  if (paths.includes("-")) value.fail("a log is checked before it is replayed; save it to a file");
  return paths;
}

function readAlignment(value: Value): number {
  const bytes = value.bytes() || 1;
  return Number.isInteger(Math.log2(bytes)) ? bytes : value.fail("must be a power of 2");
}

function readSkipped(value: Value): Operation[] {
  const names = Object.keys(SKIPPABLE) as (keyof typeof SKIPPABLE)[];
  return value.text.split(",").map((name) => SKIPPABLE[value.choice(names, name.trim())]);
}

const reader =
  (read: (value: Value) => Partial<ReplayOptions>) =>
  (value: Value, { replayOptions = DEFAULTS }: Draft): Partial<Draft> => ({
    replayOptions: { ...replayOptions, ...read(value) },
  });

export const REPLAY_OPTIONS = {
  read_iolog: reader((value) => ({ paths: readPaths(value) })),
  replay_no_stall: reader((value) => ({ ignoresTimes: value.flag() })),
  replay_time_scale: reader((value) => ({ ratePercent: value.count(1) })),
  replay_redirect: reader((value) => ({ redirect: value.name() })),
  replay_scale: reader((value) => ({ offsetDivisor: value.count() || 1 })),
  replay_align: reader((value) => ({ alignBytes: readAlignment(value) })),
  replay_skip: reader((value) => ({ skipped: readSkipped(value) })),
};

const sumOf = (logs: readonly Survey[], of: (log: Survey) => number): number =>
  logs.reduce((sum, log) => sum + of(log), 0);

/** The pattern that is most like the logs, for whatever describes a job or judges its evidence. */
function patternOf(logs: readonly Survey[]): Pick<Draft, "rw" | "readPercent" | "bssplit"> {
  const [reads, writes] = perDirection((at) => sumOf(logs, (log) => log.directions[at].ios));
  const ios = sumOf(logs, (log) => log.ios);
  const order = 2 * sumOf(logs, (log) => log.sequentialIos) < ios ? "rand" : "";
  const mix = reads && writes ? "rw" : reads ? "read" : writes ? "write" : "trim";
  const sizesOf = (direction: Direction): IoSizes => {
    // Buffers are made for the largest I/O. A trim needs none, and may be of gigabytes.
    const standIn = writes ? Direction.write : reads ? Direction.read : direction;
    const uses = logs.map(
      (log) => log.directions[direction === Direction.trim ? standIn : direction],
    );
    const maxBytes = Math.max(...uses.map((use) => use.maxBytes));
    return { minBytes: Math.min(maxBytes, ...uses.map((use) => use.minBytes)), maxBytes };
  };
  return {
    rw: (order + mix) as RwMode,
    readPercent: (100 * reads) / ios,
    bssplit: perDirection(sizesOf),
  };
}

function checkClashes(draft: Draft): void {
  const clashes = {
    verify_only: draft.verifyOnly,
    latency_target: draft.latencyTargetNs > 0,
    zonemode: draft.zoneMode !== "none" || draft.zoneBytes > 0,
  };
  for (const [option, isGiven] of Object.entries(clashes)) {
    if (isGiven) refuse(draft, `${option} is not supported with read_iolog`);
  }
}

/** Reads the logs of a set of jobs, each once however many jobs name it. */
export class ReplayReader {
  readonly #environment: JobEnvironment;
  readonly #notes: Set<string>;
  readonly #surveys = new Map<string, Survey>();

  constructor(environment: JobEnvironment, notes: Set<string>) {
    this.#environment = environment;
    this.#notes = notes;
  }

  /** The draft as its logs decide it, if it has any. `settings` are the options that it was given. */
  settle(
    { replayOptions = DEFAULTS, ...draft }: Draft,
    settings: ReadonlyMap<string, Setting>,
  ): Draft {
    const { paths, ignoresTimes, ratePercent, ...adjustments } = replayOptions;
    if (paths.length === 0) return draft;
    checkClashes(draft);
    const logs = paths
      .slice(0, draft.numjobs)
      .map((path) => this.#survey(draft, path, adjustments));
    const note = (remark: string): void =>
      void this.#notes.add(located(draft.origin, `job ${draft.name}: ${remark}`));
    if (logs.length < paths.length) {
      note(`each clone replays one log, so it takes numjobs=${paths.length} to replay them all`);
    }
    const overruled = OVERRULED.filter((name) => settings.has(name));
    if (overruled.length > 0) {
      note(
        `a log is replayed once and as it is, as in fio, whatever ${overruled.join(", ")} may say`,
      );
    }

    const devices = logs.flatMap((log) => log.devices);
    // Sorted, so that which name gets which namespace does not hang on which had the first I/O.
    const filenames = [...new Set(devices.map(({ name }) => name))].sort((a, b) =>
      a.localeCompare(b, "en", { numeric: true }),
    );
    if (filenames.length > MAX_DEVICES) refuse(draft, `its logs may name ${MAX_DEVICES} devices`);
    const endBytes = devices.reduce((most, device) => Math.max(most, device.endBytes), 0);
    const directions = Object.values(Direction).filter((direction) =>
      logs.some((log) => log.directions[direction].ios > 0),
    );
    return {
      ...draft,
      ...patternOf(logs),
      replay: { ...adjustments, logs, directions, speed: ignoresTimes ? 0 : ratePercent / 100 },
      iodepth: settings.has("iodepth")
        ? draft.iodepth
        : Math.max(1, ...logs.map((log) => log.depth)),
      ...{ filenames, directories: [], size: { bytes: filenames.length * endBytes }, fileBytes: 0 },
      ...{ offset: { bytes: 0 }, offsetIncrement: { bytes: 0 }, ioSize: undefined, ioLimit: 0 },
      ...{ loops: 1, timeBased: false, fsyncWrites: 0, fdatasyncWrites: 0 },
      distribution: undefined,
    };
  }

  #survey(draft: Draft, path: string, adjustments: Adjustments): Survey {
    const { readIolog } = this.#environment;
    if (!readIolog) {
      const problem = "a job file that was handed over may not open another with read_iolog";
      refuse(draft, `${problem}; name the job file on the command line`);
    }
    const key = JSON.stringify([path, adjustments]);
    if (!this.#surveys.has(key)) {
      const file = new LogReading(path, readIolog);
      this.#surveys.set(key, surveyOf(file, adjustments));
      for (const remark of file.remarks.values()) this.#notes.add(remark);
    }
    const survey = this.#surveys.get(key)!;
    if (survey.ios > 0) return survey;
    const but = adjustments.skipped.length > 0 ? " but those that replay_skip leaves out" : "";
    return refuse(draft, `${path} has no reads, writes or trims${but}`);
  }
}
